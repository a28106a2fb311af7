"""Lint's table of settings, the starter and the export, held to real Hindsight servers."""

import httpx
from pydantic import ValidationError

from tagctl.bank.contract.load import load_contract
from tagctl.bank.contract.settings import (
    NEVER_NULL,
    ONLY_IN_1_2,
    SCOPE_MODES,
    SETTINGS,
    BankSettings,
)
from tests.support.registries import FULL

SAMPLES = {bool: True, int: 3, float: 0.5, str: "UTC", list: [], dict: {}}


def settings_of(bank):
    lacking = ONLY_IN_1_2 if bank.server.version == "0.10.2" else set()
    return sorted(SETTINGS - lacking)


def admits(key, value):
    try:
        BankSettings.model_validate({key: value})
    except ValidationError:
        return False
    return True


def choices_of(key):
    if key == "default_observation_scopes":
        return SCOPE_MODES
    return BankSettings.model_json_schema()["properties"][key]["anyOf"][0].get("enum", ())


def accepts(client, bank, key, value):
    reply = client.patch(f"{bank.target}/config", json={"updates": {key: value}})
    # Any failure is a refusal: a memory_defense of the wrong type gets 500, not 400.
    return reply.is_success


def client_for(bank):
    return httpx.Client(headers={"Authorization": f"Bearer {bank.server.token}"}, trust_env=False)


def test_table_has_the_servers_keys_and_admits_its_defaults(live_bank):
    config = live_bank.call("GET", "/config")["config"]
    assert set(config) == set(settings_of(live_bank))
    assert all(value is None or admits(key, value) for key, value in config.items())


def test_table_has_the_servers_types_and_choices(live_bank):
    live_bank.configure(recall_budget_min=1)
    with client_for(live_bank) as client:
        for key in settings_of(live_bank):
            choices = choices_of(key)
            samples = SAMPLES | ({str: choices[0]} if choices else {})
            for value in [*samples.values(), *choices]:
                assert accepts(client, live_bank, key, value) == admits(key, value), (key, value)
            assert accepts(client, live_bank, key, None) == (key not in NEVER_NULL), key


def test_ranges_end_where_the_server_ends_them(live_bank):
    edges = {"disposition_empathy": (0, 1, 5, 6), "retain_chunk_size": (0, 1, 10**6)}
    with client_for(live_bank) as client:
        for key, values in edges.items():
            for value in values:
                assert accepts(client, live_bank, key, value) == admits(key, value)


def test_starter_and_exported_labels_read_back_equal(live_bank, project, path):
    path.write_text(path.read_text() + "entity_labels: true\n")
    contract = load_contract(path, FULL)
    for updates in (contract.config, project.json("export", "--tag")["updates"]):
        live_bank.configure(**updates)
        stored = live_bank.call("GET", "/config")
        for view in ("config", "overrides"):
            assert {key: stored[view][key] for key in updates} == updates
    for name, fields in contract.directives.items():
        live_bank.call("POST", "/directives", {"name": name, **fields})
    listed = live_bank.call("GET", "/directives")["items"]
    assert {each["name"]: {"content": each["content"]} for each in listed} == contract.directives
