"""A deployment in a temporary folder, driven through the command line."""

import json
import signal
import subprocess
import sys
from dataclasses import dataclass
from functools import cache

import typer.testing
from typer.testing import CliRunner

from tagctl.cli.main import app
from tests.support.registries import FULL_TEXT

# Typer would build every command anew for each run, which takes longer than most runs.
typer.testing._get_command = cache(typer.testing._get_command)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def _heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Project:
    def __init__(self, root):
        self.root = root
        self.gate = root / "taxonomy/apply_gate.py"
        self.registry = root / "taxonomy/registry.yaml"
        self.plan = root / "plan.jsonl"
        is_new = not self.registry.exists()
        self.run("init", expect=0)
        if is_new:
            self.registry.write_text(FULL_TEXT)

    def run(self, *arguments, expect=None, keys=None):
        words = ["-C", str(self.root), *map(str, arguments)]
        result = CliRunner().invoke(app, words, input=keys, catch_exceptions=False)
        assert expect in (None, result.exit_code), f"exit {result.exit_code}:\n{result.output}"
        return Outcome(result.exit_code, result.stdout, result.stderr)

    def json(self, *arguments, expect=0):
        return self.run(*arguments, "--format", "json", expect=expect).json

    def spawn(self, *arguments):
        command = [sys.executable, "-m", "tagctl", "-C", self.root, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        # A shell that starts the tests in the background has them ignore Ctrl-C.
        return subprocess.Popen(command, preexec_fn=_heed_ctrl_c, **pipes)

    def replace_rules(self, text):
        """Put this `rules` section in place of the registry's own."""
        self.registry.write_text(self.registry.read_text().partition("\nrules:")[0] + f"\n{text}")

    def open_gate(self, *more):
        self.gate.write_text("\n".join(["APPLY_ENABLED = True", *more]))

    def close_gate(self):
        self.gate.write_text("APPLY_ENABLED = False")

    def mend(self, command, target, *flags):
        """Make a plan and apply it. Returns the plan's summary."""
        self.open_gate()
        summary = self.json(command, target, "--out", self.plan, *flags)
        self.run("apply", self.plan, expect=0)
        return summary

    def planned(self):
        """The plan's changes by document."""
        return {
            each["id"]: each for each in map(json.loads, self.plan.read_bytes().splitlines()[1:])
        }

    def edit_plan(self, *rows):
        header = self.plan.read_text().partition("\n")[0]
        self.plan.write_text("\n".join([header, *map(json.dumps, rows)]) + "\n")

    def state_file(self, name):
        (path,) = self.root.glob(f"state/*/{name}")
        return path
