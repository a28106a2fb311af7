"""A rule's `set` replaces a namespace's values, and lint names the rules that cannot work."""

from datetime import UTC, datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tagctl.guard.items import Rewriter
from tagctl.policy.document import Document
from tagctl.reconcile.plan import plan_document
from tagctl.reconcile.prior import Prior
from tagctl.registry.load import inspect_text
from tests.support.corpora import row
from tests.support.registries import registry_from
from tests.support.trials import examples

NAMESPACES = """\
namespaces:
  life: {max: 1, values: {new: {aliases: [fresh]}, old: , gone: , held: {reserved: true}}}
  area: {values: [a, b, c]}
  tier: {max: 1, values: [hot, cold]}
  project: {max: 1, pattern: ".+"}
bare: [loose]
constraints:
  - {if: "area:c", excludes: "life:gone"}
rules:
"""
EXPIRE = '{when: {tag: "life:new", older_than: 30d}, set: "life:old"}'
LONG_AGO = "2020-01-01T00:00:00Z"


def text_with(*rules):
    return NAMESPACES + "".join(f"  - {rule}\n" for rule in rules)


def planned(registry, tags):
    document = Document("d", tuple(tags), "", date=datetime.fromisoformat(LONG_AGO))
    change = plan_document(registry, document, Prior(now=datetime.now(UTC)))
    return set(change.applied_to(tags) if change else tags)


def codes(*rules):
    return [each.code for each in inspect_text(text_with(*rules), "registry.yaml").findings]


@pytest.fixture
def expiring(project, corpus):
    project.registry.write_text(text_with(EXPIRE))
    project.open_gate()
    corpus.put(row("d", "life:new", "area:a", created_at=LONG_AGO))


@pytest.mark.usefixtures("expiring")
def test_a_memory_expires_once_it_is_old_enough(project, corpus):
    corpus.put(row("young", "life:new", created_at=datetime.now(UTC).isoformat()))
    project.mend("plan", corpus.target)
    assert corpus.tags() == {"d": {"life:old", "area:a"}, "young": {"life:new"}}
    assert project.json("plan", corpus.target)["changes"] == 0


@pytest.mark.usefixtures("expiring")
def test_a_persons_value_stays_and_the_plan_says_so(project, corpus):
    project.run("tag", corpus.target, "d", "--add", "life:new", "--apply", expect=0)
    summary = project.json("plan", corpus.target)
    assert summary["changes"] == 0
    assert [each["code"] for each in summary["warnings"]] == ["tag-not-set"]


@pytest.mark.usefixtures("expiring")
def test_a_value_that_a_person_ruled_out_takes_nothing_away(project, corpus):
    project.run("tag", corpus.target, "d", "--remove", "life:old", "--apply", expect=0)
    assert project.json("plan", corpus.target)["changes"] == 0


@pytest.mark.parametrize("tags", [{"area:a"}, {"area:a", "area:b"}])
def test_a_reverted_set_is_not_made_again(project, corpus, tags):
    project.registry.write_text(text_with('{when: {id: "*"}, set: "area:b"}'))
    corpus.put(row("d", *tags))
    project.mend("plan", corpus.target)
    assert corpus.tags()["d"] == {"area:b"}
    project.run("revert", corpus.target, "--out", project.plan, expect=0)
    project.run("apply", project.plan, expect=0)
    assert corpus.tags()["d"] == tags
    assert project.json("plan", corpus.target)["changes"] == 0


def test_a_set_replaces_the_values_beside_a_persons(project, store):
    project.registry.write_text(text_with('{when: {id: "*"}, set: "area:b"}'))
    project.open_gate()
    store.put(row("d", "area:a"))
    project.run("tag", store.target, "d", "--add", "area:c", "--apply", expect=0)
    project.mend("plan", store.target)
    assert store.tags()["d"] == {"area:b", "area:c"}


def test_a_tag_that_a_person_ingests_with_is_not_replaced(project, fake_bank):
    project.registry.write_text(text_with('{when: {id: "*"}, set: "life:old"}'))
    project.open_gate()
    (project.root / "page.md").write_text("A page.")
    flags = ("--id", "page", "--tag", "life:new", "--apply")
    project.run("ingest", fake_bank.target, "page.md", *flags, expect=0)
    assert fake_bank.tags()["page"] == {"life:new"}


def test_an_expired_tag_in_front_matter_gives_no_warning(project, corpus):
    project.registry.write_text(text_with('{when: {id: "*"}, copy_tags: "life:*"}', EXPIRE))
    corpus.put(row("d", text="---\ntags: [life:new]\n---\nText", created_at=LONG_AGO))
    summary = project.mend("plan", corpus.target)
    assert corpus.tags()["d"] == {"life:old"}
    assert summary["warnings"] == []


@pytest.mark.parametrize("tags", [{"life:held"}, {"life:new", "area:c"}])
def test_a_set_yields_to_a_reserved_value_and_to_a_constraint(tags):
    registry = registry_from(text_with('{when: {id: "*"}, set: "life:gone"}'))
    assert planned(registry, tags) == tags


