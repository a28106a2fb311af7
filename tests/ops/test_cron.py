"""A nightly job on a bank whose sessions are live."""

from datetime import UTC, datetime, timedelta

from tests.support.corpora import row
from tests.support.fake_hindsight import now
from tests.support.loopback import Reply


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
