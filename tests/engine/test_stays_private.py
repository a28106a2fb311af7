"""A private document stays private, whatever becomes of its tag, until a person says otherwise."""

import json

import pytest

from tagctl.config import Privacy
from tagctl.deployment.deployment import Deployment
from tagctl.engine.planning.planner import Planner
from tagctl.engine.privacy.globs import PrivacyGlobs
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.session import open_session
from tagctl.state.folder import StateFolder
from tagctl.targets import parse_target
from tests.support.corpora import JsonlCorpus, row

REGISTRY = """\
namespaces:
  scope: {set_by: model, required: true, max: 1, values: {global: Everywhere., session: Here.}}
  area:
    max: 1
    aliases: [topic]
    values:
      health: {aliases: [medical, personal/body]}
      wellbeing:
      work:
      care: {deprecated: true, replaced_by: "zone:clinic"}
  zone: {pattern: ".+"}
  field: {deprecated: true, replaced_by: zone}
bare:
  - hush: {aliases: [confidential]}
rules:
  - {when: {tag: "zone:ward"}, add: ["area:health"]}
"""


def keep_private(project, *tags):
    (project.root / "tagctl.toml").write_text(f"[privacy]\ntags = {json.dumps(tags)}")


@pytest.fixture
def project(project):
    project.registry.write_text(REGISTRY)
    project.open_gate()
    keep_private(project, "area:health", "private")
    return project


@pytest.fixture
def is_sent(project, model):
    """Whether a sweep gives the model the text SECRET."""

    def sweep(store):
        project.run("sweep", store.target, *model.flags, expect=0)
        return "SECRET" in str(model.texts())

    return sweep


def fill(store, *tags, text="SECRET"):
    store.put(row("a", *tags, text=text), row("b", "scope:global"))


def test_a_turn_that_drops_the_tag_does_not_expose_the_session(project, bank, is_sent):
    fill(bank, "area:health")
    assert not is_sent(bank)
    bank.append("a", "Another turn.", "zone:home")
    assert bank.tags()["a"] == {"zone:home"}
    assert not is_sent(bank)


@pytest.mark.parametrize(
    "command",
    [
        "audit {}",
        "find {} --tag scope:global",
        "inspect {} a",
        "plan {}",
        "sweep {} --estimate",
        "eval {}",
        "label {}",
        "verify {} --allow-empty",
        "skip add {} b --reason Noise",
        "tag {} b --add zone:home",
    ],
)
def test_any_command_that_reads_it_remembers(project, corpus, is_sent, command):
    fill(corpus, "topic:medical")
    project.run(*(word.format(corpus.target) for word in command.split()), keys="q\n")
    corpus.retag("a")
    assert not is_sent(corpus)


def test_a_tag_that_was_only_in_its_text_is_remembered(project, fake_bank, is_sent):
    fill(fake_bank, text="SECRET #private")
    assert not is_sent(fake_bank)
    fill(fake_bank)
    assert not is_sent(fake_bank)


def test_it_is_remembered_while_another_run_has_the_lock(project, corpus, is_sent):
    fill(corpus, "area:health")
    deployment = Deployment(project.root)
    with StateFolder(deployment.state_path(deployment.target(corpus.target))).lock():
        project.run("audit", corpus.target, expect=1)
    corpus.retag("a")
    assert not is_sent(corpus)


def test_a_running_sweep_heeds_what_another_command_has_just_seen(project, corpus):
    fill(corpus)
    deployment = Deployment(project.root)
    with open_session(deployment, deployment.target(corpus.target)) as session:
        texts = TextSource(Planner(session))
        assert texts.text_of("a", 100) == "SECRET"
        corpus.retag("a", "area:health")
        project.run("audit", corpus.target)
        corpus.retag("a")
        assert texts.text_of("a", 100) == ""


def test_it_is_written_down_once_and_only_for_its_owner(project, corpus):
    fill(corpus, "area:health")
    project.run("audit", corpus.target)
    project.run("audit", corpus.target)
    file = project.state_file("private.jsonl")
    assert len(file.read_text().splitlines()) == 1
    assert file.stat().st_mode & 0o777 == 0o600
    assert file.parent.stat().st_mode & 0o777 == 0o700


def test_a_damaged_record_stops_a_sweep(project, corpus, model):
    fill(corpus, "area:health")
    project.run("audit", corpus.target)
    project.state_file("private.jsonl").write_text('{"id": "a", "ta')
    assert "private.jsonl:1" in project.run("sweep", corpus.target, *model.flags, expect=2).err
    assert model.texts() == []


def test_an_edited_record_with_no_last_line_end_is_still_added_to(project, corpus, is_sent):
    fill(corpus, "area:health")
    project.run("audit", corpus.target)
    file = project.state_file("private.jsonl")
    file.write_text(file.read_text().rstrip())
    corpus.put(row("c", "private", text="SECRET too"))
    project.run("audit", corpus.target)
    corpus.put(row("a", text="SECRET"), row("c", text="SECRET too"))
    assert not is_sent(corpus)


