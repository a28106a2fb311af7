"""Times and durations as people and stores write them."""

import re
from datetime import UTC, datetime, timedelta

DURATION_HINT = "give a time such as 90s, 30m, 24h or 7d"
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}


def parse_duration(text: str) -> timedelta | None:
    """Read a duration such as `90s`, `1.5h` or `0`, or return None if the text is not one."""
    match = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhd])|0", text.strip().lower())
    if match is None:
        return None
    if match[0] == "0":
        return timedelta(0)
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2]])


def parse_time(*candidates: object) -> datetime | None:
    """Read the first candidate that is an ISO 8601 date or time, as UTC if it has no zone."""
    for candidate in candidates:
        try:
            time = datetime.fromisoformat(str(candidate).strip())
        except ValueError:
            continue
        return time if time.tzinfo else time.replace(tzinfo=UTC)
    return None
