"""`move` gives every record to the new address, and loses none on either side."""

import json
import os
import shutil
import sqlite3
import stat
from contextlib import closing, suppress
from itertools import count

import pytest

from tagctl.errors import Incomplete, InputError
from tagctl.ops.deployment import Deployment
from tagctl.ops.move import move
from tagctl.state.folder import StateFolder
from tests.support.corpora import JsonlCorpus, row
from tests.support.fake_hindsight import FakeHindsight
from tests.support.moving import (
    bank_on,
    glob_on,
    name_targets,
    path_of,
    skip,
    skipped,
    snapshot,
    suggested,
    unaware,
)
from tests.support.project import Project
from tests.support.workspaces import FILE_STORES


@pytest.fixture
def before(fake):
    with FakeHindsight(fake.token) as server:
        yield server


@pytest.fixture
def old(project, before):
    target = bank_on(before)
    skip(project, target)
    return target


@pytest.fixture
def new(fake):
    return bank_on(fake)


def write(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(each)}\n" for each in rows))


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_skips_and_journal_follow_a_bank_whose_server_is_gone(project, fake, new):
    with FakeHindsight(fake.token) as gone:
        old = bank_on(gone)
        skip(project, old)
        project.mend("plan", old)
    fake.banks = gone.banks
    project.run("move", old, new, expect=0)
    assert project.json("plan", new)["changes"] == 0
    assert project.json("verify", new)["checked"] == 1
    assert project.json("revert", new)["changes"] == 1
    assert not path_of(project, "state", old).exists()
    assert not path_of(project, "skips", old).exists()


def test_old_address_is_never_contacted(project, before, old, new):
    before.requests.clear()
    project.run("move", old, new, expect=0)
    assert before.requests == []


@pytest.mark.parametrize("kind", ["jsonl", *FILE_STORES])
def test_records_follow_a_moved_file_or_folder(project, kind):
    root = project.root
    store = JsonlCorpus(root / "a.jsonl") if kind == "jsonl" else FILE_STORES[kind](root)
    store.put(row("a", "Scope:Global"), row("b", "Scope:Global"))
    skip(project, store.target, store.id_of("a"))
    project.mend("plan", store.target)
    audited = project.json("audit", store.target)
    new = f"{store.target.partition(':')[0]}:{store.path.rename(root / 'elsewhere')}"
    project.run("move", store.target, new, expect=0)
    after = project.json("audit", new)
    assert (after["tags"], after["skipped"]) == (audited["tags"], 1)
    assert project.json("verify", new)["checked"] == 1


@pytest.mark.parametrize("form", ["{}", "{}.jsonl", "taxonomy/skips/{}.jsonl", "state/{}/"])
def test_old_may_be_the_name_of_its_records(project, old, new, form):
    project.run("move", form.format(path_of(project, "skips", old).stem), new, expect=0)
    assert skipped(project, new) == ["skipped"]


def test_new_address_must_exist(project, old, new):
    was = snapshot(project)
    assert 'Did you mean "default"' in project.run("move", old, f"{new}x", expect=2).err
    assert snapshot(project) == was


def test_what_a_mere_plan_left_is_no_obstacle_and_both_plans_go(project, old, new, model):
    project.run("sweep", old, *model.flags, expect=0)
    with unaware():
        project.run("plan", new, expect=0)
    assert len(project.json("move", old, new)["removed_plans"]) == 2
    assert "no plan was made" in project.run("show", new, expect=2).err
    status = project.json("status", new)
    assert (len(status["runs"]), status["cursor"]["target"]) == (1, new)


def test_journal_at_the_new_address_stays_when_the_old_has_none(project, old, new):
    project.run("plan", old, expect=0)
    with unaware():
        project.mend("plan", new)
    project.run("move", old, new, expect=0)
    status = project.json("status", new)
    assert (len(status["runs"]), len(status["skips"])) == (1, 1)


def test_two_journals_are_refused_before_anything_moves(project, old, new):
    project.mend("plan", old)
    with unaware():
        project.mend("plan", new)
    was = snapshot(project)
    assert "two histories" in project.run("move", old, new, expect=2).err
    assert snapshot(project) == was
    path_of(project, "state", new).rename(project.root / "aside")
    project.run("move", old, new, expect=0)


