"""A real Hindsight server on loopback, with its own PostgreSQL, and no key or model download.

Facts come from a script, observations from Hindsight's mock provider and embeddings from word
hashing, so storage, tags and routes are real and semantic ranking is not.
"""

import hashlib
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import zlib
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock

from tests.support.extraction import ScriptedExtraction
from tests.support.loopback import Loopback, Reply

VERSIONS = ("0.10.2", "1.2.0")
TOKEN = "live-test-token"
START_SECONDS = 300


@dataclass
class RealHindsight:
    url: str
    version: str
    token: str = TOKEN
    log: Path | None = None
    embeddings: Loopback | None = None
    database: str | None = None


class HashedEmbeddings(Loopback):
    def before_answering(self, texts):
        """Replace this to hold a retain between its reading of a document and its writing."""

    def answer(self, request):
        self.requests.clear()
        self.before_answering(request.body["input"])
        texts = request.body["input"]
        vectors = map(self._embed, [texts] if isinstance(texts, str) else texts)
        data = [{"object": "embedding", "index": i, "embedding": v} for i, v in enumerate(vectors)]
        usage = {"prompt_tokens": 0, "total_tokens": 0}
        body = {"object": "list", "model": "hash", "data": data, "usage": usage}
        return Reply(body, headers={"Content-Type": "application/json"})

    @staticmethod
    def _embed(text):
        vector = [0.01] * 64
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(word.encode()) % len(vector)] += 1
        length = sum(x * x for x in vector) ** 0.5
        return [x / length for x in vector]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def cache_folder():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tagctl-tests"
    cache.mkdir(parents=True, exist_ok=True)
    return cache


def install(version):
    """About 1 GB for each version, kept in the user's cache until its pins change."""
    pins = Path(__file__).parent / "pins" / f"hindsight-{version}.txt"
    key = hashlib.sha256(pins.read_bytes() + sys.version.encode()).hexdigest()[:8]
    venv = cache_folder() / f"hindsight-{version}-{key}"
    with FileLock(f"{venv}.lock"):
        if not (venv / "installed").exists():
            package = f"hindsight-api-slim[embedded-db]=={version}"
            subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
            pip = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", venv]
            subprocess.run([*pip, "--constraint", pins, package], check=True)
            (venv / "installed").touch()
    return venv


@contextmanager
def postgres(venv, home):
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    binary = shutil.copy(next(venv.glob("lib/python*/site-packages/pg0/bin/pg0")), home)
    if user:
        shutil.chown(home, user)

    def pg0(*arguments):
        env = {"HOME": home, "PATH": "/usr/bin:/bin"}
        subprocess.run([binary, *arguments], user=user, env=env, cwd=home, check=True)

    port = free_port()
    pg0("start", "--port", str(port), "-c", "listen_addresses=127.0.0.1")
    try:
        yield f"postgresql://postgres:postgres@127.0.0.1:{port}/postgres"
    finally:
        pg0("stop")


@contextmanager
def running(command, health_url, env, log):
    """A server process, from when it answers until the block ends. It fails, never skips."""
    with log.open("wb") as output:
        process = subprocess.Popen(command, env=env, cwd=log.parent, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _answers(health_url):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.3)
        yield
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        process.kill()


def _answers(url):
    try:
        return httpx.get(url, timeout=2, trust_env=False).is_success
    except httpx.HTTPError:
        return False


@contextmanager
def real_hindsight(version, more_env=(), embeddings=None):
    venv = install(version)
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        embeddings = stack.enter_context(embeddings or HashedEmbeddings())
        settings = {
            "DATABASE_URL": stack.enter_context(postgres(venv, home)),
            "LLM_PROVIDER": "mock",
            "LLM_API_KEY": "unused",
            "EMBEDDINGS_PROVIDER": "openai",
            "EMBEDDINGS_OPENAI_API_KEY": "unused",
            "EMBEDDINGS_OPENAI_MODEL": "hash",
            "EMBEDDINGS_OPENAI_BASE_URL": f"{embeddings.url}/v1",
            "RERANKER_PROVIDER": "rrf",
            "LOG_LEVEL": "warning",
            "TENANT_EXTENSION": "hindsight_api.extensions.builtin.tenant:ApiKeyTenantExtension",
            "TENANT_API_KEY": TOKEN,
            **stack.enter_context(ScriptedExtraction()).settings,
        }
        env = {f"HINDSIGHT_API_{name}": value for name, value in settings.items()}
        env |= {"PATH": os.environ["PATH"], "HOME": home, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        env.update(more_env)
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        command = [venv / "bin/hindsight-api", "--host", "127.0.0.1", "--port", str(port)]
        log = Path(home) / "server.log"
        stack.enter_context(running(command, f"{url}/health", env, log))
        yield RealHindsight(
            url, version, log=log, embeddings=embeddings, database=settings["DATABASE_URL"]
        )
