import json

import pytest

from tests.support.corpora import row
from tests.support.real_hindsight import TOKEN
from tests.support.scripted_model import namespaces_in, refusal


def notes(count):
    return [row(f"n{n:02}", text=f"Note {n} [scope:global]") for n in range(count)]


@pytest.mark.parametrize("one_pass", [False, True])
def test_whole_job(project, store, model, one_pass):
    store.put(
        row("bare", text="Pools [scope:global] [domain:storage]"),
        row("ci/cd?", "domain:security", "odd", text="CI [scope:session] [domain:storage]"),
        row("alias", "scope:repo", "project:x"),
        row("vague", "source:chat", text="Nothing fits."),
        row("private", text="Not for a model [scope:global]"),
        row("fine", "scope:global"),
    )
    store.put_without_text("silent")
    before = store.tags()
    assert project.json("audit", store.target, expect=1)["untagged"] == 3
    project.run("skip", "add", store.target, "private", "--reason", "personal", expect=0)
    if not one_pass:
        project.run("sweep", store.target, "--out", project.plan, *model.flags, expect=0)
        assert store.tags() == before
    project.open_gate(f"APPLY_TARGETS = [{store.target!r}]")
    command = (
        ("sweep", store.target, "--apply", *model.flags) if one_pass else ("apply", project.plan)
    )
    project.run(*command, expect=0)
    assert store.tags() == before | {
        "bare": {"scope:global", "domain:storage"},
        "ci/cd?": {"domain:security", "odd", "scope:session"},
        "alias": {"scope:repository", "project:x"},
        "vague": {"source:chat", "scope:unclassified"},
    }
    assert sorted(text.split()[0] for text in model.texts()) == ["CI", "Nothing", "Pools"]
    again = project.json("sweep", store.target, *model.flags)
    assert (again["changes"], len(model.requests)) == (0, 1)
    assert [(w["code"], w["document"]) for w in again["warnings"]] == [("no-text", "silent")]


def test_plan_uses_the_last_sweeps_verdicts_and_is_the_same_file(project, corpus, model):
    corpus.put(*notes(12))
    swept = project.json("sweep", corpus.target, *model.flags)
    assert project.json("plan", corpus.target)["digest"] == swept["digest"]
    assert (swept["changes"], len(model.requests)) == (12, 2)


@pytest.mark.parametrize("change", ["text", "namespace", "model", "nothing that matters"])
def test_abstention_is_remembered_until_text_namespace_or_model_changes(
    project, corpus, model, change
):
    corpus.put(row("a", text="Vague."))
    project.open_gate()
    command = ["sweep", corpus.target, "--apply", *model.flags]
    project.run(*command, expect=0)
    model.tags_for = lambda text: ["scope:session"]
    if change == "text":
        corpus.put(row("a", "scope:unclassified", text="Clearer."))
    elif change == "model":
        command += ["--model", "better"]
    else:
        old = "How widely" if change == "namespace" else "The subject"
        project.registry.write_text(project.registry.read_text().replace(old, "Reworded"))
    project.run(*command, expect=0)
    expected = "scope:unclassified" if change.startswith("nothing") else "scope:session"
    assert corpus.tags() == {"a": {expected}}


def test_plan_warns_where_unclassified_would_be_the_only_tag(project, corpus, model):
    corpus.put(row("alone"), row("accompanied", "source:chat"))
    warnings = project.json("sweep", corpus.target, *model.flags)["warnings"]
    assert [(w["code"], w["document"]) for w in warnings] == [("only-unclassified", "alone")]


def test_namespace_flag_takes_and_asks_only_that(project, corpus, model):
    text = "[scope:session] [domain:storage]"
    corpus.put(
        row("a", "scope:global", text=text), row("b", text=f"b {text}"), row("c", "domain:security")
    )
    project.run(
        "sweep", corpus.target, "--namespace", "domain", "--out", project.plan, *model.flags
    )
    assert namespaces_in(model.requests[0]) == ["domain"]
    assert {id: c["add"] for id, c in project.planned().items()} == {
        id: ["domain:storage"] for id in "ab"
    }


