from dataclasses import replace

import pytest

from tagctl.bank.contract.load import inspect_contract, load_contract
from tagctl.bank.contract.model import Contract
from tagctl.bank.labels import label_groups
from tagctl.errors import InputError
from tests.support.registries import SAMPLE

TEXT = """\
version: 1
banks: [default, "team-*"]
config:
  retain_mission: |
    Keep decisions.
    Drop chatter.
  reflect_mission: null
  observations_mission: "ends with a break\\n"
  retain_chunk_size: 2000
  retain_strategies:
    Long-Form: {retain_chunk_size: 8000, retain_mission: null}
directives:
  - name: Brief
    content: >+
      Be brief.

  - {name: old, content: x, priority: -1, is_active: false, tags: [source:chat, scope:global]}
entity_labels: {namespaces: [domain]}
"""


@pytest.fixture
def load(path):
    def run(text, **how):
        path.write_text(text, **how)
        return load_contract(path, SAMPLE)

    return run


def test_contract_holds_what_the_file_names_and_nothing_else(load):
    contract = load(TEXT)
    assert contract.config == {
        "retain_mission": "Keep decisions.\nDrop chatter.",
        "reflect_mission": None,
        "observations_mission": "ends with a break\n",
        "retain_chunk_size": 2000,
        "retain_strategies": {"Long-Form": {"retain_chunk_size": 8000, "retain_mission": None}},
        "entity_labels": label_groups(SAMPLE, ["domain"]),
    }
    tags = ["scope:global", "source:chat"]
    assert contract.directives == {
        "Brief": {"content": "Be brief."},
        "old": {"content": "x", "priority": -1, "is_active": False, "tags": tags},
    }
    assert contract.file == "taxonomy/bank_contract.yaml"
    places = [("config", "retain_chunk_size"), ("directive", "old"), ("config", "entity_labels")]
    assert [contract.lines[place] for place in places] == [9, 17, 18]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_file_as_windows_saves_it_means_the_same(load, encoding):
    assert load(TEXT, encoding=encoding, newline="\r\n") == load(TEXT)


def test_letter_case_of_the_formats_keys_and_blank_lines_mean_nothing(load):
    text = TEXT.replace("directives", "\n\nDIRECTIVES")
    for key in ("banks", "config", "reflect_mission", "content", "is_active", "namespaces"):
        text = text.replace(f"{key}:", f"{key.title().replace('_', '-')}:")
    assert replace(load(text), lines={}) == replace(load(TEXT), lines={})


def test_values_keep_their_yaml_1_2_types(load):
    values = "[no, 2026-03-01, '7', 010, 0x10, 1.5, 1e3, TRUE, ~, 1_000, !!str 5, {On-Off: 1}]"
    config = load(f"newer_keys: later\nconfig: {{later: {values}}}").config
    expected = ["no", "2026-03-01", "7", 10, 16, 1.5, 1e3, True, None, "1_000", "5", {"On-Off": 1}]
    assert repr(config["later"]) == repr(expected)


@pytest.mark.parametrize(
    ("banks", "covered"),
    [
        ("", ["default", "team-a"]),
        ("banks: []", []),
        ("banks: team-*", ["team-a"]),
        ("banks: [team, default]", ["default"]),
    ],
)
def test_contract_covers_only_the_banks_that_it_names(load, banks, covered):
    contract = load(f"version: 1\n{banks}")
    assert [bank for bank in ("default", "team-a") if contract.covers(bank)] == covered


def test_no_file_is_the_empty_contract_which_covers_nothing(path):
    assert load_contract(path, SAMPLE) == Contract()
    assert not Contract().covers("default")


def test_broken_link_is_not_taken_for_no_contract(path):
    path.symlink_to("gone.yaml")
    with pytest.raises(FileNotFoundError):
        load_contract(path, SAMPLE)


def test_error_stops_the_load_with_its_place_and_a_warning_does_not(load):
    with pytest.raises(InputError, match=r"^taxonomy/bank_contract.yaml:2: .* from 1 to 5.*all 2"):
        load("config:\n  disposition_empathy: 6\n  retain_chunk_size: 0")
    assert all(group["tag"] for group in load("entity_labels: {tag: true}").config["entity_labels"])