def test_where_it_cannot_be_remembered_an_audit_warns_and_nothing_is_sent(
    project, corpus, model, monkeypatch
):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("tagctl.state.sightings.append_sightings", refuse)
    fill(corpus, "area:health")
    assert "could not be written" in project.run("audit", corpus.target, expect=1).err
    project.run("eval", corpus.target, *model.flags, expect=2)
    assert model.texts() == []


def test_a_tag_with_half_of_a_surrogate_pair_is_remembered(project, corpus, is_sent):
    corpus.put(row("a", text="SECRET", labels=["private/\ud83d"]))
    project.run("audit", corpus.target, expect=1)
    fill(corpus)
    assert not is_sent(corpus)


@pytest.mark.parametrize("is_audited_there", [False, True])
def test_it_survives_a_move(project, corpus, is_sent, is_audited_there):
    fill(corpus, "area:health")
    project.run("audit", corpus.target)
    moved = JsonlCorpus(project.root / "moved.jsonl")
    fill(moved)
    if is_audited_there:
        moved.put(row("c", "private", text="SECRET too"))
        project.run("audit", moved.target)
        moved.retag("c")
    project.run("move", corpus.target, moved.target, expect=0)
    assert not is_sent(moved)


def test_a_named_target_that_was_only_audited_is_not_moved_unnoticed(project, corpus, model):
    config = project.root / "tagctl.toml"
    privacy = config.read_text()
    config.write_text(f'{privacy}\n[targets]\nmain = "{corpus.target}"')
    fill(corpus, "area:health")
    project.run("audit", "main")
    moved = JsonlCorpus(project.root / "moved.jsonl")
    fill(moved)
    config.write_text(f'{privacy}\n[targets]\nmain = "{moved.target}"')
    assert " move " in project.run("sweep", "main", *model.flags, expect=2).err


def test_a_store_does_not_start_afresh_beside_the_record(project, corpus, model):
    fill(corpus, "area:health")
    project.run("audit", corpus.target)
    (project.root / "elsewhere").mkdir()
    moved = JsonlCorpus(project.root / "elsewhere" / corpus.path.name)
    fill(moved)
    assert " move " in project.run("sweep", moved.target, *model.flags, expect=2).err


def test_it_ends_when_no_glob_covers_the_tag(project, corpus, is_sent):
    fill(corpus, "area:health")
    project.run("audit", corpus.target)
    corpus.retag("a")
    keep_private(project, "private")
    assert is_sent(corpus)


@pytest.mark.parametrize("tag", ["area:health", "topic:medical", "private"])
@pytest.mark.parametrize("is_erased", [False, True])
def test_a_person_ends_it_with_tag(project, corpus, is_sent, tag, is_erased):
    fill(corpus, tag)
    project.run("audit", corpus.target)
    if is_erased:
        corpus.retag("a")
    assert tag in project.json("inspect", corpus.target, "a")["private_tags"]
    project.run("tag", corpus.target, "a", "--remove", tag, "--apply", expect=0)
    assert is_sent(corpus)


def test_a_person_ends_it_for_a_tag_that_tagctl_wrote(project, corpus, is_sent):
    fill(corpus, "area:medical")
    project.mend("plan", corpus.target)
    corpus.retag("a")
    project.mend("tag", corpus.target, "a", "--remove", "area:health")
    assert is_sent(corpus)


def test_a_removal_that_is_only_planned_ends_nothing(project, corpus, is_sent):
    fill(corpus, "area:health")
    project.run("tag", corpus.target, "a", "--remove", "area:health", expect=0)
    corpus.retag("a")
    assert not is_sent(corpus)


def test_a_reverted_removal_ends_nothing(project, corpus, is_sent):
    fill(corpus, "area:health")
    project.run("audit", corpus.target)
    corpus.retag("a")
    project.run("tag", corpus.target, "a", "--remove", "area:health", "--apply", expect=0)
    project.mend("revert", corpus.target)
    assert not is_sent(corpus)


def test_a_tag_that_comes_back_needs_another_removal(project, corpus, is_sent):
    removal = ("tag", corpus.target, "a", "--remove", "area:health", "--apply")
    fill(corpus, "area:health")
    project.run(*removal, expect=0)
    corpus.retag("a", "area:health")
    project.run("audit", corpus.target)
    corpus.retag("a")
    assert not is_sent(corpus)
    project.run(*removal, expect=0)
    assert is_sent(corpus)


def test_an_agents_value_in_place_of_the_tag_ends_nothing(project, corpus, is_sent):
    fill(corpus, "area:medical")
    project.mend("plan", corpus.target)
    corpus.retag("a", "area:work")
    project.run("plan", corpus.target, expect=0)
    assert not is_sent(corpus)


def test_a_persons_tag_makes_it_private_even_when_it_cannot_be_restored(project, corpus, is_sent):
    keep_private(project)
    fill(corpus, "area:health")
    project.run("tag", corpus.target, "a", "--add", "area:health", "--apply", expect=0)
    corpus.retag("a", "zone:office")
    constraint = "constraints:\n  - {if: 'zone:office', excludes: ['area:health']}\n"
    project.registry.write_text(REGISTRY + constraint)
    warnings = project.json("plan", corpus.target)["warnings"]
    assert "word-unmet" in [each["code"] for each in warnings]
    keep_private(project, "area:health")
    assert not is_sent(corpus)