@pytest.mark.parametrize(
    ("name", "cause"), [("scop", 'Did you mean "scope"'), ("host", "may not set")]
)
def test_namespace_that_a_model_cannot_fill_is_refused(project, corpus, model, name, cause):
    assert (
        cause
        in project.run("sweep", corpus.target, "--namespace", name, *model.flags, expect=2).err
    )


def test_limit_bounds_both_questions_and_writes_and_the_next_run_goes_on(project, corpus, model):
    corpus.put(*notes(8), row("z1", "Scope:Global"), row("z2", "Scope:Global"))
    project.open_gate()
    command = ("sweep", corpus.target, "--apply", "--limit", "3", *model.flags)
    runs = [project.json(*command) for _ in range(4)]
    assert [(r["applied"]["verified"], r["remaining"]) for r in runs] == [
        (3, 7),
        (3, 4),
        (3, 1),
        (1, 0),
    ]
    assert len(model.texts()) == 8


def test_identical_texts_are_classified_once(project, corpus, model):
    corpus.put(*(row(id, text="Same [scope:global]") for id in "abc"))
    assert project.json("sweep", corpus.target, *model.flags)["changes"] == 3
    assert len(model.texts()) == 1


def test_one_pass_writes_and_moves_the_cursor_ten_at_a_time(project, fake, fake_bank, model):
    fake_bank.put(*notes(25))
    project.open_gate()
    seen = []

    def look(request, proceed):
        if request.method == "PATCH":
            cursor = json.loads(project.state_file("cursor.json").read_text())
            seen.append((cursor["done"], cursor["written"]))
        return proceed()

    fake.intercept = look
    project.run("sweep", fake_bank.target, "--apply", "--concurrency", "1", *model.flags, expect=0)
    assert seen == [(0, 0)] * 10 + [(10, 10)] * 10 + [(20, 20)] * 5
    cursor = project.json("status", fake_bank.target)["cursor"]
    assert (cursor["done"], cursor["last_document"], cursor["finished"]) == (25, "n24", True)


def test_closing_the_gate_stops_a_run_and_loses_no_verdict(project, corpus, model):
    corpus.put(*notes(40))
    project.open_gate()
    model.bend = lambda request, good: project.close_gate() if len(model.requests) == 2 else None
    command = ("sweep", corpus.target, "--apply", "--concurrency", "1", *model.flags)
    assert project.json(*command, expect=3)["applied"]["verified"] == 0
    assert len(model.texts()) == 20
    project.open_gate()
    assert project.json(*command)["applied"]["verified"] == 40
    assert len(model.texts()) == 40 + 30


def test_text_that_changes_during_its_model_call_is_not_given_the_old_answer(project, store, model):
    store.put(*notes(1))
    project.open_gate()
    model.bend = lambda request, good: store.put(row("n00", text="Now [scope:session]"))
    project.run("sweep", store.target, "--apply", *model.flags, expect=4)
    assert store.tags() == {"n00": set()}


def test_no_secret_reaches_output_state_or_plan(project, fake_bank, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-model-key")
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    fake_bank.put(*notes(3))
    project.open_gate()
    result = project.run(
        "sweep", fake_bank.target, "--apply", "--out", project.plan, *model.flags, expect=0
    )
    files = b"".join(path.read_bytes() for path in project.root.rglob("*") if path.is_file())
    everything = files + (result.out + result.err).encode()
    assert TOKEN.encode() not in everything
    assert b"sk-model-key" not in everything


def test_model_that_never_answered_does_not_displace_paid_verdicts(project, corpus, model):
    corpus.put(*notes(3))
    project.run("sweep", corpus.target, *model.flags, expect=0)
    model.bend = lambda request, good: refusal("no such model", 404)
    project.run("sweep", corpus.target, *model.flags, "--model", "typo", expect=2)
    assert project.json("plan", corpus.target)["changes"] == 3


def test_twins_are_classified_when_the_first_of_them_is_deleted(project, fake, fake_bank, model):
    fake_bank.put(*(row(id, text="Same [scope:global]") for id in "abc"))

    def delete_first(request, proceed):
        if request.path.endswith("/documents/a"):
            fake.banks[fake_bank.name].documents.pop("a", None)
        return proceed()

    fake.intercept = delete_first
    result = project.json("sweep", fake_bank.target, *model.flags)
    assert (result["changes"], result["remaining"]) == (2, 0)
