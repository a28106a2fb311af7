"""What the speed benchmarks share: a made-up corpus, a paced model, and a timed process."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.support.loopback import Reply, Request
from tests.support.real_hindsight import cache_folder
from tests.support.registries import CHECKOUT, FULL_TEXT
from tests.support.scripted_model import ScriptedModel, tags_in_brackets

SCOPES = ("global", "session")
DOMAINS = ("hindsight", "security", "storage", "infrastructure", "operator", "openclaw")
KNOWLEDGE = ("decision", "failure", "incident", "component", "recovery", "procedure")
_WORDS = [f"{a}{b}{c}" for a in "bdfklmprst" for b in ("ar", "el", "in", "ou") for c in "dknst"]


def notes(count: int, words: int, seed: int = 0) -> Iterator[dict]:
    """Each text is unique, and carries its own tags in brackets for the scripted model."""
    chance = random.Random(seed)
    for _ in range(count):
        names = zip(("scope", "domain", "knowledge"), (SCOPES, DOMAINS, KNOWLEDGE), strict=True)
        tags = [f"{name}:{chance.choice(values)}" for name, values in names]
        prose = " ".join(chance.choices(_WORDS, k=words))
        text = f"{' '.join(f'[{tag}]' for tag in tags)} {prose}"
        yield {"id": f"openclaw:{chance.getrandbits(128):032x}", "text": text, "tags": tags}


class PacedModel(ScriptedModel):
    """Always right, after a fixed wait."""

    def __init__(self, seconds: float) -> None:
        super().__init__(tags_in_brackets)
        self.seconds = seconds

    def answer(self, request: Request) -> Reply:
        self.requests.clear()
        time.sleep(self.seconds)
        return super().answer(request)


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    megabytes: float
    out: Path

    @property
    def json(self) -> dict:
        return json.loads(self.out.read_bytes())


class Tagctl:
    """A new deployment with an open gate, whose commands run as whole processes."""

    def __init__(self, root: Path, python: Path | None = None, token: str | None = None) -> None:
        self.root = root
        # Another's is isolated, or it would import this checkout.
        self._python = [python, "-I"] if python else [sys.executable]
        root.mkdir(exist_ok=True)
        # As after an install, which compiles the modules.
        self._env = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        self._env |= {"HINDSIGHT_API_TOKEN": token} if token else {}
        self.run("init")
        if python is None:  # The vocabulary that an earlier release's `init` writes.
            (root / "taxonomy/registry.yaml").write_text(FULL_TEXT.partition("\nrules:")[0])
        (root / "taxonomy/apply_gate.py").write_text("APPLY_ENABLED = True\n")

    def run(self, *arguments: object, expect: int | tuple[int, ...] = 0) -> Measured:
        words = ["-C", self.root, *arguments, "--format", "json"]
        out = self.root / "out.json"
        with out.open("wb") as stdout, tempfile.TemporaryFile("w+") as stderr:
            started = time.monotonic()
            command = [*self._python, "-m", "tagctl", *map(str, words)]
            process = subprocess.Popen(command, stdout=stdout, stderr=stderr, env=self._env)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.monotonic() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            stderr.seek(0)
            allowed = (expect,) if isinstance(expect, int) else expect
            assert process.returncode in allowed, f"{arguments}: {stderr.read()[-2000:]}"
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        return Measured(seconds, usage.ru_utime + usage.ru_stime, megabytes, out)


def python_of(commit: str) -> Path:
    """The Python of an environment with tagctl as it was at a commit of this repository."""
    venv = cache_folder() / f"tagctl-{commit}"
    if not (venv / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
        install = [sys.executable, "-m", "uv", "pip", "install", "-q", "--compile-bytecode"]
        subprocess.run([*install, "-p", venv, f"git+{CHECKOUT.as_uri()}@{commit}"], check=True)
        (venv / "installed").touch()
    return venv / "bin/python"
