import pytest

from tests.support.corpora import row

RULE = 'rules: [{when: {id: "chat*"}, add: ["source:chat"]}]\n'


@pytest.fixture
def sweep(project, model):
    project.replace_rules(RULE)
    return lambda store, *flags: project.mend("sweep", store.target, *model.flags, *flags)


def test_apply_then_revert_gives_back_every_tag_set_and_it_is_not_proposed_again(
    project, store, sweep
):
    store.put(
        row("bare/chunks", text="[scope:global] [domain:storage]"),
        row("chat/history", "Scope:Session", "odd"),
        row("alias", "scope:repo", "scope:repository", "project:x"),
        row("vague"),
    )
    before = store.tags()
    sweep(store)
    after = store.tags()
    assert all(before[id] != after[id] for id in before)
    project.close_gate()
    out = project.run("revert", store.target, "--out", project.plan, expect=0).out
    assert ("rebuilt, not restored" in out) == store.target.startswith("http")
    project.run("apply", project.plan, expect=3)
    project.mend("revert", store.target)
    assert store.tags() == before
    project.run("verify", store.target, expect=0)
    again = sweep(store)
    assert (again["changes"], {w["code"] for w in again["warnings"]}) == (0, {"withheld"})
    sweep(store, "--redo")
    assert store.tags() == after


def test_revert_keeps_what_people_changed_since(project, corpus, sweep):
    corpus.put(
        *(row(id, "Scope:Global") for id in ("added", "replaced", "deleted")),
        row("full", "host:a", "scope:global"),
    )
    project.mend("plan", corpus.target, "--remove", "host:a")
    corpus.retag("added", "scope:global", "mine")
    corpus.retag("replaced", "scope:session")
    corpus.retag("full", "host:b", "scope:global")
    corpus.delete("deleted")
    before = corpus.tags()
    warnings = project.mend("revert", corpus.target)["warnings"]
    assert corpus.tags() == before | {"added": {"Scope:Global", "mine"}}
    assert {w["document"] for w in warnings} == {"replaced", "deleted", "full"}


def test_revert_undoes_one_run_and_no_other(project, corpus, sweep):
    corpus.put(row("a", "Scope:Global", "x"))
    project.mend("plan", corpus.target)
    project.mend("plan", corpus.target, "--rename", "x=host:x")
    project.mend("plan", corpus.target)
    assert project.json("revert", corpus.target)["reverts"] == 2
    project.mend("revert", corpus.target, "--run", "1")
    assert corpus.tags() == {"a": {"Scope:Global", "host:x"}}
    assert "These did: 1, 2, 4" in project.run("revert", corpus.target, "--run", "3", expect=2).err


def test_reverted_write_that_a_retain_had_erased_is_not_restored(project, corpus, sweep):
    corpus.put(original := row("a", text="[scope:global]"))
    sweep(corpus)
    corpus.put(original)
    assert project.mend("revert", corpus.target)["changes"] == 0
    assert project.json("plan", corpus.target)["changes"] == 0
    project.run("verify", corpus.target, expect=0)


def test_another_model_gets_a_fresh_hearing_after_a_revert(project, corpus, sweep):
    corpus.put(row("a", text="[scope:global]"))
    sweep(corpus)
    project.mend("revert", corpus.target)
    assert sweep(corpus, "--model", "better")["changes"] == 1


@pytest.mark.parametrize("command", ["plan", "revert"])
def test_calling_a_line_a_revert_does_not_get_it_past_the_registry(project, corpus, command):
    corpus.put(row("a", "Scope:Global"))
    project.mend("plan", corpus.target)
    project.run(command, corpus.target, "--out", project.plan, expect=0)
    project.edit_plan({"id": "a", "add": ["junk"], "why": {"junk": "revert"}})
    assert "undoes nothing in the journal" in project.run("apply", project.plan, expect=2).err


def test_nothing_to_revert_is_an_error(project, corpus):
    corpus.put(row("a"))
    project.run("revert", corpus.target, expect=2)


def test_removed_tag_returns_though_a_neighbour_from_the_same_run_has_gone(project, corpus, sweep):
    corpus.put(row("chat", "source:upload"))
    project.mend("plan", corpus.target, "--remove", "source:upload")
    corpus.retag("chat")
    project.mend("revert", corpus.target)
    assert corpus.tags() == {"chat": {"source:upload"}}


def test_scopes_that_someone_added_to_are_renamed_back(project, fake, fake_bank):
    fake_bank.put(row("a", "host:a", observation_scopes=[["host:a"]]))
    project.mend("plan", fake_bank.target, "--rename", "host:a=host:b")
    fake.banks[fake_bank.name].documents["a"]["retain_params"]["observation_scopes"].append(["x"])
    project.mend("revert", fake_bank.target)
    assert fake_bank.rows()["a"]["retain_params"]["observation_scopes"] == [["host:a"], ["x"]]
