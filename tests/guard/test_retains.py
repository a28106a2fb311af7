"""What the guard makes of a retain, and that nothing which goes wrong in it stops one."""

import asyncio
import copy
import logging

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagctl.guard import retains
from tagctl.guard.items import SENT, as_sent
from tagctl.guard.recall import Filter, in_every_spelling
from tagctl.guard.retains import Retain, guard_retain
from tagctl.policy.check import check, new_violations
from tagctl.policy.document import Document
from tagctl.policy.rules import with_front_matter
from tagctl.reconcile.plan import plan_document
from tagctl.reconcile.prior import Prior
from tests.support.filters import passes, whole
from tests.support.registries import SAMPLE_TEXT, registry_from
from tests.support.trials import examples

TEXT = SAMPLE_TEXT.replace(
    "bare:",
    """\
  owner: {set_by: external, keep: true, max: 1, pattern: ".+"}
  mood: {keep: false, values: [calm]}
  user: {values: {alice: {aliases: [al]}, bob: {}}}
  team: {set_by: external, values: [ops]}
bare:""",
).replace(
    "rules:",
    """\
  - {if: "authority:cisa", requires: "folder:*"}
  - {if: "authority:cis", excludes: "folder:Home"}
rules:""",
)
REGISTRY = registry_from(TEXT + '  - {when: {id: "*"}, copy_tags: ["scope:*", "domain:*"]}\n')
POOL = [
    *("scope:global", "scope:session", "Scope:Repo", "scope:team", "scope:junk"),
    *("scope:unclassified", "source:chat"),
    *("project:x", "repo:y", "project_scope:none", "topic:security", "domain:storage"),
    *("source:upload", "authority:cis", "authority:cisa", "folder:Home", "folder:Work", "owner:a"),
    *("owner:b", "mood:calm", "junk", "deadbeef", "project:{name}", ""),
]  # fmt: skip
TAGS = st.lists(st.sampled_from(POOL), max_size=6)
OWNERS = ["user:alice", "user:Alice", "User:bob", "user:bob", "team:ops", "team:Ops", "who:ann"]
WITH_OWNERS = st.lists(st.sampled_from([*POOL, *OWNERS]), max_size=6)
MATCH = st.sampled_from(["any_strict", "all_strict"])


def page(*tags):
    return f"---\ntags: {list(tags)}\n---\nText"


def through(items, row=None, **options):
    async def read(_):
        if isinstance(row, Exception):
            raise row
        return row

    retain = Retain("b", items, options.pop("read", read), **options)
    return asyncio.run(guard_retain(REGISTRY, retain, is_guarded=True))


def stored_after(sent, stored=None, text="Text", old_text="Old", **more):
    row = None if stored is None else {"tags": stored, "original_text": old_text}
    item = {"document_id": "d", "content": text, "tags": sent, **more}
    return set(through([item], row)[0]["tags"])


@pytest.mark.parametrize(
    ("sent", "stored", "expected"),
    [
        (["source:chat"], ["scope:global"], {"scope:global", "source:chat"}),
        (["Topic:Security"], ["domain:storage"], {"domain:storage", "domain:security"}),
        (["scope:session"], ["scope:global"], {"scope:session"}),
        (["scope:junk"], ["scope:global"], {"scope:junk"}),
        (["project_scope:none"], ["project:x"], {"project_scope:none"}),
        (["other"], ["junk", "deadbeef", "folder:Work", "mood:calm"], {"other"}),
        (["scope:global"], ["scope:junk"], {"scope:global"}),
        ([], ["owner:a", "authority:cis"], {"owner:a", "authority:cis"}),
        (["owner:b"], ["owner:a"], {"owner:b"}),
        (["authority:cis"], ["authority:cisa"], {"authority:cis"}),
        (["folder:Home"], ["authority:cis", "scope:global"], {"folder:Home", "scope:global"}),
        ([], ["authority:cisa", "folder:Work", "scope:global"], {"scope:global"}),
        (["user:bob"], ["user:alice"], {"user:bob"}),
        ([], ["user:alice"], set()),
        (["user:Alice", "user:al", "team:Ops"], [], {"user:Alice", "user:alice", "team:Ops"}),
    ],
)
def test_an_append(sent, stored, expected):
    assert stored_after(sent, stored, update_mode="append") == expected


def test_a_replacement_by_another_user_keeps_no_owner():
    assert stored_after(["customer:bob"], ["user:alice"]) == {"customer:bob"}


