"""A person's word is final: `tag`, a line typed into a plan, a review, or a value found there."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.corpora import row
from tests.support.registries import SAMPLE_TEXT

TEXT = "Mirror the pools. [scope:session] [domain:storage]"


@pytest.fixture(autouse=True)
def _open(project):
    project.registry.write_text(SAMPLE_TEXT)
    project.open_gate()


@pytest.fixture
def sweep(project, model):
    return lambda store, *more: project.json("sweep", store.target, "--apply", *model.flags, *more)


@pytest.fixture
def tag(project):
    def run(store, *flags, id="s", expect=0):
        return project.run("tag", store.target, id, *flags, "--apply", expect=expect)

    return run


def statements(project):
    paths = list(project.root.glob("taxonomy/decisions/*"))
    rows = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
    return [each for each in rows if each["version"] == 2]


def lose_state(project):
    shutil.rmtree(project.root / "state")


def asked(model):
    return {
        name
        for r in model.requests
        for name in ("scope", "domain")
        if f"Namespace {name}" in r.body["messages"][0]["content"]
    }


def test_a_correction_outlasts_an_append_a_sweep_and_the_loss_of_state(
    project, store, model, sweep, tag
):
    store.put(row("s", "source:chat", text=TEXT))
    sweep(store)
    tag(store, "--set", "scope:global", "--reason", "It holds everywhere.")
    right = {"source:chat", "scope:global", "domain:storage"}
    assert store.tags()["s"] == right
    for loses_state in (False, True):
        store.append("s", "Another turn.", "source:chat")
        if loses_state:
            lose_state(project)
        else:
            project.run("verify", store.target, expect=1)
        model.requests.clear()
        sweep(store, "--namespace", "scope", "--namespace", "domain")
        assert (store.tags()["s"], asked(model)) == (right, {"domain"})
        project.run("verify", store.target, expect=0)
    (said,) = statements(project)
    assert (said["add"], said["reason"]) == (["scope:global"], "It holds everywhere.")


def test_tag_writes_and_reverts_on_every_store(project, any_store):
    any_store.put(row("s"))
    id, before = any_store.id_of("s"), any_store.tags()
    project.run("tag", any_store.target, id, "--set", "Scope:Global", "--apply", expect=0)
    assert any_store.tags()["s"] == before["s"] | {"scope:global"}
    tags = project.json("inspect", any_store.target, id)["tags"]
    assert {"tag": "scope:global", "origin": "person"}.items() <= tags[-1].items()
    project.mend("revert", any_store.target)
    assert (any_store.tags(), statements(project)) == (before, [])


def test_without_apply_it_is_only_a_plan_that_outlasts_a_turn(project, corpus):
    corpus.put(row("s", "scope:session"))
    project.close_gate()
    edit = ("tag", corpus.target, "s", "--set", "scope:global", "--reason", "Why.")
    project.run(*edit, "--apply", expect=3)
    project.run(*edit, "--out", project.plan, expect=0)
    project.run("apply", project.plan, expect=3)
    assert (corpus.tags()["s"], statements(project)) == ({"scope:session"}, [])
    corpus.append("s", "More.", "scope:session")
    project.open_gate()
    project.run("apply", project.plan, expect=0)
    assert (corpus.tags()["s"], statements(project)[0]["reason"]) == ({"scope:global"}, "Why.")


@pytest.mark.parametrize("retained", [["scope:session"], ["scope:repo", "project:x"]])
def test_a_value_that_comes_with_a_new_text_makes_way(project, corpus, tag, retained):
    corpus.put(row("s", "scope:session"))
    tag(corpus, "--set", "scope:global")
    corpus.append("s", "More.", *retained)
    project.mend("plan", corpus.target)
    assert corpus.tags()["s"] == {"scope:global", *retained[1:]}


def test_set_keeps_other_values_out_and_add_does_not(project, corpus, tag):
    corpus.put(row("s", "scope:global"), row("t", "scope:global"))
    tag(corpus, "--set", "domain:storage")
    tag(corpus, "--add", "domain:storage", id="t")
    for id in "st":
        corpus.append(id, "More.", "scope:global", "domain:security")
    project.mend("plan", corpus.target)
    assert corpus.tags() == {
        "s": {"scope:global", "domain:storage"},
        "t": {"scope:global", "domain:storage", "domain:security"},
    }


def test_no_rule_gives_back_what_a_person_took_off(project, corpus, tag):
    corpus.put(row("openclaw:s", "scope:global", "source:chat"))
    tag(corpus, "--remove", "source:chat", id="openclaw:s")
    lose_state(project)
    assert project.mend("plan", corpus.target, "--redo")["changes"] == 0
    corpus.append("openclaw:s", "More.", "scope:global", "source:chat")
    project.mend("plan", corpus.target)
    assert corpus.tags()["openclaw:s"] == {"scope:global"}


def test_what_a_constraint_needs_comes_back_with_the_word(project, corpus, tag):
    corpus.put(row("s", "project:x", "source:chat"))
    tag(corpus, "--set", "scope:repo")
    corpus.append("s", "More.")
    project.mend("plan", corpus.target)
    assert corpus.tags()["s"] == {"scope:repository", "project:x"}


def test_a_word_that_would_break_the_registry_is_named(project, corpus, tag):
    corpus.put(row("s", "scope:global"))
    tag(corpus, "--add", "project_scope:none")
    corpus.append("s", "More.", "scope:global", "project:x")
    (warning,) = project.mend("plan", corpus.target)["warnings"]
    assert (warning["code"], warning["tag"]) == ("word-unmet", "project_scope:none")


def test_a_line_typed_into_a_plan_is_a_word(project, corpus, model, sweep):
    corpus.put(row("s", text=TEXT))
    sweep(corpus)
    project.run("plan", corpus.target, "--out", project.plan)
    project.edit_plan({"id": "s", "add": ["scope:global"], "remove": ["scope:session"]})
    assert "Commit" in project.run("apply", project.plan, expect=0).out
    corpus.append("s", "More.")
    lose_state(project)
    sweep(corpus)
    assert corpus.tags()["s"] == {"scope:global"}


@pytest.mark.parametrize("finder", ["plan", "verify"])
def test_a_value_found_in_place_of_tagctls_is_a_word(project, corpus, sweep, finder):
    corpus.put(row("s", text=TEXT))
    sweep(corpus)
    corpus.retag("s", "scope:global", "domain:storage")
    assert "Commit" in project.run(finder, corpus.target, expect=0).out
    project.run(finder, corpus.target, expect=0)
    assert [each["by"] for each in statements(project)] == ["store"]
    corpus.append("s", "More.")
    sweep(corpus)
    assert "scope:global" in corpus.tags()["s"]


@pytest.mark.parametrize("last", ["scope:session", "scope:unclassified"])
def test_whoever_corrects_their_own_correction_is_followed(project, corpus, sweep, last):
    corpus.put(row("s", text="[scope:session]"))
    sweep(corpus)
    for value in ("scope:global", last):
        corpus.retag("s", value)
        assert project.mend("plan", corpus.target)["changes"] == 0
    corpus.append("s", "More.")
    project.mend("plan", corpus.target)
    assert corpus.tags()["s"] == {last}


def test_a_reviewers_value_holds_when_the_text_grows_and_an_acceptance_lapses(
    project, corpus, model, sweep
):
    corpus.put(row("s", text="s [scope:session]"), row("t", text="t [scope:session]"))
    project.run("sweep", corpus.target, "--out", project.plan, *model.flags)
    project.run("review", project.plan, keys="c\nglobal\na\n", expect=0)
    project.run("verify", corpus.target, expect=0)
    for id in "st":
        corpus.put(row(id, text=f"{id} anew [domain:storage]"))
    sweep(corpus)
    assert corpus.tags() == {"s": {"scope:global"}, "t": {"scope:unclassified", "domain:storage"}}
    project.mend("revert", corpus.target)
    assert (corpus.tags()["s"], statements(project)) == (set(), [])


def test_release_hands_the_namespace_back_and_can_be_reverted(project, corpus, sweep, tag):
    corpus.put(row("s", text="[scope:session]"))
    tag(corpus, "--set", "scope:global", "--add", "source:upload")
    tag(corpus, "--release", "scope", "--release", "source")
    assert corpus.tags()["s"] == {"scope:global", "source:upload"}
    project.mend("revert", corpus.target)
    assert project.json("inspect", corpus.target, "s")["decided"] == ["scope", "source"]
    tag(corpus, "--release", "scope", "--release", "source")
    corpus.append("s", "More.")
    sweep(corpus)
    assert corpus.tags()["s"] == {"scope:session"}


def test_reverting_a_second_word_gives_the_first_back(project, corpus, tag):
    corpus.put(row("s"))
    tag(corpus, "--set", "scope:global")
    tag(corpus, "--set", "scope:session")
    project.mend("revert", corpus.target)
    corpus.append("s", "More.")
    project.mend("plan", corpus.target)
    assert corpus.tags()["s"] == {"scope:global"}


def test_a_value_that_is_there_can_be_made_a_word_which_no_revert_takes(
    project, fake, fake_bank, sweep, tag
):
    fake_bank.put(row("s", text="[scope:session]"))
    sweep(fake_bank)
    assert "already" in tag(fake_bank, "--set", "scope:session").out
    assert len(fake.patches()) == 1
    kept = project.mend("revert", fake_bank.target, "--run", 1)
    assert (kept["changes"], kept["warnings"][0]["code"]) == (0, "not-reverted")
    assert project.mend("revert", fake_bank.target)["reverts"] == 2
    assert (fake_bank.tags()["s"], statements(project)) == ({"scope:session"}, [])


def test_an_earlier_plan_cannot_overrule_a_later_word(project, corpus, model, tag):
    corpus.put(row("s", text=TEXT))
    project.run("sweep", corpus.target, "--out", project.plan, *model.flags)
    assert "does not have" in tag(corpus, "--remove", "domain:storage").out
    (problem,) = project.json("apply", project.plan, expect=4)["problems"]
    assert problem["message"] == "a person has ruled out domain:storage"
    project.mend("plan", corpus.target)
    assert corpus.tags()["s"] == {"scope:session"}


def test_a_deferred_word_is_written_by_the_next_plan(project, fake, fake_bank, tag):
    fake_bank.put(row("s", "Scope:Session"))
    queue = fake.banks[fake_bank.name].operations
    queue.append({"id": "1", "task_type": "retain", "status": "pending", "document_id": "s"})
    tag(fake_bank, "--set", "scope:global", expect=4)
    queue.clear()
    project.mend("plan", fake_bank.target)
    assert fake_bank.tags()["s"] == {"scope:global"}


@pytest.mark.parametrize("is_erased", [False, True])
def test_a_rename_carries_the_word_and_a_removal_ends_it(project, corpus, tag, is_erased):
    corpus.put(row("s", "scope:global"))
    tag(corpus, "--set", "project:old")
    requests = {"--rename=project:old=project:new": {"project:new"}, "--remove=project:*": set()}
    for request, left in requests.items():
        if is_erased:
            corpus.append("s", "More.", "scope:global")
        warnings = project.mend("plan", corpus.target, request)["warnings"]
        assert ("word-removed" in [each["code"] for each in warnings]) == (not left)
        corpus.append("s", "More.", "scope:global")
        lose_state(project)
        project.mend("plan", corpus.target)
        assert corpus.tags()["s"] == {"scope:global", *left}
    assert project.json("inspect", corpus.target, "s")["decided"] == []


def test_a_word_follows_the_registrys_replacements(project, corpus, sweep, tag):
    corpus.put(row("s", text=TEXT))
    tag(corpus, "--set", "scope:global", "--set", "domain:security")
    text = SAMPLE_TEXT.replace("global: Everywhere.", "global: {deprecated: true}")
    text = text.replace("security: Keys.", "keys: {aliases: [security]}")
    project.registry.write_text(text.replace("domain:security", "domain:keys"))
    corpus.append("s", "More.")
    sweep(corpus)
    assert corpus.tags()["s"] == {"scope:session", "domain:keys"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sesion-1", "--add", "domain:storage"], 'Did you mean "session-1"?'),
        (["session-1", "nope", "--add", "domain:storage"], 'no document "nope"'),
        (["session-1", "--set", "scope:globl"], 'Did you mean "global"?'),
        (["session-1", "--set", "scope:x"], "Its values are global, session, repository"),
        (["session-1", "--add", "storage"], 'Did you mean "domain:storage"?'),
        (["session-1", "--add", "domain/storage"], 'Did you mean "domain:storage"?'),
        (["session-1", "--add", "scope:global"], "use --set"),
        (["session-1", "--set", "scope:repository"], "requires project:*"),
        (["session-1", "--set", "scope:team"], "deprecated"),
        (["session-1", "--add", "folder:Work"], "external"),
        (["session-1", "--remove", "scope:sesion"], 'Did you mean "scope:session"?'),
        (["session-1", "--release", "scop"], 'Did you mean "scope"?'),
        (["session-1", "--release", "scope", "--set", "scope:global"], "Keep one"),
        (["session-1"], "at least one"),
        (["skipped", "--add", "domain:storage"], "skip list"),
    ],
)
def test_bad_input_is_named_and_nothing_is_sent(project, fake, fake_bank, arguments, message):
    fake_bank.put(row("session-1", "scope:session"), row("skipped"))
    project.run("skip", "add", fake_bank.target, "skipped", "--reason", "Noise.", expect=0)
    assert message in project.run("tag", fake_bank.target, *arguments, "--apply", expect=2).err
    assert (fake.patches(), statements(project)) == ([], [])


def test_inspect_says_who_set_each_tag(project, corpus, sweep, tag):
    corpus.put(row("openclaw:s", "Authority:CIS", "folder:Work", "junk", text=TEXT))
    sweep(corpus)
    tag(corpus, "--set", "scope:global", "--reason", "Everywhere.", id="openclaw:s")
    found = project.json("inspect", corpus.target, "openclaw:s")
    assert {each["tag"]: (each["origin"], each["by"]) for each in found["tags"]} == {
        "authority:cis": ("alias", None),
        "domain:storage": ("model", "scripted"),
        "folder:Work": ("store", None),
        "junk": ("store", None),
        "scope:global": ("person", "tag"),
        "source:chat": ("rule", None),
    }
    assert (found["text"], [each["tag"] for each in found["findings"]]) == (TEXT, ["junk"])
    assert [each["command"] for each in found["history"]] == ["sweep --apply", "tag"]
    lose_state(project)
    out = project.run("inspect", corpus.target, "openclaw:s", expect=0).out
    assert out.count("Everywhere.") == 2
    assert not (project.root / "state").exists()
    assert "Did you mean" in project.run("inspect", corpus.target, "openclaw-s", expect=2).err


def test_check(project):
    result = project.json("check", "Scope:Repo", "project:x", "topic:storage", expect=1)
    assert result["tags"] == ["scope:repository", "project:x", "domain:storage"]
    (finding,) = project.json("check", "domain:storage")["findings"]
    assert (finding["code"], finding["severity"]) == ("missing-required", "warning")
    for tags in (["scope:global", "scope:session"], ["scope:repository"], ["folder:{name}"]):
        project.run("check", *tags, expect=1)


def test_a_reserved_value_is_for_people_alone(project, corpus, model, sweep, tag):
    text = SAMPLE_TEXT.replace("global: Everywhere.", "global: {reserved: true}")
    project.registry.write_text(text + '  - {when: {id: "*"}, copy_tags: "scope:*"}\n')
    corpus.put(row("s", text="---\ntags: [scope:global]\n---\n[scope:session]"), row("t"))
    model.tags_for = lambda text: ["scope:session"] if "[scope:session]" in text else []
    warnings = sweep(corpus)["warnings"]
    assert "global" not in json.dumps(model.requests[0].body["response_format"])
    assert ("reserved" in warnings[0]["message"], corpus.tags()["s"]) == (True, {"scope:session"})
    assert "global" not in project.run("export").out
    tag(corpus, "--set", "scope:global")
    project.run("plan", corpus.target, "--out", project.plan)
    line = {"id": "t", "add": ["scope:global"], "remove": ["scope:unclassified"]}
    project.edit_plan(line | {"why": {"scope:global": "model"}})
    assert "not a tag that a model may set" in project.run("apply", project.plan, expect=2).err
    project.registry.write_text(text + '  - {when: {id: "*"}, add: "scope:global"}\n')
    assert "reserved for people" in project.run("lint", expect=1).out


def test_a_decisions_line_typed_by_hand_is_followed_or_refused(project, corpus, tag):
    corpus.put(row("s"), row("t"))
    tag(corpus, "--set", "scope:global")
    (path,) = project.root.glob("taxonomy/decisions/*")
    said = path.read_text()
    path.write_text(said + '{"id": "t", "add": ["Scope:Session"], "ticket": 7}\n')
    project.mend("plan", corpus.target)
    tag(corpus, "--add", "domain:storage")
    assert (corpus.tags()["t"], statements(project)[-1]["ticket"]) == ({"scope:session"}, 7)
    path.write_text(said + '{"id": "t", "ad": ["scope:session"]}\n')
    assert ':2: the line needs "add"' in project.run("plan", corpus.target, expect=2).err
    path.write_text(said + '{"id": "s", "add": ["scope:sesion"], "sets": ["scope"]}\n')
    assert ':2: "scope:sesion" is not' in project.run("plan", corpus.target, expect=2).err


def test_a_found_value_keeps_what_its_constraint_needs(project, corpus, sweep):
    corpus.put(row("s", text="[scope:session]"))
    sweep(corpus)
    corpus.retag("s", "scope:repository", "project:x")
    project.run("plan", corpus.target, expect=0)
    corpus.append("s", "More.")
    sweep(corpus)
    assert corpus.tags()["s"] == {"scope:repository", "project:x"}


@pytest.mark.parametrize("said", ["scope:session", "scope:unclassified"])
def test_a_models_value_that_was_edited_throughout_its_line_is_a_word(project, store, model, said):
    store.put(row("s", text="[scope:session]" if "session" in said else "None."), row("t"))
    project.run("sweep", store.target, "--out", project.plan, *model.flags)
    project.plan.write_text(project.plan.read_text().replace(said, "scope:global", 2))
    project.run("apply", project.plan, expect=0)
    assert [(each["id"], each["add"]) for each in statements(project)] == [("s", ["scope:global"])]
    with closing(sqlite3.connect(project.state_file("state.db"))) as database:
        (details,) = database.execute("SELECT details FROM writes WHERE subject = 's'").fetchone()
    assert json.loads(details)["why"] == {"scope:global": "person"}


def test_a_saved_edit_outlasts_an_erasure_but_not_a_later_edit(project, corpus, tag):
    corpus.put(row("s", "scope:session"))
    project.run("tag", corpus.target, "s", "--set", "scope:global", "--out", project.plan)
    corpus.append("s", "More.")
    project.run("apply", project.plan, expect=0)
    tag(corpus, "--set", "scope:unclassified")
    project.run("apply", project.plan, expect=4)


def test_a_word_left_under_a_renamed_documents_old_id_is_named(project, corpus, tag):
    corpus.put(row("s", text=TEXT))
    tag(corpus, "--set", "scope:global")
    corpus.put(row("t", "scope:global", text=TEXT))
    assert project.json("plan", corpus.target)["warnings"] == []
    corpus.delete("s")
    (warning,) = project.json("plan", corpus.target)["warnings"]
    assert (warning["code"], warning["document"]) == ("word-left-behind", "t")


def test_a_reviewers_value_is_not_mistaken_for_replaced_and_is_wholly_released(
    project, corpus, model, sweep, tag
):
    corpus.put(row("s", "scope:unclassified", text="[scope:session]"))
    recheck = ("sweep", corpus.target, "--recheck", "--namespace", "scope", "--out", project.plan)
    project.run(*recheck, *model.flags)
    project.run("review", project.plan, keys="c\nglobal\n", expect=0)
    project.mend("plan", corpus.target)
    assert corpus.tags()["s"] == {"scope:global"}
    tag(corpus, "--release", "scope")
    assert project.json(*recheck, *model.flags)["changes"] == 1


def test_no_cached_verdict_fills_a_namespace_that_a_person_emptied(project, corpus, model, tag):
    corpus.put(row("s", "scope:global", text=TEXT))
    project.run("sweep", corpus.target, "--namespace", "domain", *model.flags, expect=0)
    tag(corpus, "--remove", "domain:security")
    assert project.json("plan", corpus.target)["changes"] == 0
    corpus.append("s", "More.", "scope:global")
    project.run("sweep", corpus.target, "--namespace", "domain", *model.flags, expect=0)
    assert len(model.requests) == 1
