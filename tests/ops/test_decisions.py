"""A person's decision is final, it is kept in git, and tagctl never guesses that there was one."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tagctl.deployment.deployment import Deployment
from tagctl.engine.session import open_session
from tagctl.guard.records import Records
from tagctl.ops.skip import add_skip
from tagctl.state.folder import StateFolder
from tests.support.corpora import Bank, row
from tests.support.registries import SAMPLE_TEXT
from tests.support.workspaces import FILE_STORES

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


def log_path(project):
    (path,) = project.root.glob("taxonomy/decisions/*")
    return path


def lines(project):
    paths = list(project.root.glob("taxonomy/decisions/*"))
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


def decided(project, store, id="s"):
    return project.json("inspect", store.target, id)["decided"]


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
    (said,) = lines(project)
    assert (said["add"], said["reason"]) == (["scope:global"], "It holds everywhere.")


def test_tag_writes_and_reverts_on_every_store(project, any_store):
    any_store.put(row("s"))
    id, before = any_store.id_of("s"), any_store.tags()
    project.run("tag", any_store.target, id, "--set", "Scope:Global", "--apply", expect=0)
    assert any_store.tags()["s"] == before["s"] | {"scope:global"}
    tags = project.json("inspect", any_store.target, id)["tags"]
    assert {"tag": "scope:global", "origin": "person"}.items() <= tags[-1].items()
    project.mend("revert", any_store.target)
    assert (any_store.tags(), decided(project, any_store, id)) == (before, [])


def test_without_apply_it_is_only_a_plan_that_outlasts_a_turn(project, corpus):
    corpus.put(row("s", "scope:session"))
    project.close_gate()
    edit = ("tag", corpus.target, "s", "--set", "scope:global", "--reason", "Why.")
    project.run(*edit, "--apply", expect=3)
    project.run(*edit, "--out", project.plan, expect=0)
    project.run("apply", project.plan, expect=3)
    assert (corpus.tags()["s"], lines(project)) == ({"scope:session"}, [])
    corpus.append("s", "More.", "scope:session")
    project.open_gate()
    project.run("apply", project.plan, expect=0)
    assert (corpus.tags()["s"], lines(project)[0]["reason"]) == ({"scope:global"}, "Why.")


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


def test_what_a_constraint_needs_comes_back_with_the_decision(project, corpus, tag):
    corpus.put(row("s", "project:x", "source:chat"))
    tag(corpus, "--set", "scope:repo")
    corpus.append("s", "More.")
    project.mend("plan", corpus.target)
    assert corpus.tags()["s"] == {"scope:repository", "project:x"}


def test_a_decision_that_would_break_the_registry_is_named(project, corpus, tag):
    corpus.put(row("s", "scope:global"))
    tag(corpus, "--add", "project_scope:none")
    corpus.append("s", "More.", "scope:global", "project:x")
    (warning,) = project.mend("plan", corpus.target)["warnings"]
    assert (warning["code"], warning["tag"]) == ("word-unmet", "project_scope:none")


def test_a_line_typed_into_a_plan_is_a_decision(project, corpus, model, sweep):
    corpus.put(row("s", text=TEXT))
    sweep(corpus)
    project.run("plan", corpus.target, "--out", project.plan)
    project.edit_plan({"id": "s", "add": ["scope:global"], "remove": ["scope:session"]})
    assert "Commit" in project.run("apply", project.plan, expect=0).out
    corpus.append("s", "More.")
    lose_state(project)
    sweep(corpus)
    assert corpus.tags()["s"] == {"scope:global"}


@pytest.mark.parametrize("finder", ["plan", "verify", "sweep"])
@pytest.mark.parametrize("is_a_turn", [False, True])
def test_a_value_in_place_of_tagctls_is_left_and_is_no_decision(
    project, corpus, sweep, finder, is_a_turn
):
    corpus.put(row("s", text=TEXT))
    sweep(corpus)
    if is_a_turn:
        corpus.append("s", "More.", "scope:global", "domain:storage")
    else:
        corpus.retag("s", "scope:global", "domain:storage")
    project.run(finder, corpus.target, expect=0)
    project.mend("plan", corpus.target)
    assert corpus.tags()["s"] == {"scope:global", "domain:storage"}
    assert lines(project) == []


def test_a_script_cannot_overrule_a_person(project, store, tag):
    store.put(row("s"))
    tag(store, "--set", "scope:session")
    store.put(row("s", "scope:global"))
    project.mend("plan", store.target)
    assert store.tags()["s"] == {"scope:session"}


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
    assert (corpus.tags()["s"], decided(project, corpus)) == (set(), [])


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


def test_reverting_a_second_decision_gives_the_first_back(project, corpus, tag):
    corpus.put(row("s"))
    tag(corpus, "--set", "scope:global")
    tag(corpus, "--set", "scope:session")
    project.mend("revert", corpus.target)
    corpus.append("s", "More.")
    project.mend("plan", corpus.target)
    assert corpus.tags()["s"] == {"scope:global"}


def test_a_value_that_is_there_can_be_made_a_decision_which_no_revert_takes(
    project, fake, fake_bank, sweep, tag
):
    fake_bank.put(row("s", text="[scope:session]"))
    sweep(fake_bank)
    assert "already" in tag(fake_bank, "--set", "scope:session").out
    assert len(fake.patches()) == 1
    kept = project.mend("revert", fake_bank.target, "--run", 1)
    assert (kept["changes"], kept["warnings"][0]["code"]) == (0, "not-reverted")
    assert project.mend("revert", fake_bank.target)["reverts"] == 2
    assert (fake_bank.tags()["s"], decided(project, fake_bank)) == ({"scope:session"}, [])


def test_an_earlier_plan_cannot_overrule_a_later_decision(project, corpus, model, tag):
    corpus.put(row("s", text=TEXT))
    project.run("sweep", corpus.target, "--out", project.plan, *model.flags)
    assert "does not have" in tag(corpus, "--remove", "domain:storage").out
    (problem,) = project.json("apply", project.plan, expect=4)["problems"]
    assert problem["message"] == "a person has ruled out domain:storage"
    project.mend("plan", corpus.target)
    assert corpus.tags()["s"] == {"scope:session"}


def test_a_deferred_decision_is_written_by_the_next_plan(project, fake, fake_bank, tag):
    fake_bank.put(row("s", "Scope:Session"))
    queue = fake.banks[fake_bank.name].operations
    queue.append({"id": "1", "task_type": "retain", "status": "pending", "document_id": "s"})
    tag(fake_bank, "--set", "scope:global", expect=4)
    queue.clear()
    project.mend("plan", fake_bank.target)
    assert fake_bank.tags()["s"] == {"scope:global"}


@pytest.mark.parametrize("is_erased", [False, True])
def test_a_rename_carries_the_decision_and_a_removal_ends_it(project, corpus, tag, is_erased):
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


def test_a_decision_follows_the_registrys_replacements(project, corpus, sweep, tag):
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
    assert (fake.patches(), lines(project)) == ([], [])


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
    assert (corpus.tags()["t"], lines(project)[1]["ticket"]) == ({"scope:session"}, 7)
    path.write_text(said + '{"id": "t", "ad": ["scope:session"]}\n')
    assert ':2: the line needs "add"' in project.run("plan", corpus.target, expect=2).err
    path.write_text(said + '{"id": "s", "add": ["scope:sesion"], "sets": ["scope"]}\n')
    assert ':2: "scope:sesion" is not' in project.run("plan", corpus.target, expect=2).err


@pytest.mark.parametrize("said", ["scope:session", "scope:unclassified"])
def test_a_models_value_that_was_edited_throughout_its_line_is_a_decision(
    project, store, model, said
):
    store.put(row("s", text="[scope:session]" if "session" in said else "None."), row("t"))
    project.run("sweep", store.target, "--out", project.plan, *model.flags)
    project.plan.write_text(project.plan.read_text().replace(said, "scope:global", 2))
    project.run("apply", project.plan, expect=0)
    assert [(each["id"], each["add"]) for each in lines(project)] == [("s", ["scope:global"])]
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


def test_a_decision_left_under_a_renamed_documents_old_id_is_named(project, corpus, tag):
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


@pytest.fixture
def vault(tmp_path):
    return FILE_STORES["markdown"](tmp_path)


@pytest.mark.parametrize("edits_the_text", [False, True])
def test_a_value_that_a_notes_owner_changed_stays(project, vault, tag, edits_the_text):
    vault.put(row("s"))
    tag(vault, "--set", "scope:global", "--remove", "domain:storage", id=vault.id_of("s"))
    text = "Another text." if edits_the_text else None
    vault.put(row("s", "Scope:Session", "domain:storage", text=text))
    project.mend("plan", vault.target)
    assert vault.tags()["s"] == {"scope:session", "domain:storage"}
    assert len(lines(project)) == 1
    project.run("verify", vault.target, expect=0)
    tag(vault, "--set", "scope:global", id=vault.id_of("s"))
    assert "scope:global" in vault.tags()["s"]


def test_a_tag_that_a_notes_owner_deleted_stays_away(project, vault, sweep, tag):
    vault.put(row("s", text=TEXT))
    sweep(vault)
    tag(vault, "--add", "source:upload", id=vault.id_of("s"))
    vault.put(row("s", "scope:session", text=TEXT))
    sweep(vault, "--namespace", "domain")
    assert vault.tags()["s"] == {"scope:session"}


def test_a_line_that_is_typed_for_a_note_is_written(project, vault, tag):
    vault.put(row("s"))
    tag(vault, "--set", "scope:global", id=vault.id_of("s"))
    with log_path(project).open("a") as log:
        log.write(json.dumps({"id": vault.id_of("s"), "add": ["scope:session"]}))
    project.mend("plan", vault.target)
    assert vault.tags()["s"] == {"scope:session"}


def test_an_older_edit_is_stale_after_a_removal(project, corpus, tag):
    corpus.put(row("s", "scope:global"))
    project.run("tag", corpus.target, "s", "--add", "domain:storage", "--out", project.plan)
    tag(corpus, "--remove", "domain:storage")
    project.plan.touch()
    assert project.json("apply", project.plan, expect=4)["stale"] == 1
    assert corpus.tags()["s"] == {"scope:global"}


def test_a_copy_of_a_plan_is_stale_after_a_rejection(project, corpus, model, tmp_path):
    corpus.put(row("s", text="[scope:session]"))
    project.run("sweep", corpus.target, "--out", project.plan, *model.flags)
    copy = shutil.copy(project.plan, tmp_path / "copy.jsonl")
    project.run("review", project.plan, keys="r\n", expect=0)
    assert project.json("apply", copy, expect=4)["stale"] == 1


def test_a_plan_is_stale_after_its_revert_until_it_is_redone(project, corpus, tmp_path):
    corpus.put(row("openclaw:s", "Scope:Global"))
    project.mend("plan", corpus.target)
    copy = shutil.copy(project.plan, tmp_path / "copy.jsonl")
    project.mend("revert", corpus.target)
    assert project.json("apply", copy, expect=4)["stale"] == 1
    project.mend("plan", corpus.target, "--redo")
    corpus.retag("openclaw:s", "Scope:Global")
    lose_state(project)
    project.mend("plan", corpus.target)
    assert corpus.tags()["openclaw:s"] == {"scope:global", "source:chat"}


@pytest.mark.parametrize("remover", ["tag", "plan"])
def test_a_removal_follows_a_rename(project, corpus, tag, remover):
    corpus.put(row("s", "scope:global", "domain:storage"))
    if remover == "tag":
        tag(corpus, "--remove", "domain:storage")
    else:
        project.mend("plan", corpus.target, "--remove", "domain:storage")
    renamed = SAMPLE_TEXT.replace("storage: Disks.", "disks: Disks.")
    project.registry.write_text(renamed + '  - {when: {id: "*"}, add: "domain:disks"}\n')
    project.mend("plan", corpus.target, "--rename", "domain:storage=domain:disks")
    project.mend("plan", corpus.target)
    assert corpus.tags()["s"] == {"scope:global"}


def test_a_value_follows_a_rename_that_the_registry_has_already_made(project, corpus, tag):
    corpus.put(row("s", "scope:global"))
    tag(corpus, "--set", "domain:storage")
    project.registry.write_text(SAMPLE_TEXT.replace("storage: Disks.", "disks: Disks."))
    corpus.append("s", "More.", "scope:global")
    project.mend("plan", corpus.target, "--rename", "domain:storage=domain:disks")
    project.mend("plan", corpus.target)
    assert corpus.tags()["s"] == {"scope:global", "domain:disks"}


@pytest.mark.parametrize("undoing", [["revert"], ["plan", "--remove", "source:chat"]])
def test_a_revert_or_a_removal_holds_in_another_clone(project, corpus, undoing):
    corpus.put(row("openclaw:s", "Scope:Global"))
    project.mend("plan", corpus.target)
    project.mend(undoing[0], corpus.target, *undoing[1:])
    lose_state(project)
    assert project.json("plan", corpus.target)["changes"] == 0


def test_a_removal_from_another_clone_is_not_restored_here(project, corpus, sweep, tmp_path):
    corpus.put(row("s", text=TEXT))
    sweep(corpus)
    ours = shutil.move(project.root / "state", tmp_path / "ours")
    project.mend("plan", corpus.target, "--remove", "domain:storage")
    lose_state(project)
    shutil.move(ours, project.root / "state")
    sweep(corpus, "--namespace", "domain")
    assert corpus.tags()["s"] == {"scope:session"}
    project.run("verify", corpus.target, expect=0)


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_date_wins_in_any_order_of_lines(project, corpus, tag, order):
    corpus.put(row("s"))
    tag(corpus, "--set", "scope:global")
    tag(corpus, "--set", "scope:session")
    path = log_path(project)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[::order]))
    corpus.retag("s")
    project.mend("plan", corpus.target)
    assert corpus.tags()["s"] == {"scope:session"}


def test_an_edit_wins_over_a_line_from_a_clock_that_was_ahead(project, corpus, tag):
    corpus.put(row("s"))
    tag(corpus, "--set", "scope:global")
    (said,) = lines(project)
    log_path(project).write_text(json.dumps(said | {"date": "2999-01-01T00:00:00+02:00"}))
    tag(corpus, "--set", "scope:session")
    assert project.json("plan", corpus.target)["changes"] == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_line_that_is_pulled_during_a_session_is_kept_and_counts(project, corpus, tag, encoding):
    corpus.put(row("s"), row("t"))
    tag(corpus, "--add", "source:chat")
    deployment = Deployment(project.root)
    with open_session(deployment, deployment.target(corpus.target)) as session:
        pulled = log_path(project).read_text() + '\r\n{"id": "t", "add": ["scope:global"]}'
        log_path(project).write_text(pulled, encoding)
        session.decide("s", "label", add=["scope:session"])
        assert session.decisions.of(("document", "t"))
    project.mend("plan", corpus.target)
    assert corpus.tags() == {"s": {"source:chat", "scope:session"}, "t": {"scope:global"}}


def test_what_is_recorded_just_before_the_lock_is_seen(project, corpus, monkeypatch):
    corpus.put(row("s", "Scope:Global"))
    lock = StateFolder.locked

    def after_a_skip(folder):
        monkeypatch.setattr(StateFolder, "locked", lock)
        add_skip(Deployment(project.root), corpus.target, "s", "Mine.")
        return lock(folder)

    monkeypatch.setattr(StateFolder, "locked", after_a_skip)
    assert project.json("plan", corpus.target)["changes"] == 0


def test_reverting_one_typed_line_leaves_another(project, corpus, tag):
    corpus.put(row("s"))
    tag(corpus, "--set", "scope:global")
    for typed in ("domain:storage", "source:upload"):
        with log_path(project).open("a") as log:
            log.write(json.dumps({"id": "s", "add": [typed]}) + "\n")
        project.mend("plan", corpus.target)
    project.mend("revert", corpus.target, "--run", 2)
    assert decided(project, corpus) == ["scope", "source"]
    assert corpus.tags()["s"] == {"scope:global", "source:upload"}


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        ({"add": ["scope:sesion"], "by": "ana"}, '"scope:sesion" is not'),
        ({"add": ["scope:sesion"], "by": "tag"}, '"scope:sesion" is not'),
        ({"sets": ["scop"], "by": "ana"}, 'Did you mean "scope"?'),
        ({"remove": ["scope:globl"]}, 'Did you mean "scope:global"?'),
        ({"add": ["scope:session"], "date": "yesterday"}, '"date" must be'),
        ({"add": ["scope:session"], "id": "t"}, "no such document"),
    ],
)
def test_a_typo_in_a_typed_line_is_named(project, corpus, tag, typed, named):
    corpus.put(row("s"))
    tag(corpus, "--set", "scope:global")
    with log_path(project).open("a") as log:
        log.write(json.dumps({"id": "s"} | typed))
    outcome = project.run("plan", corpus.target)
    assert named in " ".join((outcome.out + outcome.err).split())


def test_a_revert_with_a_limit_ends_only_the_decisions_that_it_reaches(project, corpus):
    corpus.put(row("s"), row("t"))
    project.run("tag", corpus.target, "s", "t", "--set", "scope:global", "--apply", expect=0)
    project.run("revert", corpus.target, "--out", project.plan, expect=0)
    project.run("apply", project.plan, "--limit", 1, expect=0)
    assert decided(project, corpus, "s") == []
    assert decided(project, corpus, "t") == ["scope"]


def test_an_edit_that_is_said_twice_is_one_decision(project, corpus, tag):
    corpus.put(row("s"))
    tag(corpus, "--set", "scope:global")
    tag(corpus, "--set", "scope:global")
    project.mend("revert", corpus.target)
    assert corpus.tags()["s"] == set()
    assert decided(project, corpus) == []


def test_the_log_is_only_added_to(project, corpus, tag):
    corpus.put(row("s"))
    tag(corpus, "--set", "scope:global")
    before = log_path(project).read_bytes()
    project.mend("revert", corpus.target)
    assert log_path(project).read_bytes().startswith(before)


def test_tag_obeys_max_removals_and_says_how_to_raise_it(project, corpus, tag):
    corpus.put(row("s", "scope:global", "domain:storage"))
    (project.root / "tagctl.toml").write_text("[limits]\nmax_removals = 0\n")
    refusal = tag(corpus, "--remove", "domain:storage", expect=3).err
    assert "max_removals = 1" in " ".join(refusal.split())
    assert "domain:storage" in corpus.tags()["s"]


@pytest.mark.parametrize("by_a_person", [True, False])
@pytest.mark.parametrize("by_deprecation", [True, False])
def test_a_merge_leaves_the_value_that_nobody_ruled_out(
    project, corpus, tag, by_a_person, by_deprecation
):
    corpus.put(row("s", "authority:cis", *([] if by_a_person else ["authority:cisa"])))
    if by_a_person:
        tag(corpus, "--add", "authority:cisa")
    tag(corpus, "--remove", "authority:cis")
    if by_deprecation:
        merged = "values: {cisa: {}, cis: {deprecated: true, replaced_by: cisa}}"
        text = SAMPLE_TEXT.replace("values: [cis, cisa]", merged)
        project.registry.write_text(text.partition("rules:")[0])
    else:
        project.mend("plan", corpus.target, "--rename", "authority:cis=authority:cisa")

    project.mend("plan", corpus.target)

    assert corpus.tags() == {"s": {"authority:cisa"}}


def test_front_matter_does_not_undo_a_rename(project, store):
    project.replace_rules('rules: [{when: {id: "*"}, copy_tags: "project:*"}]')
    store.put(row("s", text="---\ntags: [project:shop]\n---\nA page."))
    project.mend("plan", store.target)
    project.mend("plan", store.target, "--rename", "project:shop=project:store")

    again = project.mend("plan", store.target)

    assert store.tags() == {"s": {"project:store"}}
    assert again["warnings"] == []


def test_a_later_rename_beats_a_decision_that_is_pulled_after_it(project, corpus):
    corpus.put(row("s", "project:old"))
    project.mend("plan", corpus.target, "--rename", "project:old=project:new")
    pulled = {"id": "s", "add": ["project:old"], "by": "tag", "date": "2020-01-01T09:00Z"}
    with log_path(project).open("a") as log:
        log.write(json.dumps(pulled) + "\n")

    project.mend("plan", corpus.target)

    assert corpus.tags() == {"s": {"project:new"}}


def test_a_typed_line_cannot_set_a_tag_in_place_of_a_namespace(project, corpus, tag):
    corpus.put(row("s"))
    tag(corpus, "--add", "scope:global")
    with log_path(project).open("a") as log:
        log.write('{"id": "s", "sets": ["scope:global"]}\n')
    assert "no namespace" in project.run("plan", corpus.target, expect=2).err


@pytest.mark.parametrize("names", [("g-a.b", "g-a-b"), ("\u8a18\u61b6", "\u5de5\u4f5c")])
@pytest.mark.parametrize("is_skip", [True, False])
def test_a_bank_whose_name_is_spelt_alike_in_files_is_another(project, fake, tag, names, is_skip):
    first, second = (Bank(fake, name) for name in names)
    for bank in (first, second):
        bank.put(row("s", "scope:global"))
    if is_skip:
        project.run("skip", "add", first.target, "s", "--reason", "Noise.", expect=0)
    else:
        tag(first, "--set", "scope:session")

    assert project.run("audit", second.target, expect=0).err == ""
    theirs = Records(project.root, None).of(second.name)
    assert ("s" in theirs.skips, theirs.decisions) == (False, None)


def test_a_revert_outlasts_the_next_turn(project, bank, sweep):
    bank.put(row("s", text=TEXT))
    sweep(bank)
    project.mend("revert", bank.target)
    bank.append("s", "Ok.")

    sweep(bank)

    assert bank.tags() == {"s": set()}
