from concurrent.futures import Future

import pytest

from tagctl.engine.write import pacing
from tagctl.stores.hindsight.writer import HindsightWriter
from tests.support.corpora import row


def retain(document=None, status="pending", **more):
    return {
        "id": f"op-{document}",
        "task_type": "retain",
        "status": status,
        "document_id": document,
        **more,
    }


def at_once(work):
    future = Future()
    future.set_result(work())
    return future


@pytest.fixture
def server_side(project, fake, fake_bank):
    fake_bank.put(*(row(id, "Scope:Global") for id in "abc"))
    project.run("plan", fake_bank.target, "--out", project.plan, expect=0)
    project.open_gate()
    return fake.banks[fake_bank.name]


@pytest.mark.parametrize(
    ("operations", "deferred"),
    [
        ([retain("a"), retain("b", "processing"), retain("c", "completed")], "ab"),
        ([retain(task_payload={"contents": [{"document_id": "b"}, {"document_id": "c"}]})], "bc"),
        ([retain()], "abc"),
        (
            [
                *({**retain(), "id": str(n), "task_type": "consolidation"} for n in range(250)),
                retain("a"),
            ],
            "a",
        ),
    ],
    ids=["named", "in the payload", "unnamed", "behind consolidations"],
)
def test_documents_with_a_queued_retain_are_deferred(
    project, fake, server_side, operations, deferred
):
    server_side.operations = operations
    problems = project.json("apply", project.plan, expect=4)["problems"]
    assert [(p["document"], p["result"]) for p in problems] == [(id, "deferred") for id in deferred]
    assert len(fake.patches()) == 3 - len(deferred)
    server_side.operations = []
    assert project.json("apply", project.plan)["verified"] == len(deferred)


def test_retain_that_is_queued_during_the_run_takes_back_verified(project, fake, server_side):
    def queue_one(request, proceed):
        server_side.operations = [retain("a")] if fake.patches() else []
        return proceed()

    fake.intercept = queue_one
    result = project.json("apply", project.plan, expect=4)
    assert (result["verified"], result["deferred"]) == (2, 1)


@pytest.mark.parametrize(("queued_at", "look_keeps"), [(3, 60), (10, 0)])
def test_retain_that_is_queued_during_a_run_holds_back_a_later_write(
    project, fake, fake_bank, monkeypatch, queued_at, look_keeps
):
    """The tenth write has the next look beside it, and one that has expired is taken again."""
    fake_bank.put(*(row(f"n{number:02}", "Scope:Global") for number in range(1, 13)))
    project.run("plan", fake_bank.target, "--out", project.plan, expect=0)
    project.open_gate()
    monkeypatch.setattr(pacing, "LOOK_KEEPS_SECONDS", look_keeps)
    monkeypatch.setattr(pacing, "in_background", at_once)

    def queue_one(request, proceed):
        if len(fake.patches()) >= queued_at:
            fake.banks[fake_bank.name].operations = [retain("n11")]
        return proceed()

    fake.intercept = queue_one
    assert project.json("apply", project.plan, expect=4)["verified"] == 11
    assert fake_bank.tags()["n11"] == {"Scope:Global"}


@pytest.mark.parametrize("together", [1, 2])
@pytest.mark.parametrize("queued", ["before the run", "just before the PATCH"])
def test_patch_raced_by_a_queued_append_is_never_verified(
    project, live_bank, monkeypatch, queued, together
):
    bank = live_bank
    bank.put(row("a", "Scope:Global"), row("b", "scope:global"))
    project.run("plan", bank.target, "--out", project.plan, expect=0)
    project.open_gate()
    appends = [row(id, "source:chat", text="One more turn.", update_mode="append") for id in "ab"]
    patch = HindsightWriter._patch

    def race(writer, edit):
        bank.put(*appends[:together], queued=True)
        return patch(writer, edit)

    if queued == "before the run":
        bank.put(*appends[:together], queued=True)
    else:
        monkeypatch.setattr(HindsightWriter, "_patch", race)
    result = project.run("apply", project.plan, "--format", "json")
    bank.settle()
    # The one way to be verified is for the append to land first, so that the write outlasts it.
    assert not result.json["verified"] or "scope:global" in bank.tags()["a"]
    assert result.code in ((0,) if result.json["verified"] else (4, 5))


