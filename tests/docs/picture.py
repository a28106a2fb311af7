"""docs/images/recall.svg: a recall from the tutorial's bank, as a terminal shows it."""

import io
import os
import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import closing

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tests.docs.reader import half_tagged_rows
from tests.support.corpora import Bank
from tests.support.fake_hindsight import FakeHindsight
from tests.support.registries import CHECKOUT

FILE = CHECKOUT / "docs/images/recall.svg"
COLUMNS = 96
COMMAND = (
    'recall main "Why did the omniroute health check keep failing?" \\\n'
    "    --recall any_strict=project:omniroute --top 1"
)


def svg():
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    console.print(Text.from_ansi(f"$ tagctl {COMMAND}\n{_recall()}".rstrip()), end="\n\n")
    drawn = console.export_svg(title="", theme=MONOKAI, unique_id="recall")
    # Rich links a web font, which an image may not load.
    return re.sub(r"\s*@font-face \{.*?\}", "", drawn, flags=re.DOTALL)


def _recall():
    terminal = {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": str(COLUMNS), "NO_COLOR": ""}
    env = os.environ | terminal | {"HINDSIGHT_API_TOKEN": "token"}
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeHindsight("token") as server,
        closing(Bank(server, "default")) as bank,
    ):
        bank.put(*half_tagged_rows())
        for line in (f"init --from {bank.target} --starter", COMMAND.replace("\\\n", "")):
            command = [sys.executable, "-m", "tagctl", *shlex.split(line)]
            done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
    return done.stdout
