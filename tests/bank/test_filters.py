"""The model of what a filter finds, held against real servers on seeded random banks."""

import random

import pytest

from tagctl.bank.filters import finds, groups_for, matches
from tagctl.config import RecallFilter
from tagctl.deployment.deployment import Deployment
from tagctl.ops.apply import apply
from tagctl.ops.plan import plan
from tests.support.corpora import row
from tests.support.registries import registry_from

TEXT = """\
version: 1
namespaces:
  project: {values: [shop, blog, store]}
  user: {values: [ana, ben]}
  host: {values: [dev]}
rules:
  - {when: {id: "*3"}, add: ["host:dev"]}
  - {when: {id: "*5"}, add: ["user:ben"]}
"""
REGISTRY = registry_from(TEXT)
TAGS = ["project:shop", "project:blog", "user:ana", "user:ben", "host:dev"]
MODES = ["any", "all", "any_strict", "all_strict", "exact"]
SCOPES = [None, "shared", "per_tag", "all_combinations", [["host:dev"]], [["project:*"], []]]


def fill(bank, chance):
    bank.configure(enable_observations=True, enable_auto_consolidation=False)
    for n in range(18):
        tags = chance.sample(TAGS, chance.randint(0, 2))
        scopes = SCOPES[n // 3]
        bank.put(row(f"d{n}", *tags, text=f"Pool {n} is mirrored.", observation_scopes=scopes))
    bank.consolidate()


def some_filter(chance, types=()):
    return RecallFilter(
        tags=chance.sample([*TAGS, "project:store"], chance.randint(1, 2)),
        match=chance.choice([*MODES, "or_none"]),
        exclude=chance.sample([*TAGS, "user:*"], chance.choice([0, 0, 1])),
        types=types,
    )


def some_group(chance, depth=2):
    kind = chance.choice(["leaf", "and", "or", "not"][: 4 if depth else 1])
    if kind == "leaf":
        return {"tags": chance.sample(TAGS, chance.randint(1, 2)), "match": chance.choice(MODES)}
    if kind == "not":
        return {"not": some_group(chance, depth - 1)}
    return {kind: [some_group(chance, depth - 1) for _ in range(2)]}


def in_use(bank):
    return [each["tag"] for each in bank.call("GET", "/tags")["items"]]


def recalled(bank, groups, types=None):
    body = {"query": "pool mirrored", "max_tokens": 10**6, "tag_groups": groups or None}
    return bank.call("POST", "/memories/recall", body | {"types": types})["results"]


def test_a_filter_finds_what_the_server_recalls(live_bank):
    chance = random.Random(1)
    fill(live_bank, chance)
    memories = recalled(live_bank, [])
    assert len(memories) == len(live_bank.memories())
    tags = in_use(live_bank)
    for _ in range(25):
        group, recall = some_group(chance), some_filter(chance)
        by_group = {each["id"] for each in recalled(live_bank, [group])}
        assert by_group == {each["id"] for each in memories if matches(group, each["tags"])}, group
        found = {each["id"] for each in recalled(live_bank, groups_for(REGISTRY, recall, tags))}
        assert found == {m["id"] for m in memories if finds(REGISTRY, recall, m["tags"])}, recall


@pytest.mark.parametrize("seed", [2, 3])
def test_the_impact_on_facts_and_observations_is_what_then_happens(project, live_bank, seed):
    chance = random.Random(seed)
    fill(live_bank, chance)
    project.registry.write_text(TEXT)
    project.open_gate()
    filters = {str(n): some_filter(chance) for n in range(15)}

    def counts():
        tags = in_use(live_bank)
        found = [recalled(live_bank, groups_for(REGISTRY, f, tags)) for f in filters.values()]
        observations = [sum(each["type"] == "observation" for each in own) for own in found]
        return [(len(own) - count, count) for own, count in zip(found, observations, strict=True)]

    deployment, before = Deployment(project.root), counts()
    rename = [("project:shop", "project:store")]
    planned = plan(deployment, live_bank.target, rename=rename, recall=filters)
    assert apply(deployment, planned).verified == planned.changes
    live_bank.settle()

    shifts = [(each.facts, each.observations) for each in planned.impact.recall]
    assert [tuple(each.before for each in pair) for pair in shifts] == before
    assert [tuple(s.before + s.gained - s.lost for s in pair) for pair in shifts] == counts()
    assert counts() != before


@pytest.mark.parametrize(
    ("tags", "is_found"),
    [([], True), (["user:ana"], True), (["Project:Shop"], True), (["project:blog"], False)],
)
def test_or_none_lets_through_the_value_and_the_undecided(tags, is_found):
    assert finds(REGISTRY, RecallFilter.parse("or_none=project:shop"), tags) == is_found