def test_idle_defers_another_writers_documents_and_not_our_own(project, bank):
    bank.put(row("ours", "Scope:Global", "x"), row("theirs", "scope:global", "x"))
    project.mend("plan", bank.target)
    project.run("plan", bank.target, "--remove", "x", "--out", project.plan, expect=0)
    result = project.json("apply", project.plan, "--idle", "24h", expect=4)
    assert (result["verified"], [p["document"] for p in result["problems"]]) == (1, ["theirs"])
    assert project.json("apply", project.plan, "--idle", "0.001s")["verified"] == 1


@pytest.mark.parametrize(
    ("idle", "cause"), [("soon", "such as"), ("24", "such as"), ("1h", "does not record")]
)
def test_idle_that_cannot_be_honoured_is_an_error(project, corpus, idle, cause):
    corpus.put(row("a", "Scope:Global"))
    project.open_gate()
    assert cause in project.run("sweep", corpus.target, "--apply", "--idle", idle, expect=2).err


def test_limit_applies_a_first_few_and_each_run_goes_further(project, store):
    store.put(*(row(f"n{n}", "Scope:Global") for n in range(5)))
    project.run("plan", store.target, "--out", project.plan, expect=0)
    project.open_gate()
    assert project.json("apply", project.plan, "--limit", "2")["verified"] == 2
    assert sorted(id for id, tags in store.tags().items() if "scope:global" in tags) == ["n0", "n1"]
    assert [project.json("apply", project.plan, "--limit", "2")["verified"] for _ in range(3)] == [
        2,
        1,
        0,
    ]


def test_waits_while_the_backlog_is_above_the_bound(project, fake, server_side, monkeypatch):
    server_side.memories = [{"id": str(n)} for n in range(4)]
    patches_while_waiting = []

    def one_fact_is_consolidated(seconds):
        patches_while_waiting.append(len(fake.patches()))
        server_side.memories.pop()

    monkeypatch.setattr(pacing, "sleep", one_fact_is_consolidated)
    fake.requests.clear()
    assert project.json("apply", project.plan, "--max-backlog", "1")["verified"] == 3
    assert patches_while_waiting == [0, 0, 0]
    assert [request for request in fake.requests if request.method != "GET"] == fake.patches()


def test_backlog_that_never_drains_ends_the_run(project, fake, server_side):
    (project.root / "tagctl.toml").write_text('[limits]\nmax_backlog = 0\nmax_wait = "0s"\n')
    server_side.memories = [{"id": "fact"}]
    assert "await consolidation" in project.run("apply", project.plan, expect=4).err
    assert fake.patches() == []


def test_mass_removal_is_refused_unless_allowed_and_reverts_are_exempt(project, corpus, model):
    corpus.put(*(row(f"n{n}", "junk", "old", text=f"{n} [scope:global]") for n in range(51)))
    project.mend("sweep", corpus.target, *model.flags)
    project.mend("revert", corpus.target)
    project.mend("plan", corpus.target, "--rename", "old=host:new")
    project.run("plan", corpus.target, "--remove", "junk", "--out", project.plan, expect=0)
    assert "--max-removals 51" in project.run("apply", project.plan, expect=3).err
    assert all("junk" in tags for tags in corpus.tags().values())
    assert project.json("apply", project.plan, "--max-removals", "51")["verified"] == 51
    corpus.put(*(row(f"n{n}", "junk") for n in range(51)))
    project.run("sweep", corpus.target, "--apply", *model.flags, expect=3)
