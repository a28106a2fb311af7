"""Name a character that looks like a space, or like nothing, and so hides a syntax error."""

import re
import unicodedata
from collections.abc import Iterable

INVISIBLE = "[\u00a0\u00ad\u1680\u2000-\u200f\u202a-\u202f\u205f-\u2064\u3000\ufeff]"
# In an indent, beside a dash or beside a key's colon, where YAML takes it for part of a word.
_IN_YAML_SYNTAX = re.compile(
    rf"""(?m)^[ \t]*(?:-[ \t]*)?(?:[\w"'.-]+(?::[ \t]*|(?=.:)))?({INVISIBLE})"""
)


def invisible_in_yaml(text: str, faulty_lines: Iterable[int] = ()) -> tuple[int, str] | None:
    """Find such a character on a faulty line or in YAML's syntax. Returns its line and advice."""
    if found := _IN_YAML_SYNTAX.search(text):
        return text.count("\n", 0, found.start(1)) + 1, invisible_advice(found[1])
    lines = dict(enumerate(text.split("\n"), start=1))
    for number in faulty_lines:
        if re.search(INVISIBLE, lines.get(number, "")):
            return number, invisible_advice(lines[number])
    return None


def invisible_at(text: str, position: int) -> str | None:
    """Return what to say of the character at which a parser stopped, if it is such a one."""
    found = re.compile(INVISIBLE).match(text, position)
    return invisible_advice(found[0]) if found else None


def invisible_in_toml(text: str, error: Exception) -> str | None:
    """Like `invisible_at`, for an error of tomllib's, which has its place only in its message."""
    place = re.search(r"at line (\d+), column (\d+)", str(error))
    if place is None:
        return None
    return invisible_at(text.split("\n")[int(place[1]) - 1], int(place[2]) - 1)


def invisible_advice(text: str) -> str:
    """Name the first such character of a text that has one, and say what to do."""
    char = re.findall(INVISIBLE, text)[0]
    remedy = "a plain space in its place" if char.isspace() else "the line again without it"
    name = unicodedata.name(char).lower()
    return f"there is an invisible U+{ord(char):04X} ({name}): type {remedy}"
