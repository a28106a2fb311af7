"""The bundle by itself, under a stand-in for Hindsight: it starts whatever is wrong around it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tagctl.guard import settings
from tagctl.guard.settings import Watcher
from tagctl.registry.load import load_registry
from tests.support.registries import CHECKOUT

STAND_IN = """
class OperationValidatorExtension:
    def __init__(self, config):
        self.config = config

class OperationValidationError(Exception):
    pass

class ValidationResult:
    accept_with = staticmethod(lambda contents: contents)
"""
SERVER = """
import asyncio, json, pkgutil, sys
from types import SimpleNamespace as Namespace
absent = ["typer", "scipy", "numpy", "httpx", "rich", "jsonschema"]
sys.modules.update(dict.fromkeys(absent))
import tagctl.guard
assert tagctl.__file__.startswith(sys.argv[1])
guard = tagctl.guard.Guard(json.loads(sys.argv[2]))

async def get_bank_config(bank, request_context):
    return Namespace(config={})

guard.context = Namespace(get_memory_engine=lambda: Namespace(get_bank_config=get_bank_config))
item = {"content": "A note.", "tags": ["Scope:Global"]}
worker = Namespace(internal=True)
ctx = Namespace(bank_id="b", contents=[item], document_id=None, request_context=worker)
print(*asyncio.run(guard.validate_retain(ctx))[0]["tags"])
if len(sys.argv) > 3:
    for module in pkgutil.walk_packages(tagctl.__path__, "tagctl."):
        if module.name != "tagctl.__main__":
            __import__(module.name)
"""


@pytest.fixture
def bundle(project, tmp_path):
    project.gate.write_text('GUARD_BANKS = ["b"]')
    project.run("guard", "bundle", "bundle", expect=0)
    server = tmp_path / "server/hindsight_api"
    server.mkdir(parents=True)
    (server / "__init__.py").write_text('__version__ = "1.2.0"')
    (server / "extensions.py").write_text(STAND_IN)
    return project.root / "bundle"


def start(bundle, config, *more, home=None):
    path = os.pathsep.join(map(str, (bundle, bundle.parent / "server")))
    command = [sys.executable, "-c", SERVER, home or bundle, json.dumps(config), *more]
    return subprocess.run(
        command, env={"PYTHONPATH": path}, capture_output=True, text=True, check=False
    )


def test_it_is_small_pure_python_and_complete(project, bundle):
    files = [path for path in bundle.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 5_000_000
    assert {path.suffix for path in files} == {".py", ".txt", ""}
    run = start(bundle, {"deployment": str(project.root)}, "and import all")
    assert (run.returncode, run.stdout) == (0, "scope:global\n"), run.stderr


def test_a_command_that_the_bundle_hides_says_so(bundle):
    command, env = [sys.executable, "-Pm", "tagctl"], {"PYTHONPATH": str(bundle)}
    run = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert (run.returncode, "env -u PYTHONPATH" in run.stderr) == (2, True)


def test_an_installed_tagctl_needs_no_bundle(project, bundle):
    shutil.rmtree(bundle / "tagctl")
    run = start(bundle, {"deployment": str(project.root)}, home=CHECKOUT)
    assert (run.returncode, run.stdout) == (0, "scope:global\n"), run.stderr


@pytest.mark.parametrize(
    ("broken", "logged"),
    [
        ("taxonomy/registry.yaml", "no registry to go by"),
        ("taxonomy/apply_gate.py", "the gate counts as closed"),
        ("bundle/tagctl/reconcile/retain.py", "SyntaxError"),
        ("bundle/tagctl/registry/model.py", "it could not start"),
        (None, "DEPLOYMENT is not set"),
    ],
)
def test_whatever_is_broken_the_memory_is_stored_as_sent(project, bundle, broken, logged):
    if broken:
        (project.root / broken).write_text("namespaces: [")
    run = start(bundle, {"deployment": str(project.root)} if broken else {})
    assert (run.stdout, logged in run.stderr) == ("Scope:Global\n", True), run.stderr


def test_an_inner_validator_that_cannot_be_loaded_stops_the_server(project, bundle):
    run = start(bundle, {"deployment": str(project.root), "inner": "missing:Auth"})
    assert (run.returncode, "missing" in run.stderr) == (1, True)


def test_it_replaces_only_an_earlier_bundle(project, bundle):
    (bundle / "tagctl/old.py").touch()
    out = project.run("guard", "bundle", "bundle", expect=0).out
    assert not (bundle / "tagctl/old.py").exists()
    assert [line for line in out.splitlines() if not line.startswith("#")] == [
        f"PYTHONPATH={bundle}",
        "HINDSIGHT_API_OPERATION_VALIDATOR_EXTENSION=tagctl.guard:Guard",
        f"HINDSIGHT_API_OPERATION_VALIDATOR_DEPLOYMENT={project.root}",
    ]
    project.run("guard", "bundle", "taxonomy", expect=2)


def test_an_edit_that_keeps_a_files_size_and_time_is_noticed(project):
    watcher = Watcher(project.root)
    for bank in "ab":
        project.gate.write_text(f'GUARD_BANKS = ["{bank}"]')
        os.utime(project.gate, (0, 0))
        watcher.look()
        assert watcher.settings.banks == (bank,)
    project.gate.unlink()
    watcher.look()
    assert watcher.settings.banks == ()


def test_the_last_registry_serves_while_a_new_one_is_read(project, monkeypatch):
    def load_slowly(path):
        served.append(watcher.settings.registry)
        return load_registry(path)

    watcher, served = Watcher(project.root), []
    watcher.look()
    last = watcher.settings.registry
    monkeypatch.setattr(settings, "load_registry", load_slowly)
    project.registry.write_text("namespaces: {a: {values: [b]}}")

    watcher.look()

    assert served == [last]
    assert [*watcher.settings.registry.namespaces] == ["a"]
