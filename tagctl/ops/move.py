"""`tagctl move`: give a target's records to its new address."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tagctl.deployment.addresses import AddressBook, Stray
from tagctl.deployment.deployment import Deployment
from tagctl.deployment.strays import listed, remedies
from tagctl.deployment.trust import remember_server
from tagctl.engine.session import open_store
from tagctl.errors import InputError, did_you_mean
from tagctl.gate import GATE_PATH, named_targets
from tagctl.state.records import Records, label_of, record_names
from tagctl.state.transfer import clear_away, require_no_clash, transfer
from tagctl.targets import (
    BankTarget,
    PathTarget,
    Target,
    is_glob,
    is_storage_name,
    is_target,
    parse_target,
    storage_name,
)
from tagctl.util.patterns import glob_matches


@dataclass(frozen=True)
class Moved:
    """A file or a state folder, and where its content is now."""

    old: Path
    new: Path


@dataclass
class MoveResult:
    """What a move did, and what it leaves for the operator."""

    old: str
    new: str
    separate: bool
    targets: list[str]
    """The stores that were given records, or with `separate` were told apart from them."""
    moved: list[Moved] = field(default_factory=list)
    removed_plans: list[Path] = field(default_factory=list)
    left_behind: list[str] = field(default_factory=list)
    """For a glob, the records of banks that the new server lacks."""
    warnings: list[str] = field(default_factory=list)


def move(deployment: Deployment, old: str, new: str, *, separate: bool = False) -> MoveResult:
    """Give a target's skips, decisions, sidecar and state to its new address.

    No store is written, and the old address is never contacted.

    Args:
        deployment: The folder with the records.
        old: The store or glob of banks as it was, or the name of its records. With a glob for
            `new`, it may be a glob of such names.
        new: The store, glob of banks or name in tagctl.toml as it is now. It must exist.
        separate: Move nothing, and record for good that the two are different stores.
    """
    book = deployment.address_book()
    target, source = deployment.resolve(new), _read_old(deployment, old)
    place = source if isinstance(source, str) else book.place(source)
    _require_alike(place, book.place(target), old, new)
    stores = _confirmed_stores(deployment, target)
    strays = _find(book, place, source, stores)
    if not strays:
        raise _nothing_to_move(book, old, place, target, stores)

    result = MoveResult(str(source), str(target), separate, [str(each.store) for each in strays])
    pairs: list[tuple[str, Target]] = [(each.records, each.store) for each in strays]
    old_glob = source if not isinstance(source, str) and is_glob(source) else None
    if separate:
        book.note_separate([(place, target)] if old_glob else pairs)
        book.remember(target)
        return result

    _transfer_all(book, strays, result)
    _remove_plans(book.root, [storage_name(t, book.root) for t in (old_glob, target) if t], result)
    if old_glob:
        pairs.append((place, target))
        result.left_behind = _left_behind(book, old_glob, strays)
    book.note_moves(dict(pairs))
    remember_server(deployment, target)
    # Last, so that a move which is killed before this is still seen to be unfinished.
    for stray in strays:
        clear_away(Records(book.root, stray.records))
    if old_glob:
        with suppress(OSError):
            deployment.state_path(old_glob).rmdir()
    result.warnings = list(_warnings(book, strays, result))
    return result


def _read_old(deployment: Deployment, old: str) -> Target | str:
    """A target, or else the name of records, which may be given as the path of one of them."""
    if is_target(old) or old in deployment.config.targets:
        return deployment.resolve(old)
    return Path(old.strip()).name.removesuffix(".jsonl")


def _require_alike(old_place: str, new_place: str, old: str, new: str) -> None:
    if not ("*" in old_place or is_storage_name(old_place)):
        return  # It names nothing, which is told along with the nearest choice.
    if ("*" in old_place) != ("*" in new_place):
        raise InputError(f'"{old}" and "{new}" must both be globs of banks, or neither.')
    if "*" not in old_place and old_place.partition("-")[0] != new_place.partition("-")[0]:
        raise InputError(
            f'"{old}" and "{new}" are different kinds of store, so one\'s records do not fit the '
            "other."
        )


def _confirmed_stores(deployment: Deployment, target: Target) -> Sequence[Target]:
    if is_glob(target):
        return deployment.list_banks(target)
    with open_store(target) as reader:
        reader.confirm()
    return [target]


def _find(
    book: AddressBook, place: str, source: Target | str, stores: Sequence[Target]
) -> list[Stray]:
    """Pair each store with the records that it has at the old place."""
    if isinstance(source, str) and "*" in source:
        return _find_by_names(book, source, stores)
    if isinstance(source, str):
        is_name = is_storage_name(source)
        found = [Stray(place, stores[0], book.address_of(place, stores[0]))] if is_name else []
    elif is_glob(source):
        banks = [(source.member(s.bank), s) for s in stores if isinstance(s, BankTarget)]
        found = [Stray(book.place(was), now, was) for was, now in banks if source.covers(was)]
    else:
        found = [Stray(place, stores[0], source)]
    return [s for s in found if s.records != book.place(s.store) and book.has_records(s.records)]


def _find_by_names(book: AddressBook, glob: str, stores: Sequence[Target]) -> list[Stray]:
    """With no old address to go by, a bank and its records must point only at each other."""
    strays = [stray for stray in book.strays(stores) if glob_matches(glob, stray.records)]
    for stray in strays:
        rivals = [s for s in strays if s.store == stray.store or s.records == stray.records]
        if len(rivals) > 1:
            choices = listed([f"{each.records} to {each.store}" for each in rivals])
            raise InputError(
                f'"{glob}" does not tell which records are whose: {choices}. '
                "Give the old server's URL, or move these banks one by one."
            )
    return strays


def _nothing_to_move(
    book: AddressBook, old: str, place: str, target: Target, stores: Sequence[Target]
) -> InputError:
    if place == book.place(target):
        problem = f'"{old}" and {target} are one address, so there is nothing to move.'
    elif is_glob(target):
        problem = f'"{old}" has no records of any bank in {target}, so there is nothing to move.'
    else:
        problem = f'"{old}" has no records, so there is nothing to move.'
    if found := remedies(book, target, stores, book.strays(stores)):
        return InputError(f"{problem} Did you mean `{found[0].command(book.root)}`?")
    own = set(map(book.place, stores))
    if any(map(book.has_records, own)):
        problem += " The new address has records, so the move may be done already."
    names = [name for name in record_names(book.root) if name not in own and book.has_records(name)]
    choices = [str(book.address_of(name, target) or name) for name in names]
    hint = did_you_mean(old, [*choices, *names])
    if choices and not hint:
        hint = f" There are records of {listed(choices)}."
    return InputError(problem + hint)


def _transfer_all(book: AddressBook, strays: Sequence[Stray], result: MoveResult) -> None:
    sides = [
        (Records(book.root, each.records), Records(book.root, book.place(each.store)), each.store)
        for each in strays
    ]
    for old, new, _ in sides:
        require_no_clash(old, new)
    # One bank's locks at a time, since a large glob's would use up the file descriptors.
    for old, new, store in sides:
        with old.folder.lock(), new.folder.lock():
            result.moved += [Moved(*paths) for paths in transfer(old, new, str(store))]
            _remove_plans(book.root, [old.name, new.name], result)


def _remove_plans(root: Path, names: Sequence[str], result: MoveResult) -> None:
    """The old latest plan names the old address, and the new one was made without the records."""
    for name in names:
        if (plan := Records(root, name).folder.plan_path).exists():
            plan.unlink()
            result.removed_plans.append(plan)


def _left_behind(book: AddressBook, glob: BankTarget, moved: Sequence[Stray]) -> list[str]:
    """The records of the old glob's other banks, as far as their names tell."""
    left = []
    for name in sorted(set(record_names(book.root)) - {each.records for each in moved}):
        likely = glob.member(label_of(name).removeprefix("hindsight-"))
        bank = book.address_of(name, likely) or likely
        if book.includes(book.place(glob), name, bank) and book.has_records(name):
            left.append(name)
    return left


def _warnings(book: AddressBook, strays: Sequence[Stray], result: MoveResult) -> Iterator[str]:
    if result.left_behind:
        yield f"{result.new} has no bank for {listed(result.left_behind)}, so those records stay."
    for entry in named_targets(book.root):
        with suppress(InputError):  # The gate reports a bad entry itself.
            if _names_only_old(book, parse_target(entry, book.root), strays):
                yield (
                    f'APPLY_TARGETS in {GATE_PATH} still names "{entry}". '
                    f'To write to the new address, put "{result.new}" there.'
                )
    names = [name for name, named in book.named.items() if _names_only_old(book, named, strays)]
    if names:
        yield f"in tagctl.toml, the old address is still that of {listed(names)}. Change it."


def _names_only_old(book: AddressBook, named: Target, strays: Sequence[Stray]) -> bool:
    place = book.place(named)

    def covers(records: str, store: Target) -> bool:
        if isinstance(named, PathTarget) and "*" in str(named):
            return book.place(store) == records and glob_matches(str(named), str(store))
        return book.includes(place, records, store)

    return any(
        covers(each.records, each.address or each.store)
        and not covers(book.place(each.store), each.store)
        for each in strays
    )
