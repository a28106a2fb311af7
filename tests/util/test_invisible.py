"""A character that cannot be seen is named, with its own line."""

import pytest

from tests.support.folders import Notes, note

REGISTRY = "taxonomy/registry.yaml"


@pytest.mark.parametrize(
    ("file", "text", "place"),
    [
        (REGISTRY, "version:\xa01\nnamespaces:\n  a: {values: [b]}\n", "registry.yaml:1:"),
        (REGISTRY, "namespaces:\n\xa0\xa0a: {values: [b]}\n", "registry.yaml:2:"),
        (REGISTRY, "namespaces:\n  a:\n    values:\n      -\xa0b\n", "registry.yaml:4:"),
        (REGISTRY, "namespaces:\n  a: {values: [b,\xa0c]}\n", "registry.yaml:2:"),
        ("tagctl.toml", "\nversion =\xa01\n", "line 2"),
        ("a.jsonl", '{"id":\xa0"a"}\n', "a.jsonl:1:"),
    ],
)
def test_in_a_file_that_stops_the_command(project, file, text, place):
    (project.root / file).write_text(text, "utf-8")
    error = " ".join(project.run("audit", "jsonl:a.jsonl", expect=2).err.split())
    assert "U+00A0 (no-break space)" in error
    assert place in error


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (note("title: A\ntags:\xa0[draft]"), "U+00A0"),
        (note("tags:\n  -\xa0draft"), "U+00A0"),
        (note("\u200btags: [draft]"), "U+200B"),
        ("\u200b" + note("tags: [draft]"), "U+200B"),
        ('+++\ntags =\xa0["draft"]\n+++\n', "U+00A0"),
    ],
)
def test_in_a_note(project, text, name):
    notes = Notes(project, {"a.md": text, "prose.md": note("title: \xa0A\xa0B")})
    assert (notes.findings(), name in notes.messages()) == ({("a.md", "unreadable-file")}, True)
