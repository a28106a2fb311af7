"""A page can be reverted whatever cuts its ingest short, and whatever the server makes of it."""

import re
from datetime import datetime
from types import SimpleNamespace

import pytest

from tagctl.stores.hindsight import pages
from tests.support.corpora import row
from tests.support.loopback import DROP
from tests.support.registries import SAMPLE_TEXT

OLD_TAGS = {"scope:session", "domain:security"}
SECRET = "Ann is 123-45-6789, and Bo is 987-65-4321."


@pytest.fixture
def page(project):
    project.registry.write_text(SAMPLE_TEXT)
    project.open_gate()
    path = project.root / "a.md"
    path.write_text("New.")
    return path


def ingest(bank, *files_and_flags):
    return ("ingest", bank.target, *files_and_flags, "--tag", "scope:global", "--apply")


def take_the_offered_revert(project, bank, outcome):
    (run,) = re.findall(r"--run\s+(\d+)", outcome.out)
    project.mend("revert", bank.target, "--run", run)


@pytest.fixture
def guarded(fake, fake_bank):
    """The fake bank, where a retain keeps a stored `domain` as it does behind the guard."""

    def carry(request, proceed):
        for item in request.body["items"] if request.method == "POST" else ():
            stored = fake.banks[fake_bank.name].documents.get(item["document_id"], {"tags": []})
            carried = [tag for tag in stored["tags"] if tag.startswith("domain:")]
            item["tags"] = list({*item["tags"], *carried})
        return proceed()

    fake_bank.put(row("a", *OLD_TAGS, text="Old."))
    fake.intercept = carry
    return fake_bank


def kill(project, fake, command, method="POST", lands=True):
    """Run a command, and kill it at its first request with this method."""
    usual = fake.intercept

    def intercept(request, proceed):
        if request.method != method:
            return usual(request, proceed)
        process.kill()
        return usual(request, proceed) if lands else DROP

    fake.intercept = intercept
    with fake.served_out():
        process = project.spawn(*command)
        process.communicate()
    fake.intercept = usual
    assert process.returncode == -9


@pytest.mark.parametrize(
    "kills",
    [[("POST", True)], [("POST", False)], [("PATCH", True)], [("POST", True), ("POST", False)]],
)
def test_the_revert_that_a_rerun_offers_gives_back_the_old_page(
    project, fake, guarded, page, kills
):
    command = ingest(guarded, page, "--replace")
    for method, lands in kills:
        kill(project, fake, command, method, lands)
    outcome = project.run(*command, expect=0)
    assert guarded.tags() == {"a": {"scope:global"}}
    take_the_offered_revert(project, guarded, outcome)
    assert guarded.text("a") == "Old."
    assert guarded.tags() == {"a": OLD_TAGS}


def test_one_revert_undoes_the_pages_of_a_killed_run_and_its_rerun(project, fake, guarded, page):
    first = page.with_stem("first")
    first.write_text("First.")
    command = ingest(guarded, first, page, "--replace")
    kill(project, fake, command)
    take_the_offered_revert(project, guarded, project.run(*command, expect=0))
    assert guarded.tags() == {"a": OLD_TAGS}


def test_a_killed_ingest_that_added_no_tag_can_be_reverted(project, fake, guarded, page):
    guarded.retag("a", "scope:global", "domain:security")
    kill(project, fake, ingest(guarded, page, "--replace"))
    project.mend("revert", guarded.target)
    assert guarded.text("a") == "Old."


def test_a_rerun_saves_the_text_that_another_wrote_after_the_kill(project, fake, guarded, page):
    command = ingest(guarded, page, "--replace")
    kill(project, fake, command)
    guarded.put(row("a", "scope:global", text="Theirs."))
    take_the_offered_revert(project, guarded, project.run(*command, expect=0))
    assert guarded.text("a") == "Theirs."


def test_a_finished_ingest_is_not_taken_over(project, guarded, page):
    command = ingest(guarded, page, "--replace")
    project.run(*command, expect=0)
    assert "--run" not in project.run(*command, expect=0).out


def test_a_new_page_that_the_guard_tagged_is_finished_without_replace(project, fake, guarded, page):
    command = ingest(guarded, page, "--id", "b")
    kill(project, fake, command)
    guarded.retag("b", "scope:global", "domain:storage")
    take_the_offered_revert(project, guarded, project.run(*command, expect=0))
    assert "b" not in guarded.tags()


