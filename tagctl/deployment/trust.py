"""Open a plan. It may come from anyone, so it never chooses where a token goes."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tagctl.credentials import default_token_variable
from tagctl.deployment.deployment import Deployment
from tagctl.errors import InputError
from tagctl.gate import named_targets
from tagctl.state.plans import Plan, load_plan
from tagctl.state.servers import Meeting, load_meetings, record_meeting
from tagctl.targets import URL_VARIABLE, BankTarget, Target
from tagctl.util.origins import origin_of, with_one_loopback


def open_plan(deployment: Deployment, given: Path | str) -> tuple[Plan, Target]:
    """Load a plan and its target, which has no secrets unless the operator named its server."""
    plan = load_plan(deployment.plan_path(given))
    target = deployment.target_or_glob(plan.header.target)
    if isinstance(target, BankTarget):
        named = map(with_one_loopback, _named_servers(deployment))
        if with_one_loopback(target.server) not in named:
            target = replace(target, credentials=None)
    return plan, target


def remember_server(deployment: Deployment, target: Target) -> None:
    """Record that the operator named a target's server, so that its plans may use the token."""
    deployment.remember(target)
    if not (isinstance(target, BankTarget) and target.credentials):
        return
    # A server with a token of its own must not get the default one when its entry is deleted.
    if target.credentials.token_variable != default_token_variable():
        return
    server = with_one_loopback(target.server)
    meeting = Meeting(server=server, named_by="operator")
    if origin_of(server) == origin_of(os.environ.get(URL_VARIABLE)):
        meeting = Meeting(server=server, named_by="variable", version=2)
    record_meeting(deployment.servers_path, meeting)


def _named_servers(deployment: Deployment) -> Iterator[str]:
    """Those in tagctl.toml, HINDSIGHT_API_URL, APPLY_TARGETS and earlier command lines."""
    spellings = [*deployment.config.targets, None, "hindsight:any", *named_targets(deployment.root)]
    for spelling in spellings:
        with suppress(InputError):
            if isinstance(target := deployment.resolve(spelling), BankTarget):
                yield target.server
    for meeting in load_meetings(deployment.servers_path):
        # When the variable has moved on to another server, so has the token beside it.
        is_current = meeting.named_by == "variable" and not os.environ.get(URL_VARIABLE)
        if meeting.named_by == "operator" or is_current:
            yield meeting.server
