"""Two servers with the same banks, and ways to look at what a deployment keeps of them."""

import re
import shlex
from contextlib import closing
from unittest.mock import patch

from tagctl.deployment.addresses import AddressBook
from tagctl.ops.deployment import Deployment
from tests.support.corpora import Bank, row


def bank_on(server, name="default"):
    """Make a bank with two documents to repair, and return its URL."""
    with closing(Bank(server, name)) as bank:
        bank.put(row("skipped", "Scope:Global"), row("other", "Scope:Global"))
        return bank.target


def glob_on(server, pattern="team-*"):
    return f"{server.url}/v1/default/banks/{pattern}"


def skip(project, target, id="skipped", reason="Noise."):
    project.run("skip", "add", target, id, "--reason", reason, expect=0)


def unaware():
    """Make records at a second address, as a clone would that has not pulled the first's."""
    return patch.object(AddressBook, "strays", return_value=[])


def skipped(project, target):
    return [each["id"] for each in project.json("skip", "list", target)["skips"]]


def name_targets(project, default=None, **targets):
    lines = [f'default_target = "{default}"'] if default else []
    lines += ["[targets]", *(f'{name} = "{target}"' for name, target in targets.items())]
    (project.root / "tagctl.toml").write_text("\n".join(lines))


def path_of(project, kind, target):
    """The target's `skips`, `decisions` or `state`."""
    deployment = Deployment(project.root)
    return getattr(deployment, f"{kind}_path")(deployment.resolve(target))


def suggested(message):
    """The words after `tagctl` of the one move command in a message."""
    (command,) = re.findall(r"`tagctl ([^`]*move [^`]*)`", message)
    return shlex.split(command)


def snapshot(project):
    """Every file's bytes, but for the locks."""
    files = (path for path in project.root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not path.name.endswith("lock")}
