"""Loose spellings of bare tags and of a pattern's values, and merges by glob."""

import pytest

from tagctl.registry.load import inspect_text
from tests.support.folders import REGISTRY, VAULT, Notes, note


def registry(text):
    return inspect_text(text, "registry.yaml").registry()


@pytest.mark.parametrize(
    ("bare", "tag", "meant"),
    [
        ("[draft]", "Draft", "draft"),
        ("[to-do, 'c\\+\\+']", "To_Do", "to-do"),
        ("[to-do, 'c\\+\\+']", "C++", "c++"),
        ("[draft, '[^:]+']", "Draft", "Draft"),
        ("[{Draft: {aliases: [drafts]}}, '[^:]+']", "Drafts", "Draft"),
        ("[{draft: }]", "DRAFT", "draft"),
        ("['dra.*']", "Draft", None),
        ("[draft, DRAFT]", "Draft", None),
    ],
)
def test_bare_tag(bare, tag, meant):
    reading = registry(f"namespaces: {{}}\nbare: {bare}").read(tag)
    assert (reading.canonical if reading.is_current else None) == meant


@pytest.mark.parametrize(
    ("pattern", "value", "meant"),
    [
        ("[a-z-]+", "My-Shop", "my-shop"),
        ("[A-Z]+-[0-9]+", "abc-1", "ABC-1"),
        ("[a-z-]+", "My Shop", None),
        ("(?!shpo$).+", "shpo", None),
        ("(?!Shpo$).+", "Shpo", None),
    ],
)
def test_letter_case_under_a_pattern(pattern, value, meant):
    reading = registry(f"namespaces: {{p: {{pattern: '{pattern}'}}}}").read(f"p:{value}")
    assert reading.replacement == (meant and f"p:{meant}")


@pytest.mark.parametrize(
    ("bare", "code"),
    [
        ("[drafts, {draft: {aliases: [Drafts]}}]", "alias-collision"),
        ("[{draft: {aliases: ['a:b']}}]", "invalid-name"),
        ("[{draft: {alias: [drafts]}}]", "unknown-key"),
        ("[[a-z]]", "invalid-value"),
    ],
)
def test_bad_bare_entry_is_one_finding(bare, code):
    text = f"namespaces: {{a: {{values: [b]}}}}\nbare: {bare}"
    assert [(each.code, each.line) for each in inspect_text(text, "r").findings] == [(code, 2)]


def test_drafts_advice_on_bare_aliases_can_be_followed(project):
    files = {f"{n}.md": note("tags: [draft]") for n in range(3)}
    files |= {"case.md": note("tags: [Draft]"), "plural.md": note("tags: [drafts]")}
    notes = Notes(project, VAULT | files)
    project.registry.unlink()
    project.run("init", "--from", notes.target, expect=0)
    text, advice = project.registry.read_text(), "- draft: {aliases: [drafts]}"
    assert advice in text
    project.registry.write_text(text.replace('- "draft"', advice))
    notes.mend()
    assert notes.audit()["tags"] == {"draft": 5}


def test_recall_of_a_bare_tag_finds_its_aliases():
    known = registry(REGISTRY.replace("[draft, wood", "[{draft: {aliases: [drafts]}}, wood"))
    assert known.spellings("Draft") == ["Draft", "draft", "drafts"]


@pytest.mark.parametrize("glob", ["project:shop-*", "project:shop*"])
def test_rename_of_a_glob_merges(project, glob):
    tags = 'tags: ["project:shop-1a", sea, "project:Shop-2b", "project:Other"]'
    notes = Notes(project, {"a.md": note(tags)})
    assert notes.mend("--rename", f"{glob}=project:shop") == set()
    assert notes["a.md"] == note('tags: ["project:shop", sea, "project:other"]')
    notes.revert()
    assert notes["a.md"] == note(tags)