@pytest.mark.parametrize(
    ("tag", "flags"),
    [
        ("area:health", ("--remove", "area:health")),
        ("area:health", ("--remove", "area:*")),
        ("zone:ward", ("--remove", "zone:ward")),
        ("zone:ward", ("--rename", "zone:ward=zone:home")),
    ],
)
def test_a_plan_that_takes_the_tag_away_ends_nothing(project, corpus, is_sent, tag, flags):
    fill(corpus, tag)
    project.mend("plan", corpus.target, *flags)
    assert "area:health" not in corpus.tags()["a"]
    assert not is_sent(corpus)


def test_removing_a_persons_tag_by_a_plan_ends_nothing(project, corpus, is_sent):
    fill(corpus)
    project.run("tag", corpus.target, "a", "--add", "area:health", "--apply", expect=0)
    project.mend("plan", corpus.target, "--remove", "area:health")
    assert not is_sent(corpus)


def test_a_plan_that_is_older_than_the_glob_ends_nothing(project, corpus, is_sent):
    keep_private(project)
    fill(corpus, "area:health")
    flags = ("--rename", "area:health=area:work", "--out", project.plan)
    project.run("plan", corpus.target, *flags, expect=0)
    keep_private(project, "area:health")
    project.run("apply", project.plan, expect=0)
    assert not is_sent(corpus)


@pytest.mark.parametrize(
    ("rename", "new"),
    [
        ("area:health=area:wellbeing", "area:wellbeing"),
        ("topic:medical=area:wellbeing", "area:wellbeing"),
        ("area:h*=area:wellbeing", "area:wellbeing"),
        ("area:*=zone:*", "zone:health"),
        ("private=hush", "hush"),
    ],
)
def test_a_rename_is_refused_until_a_glob_covers_the_new_tag(project, corpus, rename, new):
    fill(corpus, "area:health")
    command = ("plan", corpus.target, "--rename", rename, "--out", project.plan)
    assert f'add "{new}" to [privacy]' in project.run(*command, expect=2).err
    assert not project.plan.exists()
    keep_private(project, "area:health", "private", new)
    project.run(*command, expect=0)


def test_no_repair_takes_a_tag_out_from_under_a_glob(project):
    """The guard repairs a tag before any command has seen it, so no record can help there."""
    registry, target = Deployment(project.root).registry, parse_target("jsonl:x", project.root)
    old_tags = ["topic:health", "area:medical", "area:personal/body", "area:care", "field:x"]
    for old in [*old_tags, "confidential", "#Topic:Medical"]:
        new = registry.read(old).canonical
        assert new != old
        cuts = range(1, len(old) + 1)
        for glob in (g for at in cuts for g in (old[:at], f"{old[:at]}*", f"*{old[at:]}")):
            globs = PrivacyGlobs(Privacy(tags=[glob]), registry, target)
            assert globs.covering_tag(new) or not globs.covering_tag(old), (glob, old)


@pytest.mark.parametrize(
    "fields",
    [
        {"tags": [], "metadata": {"tags": ["private"]}},
        {"tags": ["topic:work"], "metadata": {"Tags": "private, x"}},
        {"tags": [], "payload": {"meta": {"tags": [{"name": "private"}]}}},
        {"tags": [], "metadata": '{"tags": ["x", "private"]}'},
        {"tags": [], "Tags": ["private"]},
    ],
)
def test_a_rows_second_list_counts_and_the_row_is_not_written(project, corpus, model, fields):
    corpus.put({"id": "a", "text": "SECRET", **fields}, row("b", text="open [scope:global]"))
    before = corpus.path.read_text().splitlines()[0]
    project.run("sweep", corpus.target, *model.flags, "--apply", expect=0)
    assert model.texts() == ["open [scope:global]"]
    assert project.json("inspect", corpus.target, "a")["private"]
    assert corpus.path.read_text().splitlines()[0] == before
    refusal = project.run("tag", corpus.target, "a", "--add", "zone:x", "--apply", expect=2)
    assert "will not be changed" in refusal.err


@pytest.mark.parametrize(
    ("key", "fields"),
    [
        ("tags", {"tags": [], "metadata": {"tags": ["private"]}}),
        ("metadata.tags", {"tags": ["private"], "metadata": {"tags": []}}),
        (None, {"tags": [], "labels": ["private"]}),
    ],
)
def test_a_second_list_counts_even_where_the_row_is_written(project, corpus, is_sent, key, fields):
    if key:
        with (project.root / "tagctl.toml").open("a") as config:
            config.write(f'\n[targets.main]\ntarget = "{corpus.target}"\nkeys.tags = "{key}"')
    corpus.put({"id": "a", "text": "SECRET", **fields})
    project.run("tag", corpus.target, "a", "--add", "zone:x", "--apply", expect=0)
    assert not is_sent(corpus)
