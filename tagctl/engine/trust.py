"""Open a plan. It may come from anyone, so it never chooses where a token goes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tagctl.engine.deployment import Deployment
from tagctl.errors import InputError
from tagctl.gate import named_targets
from tagctl.state.folder import StateFolder
from tagctl.state.plans import Plan, load_plan
from tagctl.state.servers import Meeting, load_meetings, record_meeting
from tagctl.targets import BankTarget, Target, with_one_loopback


def open_plan(deployment: Deployment, given: Path | str) -> tuple[Plan, Target]:
    """Load a plan and its target, which has no secrets unless the operator named its server."""
    plan = load_plan(deployment.plan_path(given))
    target = deployment.target_or_glob(plan.header.target)
    if isinstance(target, BankTarget) and not _is_trusted(deployment, plan, target):
        target = replace(target, token_variable=None, header_variables=())
    return plan, target


def remember_server(deployment: Deployment, target: Target) -> None:
    """Record who named the server of a target that a plan is made for, or is applied to."""
    deployment.remember(target)
    if isinstance(target, BankTarget):
        server = with_one_loopback(target.server)
        meeting = Meeting(server=server, named_by="operator" if target.token_variable else "plan")
        record_meeting(deployment.servers_path, meeting)


def _is_trusted(deployment: Deployment, plan: Plan, target: BankTarget) -> bool:
    server = with_one_loopback(target.server)
    if server in map(with_one_loopback, _named_servers(deployment)):
        return True
    meetings = load_meetings(deployment.servers_path)
    if named_by := {each.named_by for each in meetings if each.server == server}:
        return "operator" in named_by
    # A state folder is named for its bank and for a digest of the URL, which tells the server.
    folders = deployment.state_path(target).parent.glob("hindsight-*")
    names = {folder.name.removeprefix("hindsight-").rpartition("-")[0] for folder in folders}
    banks = map(target.member, sorted({*names, *(plan.header.banks or ())}))
    return any(_was_used_before_records(deployment, each) for each in (target, *banks))


def _named_servers(deployment: Deployment) -> Iterator[str]:
    """Those in tagctl.toml, HINDSIGHT_API_URL and APPLY_TARGETS. A wildcard names no server."""
    spellings = [*deployment.config.targets, None, "hindsight:any", *named_targets(deployment.root)]
    for spelling in spellings:
        with suppress(InputError):
            if isinstance(target := deployment.resolve(spelling), BankTarget):
                yield target.server


def _was_used_before_records(deployment: Deployment, target: BankTarget) -> bool:
    """Earlier releases kept no servers.jsonl. A mere folder proves nothing: `review` makes one."""
    if deployment.latest_plan_path(target).exists():
        return True
    with StateFolder(deployment.state_path(target)).unlocked() as state:
        return bool(state.journal.runs())
