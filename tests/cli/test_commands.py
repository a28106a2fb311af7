import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tagctl import __version__
from tagctl.ops.demo import create_demo
from tests.support.corpora import row

HOSTILE = "[bold red]x[/] :smile: \x1b]0;title\x07\x9b31m\u202e\r"


def test_audit_counts_documents_and_gives_the_promised_keys(project, corpus):
    corpus.put(row("a"), row("b", "scope:repo", "project:x", "project:x"), row("c", "scope:globl"))
    result = project.json("audit", corpus.target, expect=1)
    assert (result["documents"], result["untagged"]) == (3, 1)
    assert result["tags"] == {"project:x": 1, "scope:globl": 1, "scope:repo": 1}
    assert result["coverage"]["scope"] == {"documents": 1, "percent": 33.33, "required": True}
    assert [
        (f["document"], f["code"], f["severity"], f.get("tag")) for f in result["findings"]
    ] == [
        ("a", "missing-required", "error", None),
        ("b", "aliased-tag", "error", "scope:repo"),
        ("c", "unknown-value", "error", "scope:globl"),
    ]
    assert 'Did you mean "global"' in result["findings"][2]["message"]
    assert not list(project.root.glob("state/*/"))


def test_audit_text_groups_by_cause_and_names_the_next_command(project, corpus):
    corpus.put(*(row(f"n{n}") for n in range(40)), row("ok", "scope:global"))
    out = project.run("audit", corpus.target, expect=1).out
    assert out.count("scope is required and missing") == 1
    assert "missing-required: 40 documents" in out
    assert f"tagctl -C {project.root} sweep {corpus.target}" in out


def test_missing_text_alone_is_a_warning(project, corpus):
    corpus.put({"id": "a", "text": None, "tags": ["scope:global"]})
    assert [f["severity"] for f in project.json("audit", corpus.target)["findings"]] == ["warning"]


@pytest.mark.parametrize("command", ["audit", "sweep", "plan", "verify"])
def test_checking_nothing_is_never_exit_0(project, store, command):
    project.run(command, store.missing_target, "--allow-empty", expect=2)
    assert not list(project.root.glob("state/*/"))
    assert "--allow-empty" in project.run(command, store.target, expect=2).err
    project.run(command, store.target, "--allow-empty", expect=0)


def test_broken_registry_is_findings_in_lint_and_exit_2_elsewhere(project, corpus):
    project.registry.write_text("namespaces:\n  scope:\n    values: [a\n")
    (finding,) = project.json("lint", expect=1)["findings"]
    assert (finding["file"], finding["code"]) == ("taxonomy/registry.yaml", "syntax")
    assert project.run("audit", corpus.target, expect=2).err.startswith(
        "error: taxonomy/registry.yaml:4:"
    )


def test_registry_flag_works_before_and_after_the_command(project):
    (project.root / "other.yaml").write_text("namespaces: {a: {}}")
    project.run("lint", "--registry", "other.yaml", expect=1)
    project.run("--registry", "other.yaml", "lint", expect=1)
    project.run("lint", "--registry", "absent.yaml", expect=2)


def test_init_again_keeps_every_file(project):
    project.open_gate()
    project.registry.write_text("mine")
    assert project.json("init")["created"] == []
    assert (project.gate.read_text(), project.registry.read_text()) == (
        "APPLY_ENABLED = True",
        "mine",
    )


@pytest.mark.parametrize("format", ["text", "json"])
def test_ids_and_tags_are_printed_as_text(project, corpus, model, format):
    corpus.put(row(HOSTILE, "Domain:Storage", HOSTILE, text=HOSTILE), row(f"2{HOSTILE}"))
    commands = [
        ("skip", "add", corpus.target, f"2{HOSTILE}", "--reason", HOSTILE),
        ("skip", "remove", corpus.target, f"3{HOSTILE}"),
        ("audit", corpus.target),
        ("sweep", corpus.target, "--show-prompt"),
        ("sweep", corpus.target, "--out", project.plan, *model.flags),
        ("show", project.plan),
        ("status", corpus.target),
    ]
    for command in commands:
        result = project.run(*command, "--format", format)
        printed = result.out + result.err
        assert "[bold red]x[/] :smile:" in printed, command
        assert not set(printed) & set("\x1b\x07\x9b\u202e\r"), command