def test_labels_are_opt_in(load):
    assert load("entity_labels: false").config == load("config:\ndirectives:").config == {}
    assert load("entity_labels: true").config == {"entity_labels": label_groups(SAMPLE)}


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "invalid-value"),
        ("version: 2\nlater: 1", "invalid-value"),
        ("config: [", "syntax"),
        ("config: {retain_mission: !env NAME}", "syntax"),
        ("config: &a {retain_strategies: *a}", "too-large"),
        ("confg: {}", "unknown-key"),
        ("banks:\n  # - default", "invalid-value"),
        ("banks: [2026]", "invalid-value"),
        ("banks: ['hindsight:default']", "invalid-value"),
        ("config: {retain_mission: a, Retain_Mission: b}", "duplicate-key"),
        ("config: {retain_mission: {a: b}}", "invalid-value"),
        ('config: {retain_mission: "a\\0"}', "invalid-value"),
        ("config: {disposition_empathy: 0}", "invalid-value"),
        ("config: {disposition_empathy: true}", "invalid-value"),
        ("config: {retain_chunk_size: '3000'}", "invalid-value"),
        ("config: {retain_chunk_size: 3000.0}", "invalid-value"),
        ("config: {retain_extraction_mode: brief}", "invalid-value"),
        ("config: {enable_observations: yes}", "invalid-value"),
        ("config: {recall_budget_min: null}", "invalid-value"),
        ("config: {recall_budget_min: 9, recall_budget_max: 8}", "invalid-value"),
        ("config: {recall_budget_adaptive_low: 0}", "invalid-value"),
        ("config: {recall_budget_adaptive_low: .inf}", "invalid-value"),
        ("config: {default_timezone: Europe/Roma}", "invalid-value"),
        ("config: {default_observation_scopes: [a]}", "invalid-value"),
        ("config: {retain_strategies: {a: {}}, retain_default_strategy: b}", "invalid-value"),
        ("config: {retain_strategies: {a: {Retain_Mission: x}}}", "unknown-setting"),
        ("config: {reflect_source_facts_max_token: 1}", "unknown-setting"),
        ("config: {reflect_source_facts_max_tokens: 0}", "no-reflect-budget"),
        ("config: {reflect_source_facts_max_tokens: null}", "no-reflect-budget"),
        ("config: {entity_labels: [{key: a, values: [b]}]}", "invalid-value"),
        ("config: {entity_labels: [{type: text}]}", "missing-key"),
        ("config: {entity_labels: [{key: a, tag: true, aliases: [b]}]}", "labels-tag-facts"),
        ("config: {entity_labels: {attributes: [{key: a, tag: true}]}}", "labels-tag-facts"),
        ("entity_labels:", "invalid-value"),
        ("entity_labels: {namespaces: []}", "bad-label-export"),
        ("entity_labels: {namespaces: [folder]}", "bad-label-export"),
        ("directives: [Be brief.]", "invalid-value"),
        ("directives: [{name: a}]", "missing-key"),
        ("directives: [{name: a, contents: b}]", "unknown-key"),
        ("directives: [{name: a, content: ' '}]", "invalid-value"),
        ("directives: [{name: a, content: b, priority: 2147483648}]", "invalid-value"),
        ("directives: [{name: a, content: b, tags: [scope:globl]}]", "unknown-value"),
        ("directives: [{name: a, content: b, tags: scope:repo}]", "aliased-tag"),
        ("directives: [{name: a, content: b, tags: [scope:team]}]", "deprecated-tag"),
    ],
)
def test_one_mistake_is_one_finding(path, text, code):
    path.write_text(text)
    assert [finding.code for finding in inspect_contract(path, SAMPLE)[1]] == [code]


def test_bad_entry_does_not_hide_the_mistakes_beside_it(path):
    path.write_text(
        "directives:\n"
        "  - name: a\n"
        "    content: 1\n"
        "    tags:\n"
        "      - 2026\n"
        "      - scope:globl\n"
        "  - {name: a, content: b}\n"
    )
    assert [(each.line, each.code) for each in inspect_contract(path, SAMPLE)[1]] == [
        (3, "invalid-value"),
        (5, "invalid-value"),
        (6, "unknown-value"),
        (7, "duplicate-directive"),
    ]
