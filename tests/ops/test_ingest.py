"""`ingest`: a page goes in with its tags, and a revert gives back the one before."""

import stat
from itertools import count

import pytest

from tagctl.stores.hindsight import queue
from tests.support.corpora import row
from tests.support.loopback import DROP, Reply
from tests.support.registries import SAMPLE_TEXT

FIRST = "---\ntags: [Scope:Global, domain/storage]\n---\n# ZFS\n\nMirror the pools. Ünï 日本\n"
SECOND = "---\ntags: [scope:session]\n---\nScrub them monthly.\n"


@pytest.fixture
def page(project):
    project.registry.write_text(SAMPLE_TEXT + '  - {when: {id: "zfs*"}, add: "source:upload"}\n')
    project.open_gate()
    path = project.root / "ZFS Notes.md"
    path.write_text(FIRST)
    return path


def sent(fake):
    return [each for each in fake.requests if each.method != "GET"]


def test_a_page_is_ingested_replaced_and_reverted(project, bank, page):
    ingest = ("ingest", bank.target, page, "--apply")
    project.run(*ingest, "--tag", "authority:cis", expect=0)
    first = {"scope:global", "domain:storage", "source:upload", "authority:cis"}
    assert (bank.tags(), bank.text("zfs-notes")) == ({"zfs-notes": first}, FIRST)
    assert all(set(fact["tags"]) == first for fact in bank.memories())
    page.write_text(SECOND)
    assert "--replace" in project.run(*ingest, expect=2).err
    assert "private" in project.run(*ingest, "--replace", expect=0).out
    assert (bank.tags()["zfs-notes"], bank.text("zfs-notes")) == (
        {"scope:session", "source:upload"},
        SECOND,
    )
    project.run("verify", bank.target, expect=0)
    assert project.json("plan", bank.target)["changes"] == 0
    project.mend("revert", bank.target)
    assert (bank.tags(), bank.text("zfs-notes")) == ({"zfs-notes": first}, FIRST)
    project.run("verify", bank.target, expect=0)
    assert project.json("inspect", bank.target, "zfs-notes")["decided"] == ["authority"]
    project.mend("revert", bank.target, "--run", 1)
    assert bank.tags() == {}
    project.mend("revert", bank.target)
    assert (bank.tags(), bank.text("zfs-notes")) == ({"zfs-notes": first}, FIRST)


def test_what_is_not_the_pages_own_outlasts_a_replacement_and_a_revert(project, bank, page):
    extras = {"metadata": {"owner": "ops"}, "context": "runbook"}
    bank.put(row("zfs-notes", "folder:Work", "junk", "domain:security", text="Old.", **extras))
    project.run("tag", bank.target, "zfs-notes", "--set", "scope:session", "--apply", expect=0)
    path = bank.path_of("zfs-notes")
    before = bank.call("GET", path)
    result = project.json("ingest", bank.target, page, "--replace", "--apply")
    assert "overruled" in result["warnings"][0]["message"]
    after = bank.call("GET", path)
    assert set(after["tags"]) == {
        *("folder:Work", "junk", "scope:session", "domain:storage", "source:upload")
    }
    assert (after["document_metadata"], after["retain_params"]["context"]) == (*extras.values(),)
    project.mend("revert", bank.target)
    after = bank.call("GET", path)
    for key in ("original_text", "content_hash", "document_metadata", "retain_params"):
        assert after[key] == before[key]
    assert set(after["tags"]) == set(before["tags"])


def test_it_takes_one_retain_and_without_apply_none(project, fake, fake_bank, page):
    fake.requests.clear()
    ingest = ("ingest", fake_bank.target, page, "--title", "A  Title.v2")
    (shown,) = project.json(*ingest)["pages"]
    assert (shown["id"], shown["action"], sent(fake)) == ("a--title.v2", "create", [])
    project.close_gate()
    project.run(*ingest, "--apply", expect=3)
    project.open_gate()
    project.run(*ingest, "--apply", expect=0)
    assert project.json(*ingest, "--apply")["applied"]["already"] == 1
    assert [each.method for each in sent(fake)] == ["POST"]


def test_a_mistyped_bank_is_not_made(project, bank, page):
    project.run("ingest", bank.missing_target, page, "--apply", expect=2)
    project.run("audit", bank.missing_target, "--allow-empty", expect=2)


def test_a_file_as_windows_saves_it_is_the_same_page(project, bank, page):
    page.write_bytes(f"{FIRST}\a".replace("\n", "\r\n").encode("utf-16"))
    assert "control characters" in project.run("ingest", bank.target, page, "--apply", expect=0).out
    assert bank.text("zfs-notes") == FIRST


