"""A scheduled sweep of a bank whose sessions are live."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.corpora import row
from tests.support.fake_hindsight import now
from tests.support.loopback import Reply

GUARDED = 'GUARD_BANKS = ["test-*"]'
LEARNABLE = """\
version: 1
namespaces:
  area: {set_by: model, required: true, max: 1, values: {bread: Baking., stars: Astronomy.}}
rules:
  - {when: {id: "*"}, copy_tags: ["area:*"]}
"""


def test_deferral_alone_is_no_failure_when_it_is_allowed(project, fake, fake_bank):
    fake_bank.put(row("a", "Scope:Global"))
    project.open_gate()
    project.run("plan", fake_bank.target, "--out", project.plan, expect=0)
    for command in (("apply", project.plan), ("sweep", fake_bank.target, "--apply")):
        project.run(*command, "--idle", "1h", expect=4)
        project.run(*command, "--idle", "1h", "--allow-deferred", expect=0)
    fake.intercept = lambda r, proceed: Reply({}, 503) if r.method == "PATCH" else proceed()
    project.run("apply", project.plan, "--allow-deferred", expect=4)
    fake.intercept = lambda r, proceed: proceed()
    fake_bank.put(row("a", "Scope:Global", text="Another turn."))
    assert project.json("apply", project.plan, "--allow-deferred", expect=4)["stale"] == 1


def test_a_week_on_live_sessions_wastes_no_call_and_exits_with_0_each_night(
    project, bank, model, monkeypatch
):
    class Night(datetime):
        @classmethod
        def now(cls, _):
            """A day after the morning, so that only what came since then is in use."""
            return morning + timedelta(days=1)

    monkeypatch.setattr("tagctl.engine.idle.datetime", Night)
    project.open_gate()
    sweep, asked = ("sweep", "--apply", "--allow-deferred", *model.flags), []
    for day in range(7):
        morning = datetime.now(UTC)
        # One session never ends, the others last two days, and the first wakes up again.
        live = {"endless", f"day-{max(day - 1, 0)}", f"day-{day}", *(["day-0"] if day == 4 else [])}
        for id in live:
            bank.append(id, f"{id} on day {day} [scope:session]", "source:chat")
        model.requests.clear()
        # The first session goes quiet on day 2, so until then verify has no write to check.
        verify = ["verify", "--allow-empty"] if day < 2 else ["verify"]
        for command in (sweep, verify, ["audit"]):
            project.run(*command, bank.target, "--idle", "24h", expect=0)
        asked.append(sorted(text.split()[0] for text in model.texts()))
    assert asked == [[], [], ["day-0"], ["day-1"], ["day-2"], ["day-0", "day-3"], ["day-4"]]
    tagged = {id for id, tags in bank.tags().items() if "scope:session" in tags}
    assert tagged == {f"day-{day}" for day in range(5)}


def test_a_session_that_wakes_up_during_the_run_is_deferred_and_not_paid_for(
    project, fake, fake_bank, model
):
    fake_bank.put(row("before"), row("after"))
    documents = fake.banks[fake_bank.name].documents
    for each in documents.values():
        each["updated_at"] = "2020-01-01T00:00:00+00:00"

    def intercept(request, proceed):
        if request.path.endswith("/before"):
            documents["before"]["updated_at"] = now()
        return proceed()

    fake.intercept = intercept
    model.bend = lambda *_: fake_bank.append("after", "Another turn.")
    project.open_gate()
    flags = ("--apply", "--idle", "1h", "--allow-deferred", *model.flags)
    result = project.json("sweep", fake_bank.target, *flags)
    assert (result["applied"]["deferred"], model.texts()) == (2, ["A note about after."])


def test_live_sessions_use_up_none_of_the_limit(project, fake, fake_bank):
    fake_bank.put(row("a", "Scope:Global"), row("b", "Scope:Global"))
    fake.banks[fake_bank.name].documents["b"]["updated_at"] = "2020-01-01T00:00:00+00:00"
    project.open_gate()
    project.run("sweep", fake_bank.target, "--apply", "--idle", "1h", "--limit", 1, expect=4)
    assert fake_bank.tags()["b"] == {"scope:global"}


def test_verify_only_warns_of_an_erasure_in_a_live_session(project, fake_bank):
    fake_bank.put(row("a", "Scope:Global"))
    project.mend("plan", fake_bank.target)
    fake_bank.append("a", "Another turn.")
    result = project.json("verify", fake_bank.target, "--idle", "1h")
    assert (result["recent"], result["findings"][0]["severity"]) == (1, "warning")
    project.run("verify", fake_bank.target, expect=1)


def test_a_sweep_with_nothing_to_ask_says_why(project, corpus, model):
    corpus.put(row("a", "scope:global"), row("b", "scope:global", "domain:storage"))
    (note,) = project.json("sweep", corpus.target, *model.flags)["notes"]
    assert note.startswith("Nothing was asked: no document")
    assert "domain (1)" in note
    assert "pass --namespace knowledge" in note
    asking = project.json("sweep", corpus.target, *model.flags, "--namespace", "domain")
    assert "Nothing was asked" not in str(asking["notes"])


def _state(project):
    files = (path for path in (project.root / "state").rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files}


def test_a_sweep_with_nothing_to_do_reads_no_text_and_leaves_the_state_as_it_was(
    project, fake, fake_bank, monkeypatch
):
    project.registry.write_text(LEARNABLE)
    fake_bank.put(
        *(row(f"b{n}", "area:bread", text=f"Flour, yeast and oven {n}.") for n in range(20)),
        *(row(f"s{n}", "area:stars", text=f"Comet, orbit and moon {n}.") for n in range(20)),
        row("loaf", text="Flour, yeast and oven."),
        row("page", text="---\ntags: [area:stars]\npassword: hunter2\n---\nA page."),
        row("puzzle", text=" ".join(f"Nothing {n} that it has seen." for n in range(9))),
    )
    project.open_gate()
    first = project.json("sweep", fake_bank.target, "--apply")
    assert (first["tagged"], first["undecided"]) == ({"area:bread": 1, "area:stars": 1}, 1)
    before = _state(project)
    assert not any(b"hunter2" in content for content in before.values())

    monkeypatch.delattr("tagctl.classify.learner.training.Training")
    paths = []
    fake.intercept = lambda request, proceed: paths.append(request.path) or proceed()
    second = project.json("sweep", fake_bank.target, "--apply")

    assert (second["applied"]["run"], second["tagged"], second["undecided"]) == (0, {}, 1)
    assert _state(project) == before
    assert not [path for path in paths if "/documents/" in path]
    quiet = project.run("sweep", fake_bank.target, "--apply", "--quiet", expect=0)
    assert (quiet.out, quiet.err) == ("", "")

    fake_bank.append("b0", "Ok.", "area:bread")
    fake_bank.append("puzzle", "Ok.")
    after_a_turn = project.json("sweep", fake_bank.target, "--apply")
    assert (after_a_turn["applied"]["run"], after_a_turn["undecided"]) == (0, 1)


def test_a_text_is_read_again_when_it_or_a_rule_changes(project, bank):
    project.registry.write_text(LEARNABLE)
    project.open_gate()
    sweep = ("sweep", bank.target, "--apply")
    bank.put(row("a", text="No front matter."), row("b", text="---\nkind: sky\n---\nA page."))
    assert project.json(*sweep)["tagged"] == {}
    bank.put(row("a", text="---\ntags: [area:bread]\n---\nA page."))
    assert project.json(*sweep)["tagged"] == {"area:bread": 1}
    rule = "  - {when: {front_matter.kind: sky}, add: ['area:stars']}\n"
    project.registry.write_text(LEARNABLE + rule)
    assert project.json(*sweep)["tagged"] == {"area:stars": 1}


def test_a_sweep_after_one_that_was_cut_short_closes_its_record(project, fake_bank):
    fake_bank.put(row("a", "Scope:Global"))
    project.open_gate()
    project.run("sweep", fake_bank.target, "--apply", expect=0)
    with closing(sqlite3.connect(project.state_file("state.db"))) as database, database:
        database.execute("UPDATE runs SET outcome = NULL")
    runs = [project.json("sweep", fake_bank.target, "--apply")["applied"]["run"] for _ in "12"]
    assert runs == [2, 0]


@pytest.mark.parametrize(("gate", "code"), [(GUARDED, 0), ("", 4)])
@pytest.mark.parametrize("event", ["turn", "deletion"])
def test_a_document_that_moves_during_classification_is_deferred(
    project, bank, model, gate, code, event
):
    bank.put(row("a", text="A session. [scope:session]"))
    project.open_gate(gate)

    def move(*_):
        bank.append("a", "Another turn.") if event == "turn" else bank.delete("a")

    model.bend = move
    applied = project.json("sweep", bank.target, "--apply", *model.flags, expect=code)["applied"]
    assert (applied["deferred"], applied["stale"], applied["verified"]) == (1, 0, 0)


def test_a_sweep_ends_with_what_was_tagged_what_waits_and_the_tests_that_fail(project, bank):
    project.registry.write_text(LEARNABLE)
    project.open_gate()
    bank.put(row("loaf", "Area:Bread", text="The oven is hot."), row("comet", text="It is icy."))
    for query, id, tag in (("oven", "loaf", "area:bread"), ("icy", "comet", "area:stars")):
        flags = ("--recall", f"any_strict={tag}", "--expect", id, "--save")
        project.run("recall", bank.target, query, *flags)

    summary = project.run("sweep", bank.target, "--apply", "--quiet", expect=0).out
    summary = " ".join(summary.partition("Summary")[2].split())

    assert summary.startswith(
        "Tagged: area:bread (1). Waiting for `tagctl label`: 1 document. "
        'Recall tests that fail: 1. for "icy"'
    )
    idle = project.json("sweep", bank.target, "--apply")
    assert idle["failing_tests"] is None
    assert "The recall tests were not run" in idle["notes"][-1]


def test_a_quiet_sweep_still_says_that_the_guard_is_off(project, fake_bank):
    fake_bank.put(row("a", "scope:global"))
    project.open_gate(GUARDED)
    assert "guard-off" in project.run("sweep", fake_bank.target, "--apply", "--quiet").out


def test_a_sweep_says_that_a_classifier_needs_namespaces(project, corpus):
    project.registry.write_text("version: 1\nnamespaces: {}\nbare: [todo, done]\n")
    corpus.put(row("a"), row("b", "todo"))
    assert "a classifier needs a namespace" in project.json("sweep", corpus.target)["notes"][0]