def test_the_gate_is_read_again_before_the_patch_that_follows_a_retain(
    project, fake, guarded, page
):
    carry = fake.intercept

    def close_the_gate(request, proceed):
        if request.method == "POST":
            project.close_gate()
        return carry(request, proceed)

    fake.intercept = close_the_gate
    outcome = project.run(*ingest(guarded, page, "--replace"))
    assert fake.patches() == []
    assert outcome.code == 3


def fact_dates(bank):
    return {each["mentioned_at"] for each in bank.memories()}


@pytest.mark.parametrize("timestamp", ["unset", "2020-01-02T03:04:05+02:00", None])
def test_a_reverted_pages_facts_are_dated_as_before(
    project, live_bank, page, monkeypatch, timestamp
):
    live_bank.put(row("a", text="Old.", timestamp=timestamp))
    before = fact_dates(live_bank)
    project.run(*ingest(live_bank, page, "--replace"), expect=0)
    assert fact_dates(live_bank) != before
    years_later = SimpleNamespace(now=lambda zone: datetime(2999, 1, 1, tzinfo=zone))
    monkeypatch.setattr(pages, "datetime", years_later)
    project.mend("revert", live_bank.target)
    assert fact_dates(live_bank) == before


def test_a_revert_gives_back_all_that_a_page_was_retained_with(project, bank, page):
    bank.configure(retain_strategies={"docs": {"retain_extraction_mode": "chunks"}})
    fields = {
        "timestamp": "unset",
        "context": "runbook",
        "metadata": {"owner": "ops"},
        "entities": [{"text": "Ann", "type": "PERSON"}],
        "resolve_entities": False,
        "observation_scopes": "shared",
        "strategy": "docs",
    }
    bank.put(row("a", text="Old.", **fields))
    before = bank.rows()["a"]["retain_params"]
    project.run(*ingest(bank, page, "--replace"), expect=0)
    project.mend("revert", bank.target)
    assert bank.rows()["a"]["retain_params"] == before


def test_a_redacted_page_is_stored_with_changes_and_can_be_reverted(project, bank, page):
    bank.put(row("a", *OLD_TAGS, text="Old."))
    bank.redact()
    page.write_text(SECRET)
    outcome = project.run(*ingest(bank, page, "--replace"), expect=0)
    assert "a is stored with changes" in outcome.out
    assert bank.text("a") == "Ann is [REDACTED:ssn_us], and Bo is [REDACTED:ssn_us]."
    assert project.json(*ingest(bank, page))["applied"]["already"] == 1
    project.run("verify", bank.target, expect=0)
    take_the_offered_revert(project, bank, outcome)
    assert bank.text("a") == "Old."
    assert bank.tags() == {"a": OLD_TAGS}


def test_a_redacted_page_can_be_reverted_where_no_text_is_kept(project, bank, page):
    bank.redact()
    bank.configure(store_document_text=False)
    page.write_text(SECRET)
    take_the_offered_revert(project, bank, project.run(*ingest(bank, page), expect=0))
    assert bank.tags() == {}


def test_a_revert_into_a_bank_that_now_redacts_says_so(project, fake_bank, page):
    fake_bank.put(row("a", text=SECRET))
    fake_bank.redact()
    project.run(*ingest(fake_bank, page, "--replace"), expect=0)
    project.run("revert", fake_bank.target, expect=0)
    assert "stored with changes" in project.run("apply", fake_bank.target, expect=0).out


def test_a_page_is_stored_whole_once_the_bank_stops_redacting(project, fake_bank, page):
    fake_bank.redact()
    page.write_text(SECRET)
    project.run(*ingest(fake_bank, page), expect=0)
    fake_bank.configure(memory_defense=None)
    project.run(*ingest(fake_bank, page, "--replace"), expect=0)
    assert fake_bank.text("a") == SECRET


@pytest.mark.parametrize(
    ("stored", "sent", "expected"),
    [
        ("[REDACTED:key] a [REDACTED] b", "x a y a z b", True),
        ("a [REDACTED:key].\nAnother's turn.", "a x.", False),
        ("Another's [REDACTED:key].", "a x.", False),
        ("a [REDACTED:key] c [REDACTED:key]", "a x b y", False),
        ("a b[REDACTED:key]b", "a b", False),
        ("Another's.", None, False),
    ],
)
def test_anothers_text_is_not_taken_for_a_redaction(stored, sent, expected):
    assert pages.is_redaction(stored, sent) is expected
