import os
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from tagctl.markup.front_matter import read_front_matter
from tagctl.stores.notes import writer
from tagctl.stores.notes.markdown import MarkdownReader
from tagctl.stores.notes.splice import spliced, why_unsafe
from tagctl.stores.tag_edit import TagEdit
from tests.support.trials import examples

BODY = "# Title\n\n---\ntags: [not, these]\n---\nCaf\u00e9.\n"
SAVED_AS = list(product(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"], ["\n", "\r\n", "\r"]))


@pytest.fixture
def notes(project):
    folder = project.root / "notes"
    folder.mkdir()
    return folder


def findings(project, expect=None):
    result = project.run("audit", "markdown:notes", "--format", "json", expect=expect).json
    return {(f["document"], f["code"]) for f in result["findings"]}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "tags:\n  - no # keep\n  # why\n  - Scope:Global\nz: 010\n",
            'tags:\n  - no # keep\n  # why\n  - "scope:global"\nz: 010\n',
        ),
        ("Tags:\n- 'Scope:Global'  # old\n- 2026\n", 'Tags:\n- "scope:global"  # old\n- 2026\n'),
        ("tags: [ 'a b',Scope:Global ] # c\n", "tags: [ 'a b',\"scope:global\" ] # c\n"),
        ("tags: [\n  a,\n  Scope:Global,\n]\n", 'tags: [\n  a,\n  "scope:global",\n]\n'),
        ("tag: Scope:Global\n", 'tag: ["scope:global"]\n'),
        ("tags: a b, Scope:Global\n", 'tags: ["a b", "scope:global"]\n'),
        ("tags: host:x Scope:Global\n", 'tags: ["host:x", "scope:global"]\n'),
    ],
)
def test_only_the_tags_change_in_every_form_that_a_note_is_saved_in(project, notes, before, after):
    def saved(front, encoding, newline):
        return f'---\nlink: "[[A]]" # c\nempty:\n{front}---\n{BODY}'.replace("\n", newline).encode(
            encoding
        )

    for n, form in enumerate(SAVED_AS):
        (notes / f"{n}.MD").write_bytes(saved(before, *form))
        (notes / f"{n}.MD").chmod(0o640)
    project.mend("plan", "markdown:notes")
    assert len({change["hash"] for change in project.planned().values()}) == 1
    for n, form in enumerate(SAVED_AS):
        assert (notes / f"{n}.MD").read_bytes() == saved(after, *form)
        assert (notes / f"{n}.MD").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Text\r\n", '---\r\ntags:\r\n  - "a:1"\r\n---\r\nText\r\n'),
        ("---\n\nA rule above.", '---\ntags:\n  - "a:1"\n---\n---\n\nA rule above.'),
        ("---\n---\n", '---\ntags:\n  - "a:1"\n---\n'),
        ("--- # c\n  x: 1\n...", '--- # c\n  x: 1\n  tags:\n    - "a:1"\n...'),
        ("\n---\ntags: []\n---\n", '\n---\ntags: ["a:1"]\n---\n'),
        ("---\ntags: # none\nx: 1\n---\n", '---\ntags: # none\n  - "a:1"\nx: 1\n---\n'),
        ("---\ntags: null\n---\n", '---\ntags: ["a:1"]\n---\n'),
        ("---\ntags: []\n---\n", '---\ntags: ["a:1"]\n---\n'),
        ("---\ntags:\n  -\n---\n", '---\ntags:\n  -\n  - "a:1"\n---\n'),
    ],
)
def test_first_tag(before, after):
    assert spliced(before, read_front_matter(before), TagEdit(["a:1"])) == after


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"---\ntags:\n  - scope: global\n---\n", "unreadable-file"),
        (b"---\ntags: [a]\nTags: [b]\n---\n", "unreadable-file"),
        (b"---\ntags: #a #b\n---\n", "unreadable-file"),
        (b"---\ntags:\n  - a\n  - #b\n---\n", "unreadable-file"),
        (b"---\ntitle: a: b\n---\n", "unreadable-file"),
        (b"---\ntags:\n\t- a\n---\n", "unreadable-file"),
        (b"---\ntags: [a]\nNever closed.", "unreadable-file"),
        (b"+++\ntags = ['a']\n+++\nText", "unsafe-to-edit"),
        (b"+++\ntags = ['a'\n+++\n", "unreadable-file"),
        (b"+++\ntags = [1]\n+++\n", "unreadable-file"),
        (b"+++\ntags = ['a']\n", "unreadable-file"),
        (b'{"tags": ["a"]}\nText', "unreadable-file"),
        (b"---yaml\ntags: [a]\n---\n", "unreadable-file"),
        ("\u041f\u0440".encode("utf-16-le"), "unreadable-file"),
        (b"---\n# Heading\n\n---\nText", "unsafe-to-edit"),
        (b"\n---\nNote: a quote\n---\nText", "unsafe-to-edit"),
        (b"---\ntags:\n-\n    Scope:Global\n---\nText", "unsafe-to-edit"),
        (b"Caf\xe9 in Windows-1252", "unreadable-file"),
        pytest.param(b"x" * 5_000_001, "unreadable-file", id="large"),
        (b"---\nx: &t [Scope:Global]\ntags: *t\n---\nText", "unsafe-to-edit"),
        (b"---\ntags: [a, # why\n  Scope:Global]\n---\nText", "unsafe-to-edit"),
        (b"---\ntags: >\n  Scope:Global\n---\nText", "unsafe-to-edit"),
        (b"---\n{tags: [Scope:Global]}\n---\nText", "unsafe-to-edit"),
    ],
)
def test_odd_note_is_a_finding_is_left_alone_and_the_rest_go_on(
    project, notes, model, content, code
):
    (notes / "odd.md").write_bytes(content)
    (notes / "fine.md").write_text("[scope:global]")
    assert ("odd.md", code) in findings(project)
    project.mend("sweep", "markdown:notes", *model.flags)
    assert list(project.planned()) == ["fine.md"]
    assert (notes / "odd.md").read_bytes() == content


