"""The tool `recall` loses no undecided memory, and leaks no other."""

import pytest

from tests.support.agent import agent_of
from tests.support.corpora import row

REGISTRY = """\
version: 1
namespaces:
  project: {pattern: "[a-z]+", values: {shop: {aliases: [store]}}}
  lifecycle: {values: {superseded: {hidden: true}}}
  user: {values: [ana, ben]}
"""
SETTINGS = """\
[privacy]
ids = ["diary"]
[recall.ana]
tags = ["user:ana"]
match = "any_strict"
"""


@pytest.fixture
def memory(project, bank):
    project.registry.write_text(REGISTRY)
    (project.root / "tagctl.toml").write_text(SETTINGS)
    bank.put(
        row("ours", "project:shop", "user:ana"),
        row("undecided", "user:ben"),
        row("theirs", "project:blog", "user:ana"),
        row("old", "project:shop", "lifecycle:superseded"),
        row("diary", "project:shop"),
    )
    return bank


def documents(result):
    return {id for each in result["results"] for id in each["documents"]}


def test_a_tag_means_that_value_or_none(project, memory):
    with agent_of(project, memory.target) as agent:
        result = agent.call("recall", query="note", tags=["Project:Store"])
        refusal = agent.refused("recall", query="note", tags=["user:anna"])
    assert documents(result) == {"ours", "undecided"}
    assert result["tags"] == ["project:shop"]
    assert result["private"] == 1
    assert "diary" not in str(result)
    assert 'Did you mean "ana"?' in refusal


def test_a_pinned_filter_cannot_be_widened(project, memory):
    with agent_of(project, memory.target, "--recall", "ana") as agent:
        assert documents(agent.call("recall", query="note")) == {"ours", "theirs"}
        assert documents(agent.call("recall", query="note", tags=["user:ben"])) == set()