def test_lines_of_both_sides_are_kept_in_their_order(project, old, new):
    with unaware():
        skip(project, new, "other")
    theirs = [{"id": "z", "n": 2}, {"id": "a"}, {"id": "z", "n": 1}, {"id": "z", "n": 2}]
    ours, shared = [{"id": "m", "kind": "new"}], [{"id": "s"}]
    write(path_of(project, "decisions", old), *theirs, *shared)
    write(path_of(project, "decisions", new), *shared, *ours)
    project.run("move", old, new, expect=0)
    lines = path_of(project, "decisions", new).read_text().splitlines()
    assert [*map(json.loads, lines)] == [*shared, *ours, *theirs]
    assert skipped(project, new) == ["other", "skipped"]


def test_two_words_on_one_document_are_refused_before_anything_moves(project, old, new):
    write(path_of(project, "decisions", old), {"id": "a", "n": 1}, {"id": "a", "n": 2})
    write(path_of(project, "decisions", new), {"id": "a", "n": 2}, {"id": "a", "n": 1})
    was = snapshot(project)
    assert 'differ about "a"' in project.run("move", old, new, expect=2).err
    assert snapshot(project) == was


def test_link_to_the_old_records_is_not_taken_for_a_copy(project, old, new):
    path_of(project, "skips", new).symlink_to(path_of(project, "skips", old))
    assert "Remove the link" in project.run("move", old, new, expect=2).err
    assert skipped(project, new) == ["skipped"]


def test_modes_are_kept(project, old, new):
    with unaware():
        skip(project, new, "other")
    folder = path_of(project, "state", old)
    (folder / "pages").mkdir(0o700)
    (folder / "pages/1.md").touch(0o600)
    folder.chmod(0o750)
    path_of(project, "skips", old).chmod(0o600)
    project.run("move", old, new, expect=0)
    folder = path_of(project, "state", new)
    paths = [folder, folder / "pages", folder / "pages/1.md", path_of(project, "skips", new)]
    assert [*map(mode, paths)] == [0o750, 0o700, 0o600, 0o600]


def test_commits_that_a_killed_run_left_in_the_log_are_moved(project, old, new):
    project.run("plan", old, expect=0)
    folder, crashed = path_of(project, "state", old), project.root / "crashed"
    with closing(sqlite3.connect(folder / "state.db")) as sql:
        sql.execute("INSERT INTO runs (command, started) VALUES ('sweep', '2026-01-01')")
        sql.commit()
        shutil.copytree(folder, crashed)
    shutil.rmtree(folder)
    crashed.rename(folder)
    project.run("move", old, new, expect=0)
    assert len(project.json("status", new)["runs"]) == 1


@pytest.mark.parametrize("side", ["old", "new"])
def test_run_at_either_address_holds_the_move_back(project, old, new, side):
    with StateFolder(path_of(project, "state", old if side == "old" else new)).lock():
        assert "holds the lock" in project.run("move", old, new, expect=4).err
    assert not path_of(project, "skips", new).exists()


def test_records_are_not_moved_into_an_unfinished_move(project, old, new):
    write(path_of(project, "state", new) / "moving")
    assert "cut short" in project.run("move", old, new, expect=2).err