def test_an_append_runs_no_rule_unless_it_is_the_first():
    turn = {"text": page("domain:storage"), "update_mode": "append", "metadata": {"kind": "file"}}
    assert stored_after([], ["scope:global"], **turn) == {"scope:global"}
    assert stored_after([], None, **turn) == {"domain:storage", "source:upload"}


def test_a_replacement():
    stored = ["scope:global", "domain:storage", "authority:cis", "project:x", "source:chat", "junk"]
    old = page("scope:global", "domain:storage", "authority:cis")
    new = page("scope:session", "authority:cis")
    assert stored_after(["repo:y"], stored, new, old, metadata={"kind": "file"}) == {
        *("project:y", "scope:session", "authority:cis", "source:chat")
    }
    assert stored_after([], ["scope:global"], "---\ntags: [a\n---", old) == {"scope:global"}


@settings(max_examples=examples(150))
@given(sent=TAGS, stated=TAGS, id=st.sampled_from(["openclaw:a", "cis/b"]))
def test_a_new_document_is_left_as_a_plan_would_leave_it(sent, stated, id):
    (item,) = through([{"document_id": id, "content": page(*stated), "tags": sent}])
    before = with_front_matter(Document(id, tuple(sent), ""), page(*stated))
    change = plan_document(REGISTRY, before, Prior())
    assert set(item["tags"]) == set(change.applied_to(sent) if change else sent)


@settings(max_examples=examples(200))
@given(
    sent=TAGS,
    stored=st.none() | TAGS,
    stated=TAGS,
    old_stated=TAGS,
    mode=st.sampled_from(["append", "replace"]),
)
def test_it_makes_no_new_violation_and_gives_the_same_when_run_twice(
    sent, stored, stated, old_stated, mode
):
    item = {"document_id": "cis/d", "content": page(*stated), "tags": sent, "update_mode": mode}
    row = None if stored is None else {"tags": stored, "original_text": page(*old_stated)}
    (once,) = through([item], row)
    assert set(new_violations(REGISTRY, sent, once["tags"])) <= set(check(REGISTRY, stored or ()))
    (in_the_worker,) = through([as_sent(once)], row, may_be_queued=False)
    assert in_the_worker == {key: value for key, value in once.items() if key != SENT}
    assert set(through([in_the_worker], row)[0]["tags"]) == set(once["tags"])


@settings(max_examples=examples(400))
@given(
    parts=st.lists(WITH_OWNERS, min_size=1, max_size=3),
    stored=st.none() | WITH_OWNERS,
    stated=TAGS,
    mode=st.sampled_from(["append", "replace"]),
    is_queued=st.booleans(),
    asked=st.lists(st.sampled_from([*OWNERS, "folder:Home", "mood:calm"]), min_size=1, max_size=2),
    match=MATCH,
)
def test_against_no_guard_nothing_sent_is_lost_and_no_owner_finds_more_or_less(
    parts, stored, stated, mode, is_queued, asked, match
):
    common = {"document_id": "cis/d", "content": page(*stated), "update_mode": mode}
    items = [common | {"tags": tags} for tags in parts]
    row = None if stored is None else {"tags": stored, "original_text": "Old"}

    guarded = through(items, row, may_be_queued=not is_queued)

    widened = in_every_spelling(REGISTRY, Filter(asked, match, []))
    for sent, item in zip(parts, guarded, strict=True):
        for tag in sent:
            assert {tag, REGISTRY.read(tag).canonical} & set(item["tags"])
        without_guard = passes({"tags": asked, "match": match}, sent)
        assert passes(whole(widened), item["tags"]) == without_guard


ODD = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.sampled_from(POOL),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=5,
)
KEYS = ("content", "document_id", "tags", "update_mode", "metadata", "observation_scopes")


@settings(max_examples=examples(300))
@given(
    items=st.lists(st.dictionaries(st.sampled_from(KEYS), ODD) | ODD, max_size=3),
    row=st.none()
    | st.dictionaries(st.sampled_from(["tags", "original_text", "observation_scopes"]), ODD),
)
def test_it_never_raises_and_alters_nothing_but_tags_and_scopes(items, row):
    def rest(item):
        ours = ("tags", "observation_scopes", SENT)
        return {k: v for k, v in item.items() if k not in ours} if isinstance(item, dict) else item

    given_items = copy.deepcopy(items)
    assert list(map(rest, through(items, row))) == list(map(rest, items))
    assert items == given_items