def test_the_saved_text_is_for_its_owner_alone_and_nowhere_else(project, fake_bank, page):
    fake_bank.put(row("zfs-notes", text="The old secret."))
    project.run("ingest", fake_bank.target, page, "--replace", "--apply", expect=0)
    project.run("revert", fake_bank.target, "--out", project.plan, expect=0)
    files = (path for path in project.root.rglob("*") if path.is_file())
    (saved,) = [path for path in files if b"old secret" in path.read_bytes()]
    assert saved.is_relative_to(project.root / "state")
    assert [stat.S_IMODE(each.stat().st_mode) for each in (saved, saved.parent)] == [0o600, 0o700]
    saved.unlink()
    assert "gone or damaged" in project.run("apply", project.plan, expect=2).err
    assert project.json("revert", fake_bank.target)["changes"] == 0


@pytest.mark.parametrize("since", ["edited", "tagged", "patched"])
def test_a_revert_leaves_a_page_that_someone_has_worked_on(project, fake_bank, page, since):
    project.run("ingest", fake_bank.target, page, "--apply", expect=0)
    if since == "edited":
        fake_bank.append("zfs-notes", "More.")
    elif since == "patched":
        fake_bank.retag("zfs-notes", "scope:global", "authority:cis")
    else:
        project.run("tag", fake_bank.target, "zfs-notes", "--add", "domain:storage", "--apply")
    reverted = project.mend("revert", fake_bank.target, "--run", 1)
    assert (reverted["changes"], reverted["warnings"][0]["code"]) == (0, "not-reverted")


def test_no_plan_stores_or_deletes_a_page_that_the_journal_does_not_vouch_for(
    project, fake_bank, page
):
    fake_bank.put(row("other", "scope:global"))
    project.run("ingest", fake_bank.target, page, "--apply", expect=0)
    project.run("tag", fake_bank.target, "other", "--add", "domain:storage", "--apply", expect=0)
    project.run("revert", fake_bank.target, "--out", project.plan, expect=0)
    for why in ({}, {"page": "revert"}):
        project.edit_plan({"id": "other", "page": "", "why": why})
        project.run("apply", project.plan, expect=2)
    assert len(fake_bank.tags()) == 2


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (b"", [], "empty"),
        (b"\xef\xbb\xbf \r\n", [], "empty"),
        (b"x" * 5_000_001, [], "limit of 5 MB"),
        (b"%PDF-1.7\n\0\0\1", [], "not text"),
        (b"caf\xe9", [], "not valid UTF-8"),
        (b"No tags.", [], "scope is required and missing. Its values are global"),
        (b"Text", ["--tag", "scope:globl"], 'Did you mean "global"?'),
        (b"---\ntags: [scope:globl]\n---\nText", [], 'front matter: "scope:globl"'),
        (b"---\ntags: [a\n---\nText", [], "not valid YAML"),
        (b"---\ntags: [scope:global, folder:x]\n---\nText", [], "give it with --tag"),
        (FIRST.encode(), ["--tag", "scope:session"], "scope allows 1"),
        (FIRST.encode(), ["--id", "a/chunks"], "cannot fetch"),
        (FIRST.encode(), ["--title", " "], "not empty"),
        (FIRST.encode(), ["--title", "A-B", "--replace"], 'another page, titled "A B"'),
        (FIRST.encode(), ["--id", "textless", "--replace"], "without its text"),
        (FIRST.encode(), ["--id", "same", "--tag", "authority:cis"], "Pass --replace"),
        (FIRST.encode(), ["taxonomy"], "this is a folder"),
        (FIRST.encode(), ["zfs-notes.txt"], "would both be"),
        (FIRST.encode(), ["good.mdx"], 'Did you mean "good.md"?'),
        (b"", ["good.md"], "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named_and_nothing_is_sent(
    project, fake, fake_bank, page, content, flags, message
):
    fake_bank.put(row("a-b", metadata={"title": "A B"}), row("same", text=FIRST))
    fake_bank.put_without_text("textless")
    (project.root / "good.md").write_text(FIRST)
    page.write_bytes(content)
    fake.requests.clear()
    assert message in project.run("ingest", fake_bank.target, *flags, page, "--apply", expect=2).err
    assert sent(fake) == []


def test_only_a_bank_takes_a_page(project, corpus, page):
    assert "Hindsight" in project.run("ingest", corpus.target, page, expect=2).err


