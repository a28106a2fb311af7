"""A classifier's tags follow the text, and a growing text is asked about only a few times."""

import json
import random
from datetime import datetime, timedelta

import pytest

from tagctl.classify.fingerprint import fingerprint, is_replaced
from tests.support.corpora import row
from tests.support.notes import examples, note
from tests.support.scripted_model import tags_in_brackets

REGISTRY = """
namespaces:
  scope: {set_by: model, required: true, max: 1, values: [global, session, repository]}
  project: {set_by: model, values: [shop, blog, wiki]}
constraints:
  - {if: "scope:repository", requires: "project:*"}
"""
PAGE = " ".join(f"Step {n} replaces one of the disks." for n in range(20))
OTHER_PAGE = " ".join(f"Rotate key {n} before the audit." for n in range(20))


def reads_the_whole(text):
    tags = list(dict.fromkeys(tags_in_brackets(text)))
    if any(tag.startswith("project:") for tag in tags):
        return ["scope:repository", *(tag for tag in tags if tag.startswith("project:"))]
    return tags


@pytest.fixture
def sweep(project, model):
    project.registry.write_text(REGISTRY)
    project.open_gate()
    model.tags_for = reads_the_whole

    def run(store, *flags, expect=0):
        return project.json("sweep", store.target, *model.flags, *flags, expect=expect)

    return run


