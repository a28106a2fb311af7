"""docs/images/audit.svg: an audit of the demo's corpus, as a terminal shows it."""

import io
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text
from ruamel.yaml import YAML

from tagctl.ops.demo import create_demo
from tests.support.corpora import Bank, row
from tests.support.fake_hindsight import FakeHindsight
from tests.support.registries import CHECKOUT

FILE = CHECKOUT / "docs/images/audit.svg"
COLUMNS = 88
# Few enough for the report to fit on the README's first screen.
NAMESPACES = ("scope", "domain", "project")


def svg():
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    console.print(Text.from_ansi(f"$ tagctl audit\n{_audit()}".rstrip()), end="\n\n")
    drawn = console.export_svg(title="", theme=MONOKAI, unique_id="audit")
    # Rich links a web font, which an image may not load.
    return re.sub(r"\s*@font-face \{.*?\}", "", drawn, flags=re.DOTALL)


def _audit():
    with tempfile.TemporaryDirectory() as folder, FakeHindsight("token") as server:
        root = create_demo(Path(folder), None).root
        _narrow_registry(root / "taxonomy/registry.yaml")
        rows = map(json.loads, (root / "memories.jsonl").read_bytes().splitlines())
        with closing(Bank(server, "default")) as bank:
            bank.put(*(row(each["id"], *filter(_is_kept, each["tags"])) for each in rows))
            (root / "tagctl.toml").write_text(f'default_target = "{bank.target}"\n')
            terminal = {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": str(COLUMNS)}
            env = os.environ | terminal | {"HINDSIGHT_API_TOKEN": "token", "NO_COLOR": ""}
            command = [sys.executable, "-m", "tagctl", "audit"]
            result = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True)
        assert result.returncode == 1, result.stderr
        return result.stdout.replace(server.url, "http://localhost:8888")


def _is_kept(tag):
    return tag.partition(":")[0].lower() in NAMESPACES


def _narrow_registry(path):
    registry = YAML(typ="safe").load(path)
    namespaces = {name: registry["namespaces"][name] for name in NAMESPACES}
    path.write_text(json.dumps({"version": 1, "namespaces": namespaces}))