def test_an_odd_item_or_a_failed_read_goes_through_as_sent_and_its_words_are_not_logged(caplog):
    odd, plain = (
        {"content": "A", "tags": "Scope:Global", "document_id": "odd"},
        {"content": "B", "tags": ["Scope:Global"]},
    )
    assert [each["tags"] for each in through([odd, plain])] == ["Scope:Global", ["scope:global"]]
    named = [plain | {"document_id": "d\n"}]
    assert through(named, RuntimeError("SECRET")) == named
    errors = [each.getMessage() for each in caplog.records if each.levelno == logging.ERROR]
    assert ("RuntimeError" in errors[1], "SECRET" in caplog.text, "\n" in errors[1]) == (
        True,
        False,
        False,
    )


def test_a_read_that_hangs_holds_up_a_batch_only_once(monkeypatch):
    async def hang(id):
        reads.append(id)
        await asyncio.Event().wait()

    monkeypatch.setattr(retains, "SECONDS_FOR_A_DOCUMENT", 0.01)
    items, reads = (
        [{"document_id": id, "content": "A", "tags": ["Scope:Global"]} for id in "ab"],
        [],
    )
    assert (through(items, read=hang), reads) == (items, ["a"])


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_the_parts_of_a_batch_keep_their_owners_apart(mode):
    parts = [["folder:Alice", "Domain:Storage"], ["folder:Bob"]]
    items = [{"document_id": "d", "content": "A", "tags": t, "update_mode": mode} for t in parts]
    assert [set(each["tags"]) for each in through(items, {"tags": ["scope:global"]})] == [
        {"folder:Alice", "domain:storage", "scope:global"},
        {"folder:Bob", "scope:global"},
    ]


@pytest.mark.parametrize(
    ("second", "expected"),
    [("domain:storage", [["scope:global"], ["domain:storage"]]), ("scope:session", [[], []])],
)
def test_items_with_no_id_get_no_tags_that_one_document_could_not_have(second, expected):
    items = [{"content": page(tag), "tags": []} for tag in ("scope:global", second)]
    assert [each["tags"] for each in through(items)] == expected


def test_a_stored_tag_that_a_replacement_loses_is_logged(caplog):
    assert not stored_after([], ["scope:global"], page("scope:globl"), page("scope:global"))
    assert "loses ['scope:global']" in caplog.text


def test_a_tag_carried_at_submit_does_not_undo_a_patch_before_the_worker_runs():
    turn = {"document_id": "d", "content": "A", "tags": [], "update_mode": "append"}
    (queued,) = through([turn], {"tags": ["domain:storage"]})
    (stored,) = through([as_sent(queued)], {"tags": ["domain:security"]}, may_be_queued=False)
    assert (queued["tags"], stored["tags"]) == (["domain:storage"], ["domain:security"])


def test_a_repair_that_the_caller_may_not_write_is_not_made():
    items = [{"content": "A", "tags": ["Scope:Global"]}]
    assert through(items, writable=["Scope:*"]) == items != through(items, writable=["scope:*"])


def test_a_stored_tag_that_an_append_replaces_is_logged(caplog):
    stored_after(["scope:session"], ["scope:global"], update_mode="append")
    assert "loses ['scope:global']" in caplog.text


def turn(*tags, **more):
    return {"document_id": "d", "content": "A", "update_mode": "append", "tags": [*tags], **more}


def test_queued_turns_give_the_first_their_kept_tags_and_no_owner():
    turns = [turn("user:alice"), turn("user:bob", "owner:b", "junk", "domain:storage")]

    first, second = through(turns, {"tags": ["scope:global"]}, may_be_queued=False)

    assert set(first["tags"]) == {"user:alice", "domain:storage", "scope:global"}
    assert set(second["tags"]) == {*turns[1]["tags"], "scope:global"}


@pytest.mark.parametrize(
    ("scopes", "sent", "carried"),
    [
        ("shared", "user:alice", "shared"),
        ([["user:alice"], ["repo:*"]], "user:alice", [["user:alice"], ["project:*"]]),
        ("shared", "user:bob", None),
        ([["user:alice"]], "user:bob", None),
        ([["project:from-before-a-rename"]], "user:alice", None),
    ],
)
def test_scopes_are_carried_only_to_a_turn_that_changes_no_tag(scopes, sent, carried):
    row = {"tags": ["user:alice", "project:x"], "observation_scopes": scopes}
    assert through([turn(sent)], row)[0].get("observation_scopes") == carried


def test_a_skipped_document_goes_through_as_sent():
    items = [turn("scope:repo")]
    assert through(items, {"tags": ["domain:storage"]}, skipped={"d"}) == items


def test_nothing_is_added_where_facts_have_their_own_labels():
    row = {"tags": ["project:x", "scope:global"]}
    (item,) = through([turn()], row, labelled=frozenset(["project"]))
    assert item["tags"] == ["scope:global"]
