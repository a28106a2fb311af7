"""The tagctl.toml of a deployment that is drafted from a store, which is its default target."""

import re

from tagctl.config import NamedTarget
from tagctl.deployment.deployment import Deployment
from tagctl.deployment.discovery import Discovery, target_table
from tagctl.deployment.scaffold import bundled
from tagctl.targets import BankTarget
from tagctl.util.files import plain_line_ends

_EXAMPLE_TARGET = re.compile(r"# default_target = .*\n\n(?:# .*\n)+")


def entry_for(deployment: Deployment, source: str) -> NamedTarget:
    """A source as an entry of [targets]. A bank goes by its URL, which no variable can move."""
    target = deployment.target(source)
    # A path stays as it was typed, so that a relative one moves with the deployment.
    return NamedTarget(target=str(target) if isinstance(target, BankTarget) else source.strip())


def discovered_name(deployment: Deployment, source: str, found: Discovery | None) -> str | None:
    """The name that `--openclaw` gives the source, so that one store is not listed twice."""
    for name, entry in found.targets.items() if found else ():
        if str(deployment.resolve(entry.target)) == str(deployment.target(source)):
            return name
    return None


def first_config(default_target: str, targets: dict[str, NamedTarget]) -> bytes:
    """The starter tagctl.toml, with these settings in place of its example of a target."""
    settings = f'default_target = "{default_target}"\n'
    settings += "".join(target_table(name, entry) for name, entry in targets.items())
    starter = plain_line_ends(bundled("tagctl.toml").decode())
    return _EXAMPLE_TARGET.sub(lambda _: settings, starter).encode()