@pytest.fixture
def a_day_passes(monkeypatch):
    class Tomorrow(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(hours=25)

    return lambda: monkeypatch.setattr("tagctl.engine.sweep.follower.datetime", Tomorrow)


def rewrite(store, id, text):
    """Give a document another text, and leave it its tags, as the guard does."""
    store.put(row(id, *sorted(store.tags().get(id, ())), text=text))


def test_session_of_100_turns_is_asked_about_8_times_and_ends_with_its_whole_texts_tags(
    sweep, corpus, model, a_day_passes
):
    chance, turns = random.Random(1), [{"role": "user", "content": "Hello. [scope:session]"}]
    for number in range(100):
        rewrite(corpus, "chat", json.dumps(turns))
        sweep(corpus, "--apply")
        project = ("shop", "blog", "wiki")[number // 34]
        words = " ".join(chance.choices(PAGE.split(), k=chance.randrange(5, 15)))
        turns.append({"role": "user", "content": f"[project:{project}] {words}"})
    a_day_passes()
    sweep(corpus, "--apply")
    sweep(corpus, "--apply")
    assert len(model.requests) <= 8
    projects = {"project:shop", "project:blog", "project:wiki"}
    assert corpus.tags()["chat"] == {"scope:repository", *projects}


def test_session_that_no_value_fits_is_not_asked_about_at_each_turn(
    sweep, corpus, model, a_day_passes
):
    turns = [{"role": "user", "content": "Hello."}]
    for number in range(30):
        rewrite(corpus, "chat", json.dumps(turns))
        sweep(corpus, "--apply")
        turns.append({"role": "user", "content": f"Small talk, part {number}."})
    rewrite(corpus, "chat", json.dumps([*turns, {"role": "user", "content": "[scope:global]"}]))
    a_day_passes()
    sweep(corpus, "--apply")
    a_day_passes()
    sweep(corpus, "--apply")
    assert len(model.requests) <= 8
    assert corpus.tags()["chat"] == {"scope:global"}


def test_replaced_page_is_asked_about_at_once(sweep, store):
    rewrite(store, "page", f"[project:shop] {PAGE}")
    sweep(store, "--apply")
    rewrite(store, "page", f"[scope:global] {OTHER_PAGE}")
    sweep(store, "--apply")
    assert store.tags()["page"] == {"scope:global"}


def test_small_edit_waits_for_a_quiet_day(sweep, store, model, a_day_passes):
    rewrite(store, "page", f"[project:shop] {PAGE}")
    sweep(store, "--apply")
    rewrite(store, "page", f"[project:blog] {PAGE}")
    assert "quiet for a day" in " ".join(sweep(store, "--apply")["notes"])
    assert len(model.requests) == 1
    a_day_passes()
    sweep(store, "--apply")
    assert store.tags()["page"] == {"scope:repository", "project:blog"}


def test_same_answer_writes_nothing_and_is_paid_for_once(sweep, corpus, model):
    rewrite(corpus, "page", f"[scope:global] {PAGE}")
    sweep(corpus, "--apply")
    rewrite(corpus, "page", f"[scope:global] {OTHER_PAGE}")
    assert sweep(corpus, "--apply")["applied"]["verified"] == 0
    sweep(corpus, "--apply")
    assert len(model.requests) == 2


def test_session_that_took_a_twins_verdict_is_followed_too(sweep, corpus):
    for id in ("first", "second"):
        rewrite(corpus, id, "Hello. [scope:session]")
        sweep(corpus, "--apply")
    rewrite(corpus, "second", f"Hello. [scope:session] [project:shop] {PAGE}")
    assert sweep(corpus, "--estimate")["documents"] == 1
    sweep(corpus, "--apply")
    assert corpus.tags()["second"] == {"scope:repository", "project:shop"}


def test_tags_of_people_and_other_writers_do_not_follow(sweep, project, corpus):
    corpus.put(row("theirs", "scope:global", text=PAGE), row("decided", text="[scope:session]"))
    sweep(corpus, "--apply")
    project.run("tag", corpus.target, "decided", "--set", "scope:global", "--apply", expect=0)
    for id in ("theirs", "decided"):
        rewrite(corpus, id, f"[scope:session] {OTHER_PAGE}")
    sweep(corpus, "--apply")
    assert list(corpus.tags().values()) == [{"scope:global"}] * 2


def test_unsure_model_leaves_the_old_tags_for_a_review(sweep, project, corpus):
    rewrite(corpus, "page", f"[scope:global] {PAGE}")
    sweep(corpus, "--apply")
    rewrite(corpus, "page", f"[scope:session?] {OTHER_PAGE}")
    assert sweep(corpus, "--out", project.plan)["undecided"] == 1
    assert project.planned() == {}
    project.run("review", project.plan, keys="a\n", expect=0)
    project.run("apply", project.plan, expect=0)
    assert corpus.tags()["page"] == {"scope:session"}


def test_reverted_revision_is_not_made_again(sweep, project, corpus):
    rewrite(corpus, "page", f"[project:shop] [project:blog] {PAGE}")
    sweep(corpus, "--apply")
    before = corpus.tags()
    rewrite(corpus, "page", f"[project:shop] {OTHER_PAGE}")
    assert sweep(corpus, "--apply")["applied"]["verified"] == 1
    project.mend("revert", corpus.target)
    sweep(corpus, "--apply")
    assert corpus.tags() == before


def test_dropped_tags_count_against_the_limit_on_removals(sweep, project, corpus, model):
    rewrite(corpus, "page", f"[project:shop] {PAGE}")
    sweep(corpus, "--apply")
    rewrite(corpus, "page", f"[scope:global] {OTHER_PAGE}")
    project.run("sweep", corpus.target, "--apply", "--max-removals", 0, *model.flags, expect=3)
    assert "project:shop" in corpus.tags()["page"]


def test_learner_follows_the_text_too(project, corpus):
    project.open_gate()
    corpus.put(*examples(60), note("page", "global"))
    project.run("sweep", corpus.target, "--apply", expect=0)
    rewrite(corpus, "page", note("page", "session")["text"])
    project.run("sweep", corpus.target, "--apply", expect=0)
    assert corpus.tags()["page"] == {"scope:session"}


@pytest.mark.parametrize("first", ["[scope:session]", "[project:shop]"])
def test_recheck_of_changed_texts_corrects_two_namespaces_together(sweep, project, corpus, first):
    rewrite(corpus, "chat", f"{first} {PAGE}")
    sweep(corpus, "--apply")
    rewrite(corpus, "chat", f"{first} {PAGE} [project:shop] [project:blog]")
    both = ("--namespace", "scope", "--namespace", "project")
    result = sweep(corpus, "--recheck", "--changed", *both, "--out", project.plan)
    project.run("apply", project.plan, expect=0)
    assert result["warnings"] == []
    assert corpus.tags()["chat"] == {"scope:repository", "project:shop", "project:blog"}


def test_recheck_brings_the_value_that_another_requires(sweep, project, corpus):
    corpus.put(row("chat", "scope:global", text="[project:shop]"))
    both = ("--namespace", "scope", "--namespace", "project")
    sweep(corpus, "--recheck", *both, "--out", project.plan)
    assert set(project.planned()["chat"]["add"]) == {"scope:repository", "project:shop"}


@pytest.mark.parametrize(
    ("text", "other"), [(PAGE, OTHER_PAGE), ("硬盘坏了需要尽快更换新的", "密钥每月轮换一次")]
)
def test_edit_is_told_from_a_replacement_in_any_script(text, other):
    assert not is_replaced(fingerprint(text), f"新 New. {text[:-1]}")
    assert is_replaced(fingerprint(text), other)
