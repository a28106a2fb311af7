"""A write keeps a file what it was, and a revert gives back its bytes."""

import json
import os
import struct

import pytest

from tests.support.folders import VAULT, Notes, note

NOTE = note("tags: [Draft]")
ROW = '{"id": "a", "text": "x", "tags": ["Draft"]}\n'
STORES = [("a.md", NOTE, "markdown:notes"), ("a.jsonl", ROW, "jsonl:notes/a.jsonl")]
ACL = "system.posix_acl_access"


def acl_for(user):
    """As Linux stores one: the owner, this user, the group, the mask and the others."""
    entries = [(1, 6, -1), (2, 6, user), (4, 4, -1), (16, 6, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def set_acl(path, name, user):
    try:
        os.setxattr(path, name, acl_for(user))
    except (AttributeError, OSError):
        pytest.skip("this file system has no POSIX ACLs")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tags: [draft, glue, saws]", 'tags: [wip, "stage:old", saws, "stage:done"]'),
        (
            "tags:\n- 'draft' # why\n- sea\n- glue",
            'tags:\n- wip # why\n- sea\n- "stage:old"\n- "stage:done"',
        ),
        ("tags: draft,glue , sea", 'tags: [wip, "stage:old", sea, "stage:done"]'),
        ("tags: [draft, sea, wip]", 'tags: [sea, wip, "stage:done"]'),
        ("tags:\nz: 1", 'tags:\n  - "stage:done"\nz: 1'),
        ("z: 1\n# c", 'z: 1\n# c\ntags:\n  - "stage:done"'),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_tag_keeps_its_place_and_a_revert_gives_the_bytes(project, before, after, newline):
    before, after = (note(each).replace("\n", newline) for each in (before, after))
    notes = Notes(project, {"a.md": before}).rule()
    notes.mend("--rename", "draft=wip", "--rename", "glue=stage:old")
    assert notes["a.md"] == after
    notes.revert()
    assert notes["a.md"] == before


def test_runs_are_reverted_to_the_byte_one_after_another(project):
    files = {"bare.md": "\ufeffText", "a.md": note("tags: ['#Draft', stage:old, a b]")}
    notes = Notes(project, VAULT | files)
    start = notes.snapshot()
    notes.rule().mend()
    notes.mend("--remove", "*")
    for run in ("2", "1"):
        notes.mend("--run", run, command="revert")
    assert notes.snapshot() == start


@pytest.mark.parametrize(
    ("old", "new", "reverted"),
    [
        ("Text", "More", note("tags: draft, sea", "More.\n")),
        ("]", "] # mine", note("tags: [draft, sea] # mine")),
        ("sea", "sea, glue", note("tags: [draft, sea, glue]")),
        ("draft, sea", "draft", note("tags: [draft]")),
        ("draft, sea", "sea, draft", note("tags: [sea, draft]")),
    ],
)
def test_revert_keeps_what_someone_has_written_since(project, old, new, reverted):
    notes = Notes(project, {"a.md": note("tags: draft, sea")}).rule()
    notes.mend()
    (notes.path / "a.md").write_text(notes["a.md"].replace(old, new))
    notes.revert()
    assert notes["a.md"] == reverted


def test_rows_keep_their_tags_places_and_are_reverted_to_the_byte(project):
    rows = [{"tags": ["draft", "topic:\u00e9"]}, {}, {"tags": None}]
    text = "".join(json.dumps({"id": n, **row, "text": "x"}) + "\n" for n, row in enumerate(rows))
    notes = Notes(project, {"a.jsonl": text}, "jsonl:notes/a.jsonl").rule()
    notes.mend("--rename", "draft=wip")
    assert r'["wip", "topic:\u00e9", "stage:done"]' in notes["a.jsonl"]
    notes.revert()
    assert notes["a.jsonl"] == text


@pytest.mark.parametrize(("name", "text", "target"), STORES)
class TestAccess:
    def left_alone(self, notes, cause):
        before = notes.snapshot()
        plan = notes.project.json("plan", notes.target, "--out", notes.project.plan)
        assert cause in plan["warnings"][0]["message"]
        notes.project.run("apply", notes.project.plan)
        assert notes.snapshot() == before

    def test_another_users_file_is_left_alone(self, project, monkeypatch, name, text, target):
        notes = Notes(project, {name: text}, target)
        (notes.path / name).chmod(0o660)
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 4002)
        self.left_alone(notes, "could be locked out")

    def test_file_with_hard_links_is_left_alone(self, project, name, text, target):
        notes = Notes(project, {name: text}, target)
        (project.root / "twin").hardlink_to(notes.path / name)
        self.left_alone(notes, "hard links")

    @pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
    def test_owner_and_group_are_kept(self, project, monkeypatch, name, text, target):
        notes = Notes(project, {name: text}, target)
        path = notes.path / name
        os.chown(path, 4001, 5000)
        path.chmod(0o660)
        notes.mend()
        with monkeypatch.context() as owner:
            owner.setattr(os, "geteuid", lambda: 4001)
            notes.rule()
            self.left_alone(notes, "its group, 5000")
            status = path.stat()
            assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (4001, 5000, 0o660)
            owner.setattr(os, "getgroups", lambda: [5000])
            notes.mend()
        assert ("stage:done" in notes[name], path.stat().st_gid) == (True, 5000)

    def test_acl_is_kept(self, project, name, text, target):
        notes = Notes(project, {name: text}, target)
        set_acl(notes.path / name, ACL, 4001)
        notes.mend()
        assert (notes[name] != text, os.getxattr(notes.path / name, ACL)) == (True, acl_for(4001))

    def test_folders_default_acl_is_not_gained(self, project, name, text, target):
        notes = Notes(project, {name: text}, target)
        set_acl(notes.path, "system.posix_acl_default", 4002)
        notes.mend()
        assert (notes[name] != text, ACL in os.listxattr(notes.path / name)) == (True, False)
