"""A deployment: the folder that holds tagctl.toml, taxonomy/ and state/."""

import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tagctl.bank.contract.load import CONTRACT_PATH, load_contract
from tagctl.bank.contract.model import Contract
from tagctl.config import Config, NamedTarget, load_config
from tagctl.credentials import NamedBank, for_bank
from tagctl.errors import InputError, did_you_mean
from tagctl.gate import GATE_PATH
from tagctl.registry.load import REGISTRY_PATH, load_registry
from tagctl.registry.model import Registry
from tagctl.targets import (
    FORMS,
    RECORD_FOLDERS,
    BankTarget,
    PathTarget,
    RowKeys,
    Target,
    is_glob,
    is_target,
    parse_target,
    record_path,
    storage_name,
)
from tagctl.util.files import UnreadableFile, display_path, resolve
from tagctl.util.private import make_private_folder

if TYPE_CHECKING:
    from tagctl.deployment.addresses import AddressBook
    from tagctl.state.plans import Plan

CONFIG_PATH = Path("tagctl.toml")
ADDRESSES_PATH = Path("taxonomy/addresses.jsonl")


class Deployment:
    """The folder with tagctl.toml, taxonomy/ and state/. Its files are read on first use.

    Args:
        root: The folder. Relative paths, in arguments and in targets alike, are taken from it.
        registry: The registry's file, if it is not taxonomy/registry.yaml.
        warn: Given each warning about a target's records, once. By default it is logged.
    """

    def __init__(
        self,
        root: Path | str = ".",
        registry: Path | str | None = None,
        *,
        warn: Callable[[str], None] | None = None,
    ) -> None:
        self.root = Path(root).resolve()
        self.registry_path = self.root / (registry or REGISTRY_PATH)
        self._warn = warn or logging.getLogger(__name__).warning
        self._warned: set[str] = set()

    @cached_property
    def config(self) -> Config:
        """The settings in tagctl.toml."""
        return load_config(self.root / CONFIG_PATH)

    @cached_property
    def registry(self) -> Registry:
        """The registry. Raises InputError if it does not load."""
        return load_registry(self.registry_path)

    @cached_property
    def contract(self) -> Contract:
        """The bank contract, which is empty if there is no such file."""
        return load_contract(self.root / CONTRACT_PATH, self.registry)

    def contract_for(self, target: Target) -> Contract:
        """The contract if it covers this target, and otherwise an empty one."""
        covered = isinstance(target, BankTarget) and self.contract.covers(target.bank)
        return self.contract if covered else Contract()

    def target(self, spelling: str | None) -> Target:
        """Resolve a target, a name from tagctl.toml, or with None the default target.

        Warns of records that it may have left at another address. For a target that tagctl.toml
        names, and whose address changed, that is an InputError.
        """
        return _only_one(self.target_or_glob(spelling))

    def target_or_glob(self, spelling: str | None) -> Target:
        """Like `target`, for a command that also takes a glob of banks."""
        target = self.resolve(spelling)
        if not is_glob(target):  # A glob is checked when its banks are known.
            self._check_address(target, [target])
        return target

    def resolve(self, spelling: str | None) -> Target:
        """Like `target_or_glob`, with no look at the records. Not for a target to work on."""
        named = self.config.targets
        spelling = self.config.default_target if spelling is None else spelling
        if spelling is None:
            raise InputError(f"name a target ({FORMS}), or set default_target in tagctl.toml.")
        if spelling in named:
            entry = named[spelling]
        elif ":" not in spelling and (hint := did_you_mean(spelling, named)):
            raise InputError(f'tagctl.toml has no target named "{spelling}".{hint}')
        else:
            entry = None
        target = parse_target(entry.target if entry else spelling, self.root)
        if isinstance(target, BankTarget):
            return self.with_credentials(target, entry)
        return self._with_settings(target)

    def banks(self, glob: BankTarget) -> list[BankTarget]:
        """The banks that a glob matches now, each with the token that tagctl.toml gives it."""
        banks = self.list_banks(glob)
        self._check_address(glob, banks)
        return banks

    def list_banks(self, glob: BankTarget) -> list[BankTarget]:
        """Like `banks`, with no look at the records."""
        from tagctl.stores.hindsight.api import banks_matching

        return [self.with_credentials(bank) for bank in banks_matching(glob)]

    def banks_of_plan(self, plan: "Plan", glob: Target) -> list[BankTarget]:
        """The banks that a plan for a glob lists. One made since then was not reviewed."""
        if not isinstance(glob, BankTarget):
            return []
        banks = [glob.member(name) for name in plan.header.banks or ()]
        if stray := next((bank for bank in banks if not glob.covers(bank)), None):
            problem = f'the bank "{stray.bank}" does not match the plan\'s target. Plan again.'
            raise UnreadableFile(plan.path, problem, 1)
        self._check_address(glob, banks)
        if glob.credentials is None:  # Only the plan names their server.
            return banks
        return [self.with_credentials(bank) for bank in banks]

    def address_book(self) -> "AddressBook":
        """Which records belong to which address, as the files stand now."""
        from tagctl.deployment.addresses import AddressBook

        names = {name: name for name in self.config.targets}
        if (default := self.config.default_target) and default not in names:
            names["default_target"] = default
        named: dict[str, Target | None] = dict.fromkeys(names)
        for name, spelling in names.items():
            with suppress(InputError):  # It is reported when that target is used.
                named[name] = self.resolve(spelling)
        return AddressBook(self.root, self.root / ADDRESSES_PATH, self.servers_path, named)

    def remember(self, target: Target) -> None:
        """Note the address of each name for this target. Call it when records are made."""
        try:
            self.address_book().remember(target)
        except OSError as error:
            # A plan needs only state/, and taxonomy/ may be read-only.
            self.warn_once(
                f"{ADDRESSES_PATH} could not be written ({error.strerror}), so a change of this "
                "target's address may go unnoticed."
            )

    def _check_address(self, target: Target, stores: Sequence[Target]) -> None:
        from tagctl.deployment.strays import check_address

        for warning in check_address(self.address_book(), target, stores):
            self.warn_once(warning)

    def warn_once(self, message: str) -> None:
        """Give a warning, unless it has been given already."""
        if message not in self._warned:
            self._warned.add(message)
            self._warn(message)

    def plan_path(self, given: Path | str) -> Path:
        """Find a plan: a file, or for a target the latest one made for it without --out."""
        # A Path has one slash where a URL had two.
        path, spelling = self.root / given, re.sub(r"(?i)^(https?:/)(?!/)", r"\1/", str(given))
        if os.path.lexists(path) or not (is_target(spelling) or spelling in self.config.targets):
            return path
        latest = self.latest_plan_path(self.target_or_glob(spelling))
        if not latest.exists():
            raise InputError(
                f"no plan was made for {spelling} without --out. Make one with `tagctl sweep` or "
                "`tagctl plan`, or name a plan's file."
            )
        return latest

    def latest_plan_path(self, target: Target) -> Path:
        """Where a target's plan is saved without --out."""
        return self.state_path(target) / "plan.jsonl"

    def with_credentials(self, bank: BankTarget, entry: NamedTarget | None = None) -> BankTarget:
        """Give its credentials to a bank that the operator named, perhaps by this entry."""
        named = list(self._named_banks())
        if entry:
            named.insert(0, (bank, entry))
        return replace(bank, credentials=for_bank(bank, named))

    def _with_settings(self, target: PathTarget) -> PathTarget:
        """Give a store the settings of its entry in tagctl.toml, however it was named."""
        entries = {
            (entry.program, entry.keys): name
            for name, entry in self.config.targets.items()
            if (entry.program or entry.keys) and parse_target(entry.target, self.root) == target
        }
        if len(entries) > 1:
            names = " and ".join(entries.values())
            raise InputError(
                f"tagctl.toml: {names} are one store with different settings. Keep one."
            )
        program, keys = next(iter(entries), (None, None))
        return replace(target, program=program, keys=RowKeys(**dict(keys or ())))

    def _named_banks(self) -> Iterator[NamedBank]:
        for entry in self.config.targets.values():
            with suppress(InputError):
                if isinstance(bank := parse_target(entry.target, self.root), BankTarget):
                    yield bank, entry

    @property
    def servers_path(self) -> Path:
        """The record of which servers the operator has named."""
        return self.root / "state" / "servers.jsonl"

    def make_state_for(self, path: Path) -> None:
        """Make state/ if a path that the user chose lies in it, before a write makes it openly."""
        state = self.root / "state"
        if path.is_relative_to(state.resolve()):
            make_private_folder(state)

    def state_path(self, target: Target) -> Path:
        """The target's state folder."""
        return self.root / "state" / storage_name(target, self.root)

    def skips_path(self, target: Target) -> Path:
        """The target's skip list."""
        return record_path(self.root, "skips", storage_name(target, self.root))

    def decisions_path(self, target: Target) -> Path:
        """Return the target's decisions log."""
        return record_path(self.root, "decisions", storage_name(target, self.root))