def test_skip_added_during_the_move_is_not_cleared_away(project, old, new, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("tagctl.ops.move.remember_server", lambda *_: skip(project, old, "other"))
        with pytest.raises(Incomplete, match="Run again"):
            move(Deployment(project.root), old, new)
    project.run("move", old, new, expect=0)
    assert skipped(project, new) == ["skipped", "other"]


class Killed(BaseException):
    pass


def die_at(monkeypatch, step):
    """From this step on, nothing on disk changes, as after a kill."""
    steps = count()

    def fatal(function):
        def wrapper(*arguments, **options):
            if next(steps) >= step:
                raise Killed
            return function(*arguments, **options)

        return wrapper

    for name in ("replace", "unlink", "rmdir", "chmod", "fsync"):
        monkeypatch.setattr(os, name, fatal(getattr(os, name)))


@pytest.mark.parametrize("is_noted", [True, False])
@pytest.mark.slow
def test_move_killed_at_any_step_blocks_the_target_until_it_is_run_again(
    project, old, new, model, tmp_path_factory, monkeypatch, is_noted
):
    if is_noted:
        with unaware():
            skip(project, new, "other")
    name_targets(project, main=old)
    project.run("sweep", "main", *model.flags, expect=0)
    write(path_of(project, "decisions", old), {"id": "a"})
    write(path_of(project, "state", old) / "pages/1.md", "text")
    if not is_noted:
        (project.root / "taxonomy/addresses.jsonl").unlink()
    name_targets(project, main=new)
    for step in count():
        copy = Project(shutil.copytree(project.root, tmp_path_factory.mktemp("kill") / "copy"))
        finished = False
        with monkeypatch.context() as patch, suppress(Killed):
            die_at(patch, step)
            finished = bool(move(Deployment(copy.root), old, "main"))
        if (between := copy.run("status", "main")).code:
            copy.run("move", old, "main", expect=0)
            assert "seems to have changed" in between.err
        status = copy.json("status", "main")
        assert (len(status["skips"]), len(status["runs"])) == (1 + is_noted, 1), step
        assert status["cursor"]["target"] == new
        assert path_of(copy, "decisions", new).read_text() == '{"id": "a"}\n'
        assert (path_of(copy, "state", new) / "pages/1.md").exists()
        if finished:
            break
    assert step > 10


def test_whole_server_moves_and_a_bank_that_it_lacks_is_named(project, before, fake):
    for name in ("team-a", "team-b", "team-c", "else"):
        skip(project, bank_on(before, name))
    project.mend("plan", glob_on(before))
    project.run("plan", glob_on(before), expect=0)
    fake.banks = {name: bank for name, bank in before.banks.items() if name != "team-c"}
    moved = project.run("move", glob_on(before), glob_on(fake), "--format", "json", expect=0)
    left = path_of(project, "skips", glob_on(before, "team-c"))
    assert moved.json["targets"] == [glob_on(fake, "team-a"), glob_on(fake, "team-b")]
    assert (moved.json["left_behind"], left.exists()) == ([left.stem], True)
    assert left.stem in moved.err
    assert path_of(project, "skips", glob_on(before, "else")).exists()
    assert not path_of(project, "state", glob_on(before)).exists()
    assert project.json("revert", glob_on(fake))["changes"] == 2


def test_clash_in_one_bank_moves_no_bank(project, before, fake):
    for name in ("team-a", "team-b"):
        skip(project, bank_on(before, name))
        new = bank_on(fake, name)
    with unaware():
        skip(project, new, reason="Another reason.")
    was = snapshot(project)
    project.run("move", glob_on(before), glob_on(fake), expect=2)
    assert snapshot(project) == was


def test_glob_of_names_never_guesses_between_banks_with_one_label(project, before, fake):
    for name in ("team-a:b", "team-a-b"):
        bank_on(fake, name)
    skip(project, bank_on(before, "team-a:b"))
    assert "which records" in project.run("move", "hindsight-*", glob_on(fake), expect=2).err


def test_gate_and_config_that_name_the_old_address_are_told_of_and_untouched(project, old, new):
    project.open_gate(f"APPLY_TARGETS = [{old!r}, '*']")
    name_targets(project, main=old)
    gate = project.gate.read_text()
    gate_note, config_note = project.run("move", old, new, expect=0).err.splitlines()
    assert "APPLY_TARGETS" in gate_note
    assert "tagctl.toml" in config_note
    assert project.gate.read_text() == gate
    project.run("plan", "main", expect=2)
    name_targets(project, main=new)
    assert project.run("plan", "main", expect=0).err == ""


def test_gate_and_config_that_name_the_new_address_need_no_warning(project, old, new):
    project.open_gate(f"APPLY_TARGETS = [{new!r}]")
    name_targets(project, main=new)
    assert project.run("move", old, "main", expect=0).err == ""


@pytest.mark.parametrize("wrong", ["http://localhost:1/v1/default/banks/default", "defalt", "new"])
def test_nothing_to_move_gives_the_command_that_would(project, old, new, wrong):
    error = project.run("move", new if wrong == "new" else wrong, new, expect=2).err
    assert "nothing to move" in error
    project.run(*suggested(error), expect=0)
    assert "done already" in project.run("move", old, new, expect=2).err


def test_misspelt_name_gets_the_nearest(project, old, fake):
    name = path_of(project, "skips", old).stem
    error = project.run("move", name[:-1], bank_on(fake, "renamed"), expect=2).err
    assert f'Did you mean "{name}"' in error


def test_sides_that_do_not_correspond_are_refused(project, old, new, fake, corpus):
    assert "kinds of store" in project.run("move", old, corpus.target, expect=2).err
    assert "both be globs" in project.run("move", old, glob_on(fake, "*"), expect=2).err


def test_result_has_an_attribute_for_each_json_key(project, old, new):
    result = move(Deployment(project.root), old, new)
    assert [each.new for each in result.moved] == [path_of(project, "skips", new)]
    assert project.json("move", new, old).keys() == vars(result).keys()
    with pytest.raises(InputError, match="nothing to move"):
        move(Deployment(project.root), new, old)
