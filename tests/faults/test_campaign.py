"""The short campaign. `python -m tests.faults` runs the long one, and replays any trial here."""

import json
import random
import socket
from urllib.parse import urlsplit

import pytest

from tests.faults.campaign import run_campaign
from tests.faults.faults import KINDS, draw
from tests.faults.rig import open_rig
from tests.faults.trial import FLOWS, Trial
from tests.faults.wire import Wire
from tests.faults.worlds import SWEEPS, WORLDS
from tests.support.corpora import Bank, row
from tests.support.real_hindsight import VERSIONS
from tests.support.trials import slow_but

# It strikes only a write that adds a tag, so its tests choose the write.
CHOSEN = "tag-dropped-late"
DRAWN = [kind for kind in KINDS if kind != CHOSEN]
STAGES = {"one-pass": ["sweep-apply"], "two-step": ["sweep", "apply", "apply-revert"]}
SWEPT = [name for name, world in WORLDS.items() if world.flows == SWEEPS]
# A file has no PATCH to fail.
CASES = [
    (kind, world, flow)
    for kind in DRAWN
    for world in SWEPT
    for flow in STAGES
    if world != "jsonl" or KINDS[kind].seams != ("before-PATCH",)
]
ONE_OF_EACH_FAULT = [(kind, "bank", "one-pass") for kind in DRAWN]


@pytest.fixture(scope="module")
def rig():
    with open_rig(kinds=DRAWN) as rig:
        yield rig


def survives(rig, trial):
    record = rig.conduct(trial)
    assert not record.failure, f"{trial}\n{record.failure}"
    assert record.fired, f"{trial} met no fault"


@pytest.mark.parametrize("world", slow_but(["bank"], SWEPT))
def test_every_seam_is_seen_in_an_undisturbed_run(rig, world):
    """A seam that tagctl stopped passing through would shrink the campaign unnoticed."""
    reference = rig.reference(world, "one-pass")
    names = ["POST", "commit", "fsync", "rename", *(["GET", "PATCH"] * (world != "jsonl"))]
    seams = {f"{side}-{name}" for side in ("before", "after") for name in names}
    assert seams <= set(reference.steps["sweep-apply"])
    assert reference.start != reference.repaired == rig.reference(world, "two-step").repaired


@pytest.mark.parametrize(("kind", "world", "flow"), slow_but(ONE_OF_EACH_FAULT, CASES))
def test_fault_ends_in_the_undisturbed_tags_and_reverts_exactly(rig, kind, world, flow):
    chance, steps = random.Random(f"{kind} {world} {flow}"), rig.reference(world, flow).steps
    aims = {stage: draw(chance, steps[stage], [kind]) for stage in STAGES[flow]}
    survives(rig, Trial(world, flow, aims={stage: each for stage, each in aims.items() if each}))


def test_added_tag_that_the_server_drops_late_is_restored_and_reverts_exactly(rig):
    survives(rig, Trial.parse(f"bank/one-pass/0/sweep-apply={CHOSEN}:before-PATCH:3:1"))


@pytest.mark.parametrize("aim", ["one-pass/0/sweep-apply", "revert/0/apply-revert"])
@pytest.mark.slow
def test_renamed_tag_that_the_server_drops_late_still_reverts_exactly(rig, aim):
    survives(rig, Trial.parse(f"bank/{aim}={CHOSEN}:before-PATCH:1:1"))


@pytest.mark.parametrize("kind", [kind for kind in DRAWN if not KINDS[kind].tampers])
@pytest.mark.slow
def test_fault_ends_in_the_contracts_settings_and_reverts_exactly(rig, kind):
    chance, steps = random.Random(kind), rig.reference("contract", "no-model").steps
    aims = {stage: draw(chance, steps[stage], [kind]) for stage in ("apply", "apply-revert")}
    survives(rig, Trial("contract", "no-model", aims=aims))


@pytest.mark.parametrize("world", ["person", "pages"])
@pytest.mark.parametrize("kind", ["kill", "ctrl-c", "full-disk", "dropped-reply", "500"])
@pytest.mark.slow
def test_fault_ends_in_a_persons_tags_and_pages_and_reverts_exactly(rig, kind, world):
    chance, steps = random.Random(kind), rig.reference(world, "by-hand").steps
    aims = {stage: draw(chance, steps[stage], [kind]) for stage in FLOWS["by-hand"]}
    survives(rig, Trial(world, "by-hand", aims=aims))


@pytest.mark.parametrize("world", SWEPT)
@pytest.mark.slow
def test_repair_split_in_two_by_a_model_outage_reverts_exactly(rig, world):
    survives(rig, Trial.parse(f"{world}/one-pass/0/sweep-apply=500:before-POST:1:6"))


@pytest.mark.slow
def test_ctrl_c_just_before_a_commit_still_records_the_interruption(rig):
    survives(rig, Trial.parse("jsonl/two-step/0/apply=ctrl-c:before-commit:3:1"))


@pytest.mark.slow
def test_faults_one_upon_another_end_in_the_undisturbed_tags(rig):
    tally = run_campaign(rig, WORLDS, faults=15, seed=1)
    assert tally.failures == {}
    assert {flow for _, flow, _, _ in tally.steps} == set(FLOWS)
    assert tally.killed


@pytest.mark.live
@pytest.mark.parametrize("version", VERSIONS)
def test_real_server_ends_in_the_undisturbed_tags_and_reverts_exactly(live_server, version):
    aims = [
        "one-pass/0/sweep-apply=kill:after-PATCH:2:1/apply-revert=dropped-reply:before-PATCH:1:1",
        "two-step/0/apply=commit-then-timeout:before-PATCH:1:1/apply-revert=ctrl-c:after-PATCH:2:1",
        f"one-pass/0/sweep-apply={CHOSEN}:before-PATCH:3:1/apply-revert=deadlock:before-PATCH:1:6",
    ]
    with open_rig(live_server(version)) as rig:
        for aim in aims:
            survives(rig, Trial.parse(f"bank/{aim}"))
        queued = "by-hand=kill:after-POST:2:1/apply-revert=dropped-reply:before-POST:1:1"
        survives(rig, Trial.parse(f"pages/by-hand/0/{queued}"))


def test_write_that_a_killed_run_left_unread_is_counted(fake, model):
    Bank(fake, "late").put(row("a"))
    patch = json.dumps({"tags": ["scope:global"]})
    head = (
        "PATCH /v1/default/banks/late/documents/a HTTP/1.1\r\n"
        f"Authorization: Bearer {fake.token}\r\nContent-Length: {len(patch)}\r\n\r\n"
    )
    address = ("127.0.0.1", urlsplit(fake.url).port)
    with Wire(None).between(fake, model) as wire, socket.create_connection(address) as client:
        client.sendall(f"{head}{patch}".encode())
    assert wire.committed == 1
