"""Records at another address are never passed over in silence."""

import errno
import shutil
from pathlib import Path

import pytest

from tagctl.errors import InputError
from tagctl.ops.deployment import Deployment
from tagctl.ops.plan import plan
from tests.support.corpora import row
from tests.support.fake_hindsight import FakeHindsight
from tests.support.moving import (
    bank_on,
    glob_on,
    name_targets,
    skip,
    skipped,
    snapshot,
    suggested,
    unaware,
)
from tests.support.project import Project

FORMATS = Path(__file__).parents[1] / "formats"
ADDRESSES = "taxonomy/addresses.jsonl"
COMMANDS = ["audit", "plan", "sweep", "verify", "revert", "status", "eval", "skip list"]


@pytest.fixture
def before(fake):
    with FakeHindsight(fake.token) as server:
        yield server


@pytest.fixture
def old(before):
    return bank_on(before)


@pytest.fixture
def new(fake):
    return bank_on(fake)


def as_fresh_clone(project, *, released=False):
    shutil.rmtree(project.root / "state")
    if released:
        (project.root / ADDRESSES).unlink(missing_ok=True)


def test_every_command_names_the_records_once_with_a_command_that_works(project, old, new):
    skip(project, old)
    as_fresh_clone(project)
    for command in [*COMMANDS, "find --tag scope:*"]:
        error = project.run(*command.split(), new, expect=2).err
        assert "nothing was done, since records under hindsight-default-" in error, command
        words = suggested(error)
    project.run(*words, expect=0)
    assert project.run("plan", new, expect=0).err == ""
    assert skipped(project, new) == ["skipped"]


def test_suggested_command_works_from_another_folder(project, old, new, monkeypatch):
    skip(project, old)
    monkeypatch.chdir(project.root.parent)
    assert suggested(project.run("status", new).err)[:2] == ["-C", project.root.name]


def test_skipped_document_is_not_sent_from_a_new_address(project, old, new, model):
    skip(project, old)
    error = project.run("sweep", new, *model.flags, expect=2).err
    assert model.requests == []
    project.run(*suggested(error), "--separate", expect=0)
    project.run("sweep", new, *model.flags, expect=0)


def test_python_functions_log_the_warning(project, old, new, caplog):
    project.mend("plan", old)
    plan(Deployment(project.root), new)
    assert "tagctl move" in caplog.text


def test_moved_file_is_warned_of(project, corpus):
    corpus.put(row("skipped"))
    skip(project, corpus.target)
    (project.root / "my data").mkdir()
    new = f"jsonl:{corpus.path.rename(project.root / 'my data' / corpus.path.name)}"
    project.run(*suggested(project.run("audit", new).err), expect=0)
    assert skipped(project, new) == ["skipped"]


def test_what_holds_nothing_is_no_record(project, old, new):
    name_targets(project, main=old)
    project.run("plan", "main", expect=0)
    skip(project, "main")
    project.run("skip", "remove", "main", "skipped", expect=0)
    name_targets(project, main=new)
    assert project.run("plan", "main", expect=0).err == ""


def test_another_name_may_take_over_the_address_that_one_has_left(project, old, new):
    name_targets(project, main=old)
    skip(project, "main")
    name_targets(project, main=new)
    project.run("move", old, new, expect=0)
    name_targets(project, main=new, staging=old)
    skip(project, "staging")
    for name in ("main", "staging"):
        assert project.run("plan", name, expect=0).err == ""


@pytest.mark.parametrize("released", [False, True])
def test_clone_that_pulls_a_move_stops_until_its_own_state_is_moved(project, old, new, released):
    name_targets(project, main=old)
    skip(project, "main")
    project.mend("plan", "main")
    crons_state = shutil.copytree(project.root / "state", project.root / "cron")
    as_fresh_clone(project, released=released)
    name_targets(project, main=new)
    project.run("move", old, "main", expect=0)
    project.run("plan", "main", expect=0)
    as_fresh_clone(project)
    crons_state.rename(project.root / "state")
    project.run(*suggested(project.run("plan", "main", expect=2).err), expect=0)
    assert len(project.json("status", "main")["runs"]) == 1


