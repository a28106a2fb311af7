"""What to tell an operator about records at another address, with the command that moves them."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tagctl.deployment.addresses import AddressBook, Stray
from tagctl.errors import InputError
from tagctl.targets import BankTarget, Target, is_glob
from tagctl.util.files import display_path
from tagctl.util.origins import with_one_loopback

MOST_LISTED = 3


@dataclass(frozen=True)
class Remedy:
    """One `move` command, and the strays that it takes."""

    old: str
    new: Target
    strays: Sequence[Stray]

    def command(self, root: Path) -> str:
        """The command, to be pasted into a shell in the current folder."""
        directory = [] if root == Path.cwd() else ["-C", display_path(root)]
        return shlex.join(["tagctl", *directory, "move", self.old, str(self.new)])


def check_address(book: AddressBook, target: Target, stores: Sequence[Target]) -> list[str]:
    """Return warnings of the stores' strays. Raises InputError if one seems to have moved."""
    strays = book.strays(stores)
    if left := [stray for stray in strays if stray.left_by]:
        advice = _advice(book, target, stores, left)
        raise InputError(
            f'the address of "{left[0].left_by}" in tagctl.toml seems to have changed, '
            f"so nothing was done: {' '.join(advice)}"
        )
    advice = _advice(book, target, stores, strays)
    if any(map(book.would_be_overruled, strays)):
        raise InputError(f"nothing was done, since {' '.join(advice)}")
    return advice


def remedies(
    book: AddressBook, target: Target, stores: Sequence[Target], strays: Sequence[Stray]
) -> list[Remedy]:
    """The fewest commands that move these strays and no other records."""
    singly = [Remedy(str(each.address or each.records), each.store, [each]) for each in strays]
    if not is_glob(target) or len(strays) < 2:
        return singly
    by_server: dict[str | None, list[Stray]] = defaultdict(list)
    for stray in strays:
        address = stray.address
        server = with_one_loopback(address.server) if isinstance(address, BankTarget) else None
        by_server[server].append(stray)
    by_glob = []
    for server, group in by_server.items():
        if server and _count_with_records(book, server, stores) == len(group):
            by_glob.append(Remedy(str(replace(target, server=server)), target, group))
    if len(by_glob) == len(by_server):
        return by_glob
    if len({stray.store for stray in strays}) == len(strays) == len(book.strays(stores)):
        return [Remedy("hindsight-*", target, strays)]
    return singly


def listed(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
    return ", ".join(names[:MOST_LISTED]) + more


def _count_with_records(book: AddressBook, server: str, stores: Sequence[Target]) -> int:
    banks = [BankTarget(server, each.bank) for each in stores if isinstance(each, BankTarget)]
    return sum(book.has_records(book.place(bank)) for bank in banks)


def _advice(
    book: AddressBook, target: Target, stores: Sequence[Target], strays: Sequence[Stray]
) -> list[str]:
    found = remedies(book, target, stores, strays)
    advice = [_explain(each, book.root) for each in found[:MOST_LISTED]]
    if rest := [stray.records for each in found[MOST_LISTED:] for stray in each.strays]:
        advice.append(f"{target} may also have records under {listed(rest)}.")
    return advice


def _explain(remedy: Remedy, root: Path) -> str:
    run = f"run `{remedy.command(root)}`"
    if is_glob(remedy.new):
        banks = [each.store.bank for each in remedy.strays if isinstance(each.store, BankTarget)]
        return (
            f"records at another address seem to belong to {listed(banks)}, and are not being "
            f"used. If the server has moved, {run}. If they are other banks, add --separate."
        )
    kind = "bank" if isinstance(remedy.new, BankTarget) else "store"
    return (
        f"records under {remedy.strays[0].records} seem to belong to this {kind}, and are not "
        f"being used. If it has moved, {run}. If it is another {kind}, add --separate."
    )