@pytest.mark.parametrize(
    "flags",
    [
        ("--batch-size", "0"),
        ("--precision", "1.5"),
        ("--model", "m"),
        ("--base-url", "http://127.0.0.1"),
    ],
)
def test_bad_classifier_flags_are_exit_2(project, corpus, flags):
    corpus.put(row("a"))
    assert "--" in project.run("sweep", corpus.target, *flags, expect=2).err


def test_progress_is_plain_lines_on_stderr_when_not_a_terminal(project, corpus, model):
    corpus.put(row("a"))
    result = project.run("sweep", corpus.target, *model.flags, expect=0)
    assert result.err == "Classifying: 0/1\nClassifying: 1/1\n"


def test_terminal_gets_colour_and_still_no_escape_from_a_tag(project, corpus, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    corpus.put(row(HOSTILE, HOSTILE))
    out = project.run("audit", corpus.target, expect=1).out
    assert "\x1b[1m" in out
    assert "[bold red]x[/] :smile: \\x1b]0;title" in out
    assert not set(out) & set("\x07\x9b\u202e\r")


def test_version(project):
    assert project.run("--version", expect=0).out == f"tagctl {__version__}\n"


def test_shell_completion():
    env = {"_TAGCTL_COMPLETE": "complete_bash", "COMP_WORDS": "tagctl sw", "COMP_CWORD": "1"}
    result = subprocess.run(
        [sys.executable, "-m", "tagctl"], env=os.environ | env, capture_output=True
    )
    assert result.stdout.split() == [b"sweep"]


def test_demo_ends_clean_but_for_one_skip_whatever_the_environment(project, model, monkeypatch):
    monkeypatch.setenv("TAGCTL_MODEL", "scripted")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
    steps = [step["result"] for step in project.json("demo")["steps"]]
    first, _, swept, applied, tagged, seen, checked, verified, second = steps
    assert first["findings"]
    assert applied["verified"] == swept["changes"] > 50
    assert tagged["verified"] == 1
    assert {each["origin"] for each in seen["tags"]} == {"model", "person"}
    assert [each["code"] for each in checked["findings"]] == ["unknown-value"]
    assert (verified["checked"], verified["erased"]) == (applied["verified"], 0)
    assert (second["findings"], second["skipped"], second["untagged"]) == ([], 1, 1)
    assert model.requests == []
    rows = map(json.loads, (project.root / "tagctl-demo/memories.jsonl").read_bytes().splitlines())
    assert sum(not each["tags"] for each in rows) == 1


def test_demo_is_short_and_prints_commands_that_give_the_same_tags(project):
    lines = project.run("demo", "told", expect=0).out.splitlines()
    assert len(lines) <= 125
    typed = create_demo(project.root, Path("typed")).root
    for line in lines:
        if line.startswith("$ tagctl "):
            assert project.run("-C", typed, *shlex.split(line)[2:]).code in (0, 1), line
    told = project.root / "told"
    assert (typed / "memories.jsonl").read_bytes() == (told / "memories.jsonl").read_bytes()


def test_demo_never_opens_the_gate_of_a_folder_in_use(project):
    assert "not empty" in project.run("demo", ".", expect=2).err
    assert "APPLY_ENABLED = False" in project.gate.read_text()


@pytest.mark.parametrize("command", [("status",), ("skip", "list")])
def test_misspelt_target_is_not_reported_as_untouched(project, corpus, command):
    project.run(*command, corpus.missing_target, expect=2)
    project.run(*command, corpus.target, expect=0)


def test_argument_that_is_not_text_is_bad_usage(project):
    assert "UTF-8" in project.run("plan", "jsonl:caf\udce9.jsonl", expect=2).err