def test_no_link_and_no_edited_id_leads_out_of_the_folder(project, notes):
    outside = project.root / "outside"
    outside.mkdir()
    (outside / "secret.md").write_text("Text")
    (notes / "in.md").write_text("---\ntags: scope:global\n---\nText")
    (notes / "file.md").symlink_to(outside / "secret.md")
    (notes / "folder").symlink_to(outside)
    (notes / "again.md").symlink_to(notes / "in.md")
    os.mkfifo(notes / "pipe.md")
    assert findings(project, 1) == {
        (id, "unreadable-file") for id in ("file.md", "folder", "pipe.md")
    }
    project.mend("plan", "markdown:notes")
    ids = ["file.md", "folder/secret.md", "../outside/secret.md", str(outside / "secret.md")]
    project.edit_plan(*({"id": id, "add": ["scope:global"]} for id in ids))
    assert project.json("apply", project.plan, expect=4)["stale"] == 4
    assert (outside / "secret.md").read_text() == "Text"


def test_note_saved_between_read_and_write_is_left_alone(project, notes, monkeypatch):
    (notes / "a.md").write_text("---\ntags: Scope:Global\n---\nOld")

    def save_first(*arguments):
        (notes / "a.md").write_text("New")
        return spliced(*arguments)

    monkeypatch.setattr(writer, "spliced", save_first)
    project.open_gate()
    project.run("sweep", "markdown:notes", "--apply", expect=4)
    assert [(path.name, path.read_text()) for path in notes.iterdir()] == [("a.md", "New")]


def test_vault_reads_and_writes_a_slash_for_the_colon(project, notes):
    (notes / ".obsidian").mkdir()
    (notes / ".obsidian/hidden.md").write_text("Text")
    (notes / "a.md").write_text("---\ntags:\n  - '#scope/repo'\n  - project/x\n---\nText")
    (notes / "b.md").write_text("---\ntags: [scope:global]\n---\nText")
    project.mend("plan", "markdown:notes")
    assert (
        notes / "a.md"
    ).read_text() == "---\ntags:\n  - scope/repository\n  - project/x\n---\nText"
    assert len(project.json("find", "markdown:notes", "--tag", "project/*")["matches"]) == 1
    assert findings(project, 0) == {("b.md", "not-an-obsidian-tag")}


