"""A real OpenClaw gateway on loopback, whose model is scripted. Node comes from conda-forge."""

import json
import os
import subprocess
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock

from tests.support.loopback import Loopback, Reply
from tests.support.real_hindsight import START_SECONDS, cache_folder, free_port, running

VERSION = "2026.9.6"
NODE_VERSION = "24.16.0"
TOKEN = "live-gateway-token"
RELOADED = "config hot reload applied"
OFFLINE = (
    "OPENCLAW_OFFLINE",
    "OPENCLAW_NO_AUTO_UPDATE",
    "OPENCLAW_DISABLE_BONJOUR",
    "OPENCLAW_SKIP_CHANNELS",
    "DO_NOT_TRACK",
)


def install():
    """About 800 MB, kept in the user's cache. Returns the folder and the PATH that runs it."""
    folder = cache_folder() / f"openclaw-{VERSION}"
    path = os.pathsep.join([str(folder / "node/bin"), os.environ["PATH"]])
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            create = ["micromamba", "create", "-qy", "--override-channels", "-c", "conda-forge"]
            subprocess.run([*create, "-p", folder / "node", f"nodejs={NODE_VERSION}"], check=True)
            npm = ["npm", "install", "--ignore-scripts", "--no-audit", "--prefix", folder]
            env = os.environ | {"PATH": path}
            subprocess.run([*npm, f"openclaw@{VERSION}"], env=env, check=True)
            (folder / "installed").touch()
    return folder, path


def text_of(message):
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", "") for part in content)


class AgentModel(Loopback):
    """The gateway's provider. `respond(body)` gives a text, or a tool's name and arguments."""

    def respond(self, body):
        raise NotImplementedError

    def answer(self, request):
        said = self.respond(request.body)
        if isinstance(said, str):
            delta, finish = {"content": said}, "stop"
        else:
            function = {"name": said[0], "arguments": json.dumps(said[1])}
            call = {"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}
            delta, finish = {"tool_calls": [call]}, "tool_calls"
        choices = [
            {"delta": {"role": "assistant", **delta}},
            {"delta": {}, "finish_reason": finish},
        ]
        events = [json.dumps({"choices": [{"index": 0, **each}]}) for each in choices]
        stream = "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])
        return Reply(stream, headers={"Content-Type": "text/event-stream"})


def base_config(home, model):
    """The least that runs, with all that would reach another host turned off."""
    small = {"id": "small", "name": "small", "contextWindow": 64_000, "maxTokens": 4_096}
    provider = {"baseUrl": f"{model.url}/v1", "apiKey": "unused", "api": "openai-completions"}
    return {
        "update": {"checkOnStart": False, "auto": {"enabled": False}},
        "telemetry": {"enabled": False},
        "discovery": {"mdns": {"mode": "off"}},
        "browser": {"enabled": False},
        "cron": {"enabled": False},
        "logging": {"file": str(home / "openclaw.log")},
        "gateway": {
            "mode": "local",
            "bind": "loopback",
            "port": free_port(),
            "controlUi": {"enabled": False},
            "auth": {"mode": "token", "token": "${OPENCLAW_GATEWAY_TOKEN}"},
            "http": {"endpoints": {"chatCompletions": {"enabled": True}}},
        },
        "models": {
            "mode": "replace",
            "catalogRefresh": {"enabled": False},
            "providers": {"local": provider | {"models": [small]}},
        },
        "agents": {
            "defaults": {
                "workspace": str(home / "workspace"),
                "model": {"primary": "local/small"},
                "heartbeat": {"every": "0m"},
                "skipBootstrap": True,
            }
        },
        "plugins": {"allow": ["llm-task"], "slots": {"memory": "none"}},
    }


def merged(base, *others):
    """A config with snippets pasted into it."""
    for other in others:
        base = dict(base)
        for key, value in other.items():
            both = isinstance(value, dict) and isinstance(base.get(key), dict)
            base[key] = merged(base[key], value) if both else value
    return base


@dataclass
class RealOpenClaw:
    url: str
    log: Path
    config: Path

    def reconfigure(self, config):
        """Rewrite openclaw.json, and wait until the gateway has taken it in."""
        reloads = self.log.read_text().count(RELOADED)
        self.config.write_text(json.dumps(config))
        deadline = time.monotonic() + START_SECONDS
        while self.log.read_text().count(RELOADED) == reloads:
            assert time.monotonic() < deadline, self.log.read_text()[-3000:]
            time.sleep(0.2)

    def turn(self, message):
        """One turn of the main agent, in a new session. Returns what it says."""
        reply = httpx.post(
            f"{self.url}/v1/chat/completions",
            json={"model": "openclaw/main", "messages": [{"role": "user", "content": message}]},
            headers={"Authorization": f"Bearer {TOKEN}"},
            timeout=300,
            trust_env=False,
        )
        assert reply.is_success, reply.text + self.log.read_text()[-3000:]
        return reply.json()["choices"][0]["message"]["content"]


@contextmanager
def real_openclaw(home, config, more_env=()):
    folder, path = install()
    for name in ("state", "tmp"):
        (home / name).mkdir(parents=True, exist_ok=True)
    (home / "state/openclaw.json").write_text(json.dumps(config))
    env = dict.fromkeys(OFFLINE, "1") | dict(more_env)
    env |= {
        "PATH": path,
        "HOME": str(home),
        "TMPDIR": str(home / "tmp"),
        "OPENCLAW_HOME": str(home),
        "OPENCLAW_STATE_DIR": str(home / "state"),
        "OPENCLAW_GATEWAY_TOKEN": TOKEN,
        "NODE_COMPILE_CACHE": str(folder / "compiled"),
    }
    url, log = f"http://127.0.0.1:{config['gateway']['port']}", home / "gateway.log"
    command = [folder / "node_modules/.bin/openclaw", "gateway", "run"]
    with running(command, f"{url}/readyz", env, log):
        yield RealOpenClaw(url, log, home / "state/openclaw.json")


if __name__ == "__main__":
    install()