def _only_one(target: Target) -> Target:
    if is_glob(target):
        raise InputError(f'this command takes one bank, and "{target.bank}" is a glob. Name one.')
    return target


_STATE_FILES = (
    "state.db", "state.db-wal", "state.db-shm", "cursor.json", "lock", "servers.jsonl",
    "private.jsonl",
)  # fmt: skip


def output_path(
    deployment: Deployment, given: Path | str, kind: str, is_same_kind: Callable[[Path], bool]
) -> Path:
    """Resolve a path to write to, and refuse one that would replace a file of another kind."""
    root = deployment.root
    path = resolve(root, given)
    reserved = (
        root / GATE_PATH,
        root / CONFIG_PATH,
        root / CONTRACT_PATH,
        root / ADDRESSES_PATH,
        deployment.registry_path,
    )
    if (
        path in [each.resolve() for each in reserved]
        or path.name.lower() == GATE_PATH.name
        or any(path.is_relative_to((root / "taxonomy" / name).resolve()) for name in RECORD_FOLDERS)
        or (path.is_relative_to((root / "state").resolve()) and path.name in _STATE_FILES)
    ):
        raise InputError(
            f"{display_path(path)} is one of the deployment's own files. Choose another path."
        )
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_same_kind(path))):
        raise InputError(f"{display_path(path)} exists and is not a {kind}. Choose another path.")
    if not next(parent for parent in path.parents if parent.exists()).is_dir():
        raise InputError(
            f"{display_path(path)} lies below a file, not a folder. Choose another path."
        )
    deployment.make_state_for(path)
    return path