WORDS = st.sampled_from(["a", "no", "2026", "x:1", "x:2", "two words", "\u00e9\U0001f600", "it's"])
OTHER = st.lists(
    st.sampled_from(
        [
            "# c\n",
            "\n",
            "K: 010\n",
            "K:\n",
            "K: |\n  tags: no\n",
            "K:\n  tags: [in]\n",
            'K: "a\n  b \U0001f600"\n',
            "K: [x]  # c\n",
        ]
    ),
    max_size=3,
)


@st.composite
def tag_entries(draw):
    tags = draw(st.lists(WORDS, max_size=4, unique=True))
    items = [draw(st.sampled_from([tag, f'"{tag}"'])) for tag in tags]
    key, comment = (
        draw(st.sampled_from(["tags", "Tags", '"tags"'])),
        draw(st.sampled_from(["", " # c"])),
    )
    if draw(st.booleans()):
        return tags, f"{key}: [{draw(st.sampled_from([',', ', '])).join(items)}]{comment}\n"
    dash = draw(st.sampled_from(["- ", "  - ", "    -   "]))
    return tags, f"{key}:{comment}\n" + "".join(f"{dash}{item}{comment}\n" for item in items)


@settings(max_examples=examples(300))
@given(OTHER, tag_entries(), OTHER, st.lists(WORDS, unique=True), st.sampled_from(["\n", "\r\n"]))
def test_nothing_outside_the_tags_changes(above, entry, below, wanted, newline):
    (tags, entry), keys = entry, iter("abcdefgh")
    head, tail = (
        "".join(line.replace("K", next(keys)) for line in part) for part in (above, below)
    )
    head, entry, tail = (
        part.replace("\n", newline) for part in (f"---\n{head}", entry, f"{tail}---\n{BODY}")
    )
    front = read_front_matter(head + entry + tail)
    assert (list(front.tags), why_unsafe(front)) == (tags, None)
    add, remove = [tag for tag in wanted if tag not in tags], set(tags) - set(wanted)
    text = spliced(head + entry + tail, front, TagEdit(add, remove))
    assert text.startswith(head)
    assert text.endswith(tail)
    edited = text[len(head) : -len(tail)]
    assert edited.count("# c") == entry.count("# c")
    (written,) = YAML(typ="base", pure=True).load(edited).values()
    assert sorted(written) == sorted(wanted)
    assert [tag for tag in written if tag not in add] == [tag for tag in tags if tag in wanted]


def test_note_that_has_become_unreadable_is_named_and_never_a_clean_result(project, notes):
    name = "n" * 248 + ".md"
    (notes / name).write_text("---\ntags: Scope:Global\n---\nText")
    project.mend("plan", "markdown:notes")
    (notes / name).write_bytes(b"Caf\xe9")
    assert "nothing was checked" in project.run("audit", "markdown:notes", expect=2).err
    (notes / "other.md").write_text("Text")
    assert "unreadable-file" in project.run("verify", "markdown:notes").out
    assert "cannot be read" in project.run("revert", "markdown:notes").out


def test_note_with_no_title_is_headed_by_its_name_and_has_a_verdict_of_its_own(project, model):
    notes = {
        "Replacing a failed disk.md": "To do.",
        "Rotating keys.md": "To do.",
        "titled.md": "---\ntitle: Pools\n---\nTo do.",
        "headed.md": "# Scrubs\nTo do.",
    }
    for name, text in notes.items():
        (project.root / "notes").mkdir(exist_ok=True)
        (project.root / "notes" / name).write_text(text)
    model.tags_for = lambda text: ["scope:global" if "disk" in text else "scope:session"]
    project.run("sweep", "markdown:notes", *model.flags, "--out", project.plan, expect=0)
    assert [text.split("\n")[0] for text in model.texts()] == [
        "Replacing a failed disk",
        "Rotating keys",
        "# Scrubs",
        "Pools",
    ]
    assert [each["add"] for each in project.planned().values()][:2] == [
        ["scope:global"],
        ["scope:session"],
    ]


def test_verdict_on_a_notes_text_alone_is_not_paid_for_again(project, model, monkeypatch):
    (project.root / "notes").mkdir()
    (project.root / "notes/a.md").write_text("To do. [scope:global]")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(MarkdownReader, "heading_for", lambda *_: None)
        project.run("sweep", "markdown:notes", *model.flags, expect=0)
    assert (
        project.json("sweep", "markdown:notes", *model.flags)["changes"] == len(model.requests) == 1
    )