def test_loopback_spellings_are_one_address(project, old):
    name_targets(project, main=old)
    skip(project, "main")
    name_targets(project, main=old.replace("127.0.0.1", "localhost"))
    assert project.run("plan", "main", expect=0).err == ""


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("way", ["name", "default_target", "variable"])
def test_named_target_that_moved_stops_before_anything_is_done(
    project, before, fake, old, new, model, monkeypatch, way, released
):
    def point_at(server, url):
        monkeypatch.setenv("HINDSIGHT_API_URL", server.url)
        if way == "default_target":
            name_targets(project, url)
        else:
            name_targets(project, "main", main=url if way == "name" else "hindsight:default")

    point_at(before, old)
    skip(project, old)
    as_fresh_clone(project, released=released)
    point_at(fake, new)
    project.open_gate()
    was = snapshot(project)
    fake.requests.clear()
    for words in [*map(str.split, COMMANDS), ["sweep", "--apply", *model.flags], ["plan", new]]:
        error = project.run(*words, expect=2).err
        assert "seems to have changed" in error
    with pytest.raises(InputError, match="tagctl move"):
        plan(Deployment(project.root))
    assert (snapshot(project), fake.requests, model.requests) == (was, [], [])
    project.run(*suggested(error), expect=0)
    assert project.json("plan")["changes"] == 1


@pytest.mark.parametrize("use", ["skip", "apply"])
def test_name_that_moved_to_a_bank_of_another_name_stops(project, before, old, use):
    name_targets(project, main=old)
    if use == "skip":
        skip(project, "main")
    else:
        project.mend("plan", "main")
    name_targets(project, main=bank_on(before, "renamed"))
    assert suggested(project.run("audit", "main", expect=2).err)[1].endswith("/banks/default")


def test_name_that_moved_stops_though_another_still_covers_the_old_address(
    project, before, old, new
):
    name_targets(project, main=old, all=glob_on(before, "*"))
    skip(project, "main")
    name_targets(project, main=new, all=glob_on(before, "*"))
    project.run("plan", "main", expect=2)


def test_name_that_did_not_move_is_only_warned(project, old, new):
    name_targets(project, main=new)
    project.run("plan", "main", expect=0)
    skip(project, old)
    assert "warning: records" in project.run("plan", "main", expect=0).err


def test_released_deployment_with_records_at_both_addresses_is_only_warned(project, old, new):
    skip(project, old)
    with unaware():
        skip(project, new)
    name_targets(project, main=new)
    assert "warning: records" in project.run("plan", "main", expect=0).err


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("owner", ["bank", "glob"])
def test_two_names_for_banks_of_one_name_keep_working(project, before, old, new, owner, released):
    name_targets(project, prod=old if owner == "bank" else glob_on(before, "*"), staging=new)
    skip(project, old)
    as_fresh_clone(project, released=released)
    for target in ("staging", "prod", new):
        assert project.run("plan", target, expect=0).err == ""


def test_records_of_a_name_whose_variable_is_unset_are_still_its_own(
    project, before, old, new, monkeypatch
):
    monkeypatch.setenv("HINDSIGHT_API_URL", before.url)
    name_targets(project, prod="hindsight:default", staging=new)
    skip(project, "prod")
    monkeypatch.delenv("HINDSIGHT_API_URL")
    assert project.run("plan", "staging", expect=0).err == ""


def test_separate_lasts_in_both_directions_and_through_a_later_move(project, fake, old, new):
    name_targets(project, main=old)
    skip(project, "main")
    name_targets(project, main=new)
    project.run(*suggested(project.run("plan", "main", expect=2).err), "--separate", expect=0)
    skip(project, "main", "other")
    as_fresh_clone(project)
    for target, ids in ((old, ["skipped"]), (new, ["other"])):
        name_targets(project, main=target)
        assert project.run("plan", "main", expect=0).err == ""
        assert skipped(project, "main") == ids
    with FakeHindsight(fake.token) as third:
        name_targets(project, main=bank_on(third))
        project.run("move", new, "main", expect=0)
        assert project.run("plan", "main", expect=0).err == ""


@pytest.mark.parametrize("known", [True, False], ids=["old server known", "only names known"])
@pytest.mark.parametrize("named", [True, False])
def test_glob_gets_one_line_and_one_command(project, before, fake, known, named):
    for number in range(6):
        skip(project, bank_on(before, f"team-{number}"))
    fake.banks = before.banks
    if known:
        name_targets(project, **{"team": glob_on(before)} if named else {})
        project.run("plan", glob_on(before), expect=0)
    if named:
        name_targets(project, team=glob_on(fake))
    result = project.run("audit", glob_on(fake), expect=2)
    (line,) = result.err.splitlines()
    assert "team-0, team-1, team-2 and 3 more" in line
    assert suggested(line)[1].startswith("http") == known
    project.run(*suggested(line), expect=0)
    after = project.run("status", glob_on(fake), "--format", "json", expect=0)
    assert (len(after.json["skips"]), after.err) == (6, "")


