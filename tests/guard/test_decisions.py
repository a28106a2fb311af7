"""The guard follows a bank's decisions, and no other bank's."""

import json

import pytest

from tagctl.deployment.scaffold import bundled
from tagctl.guard.items import Rewriter
from tagctl.guard.records import Records
from tagctl.reconcile.decided import Decided
from tagctl.reconcile.decision import Decision, new_decision
from tagctl.state.decisions import DecisionLog
from tagctl.targets import BankTarget, storage_name
from tests.support.registries import SAMPLE, STARTER, registry_from

KEY = ("document", "s")


def decide(root, bank, server="http://one.test"):
    name = storage_name(BankTarget(server, bank), root)
    log = DecisionLog(root / f"taxonomy/decisions/{name}.jsonl", bank)
    log.append([new_decision(KEY, "tag", "2027-01-01T00:00:00Z", add=["scope:global"])])
    return log


@pytest.mark.parametrize("mode", ["append", "replace"])
@pytest.mark.parametrize(
    ("said", "stored", "sent", "right"),
    [
        ({"add": ["scope:global"]}, ["scope:global"], ["scope:session"], ["scope:global"]),
        ({"add": ["authority:cis"]}, [], ["folder:A"], ["folder:A", "authority:cis"]),
        ({"remove": ["domain:storage"]}, [], ["Topic:Storage"], []),
        ({"rejected": ["domain:storage"]}, ["domain:storage"], [], []),
        ({"sets": ["domain"]}, [], ["domain:storage", "folder:A"], ["folder:A"]),
        ({"dropped": ["domain:storage"]}, [], ["domain:storage"], []),
        ({"dropped": ["domain:storage"]}, ["domain:storage"], [], ["domain:storage"]),
        ({"withheld": ["domain:storage"]}, [], ["domain:storage"], ["domain:storage"]),
        ({"kept": ["Scope:Global"]}, ["Scope:Global"], [], ["Scope:Global"]),
    ],
)
def test_a_decision_overrides_what_is_sent_and_carried(mode, said, stored, sent, right):
    rewriter = Rewriter(SAMPLE, decided=Decided(SAMPLE, [Decision(id="s", **said)]))
    item = {"content": "More.", "tags": sent, "update_mode": mode}
    (rewritten,) = rewriter.rewrite("s", [item], {"tags": stored})
    assert rewritten["tags"] == right


def test_a_bank_whose_file_is_named_alike_is_not_mixed_up(tmp_path):
    decide(tmp_path, "user:ana")
    records = Records(tmp_path, None)
    assert records.of("user:ana").decisions.of(KEY)
    assert records.of("user-ana").decisions is None


def test_one_name_on_two_servers_needs_the_servers_address(tmp_path, caplog):
    ours = decide(tmp_path, "main")
    decide(tmp_path, "main", "http://two.test")
    assert Records(tmp_path, None).of("main").decisions is None
    assert "several addresses" in caplog.text
    assert Records(tmp_path, "http://one.test").of("main").decisions.path == ours.path


def test_only_new_lines_are_read_and_a_bad_one_spoils_no_other(tmp_path, monkeypatch):
    path, records = decide(tmp_path, "main").path, Records(tmp_path, None)
    log = records.of("main").decisions
    read, index = [], log._index
    monkeypatch.setattr(log, "_index", lambda line: read.append(line.number) or index(line))
    with path.open("a") as stream:
        stream.write(f"<<<<<<< ours\n{json.dumps({'id': 's', 'remove': ['x']})}\n")
    assert len(records.of("main").decisions.of(KEY)) == 2
    assert read == [2, 3]


def starter_gives(item, stored, text="", **said):
    decided = Decided(STARTER, [Decision(id="s", **said)] if said else [])
    row = {"tags": stored, "original_text": text}
    (rewritten,) = Rewriter(STARTER, decided=decided).rewrite("s", [item], row)
    return rewritten.get("tags", [])


def test_a_page_that_is_stored_again_keeps_its_renamed_tag():
    page = "---\ntags: [project:shop]\n---\nText"
    renames = {"project:shop": "project:store"}
    tags = starter_gives({"content": page}, ["project:store"], page, renames=renames)
    assert tags == ["project:store"]


def test_an_append_keeps_what_the_front_matter_gave():
    page = "---\ntags: [lifecycle:superseded]\n---\nText"
    turn = {"content": "More.", "update_mode": "append"}
    assert starter_gives(turn, ["lifecycle:superseded"], page) == ["lifecycle:superseded"]


def test_a_hidden_value_is_stored_in_the_spelling_that_hides_it():
    item = {"content": "Text", "tags": ["lifecycle:Superseded"]}
    assert starter_gives(item, []) == ["lifecycle:superseded"]


def test_what_hid_an_old_text_does_not_hide_its_replacement():
    text = bundled("registry.yaml").decode().replace("  # - {", "  - {")
    row = {"tags": ["lifecycle:superseded"]}
    (new,) = Rewriter(registry_from(text)).rewrite("s", [{"content": "New."}], row)
    assert not new.get("tags")
