"""The date of a note or a row, however its program wrote it, and never a guess."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache

from tagctl.policy.document import UNREAD_DATE, Notice
from tagctl.util.times import parse_time

_OTHER_KEYS = ("datecreated", "creationdate", "createdon", "pubdate", "timestamp")
NOTE_KEYS = ("date", "created", "createdat", *_OTHER_KEYS)
ROW_KEYS = ("createdat", "date", "created", *_OTHER_KEYS)

# Seconds, or thousandths or millionths of them, from 2001 to 2286. Fewer digits may be a date.
_EPOCH = re.compile(r"(?P<seconds>\d{10})(?:\d{3}|\d{6})?(?:\.\d+)?")
_YEAR_FIRST = re.compile(r"\D*\d{4}")
# A part that a date lacks is taken from the default, and so differs between these.
_DEFAULTS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))


def date_in(
    fields: Mapping[str, object], keys: tuple[str, ...]
) -> tuple[datetime | None, Notice | None]:
    """Return the first date under one of the keys, or else a notice if one was not understood."""
    notice = None
    for key in _date_keys(tuple(fields), keys):
        if fields[key] in (None, "", []):
            continue
        try:
            return read_date(fields[key]), None
        except ValueError as error:
            message = f'its {key}, "{str(fields[key])[:60]}", {error}: write it as YYYY-MM-DD'
            notice = notice or Notice(UNREAD_DATE, message)
    return None, notice


@lru_cache(maxsize=256)
def _date_keys(given: tuple[str, ...], wanted: tuple[str, ...]) -> list[str]:
    """Find the wanted keys in any spelling, such as `createdAt` or `date created`."""
    return [key for name in wanted for key in given if re.sub(r"[\W_]", "", key.lower()) == name]


def read_date(value: object) -> datetime:
    """Read a date or a time, as UTC if its zone is unknown. Raises ValueError with the cause."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    text = str(value).strip()
    if epoch := _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(int(epoch["seconds"]), UTC)
    if link := re.fullmatch(r"\[\[(?:[^|]*/(?=\d{4}-))?([^|]*)(?:\|.*)?\]\]", text):
        text = link[1]
    return parse_time(text) or _read_loosely(text)


def _read_loosely(text: str) -> datetime:
    from dateutil import parser  # Slow, and most dates are ISO 8601.

    def parse(default: datetime, dayfirst: bool = False) -> datetime:
        return parser.parse(text, default=default, dayfirst=dayfirst, tzinfos=_offset_or_utc)

    if len(text) > 100 or not re.search(r"\d{4}", text):
        raise ValueError("is not a date with a year of four digits")
    try:
        first, second = map(parse, _DEFAULTS)
        day_first = first if _YEAR_FIRST.match(text) else parse(_DEFAULTS[0], dayfirst=True)
        first.utcoffset()  # It raises for an offset of over a day.
    except (ValueError, ArithmeticError):
        raise ValueError("is not a date") from None
    if first != second:
        raise ValueError("is only part of a date")
    if first != day_first:
        raise ValueError("may have the day or the month first")
    return first


def _offset_or_utc(_: str | None, offset: int | None) -> int:
    return offset or 0