@pytest.mark.parametrize(
    ("sent", "stored", "result"),
    [
        ({"tags": ["life:new"]}, None, ["life:new"]),
        ({}, None, ["life:old"]),
        ({"update_mode": "append"}, {"tags": ["life:old"]}, ["life:old"]),
        ({"update_mode": "append", "tags": ["life:new"]}, {"tags": ["life:old"]}, ["life:new"]),
    ],
)
def test_the_guard_gives_and_carries_a_set_tag_only_where_none_is_sent(sent, stored, result):
    registry = registry_from(text_with('{when: {id: "*"}, set: "life:old"}'))
    (item,) = Rewriter(registry).rewrite("d", [{"content": "Text", **sent}], stored)
    assert item["tags"] == result


def rule(when, verb, tag):
    return f'{{when: {{{when}}}, {verb}: "{tag}"}}'


@pytest.mark.parametrize(
    "rules",
    [
        [rule('id: "a*"', "set", "life:new"), EXPIRE],
        [rule('id: "a*"', "set", "life:new"), rule('id: "*z"', "set", "life:old")],
        [rule("older_than: 9d", "set", "life:old"), rule("older_than: 90d", "set", "life:gone")],
        [rule('id: "*"', "add", "area:a"), rule('tag: "area:a"', "set", "area:b")],
        [rule('tag: "area:a"', "set", "life:new"), rule('tag: "area:b"', "set", "life:old")],
        [EXPIRE, rule('tag: "life:old"', "set", "life:gone"),
         rule('tag: "life:gone"', "set", "life:new")],
        [rule('tag: "life:new"', "set", "tier:hot"), rule('tag: "tier:hot"', "set", "life:old"),
         rule('tag: "life:old"', "set", "tier:cold"), rule('tag: "tier:cold"', "set", "life:new")],
    ],
)  # fmt: skip
def test_rules_that_undo_each_other_are_an_error(rules):
    assert set(codes(*rules)) == {"rules-undo-each-other"}


@pytest.mark.parametrize(
    "rules",
    [
        [rule('id: "a*"', "add", "life:new"), EXPIRE],
        [EXPIRE, rule('tag: "life:old", older_than: 90d', "set", "life:gone")],
        [rule('id: "a/*"', "set", "life:new"), rule('id: "b/*"', "set", "life:old")],
        [rule("metadata.k: x", "set", "life:new"), rule("metadata.k: y", "set", "life:old")],
        [rule('tag: "tier:hot"', "set", "life:new"), rule('tag: "tier:cold"', "set", "life:old")],
        [rule('tag: "project:x"', "set", "life:new"), rule('tag: "project:y"', "set", "life:old")],
        [rule('tag: "tier:hot"', "set", "life:new"), rule('tag: "life:new"', "set", "tier:hot")],
        [rule('tag: ["life:new", "area:a"]', "add", "life:old")],
        [rule('tag: "legacy-*"', "add", "life:old")],
    ],
)
def test_rules_that_settle_pass_lint(rules):
    assert codes(*rules) == []


@pytest.mark.parametrize(
    "idle",
    [
        rule('tag: "life:*"', "add", "life:old"),
        rule('tag: "project:sh*"', "add", "project:blog"),
        rule('tag: "area:c"', "add", "life:gone"),
        rule('tag: "area:c"', "set", "life:gone"),
        rule('tag: "life:fresh"', "add", "area:a"),
    ],
)
def test_a_rule_that_cannot_fire_is_named_and_the_registry_still_loads(idle):
    assert codes(idle) == ["rule-never-fires"]
    assert registry_from(text_with(idle)).spec.rules


@pytest.mark.parametrize(
    ("tag", "code"),
    [("loose", "bad-rule"), ("life:held", "bad-rule"), ("life:odl", "rule-unknown-tag")],
)
def test_the_tags_of_a_set_are_checked(tag, code):
    assert codes(rule('id: "*"', "set", tag)) == [code]


TAGS = ["life:new", "life:old", "life:gone", "area:a", "area:b", "tier:hot", "tier:cold"]
RULES = st.builds(
    rule,
    st.sampled_from(['id: "*"', *(f'tag: "{tag}"' for tag in TAGS)]),
    st.sampled_from(["add", "set"]),
    st.sampled_from(TAGS),
)


@settings(max_examples=examples(300))
@given(st.lists(RULES, min_size=2, max_size=4), st.lists(st.sampled_from(TAGS), unique=True))
@example(
    [rule('tag: "life:new"', "set", "life:new"), rule('id: "*"', "set", "life:old")],
    ["life:new", "life:old"],
)
def test_under_rules_that_pass_lint_a_second_plan_changes_nothing(rules, tags):
    if "rules-undo-each-other" not in codes(*rules):
        registry = registry_from(text_with(*rules))
        once = planned(registry, tags)
        assert planned(registry, sorted(once)) == once