def test_named_glob_stops_until_its_last_bank_is_moved(project, before, fake):
    for name in ("team-a", "team-b"):
        skip(project, bank_on(before, name))
        bank_on(fake, name)
    with unaware():
        project.run("plan", glob_on(fake), "--out", project.plan, expect=0)
    name_targets(project, team=glob_on(fake))
    project.run("move", glob_on(before, "team-a"), glob_on(fake, "team-a"), expect=0)
    project.open_gate()
    for words in (["plan", "team"], ["revert", "team"], ["apply", project.plan]):
        assert "seems to have changed" in project.run(*words, expect=2).err


def test_separate_globs_cover_banks_that_are_made_later(project, before, fake):
    skip(project, bank_on(before, "team-a"))
    bank_on(fake, "team-a")
    project.run("move", glob_on(before), glob_on(fake), "--separate", expect=0)
    skip(project, bank_on(before, "team-b"))
    assert project.run("status", bank_on(fake, "team-b"), expect=0).err == ""


def test_command_for_a_glob_leaves_the_records_of_another_name(project, before, fake):
    for name in ("team-a", "team-b", "team-c"):
        skip(project, bank_on(before, name))
        bank_on(fake, name)
    project.run("plan", glob_on(before), expect=0)
    name_targets(project, kept=glob_on(before, "team-a"))
    project.run(*suggested(project.run("status", glob_on(fake)).err), expect=0)
    assert skipped(project, "kept") == ["skipped"]


def test_banks_whose_long_names_share_a_label_are_not_each_others(project, fake, model):
    first, second = (bank_on(fake, f"team-{'x' * 50}{number}") for number in (1, 2))
    skip(project, first)
    assert project.run("status", glob_on(fake), expect=0).err == ""
    project.run("sweep", first, *model.flags, expect=0)
    assert project.run("status", second, expect=0).err == ""


def test_commands_that_only_look_write_nothing(project, old, new):
    project.mend("plan", old)
    skip(project, new)
    name_targets(project, main=new)
    was = snapshot(project)
    for command in ("audit", "skip list", "find --tag scope:*"):
        assert "warning: records" in project.run(*command.split(), "main").err
    assert snapshot(project) == was


def test_plan_goes_on_where_the_address_cannot_be_noted(project, new, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr("tagctl.state.addresses.write_atomically", refuse)
    name_targets(project, main=new)
    assert "could not be written" in project.run("plan", "main", expect=0).err


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"name": "main", "records": "../../x"}', "neither the name"),
        ('{"records": "jsonl-a-0123456789"}', '"name" or "separate_from"'),
        ('{"name": "a", "records": "jsonl-a-0123456789", "version": 2}', "Upgrade tagctl"),
        ("<<<<<<< HEAD", "not valid JSON"),
    ],
)
def test_bad_line_is_an_error_with_its_place(project, corpus, line, problem):
    (project.root / ADDRESSES).write_text(f"\n{line}\n")
    error = project.run("status", corpus.target, expect=2).err
    assert error.startswith(f"error: {ADDRESSES}:2: ")
    assert problem in error


def test_plan_cannot_be_saved_over_the_addresses(project, new):
    assert "own files" in project.run("plan", new, "--out", ADDRESSES, expect=2).err


def test_released_deployment_whose_file_moved_stops_and_is_moved_whole(tmp_path):
    project = Project(shutil.copytree(FORMATS / "v1", tmp_path / "v1"))
    (project.root / "data").mkdir()
    (project.root / "notes.jsonl").rename(project.root / "data/notes.jsonl")
    name_targets(project, "notes", notes="jsonl:data/notes.jsonl")
    project.run(*suggested(project.run("plan", expect=2).err), expect=0)
    assert project.json("verify")["checked"] == 3
    assert project.json("plan")["changes"] == 1


def test_stored_addresses_still_stop_a_moved_name_and_keep_stores_separate(tmp_path):
    project = Project(shutil.copytree(FORMATS / "v1", tmp_path / "v1"))
    shutil.copy(FORMATS / "addresses-1.jsonl", project.root / ADDRESSES)
    as_fresh_clone(project)
    (project.root / "copy").mkdir()
    for path in ("renamed.jsonl", "copy/notes.jsonl"):
        shutil.copy(project.root / "notes.jsonl", project.root / path)
    name_targets(project, notes="jsonl:renamed.jsonl")
    assert suggested(project.run("status", "notes", expect=2).err)[-2].endswith("v1/notes.jsonl")
    name_targets(project, copy="jsonl:copy/notes.jsonl")
    assert project.run("status", "copy", expect=0).err == ""
