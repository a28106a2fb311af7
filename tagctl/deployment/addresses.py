"""Which records belong to which address, and which seem to have been left at an old one.

A *place* is the name of one store's records or, for a glob of banks, its URL.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tagctl.errors import InputError
from tagctl.state.addresses import Entry, load_entries, save_entries
from tagctl.state.cursor import load_cursor
from tagctl.state.records import Records, has_lines, label_of, record_names
from tagctl.state.servers import load_meetings, shared_file_lock
from tagctl.targets import (
    BankTarget,
    PathTarget,
    Target,
    is_glob,
    is_storage_name,
    parse_target,
    portable_spelling,
    storage_name,
)
from tagctl.util.patterns import glob_matches


@dataclass(frozen=True)
class Stray:
    """Records that seem to be a store's, and are kept under another address."""

    records: str
    store: Target
    address: Target | None = None
    """Where they were made, if that is known."""
    left_by: str | None = None
    """The name in tagctl.toml that seems to have moved away from them."""


class AddressBook:
    """A deployment's records, its named targets and taxonomy/addresses.jsonl, read together.

    `named` has None for a name that cannot be resolved now, as when its variable is not set.
    """

    def __init__(
        self, root: Path, path: Path, servers_path: Path, named: Mapping[str, Target | None]
    ) -> None:
        self.root = root
        self.path = path
        self._servers_path = servers_path
        self._names = set(named)
        self.named = {name: target for name, target in named.items() if target}
        self._places = {name: self.place(target) for name, target in self.named.items()}
        self._entries = load_entries(path)

    def place(self, target: Target) -> str:
        """The name of a store's records, or a glob's URL."""
        if is_glob(target):
            return portable_spelling(target, self.root)
        return storage_name(target, self.root)

    def includes(self, place: str, records: str, store: Target) -> bool:
        """Whether these records, which are of a store named like this one, are at the place."""
        if "/" not in place:
            return place == records
        glob = parse_target(place, self.root)
        return (
            is_glob(glob)
            and isinstance(store, BankTarget)
            and glob_matches(glob.bank, store.bank)
            and self.place(glob.member(store.bank)) == records
        )

    def has_records(self, name: str) -> bool:
        """Whether anything is kept under this name."""
        return Records(self.root, name).exist()

    def strays(self, stores: Sequence[Target]) -> list[Stray]:
        """The records that these stores may have left at other addresses."""
        by_label = defaultdict(list)
        # Two banks can share a label, since it drops punctuation and is cut short.
        for records in sorted(set(record_names(self.root)) - set(map(self.place, stores))):
            by_label[label_of(records)].append(records)
        return [
            stray
            for store in stores
            for stray in self._strays_of(store, by_label[label_of(self.place(store))])
        ]

    def would_be_overruled(self, stray: Stray) -> bool:
        """Whether an unnamed store would start afresh, without what protects its documents."""
        if self._names_for(stray.store) or self.has_records(self.place(stray.store)):
            return False
        records = Records(self.root, stray.records)
        return any(map(has_lines, [*records.files, records.folder.sightings_path]))

    def address_of(self, records: str, like: Target) -> Target | None:
        """The store that these records were made for, if anything tells. The digest proves it."""
        spellings = [each.address for each in self._entries if each.records == records]
        with suppress(InputError, OSError):  # It is only a clue, and its own target reports it.
            if cursor := load_cursor(Records(self.root, records).folder.cursor_path):
                spellings.append(cursor.target)
        guesses = list(self.named.values())
        for spelling in filter(None, spellings):
            with suppress(InputError):
                guesses.append(parse_target(spelling, self.root))
        if isinstance(like, BankTarget):
            guesses += [BankTarget(server, like.bank) for server in self._servers]
            guesses += [like.member(bank) for bank in Records(self.root, records).banks()]
        return next((each for each in guesses if self.place(each) == records), None)

    def remember(self, target: Target) -> None:
        """Note this address for each name that points at it."""
        current = [self._entry(name, target) for name in self._names_at(target)]
        self._edit(lambda entries: entries + current)

    def note_moves(self, moves: Mapping[str, Target]) -> None:
        """Make what is noted of each old place hold for its new target too.

        The old places stay noted, since another clone may still have its state/ there.
        """
        places = {old: self.place(new) for old, new in moves.items()}

        def follow(entries: list[Entry]) -> Iterator[Entry]:
            noted = {(entry.name, entry.records) for entry in entries}
            for old, new in moves.items():
                names = [name for name in self._names_at(new) if (name, old) not in noted]
                yield from (Entry(name=name, records=old) for name in names)
            for entry in entries:
                if entry.separate_from:
                    one, other = (places.get(p, p) for p in (entry.records, entry.separate_from))
                    if one == other:
                        continue  # The move takes that word back.
                    yield Entry(records=one, separate_from=other)
                elif entry.name and entry.records in moves:
                    yield self._entry(entry.name, moves[entry.records])
                yield entry

        self._edit(lambda entries: list(follow(entries)))

    def note_separate(self, pairs: Sequence[tuple[str, Target]]) -> None:
        """Note that each old place is another store's than the target that it is paired with."""
        given_up = {(name, old) for old, new in pairs for name in self._names_for(new)}
        added = [Entry(records=self.place(new), separate_from=old) for old, new in pairs]
        self._edit(
            lambda entries: [e for e in entries if (e.name, e.records) not in given_up] + added
        )

    def _strays_of(self, store: Target, alike: Sequence[str]) -> Iterator[Stray]:
        own, names = self.place(store), self._names_for(store)
        # A name may have moved to a bank or a file that is called something else.
        former = [
            entry.records
            for entry in self._entries
            if entry.name in names and self._places[entry.name] == own != entry.records
        ]
        for records in dict.fromkeys([*filter(is_storage_name, former), *alike]):
            if self._are_separate(records, store) or not self.has_records(records):
                continue
            users = {
                entry.name
                for entry in self._entries
                if entry.name in self._names and self.includes(entry.records, records, store)
            }
            address = self.address_of(records, store)
            left_by = next((name for name in names if name in users), None)
            is_owned = any(self.includes(p, records, store) for p in self._places.values())
            if left_by:
                # Once the name has settled in, another may take over its old address.
                if not (is_owned and self._has_settled(left_by)):
                    yield Stray(records, store, address, left_by)
            elif not (users or is_owned or _only_shares_a_label(address, store)):
                yield Stray(records, store, address, self._guess_who_left(records, store, names))

    def _has_settled(self, name: str) -> bool:
        """Whether the name has been used at the address that it has now."""
        return any(e.name == name and e.records == self._places[name] for e in self._entries)

    def _guess_who_left(self, records: str, store: Target, names: Sequence[str]) -> str | None:
        """Earlier releases noted no address. A name that has no records here has likely moved."""
        if Records(self.root, records).move_marker.exists():
            return next(iter(names), None)
        if self.has_records(self.place(store)) or any(e.name in names for e in self._entries):
            return None
        return next(iter(names), None)

    def _are_separate(self, records: str, store: Target) -> bool:
        own = self.place(store)
        return any(
            self.includes(entry.records, one, store)
            and self.includes(entry.separate_from, other, store)
            for entry in self._entries
            if entry.separate_from
            for one, other in ((own, records), (records, own))
        )

    def _names_at(self, target: Target) -> list[str]:
        """The names that point at just this target. A glob's other banks may have strays."""
        own = self.place(target)
        return [name for name, place in self._places.items() if place == own]

    def _names_for(self, target: Target) -> list[str]:
        """The names that point at this target, or at a glob that covers it."""
        own = self.place(target)
        return [
            name
            for name, place in self._places.items()
            if place == own or self.includes(place, own, target)
        ]

    @cached_property
    def _servers(self) -> set[str]:
        servers: set[str] = set()
        with suppress(InputError, OSError):
            servers |= {meeting.server for meeting in load_meetings(self._servers_path)}
        for entry in self._entries:
            if "/" in entry.records and is_glob(glob := parse_target(entry.records, self.root)):
                servers.add(glob.server)
        return servers

    def _entry(self, name: str, target: Target) -> Entry:
        address = None if is_glob(target) else portable_spelling(target, self.root)
        return Entry(name=name, records=self.place(target), address=address)

    def _edit(self, change: Callable[[list[Entry]], list[Entry]]) -> None:
        if set(change(self._entries)) == set(self._entries):
            return
        with shared_file_lock(self.root / "state" / "addresses.lock"):
            self._entries = change(load_entries(self.path))
            save_entries(self.path, self._entries)


def _only_shares_a_label(address: Target | None, store: Target) -> bool:
    return address is not None and _short_name(address) != _short_name(store)


def _short_name(target: Target) -> str:
    return target.path.stem if isinstance(target, PathTarget) else target.bank
