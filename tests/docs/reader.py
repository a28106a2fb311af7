"""A reader who follows a page of the manual against a half-tagged bank.

In an `sh` block each line is a command. In a `console` block a command follows `$ `, and the other
lines are some of its output. A comment such as `# exit 1` gives an exit code other than 0. A block
that starts with `# taxonomy/NAME` is that file. Other blocks are only read.
"""

import io
import json
import re
import shlex
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import pytest
from markdown_it import MarkdownIt

from tagctl.cli.main import app
from tagctl.deployment.scaffold import bundled
from tests.support.corpora import row

SERVER = "http://localhost:8888"
MEMORIES = [json.loads(line) for line in bundled("demo/memories.jsonl").splitlines()]


def half_tagged_rows():
    """The demo's corpus, with a scope and a project on every second document and no other tag."""
    rows = []
    for at, each in enumerate(MEMORIES):
        tags = [tag for tag in each["tags"] if tag.lower().startswith(("scope:", "project:"))]
        rows.append(row(each["id"], *(tags if at % 2 else ()), text=each["text"]))
    return rows


def meaning(tag):
    """The starter's `scope:project` is the demo's `scope:repository`."""
    return re.sub("^scope:(repo|project)$", "scope:repository", tag.lower().replace(" ", ""))


def true_tags():
    """Each document's tags before they were taken off. Some have no scope."""
    return {each["id"]: set(map(meaning, each["tags"])) for each in MEMORIES}


@dataclass
class Command:
    line: str
    shown: list[str] = field(default_factory=list)


@dataclass
class File:
    path: str
    text: str


def steps(page, server_url):
    """The commands and the files of a page, aimed at the test's own server."""
    text = page.replace(SERVER, server_url)
    found = []
    for block in (each for each in MarkdownIt().parse(text) if each.type == "fence"):
        lines = block.content.replace("\\\n", "").splitlines()
        if lines[0].startswith("# taxonomy/"):
            found.append(File(lines[0].removeprefix("# "), block.content))
        elif block.info == "sh":
            found += map(Command, filter(None, lines))
        elif block.info == "console":
            for line in lines:
                if line.startswith("$ "):
                    found.append(Command(line.removeprefix("$ ")))
                else:
                    found[-1].shown.append(line)
    return found


class Person(io.StringIO):
    """Standard input: someone who looks at the screen, and knows the true tags."""

    def __init__(self, screen, patience):
        super().__init__()
        self._screen, self._truth = screen, true_tags()
        self._seen = 0
        self._patience = patience

    def readline(self):
        shown = self._screen.getvalue()[self._seen :]
        if proposal := re.search(r"(?m)^(.+)  \+ (\w+):(\S+)", shown):
            values = self._values(proposal[1], proposal[2])
            is_right = meaning(f"{proposal[2]}:{proposal[3]}") in self._truth[proposal[1]]
            answer = "s" if not values else "a" if is_right else "r"
        elif int(re.search(r"(?m)  document (\d+)$", shown)[1]) > self._patience:
            answer = "q"
        else:
            id = re.search(r"(?m)^(.+)  document \d", shown)[1]
            namespace = re.search(r"(?m)^(\w+): \d+ example", shown)[1]
            answer = " ".join(self._values(id, namespace)) or ("s" if namespace == "scope" else "n")
        self._screen.write(f"{answer}\n")
        self._seen = self._screen.tell()
        return f"{answer}\n"

    def _values(self, id, namespace):
        pairs = (tag.partition(":") for tag in sorted(self._truth[id]))
        return [value.replace("_", "-") for name, _, value in pairs if name == namespace]


class _Screen(io.StringIO):
    encoding = "utf-8"


def follow(step, monkeypatch, patience=50):
    """Do one step, check its exit code and the output that the page shows, and return all of it.

    In `label`, the reader quits after `patience` documents.
    """
    if isinstance(step, File):
        Path(step.path).write_text(step.text)
        return ""
    words = shlex.split(step.line, comments=True)
    comment = step.line.partition("  # ")[2]
    code, printed = 0, ""
    match words:
        case ["tagctl", *arguments]:
            code, printed = _tagctl(arguments, patience)
        case ["export", setting]:
            monkeypatch.setenv(*setting.split("=", 1))
        case ["mkdir", folder, "&&", "cd", same] if same == folder:
            Path(folder).mkdir()
            monkeypatch.chdir(folder)
        case ["$EDITOR", path]:
            old = Path(path).read_text()
            if setting := re.search(r"(\w+) = \w+", comment):
                Path(path).write_text(re.sub(rf"(?m)^{setting[1]} = .*", setting[0], old))
        case _:
            pytest.fail(f"The reader does not know how to run: {step.line}")
    print(f"$ {step.line}\n{printed[-3000:]}")
    expected = re.search(r"exit (\d)", comment)
    assert code == (int(expected[1]) if expected else 0), step.line
    actual = [_shape(line) for line in printed.splitlines()]
    for line in filter(None, step.shown):
        pattern = ".*".join(re.escape(_shape(part)) for part in line.split("…"))
        assert any(re.fullmatch(pattern, each) for each in actual), f"{step.line}: {line}"
    return printed


def _tagctl(arguments, patience):
    screen = _Screen()
    with (
        patch("sys.stdin", Person(screen, patience)),
        redirect_stdout(screen),
        redirect_stderr(screen),
        pytest.raises(SystemExit) as ending,
    ):
        app(arguments, prog_name="tagctl")
    return ending.value.code, screen.getvalue()


def _shape(line):
    """A line without what differs from run to run: counts, digests, bars, folders and padding."""
    line = re.sub(r"(?<=[= ])/\S*(?=/)", "", line)
    return " ".join(re.sub(r"[0-9a-f]{10,}|\d+(,\d+)*|[█░]+", "#", line).split())
