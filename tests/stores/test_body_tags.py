"""A vault's #tags count, and are never edited."""

import pytest

import tagctl.stores.notes.body_tags
from tagctl.stores.notes.body_tags import body_tags
from tests.support.folders import REGISTRY, VAULT, Notes, note


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("#a, then #b/c-d_e. #y1984 #1984", ("a", "b/c-d_e", "y1984")),
        ("# Title #a\r\n> - [ ] **#b** ==#c==\r\n", ("a", "b", "c")),
        ("|x|\n|-|\n|#a|", ("a",)),
        ("#\u65e5\u8a18 #0\U0001f332", ("\u65e5\u8a18", "0\U0001f332")),
        ("From $5 #a to $9, %% #b %%", ("a", "b")),
        ("- item\n\t- inner #a", ("a",)),
        ("`x #a` and ``y ` #b``\n\n```\n#c\n```\n~~~\n#d\n~~~\n\n    #e", ()),
        ("> ```\n> #a\n> ```", ()),
        ("[see #a](#b) ![ #c](x) [[Note #d]] [[#e|f #g]] <https://x.test/#h>", ()),
        ("[x #a][r]\n\n[r]: #b", ()),
        ("https://x.test/#a C#b \\#c &#35;d ## #", ()),
        ('<!-- #a -->\n\nx <b style="color: #fff">y</b> $a #b$ $$ #c $$', ()),
        ("x[^1]\n\n[^1]: #a\n[^long-name]: #b 'c'\n\n> [^2]: #c", ("a", "b", "c")),
        ("x[^1]\r\r[^1]: One.\r\r    Two #a\r\r        #code", ("a",)),
        ("```\n[^1]: #a\n```\n[^2]: `#b`", ()),
        ('<br>\n#a\n\n<img src="x.png" alt=" #no">\n#b\n\n<HR/>\n#c', ("a", "b", "c")),
        ("- <br />\n  #a\n\n> <br>\n> <br>\n> #b", ("a", "b")),
        ("<br>\n```\n#a\n\n#b\n```\n#c", ("c",)),
        ("<div>\n<div>x</div>\n#a\n</div>\n#b", ("b",)),
        ("<details>\n\nx\n\n</details>\n#a\n\n<iframe src='x'></iframe>\n#b", ("a", "b")),
        ("<br>\n<!--\n#a\n\n#b\n-->\n<style>\np {\n\ncolor: #fff }\n</style>", ()),
        ('<hr\n  style="color: #fff">\n#a', ("a",)),
    ],
)
def test_tags_are_found_outside_code_and_links(text, tags):
    assert body_tags(text) == tags


def test_they_count_in_audit_find_and_inspect(project):
    notes = Notes(project, {**VAULT, "a.md": "Prune. #draft #stage/nonsense #scope/global `#sea`"})
    audit = notes.audit()
    assert audit["tags"] == {"draft": 1, "scope:global": 1, "stage:nonsense": 1}
    assert (audit["untagged"], audit["coverage"]["scope"]["documents"]) == (0, 1)
    assert notes.findings() == {("a.md", "unknown-value")}
    assert (notes.find("draft"), notes.find("sea")) == ({"a.md"}, set())
    assert len(project.run("inspect", notes.target, "a.md", "--format", "json").json["tags"]) == 3


def test_they_are_text_outside_a_vault(project):
    assert Notes(project, {"a.md": "#draft"}).audit()["tags"] == {}


def test_they_count_towards_a_max(project):
    files = {"a.md": "#scope/session", "b.md": "#scope/global", "c.md": "`#scope/session`"}
    files["d.md"] = note("tags: [scope/global]", "#scope/session")
    notes = Notes(project, VAULT | files).rule("scope:global")
    assert notes.findings() == {("d.md", "too-many-values")}
    notes.mend()
    assert list(project.planned()) == ["c.md"]
    refusal = project.run("tag", notes.target, "a.md", "--set", "scope:global", expect=2)
    assert "#tags in its text" in refusal.err
    project.edit_plan({"id": "a.md", "add": ["scope:global"]})
    assert project.json("apply", project.plan, expect=4)["stale"] == 1


@pytest.mark.parametrize("text", ["x[^1]\n\n[^1]: #scope/session", "<br>\n#scope/session"])
def test_one_in_a_footnote_or_below_html_counts_towards_a_max(project, text):
    notes = Notes(project, {**VAULT, "a.md": text, "b.md": "Text"}).rule("scope:global")
    notes.mend()
    assert list(project.planned()) == ["b.md"]


def test_no_model_is_asked_for_what_the_text_says(project, model):
    notes = Notes(
        project, {**VAULT, "a.md": "#scope/session [scope:global]", "b.md": "[scope:global]"}
    )
    project.registry.write_text(REGISTRY.replace("max: 1", "max: 1, set_by: model"))
    notes.mend(*model.flags, command="sweep")
    assert (list(project.planned()), len(model.texts())) == (["b.md"], 1)


def test_rename_names_the_notes_and_bases_that_still_use_the_tag(project):
    files = {
        "both.md": note("tags: [draft]", "Still a #draft."),
        "inline.md": "#Draft/early",
        "code.md": "`#draft`",
        "views/drafts.base": 'filters:\n  and:\n    - \'!file.hasTag("sea", "draft")\'\n',
        "views/other.base": 'filters: file.hasTag("drafts")\nname: "draft"\n',
    }
    notes = Notes(project, VAULT | files)
    assert notes.mend("--rename", "draft=wip") == {
        ("both.md", "tag-in-text"),
        ("inline.md", "tag-in-text"),
        ("views/drafts.base", "tag-in-base"),
    }
    files["both.md"] = note("tags: [wip]", "Still a #draft.")
    assert {name: notes[name] for name in files} == files
    warnings = project.json("tag", notes.target, "both.md", "--remove", "draft")["warnings"]
    assert "tag-in-text" in [each["code"] for each in warnings]


def test_rename_names_the_notes_whose_queries_use_the_tag(project):
    queries = {
        "base.md": '```base\nfilters: file.hasTag("stage/draft")\n```',
        "search.md": "Text\r\n\r\n~~~query\r\ntag:stage/draft\r\n~~~",
        "dataview.md": "> ```dataview\n> LIST FROM -#stage/draft\n> ```",
    }
    others = {
        "a.md": note("tags: [stage/draft]"),
        "code.md": "```query\ntag:#stage/drafts\n```\n```sh\n#stage/draft\n```",
    }
    notes = Notes(project, VAULT | queries | others)
    assert notes.mend("--rename", "stage/draft=stage/old") == {
        (id, "tag-in-base") for id in queries
    }


@pytest.mark.parametrize("line", ["<ana> said so", "<pre><pre></pre>", "<div>x</div>"])
def test_each_line_of_a_note_with_no_gap_is_looked_at_only_a_few_times(monkeypatch, line):
    looks, look = [], tagctl.stores.notes.body_tags._line
    monkeypatch.setattr(
        "tagctl.stores.notes.body_tags._line", lambda *where: looks.append(1) or look(*where)
    )
    assert body_tags(f"# Turn #a\n{line}\n" * 200) == ("a",)
    assert len(looks) <= 10 * 200
