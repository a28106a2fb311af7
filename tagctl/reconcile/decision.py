"""A decision: one thing that a person said through tagctl, and a line of the decisions log."""

import hashlib
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tagctl.policy.document import Key, Kind
from tagctl.util.times import parse_time

TAG_LISTS = ("add", "remove", "accepted", "rejected", "dropped", "withheld", "kept", "redone")
_OTHER_VERBS = ("sets", "releases", "renames", "ends")
# Version 2 had no `uid`, and the journal knew tagctl's own lines by their dates.
_WROTE_VERSION_2 = ("tag", "ingest", "label", "review", "plan", "store")
_START = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


class Decision(BaseModel):
    """One thing that a person said about the tags of one document, or of another subject."""

    # A team may add keys of its own, such as a ticket.
    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True)

    id: str = Field(min_length=1)
    subject: Kind = "document"
    add: tuple[str, ...] = ()
    """Tags that it must have."""
    remove: tuple[str, ...] = ()
    """Tags that it must not have."""
    sets: tuple[str, ...] = ()
    """Namespaces in which it may have nothing but the tags of `add`."""
    releases: tuple[str, ...] = ()
    """Namespaces, or single tags, that go back to rules and classifiers."""
    accepted: tuple[str, ...] = ()
    """Proposals that a reviewer accepted. They expire when the text changes."""
    rejected: tuple[str, ...] = ()
    """Proposals that it must not have. Unlike `remove`, this lets a classifier choose another."""
    withheld: tuple[str, ...] = ()
    """Tags that a revert took off, which tagctl does not give back."""
    dropped: tuple[str, ...] = ()
    """Tags that `plan --remove` took off. They are withheld, and no retain gives them back."""
    kept: tuple[str, ...] = ()
    """Tags that a revert put back, which tagctl does not repair again."""
    redone: tuple[str, ...] = ()
    """Tags that `--redo` freed from being withheld, dropped or kept."""
    classifiers: Mapping[str, str] = {}
    """The classifier that had chosen each withheld or dropped tag, if one had."""
    renames: Mapping[str, str] = {}
    """New names for the tags in earlier decisions."""
    ends: tuple[str, ...] = ()
    """The identities of earlier decisions that no longer count."""
    by: str = "hand"
    """The command through which it was said."""
    reason: str | None = None
    date: str = ""
    hash: str | None = None
    """The hash of the text at the time."""
    bank: str | None = None
    uid: str = ""
    version: Literal[1, 2, 3] = 3

    @property
    def key(self) -> Key:
        """What tells its subject from every other in the store."""
        return self.subject, self.id

    @property
    def is_typed(self) -> bool:
        """Whether a person typed it into the log."""
        is_older = self.version == 2 and self.by in _WROTE_VERSION_2 and "." in self.date
        return not (self.uid or is_older or self.version == 1)

    @property
    def identity(self) -> str:
        """What the journal, and a decision that ends it, know it by."""
        if self.uid:
            return self.uid
        if self.version == 2 and not self.is_typed:
            return self.date
        content = self.model_dump_json(include={*TAG_LISTS, *_OTHER_VERBS, "date"})
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    @property
    def awaits_a_run(self) -> bool:
        """Whether it was recorded by itself, for a later plan to write."""
        return self.by in ("review", "label") or self.is_typed

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.version != 1 and not any(getattr(self, key) for key in (*TAG_LISTS, *_OTHER_VERBS)):
            raise ValueError('the line needs "add", "remove", "sets" or "releases"')
        if self.version == 3 and self.date and parse_time(self.date) is None:
            raise ValueError('"date" must be like 2026-12-01 or 2026-12-01T09:30Z, or be left out')
        return self


def new_decision(key: Key, by: str, date: str, **said: Any) -> Decision | None:
    """Make a decision with its identity, or return None if nothing is said."""
    if not any(said.get(verb) for verb in (*TAG_LISTS, *_OTHER_VERBS)):
        return None
    decision = Decision(subject=key[0], id=key[1], by=by, date=date, **said)
    return decision.model_copy(update={"uid": decision.identity})


def latest_date(lines: Iterable[Decision]) -> str:
    """Return the date of the latest of a subject's lines, or "" if it has none."""
    dated = _by_date(lines)
    return as_date(dated[-1][0]) if dated else ""


def date_after(latest: str, wanted: str | None = None) -> str:
    """Return `wanted`, or now, unless that is not after `latest`, whose clock may be ahead."""
    time = datetime.now(UTC) if wanted is None else parse_time(wanted)
    return as_date(max(time or _START, (parse_time(latest) or _START) + _TICK))


def as_date(time: datetime) -> str:
    """Spell a time as a decision has it."""
    return time.astimezone(UTC).isoformat(timespec="microseconds")


def as_redone(decision: Decision) -> Decision:
    """Return a decision without what `--redo` sets aside."""
    undone = (*decision.withheld, *decision.dropped, *decision.kept)
    return decision.model_copy(update={"redone": undone}) if undone else decision


def standing(lines: Iterable[Decision]) -> list[Decision]:
    """Return those of a subject's lines that no later one has ended, oldest first."""
    found: list[Decision] = []
    ended: set[str] = set()
    for _, decision in reversed(_by_date(lines)):
        if decision.identity not in ended:
            found.append(decision)
            ended.update(decision.ends)
    return found[::-1]


def _by_date(lines: Iterable[Decision]) -> list[tuple[datetime, Decision]]:
    """Sort by date. A line with no date, or only a day, follows those above it of that day."""
    dated = []
    latest = _START
    for decision in lines:
        time = parse_time(decision.date)
        if time is None or (":" not in decision.date and time.date() == latest.date()):
            time = latest + _TICK
        dated.append((time, decision))
        latest = max(latest, time)
    return sorted(dated, key=lambda each: (each[0], each[1].identity))