def test_a_lost_reply_does_not_store_the_page_twice(project, fake, fake_bank, page):
    replies = iter([DROP])
    fake.intercept = lambda r, proceed: (
        (reply := proceed()) and (next(replies, reply) if r.method == "POST" else reply)
    )
    project.run("ingest", fake_bank.target, page, "--apply", expect=0)
    assert len(fake.banks[fake_bank.name].operations) == 1


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        ({"status": "failed", "error_message": "no credit"}, "could not store it: no credit"),
        ({"status": "pending"}, "has not stored it yet"),
    ],
)
def test_a_retain_that_does_not_land_is_no_success(
    project, fake, fake_bank, page, monkeypatch, operation, message
):
    def intercept(request, proceed):
        if request.method == "POST":
            return Reply({"operation_id": "x"})
        return Reply(operation) if request.path.endswith("/operations/x") else proceed()

    monkeypatch.setattr(queue, "RETAIN_WAIT_SECONDS", 0)
    project.run("ingest", fake_bank.target, page, "--apply", expect=0)
    page.write_text(f"{FIRST}More.")
    fake.intercept = intercept
    result = project.run("ingest", fake_bank.target, page, "--replace", "--apply", expect=4)
    assert message in result.out


def test_a_text_that_the_server_altered_is_a_mismatch(project, fake, fake_bank, page):
    def intercept(request, proceed):
        if request.method == "POST":
            request.body["items"][0]["content"] = "[redacted]"
        return proceed()

    fake.intercept = intercept
    project.run("ingest", fake_bank.target, page, "--apply", expect=5)


def test_the_agents_own_ingest_loses_no_tag_but_those_taken_out(project, fake_bank, page):
    project.run("ingest", fake_bank.target, page, "--tag", "authority:cis", "--apply", expect=0)
    fake_bank.put(row("zfs-notes", text=FIRST.replace(", domain/storage", "")))
    project.mend("plan", fake_bank.target)
    assert fake_bank.tags()["zfs-notes"] == {"scope:global", "source:upload", "authority:cis"}


def test_a_replacement_keeps_a_page_private_and_keeps_what_tag_said(project, fake_bank, page):
    (project.root / "tagctl.toml").write_text('[privacy]\ntags = ["authority:cis"]')
    ingest = ("ingest", fake_bank.target, page, "--apply", "--replace")
    project.run(*ingest, "--tag", "authority:cis", "--tag", "project:x", expect=0)
    edit = ("--remove", "domain:storage", "--add", "domain:security", "--apply")
    project.run("tag", fake_bank.target, "zfs-notes", *edit, expect=0)
    project.run(*ingest, "--tag", "domain:feature-work", expect=0)
    assert fake_bank.tags()["zfs-notes"] == {
        *("scope:global", "source:upload", "authority:cis"),
        *("domain:security", "domain:feature-work"),
    }
    assert project.json("plan", fake_bank.target)["changes"] == 0


def test_front_matter_can_be_ignored_and_json_has_none(project, fake_bank, page):
    ingest = ("ingest", fake_bank.target, page, "--tag", "scope:global")
    page.write_text('{"name": "x"}')
    project.run(*ingest, expect=0)
    for text in ("+++\na = 1\n+++\nText", "---\ntags: [zfs]\n---\nText"):
        page.write_text(text)
        assert "--ignore-front-matter" in project.run(*ingest, expect=2).err
        project.run(*ingest, "--ignore-front-matter", expect=0)


def test_a_page_that_changes_while_it_is_saved_is_not_replaced(project, fake, fake_bank, page):
    fake_bank.put(row("zfs-notes", text="Old."))
    reads = count()

    def intercept(request, proceed):
        if request.path.endswith("/zfs-notes") and next(reads) == 3:
            fake.banks[fake_bank.name].documents["zfs-notes"]["original_text"] = "Newer."
        return proceed()

    fake.intercept = intercept
    result = project.run("ingest", fake_bank.target, page, "--replace", "--apply", expect=4)
    assert ("being saved" in result.err, fake_bank.text("zfs-notes")) == (True, "Newer.")


def test_a_page_that_lands_after_its_run_ended_can_be_reverted(
    project, fake, fake_bank, page, monkeypatch
):
    fake_bank.put(row("zfs-notes", text="Old."))
    operations, held = fake.banks[fake_bank.name].operations, []

    def intercept(request, proceed):
        if request.method != "POST":
            return proceed()
        held.append(proceed)
        operations.append(
            {"id": "x", "task_type": "retain", "status": "pending", "document_id": "zfs-notes"}
        )
        return Reply({"operation_id": "x"})

    monkeypatch.setattr(queue, "RETAIN_WAIT_SECONDS", 0)
    monkeypatch.setattr("tagctl.engine.write.recovery.QUEUED_PAGE_WAIT_SECONDS", 0)
    fake.intercept = intercept
    for _ in range(2):
        project.run("ingest", fake_bank.target, page, "--replace", "--apply", expect=4)
    fake.intercept = lambda request, proceed: proceed()
    operations.clear()
    (land,) = held
    land()
    project.mend("revert", fake_bank.target)
    assert fake_bank.text("zfs-notes") == "Old."
