"""One target that fails does not stop the others, however they were named."""

import pytest

from tagctl.stores.jsonl.store import JsonlReader
from tests.support.corpora import row


@pytest.fixture
def name_targets(project, corpus):
    corpus.put(row("a", "scope:global"))

    def name(first):
        config = f'[targets]\nbad = "{first}"\ngood = "{corpus.target}"\n'
        (project.root / "tagctl.toml").write_text(config)

    return name


def test_find_all_goes_on_past_a_target_that_cannot_be_resolved(project, name_targets):
    name_targets("hindsight:no-address-is-set")
    found = project.json("find", "--all", "--tag", "scope:global", expect=2)
    assert [(each["target"], each["id"]) for each in found["matches"]] == [("good", "a")]
    assert "HINDSIGHT_API_URL" in found["failures"]["bad"]


@pytest.mark.parametrize("command", [("audit",), ("find", "--tag", "scope:global")])
def test_all_goes_on_past_an_error_of_the_system(project, name_targets, monkeypatch, command):
    (project.root / "locked.jsonl").write_text("")
    name_targets("jsonl:locked.jsonl")
    documents = JsonlReader.documents

    def refuse_one(reader):
        if not refused:
            refused.append(reader)
            raise PermissionError(13, "Permission denied", "locked.jsonl")
        return documents(reader)

    refused = []
    monkeypatch.setattr(JsonlReader, "documents", refuse_one)
    printed = project.json(*command, "--all", expect=2)
    assert "Permission denied" in printed["failures"]["bad"]
    assert len(printed.get("matches") or printed["targets"]) == 1


def test_failures_keep_the_order_of_their_targets(project):
    printed = project.json("find", "jsonl:z.jsonl", "jsonl:b.jsonl", "--tag", "a", expect=2)
    assert list(printed["failures"]) == ["jsonl:z.jsonl", "jsonl:b.jsonl"]
