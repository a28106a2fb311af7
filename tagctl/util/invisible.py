"""Name a character that looks like a space, or like nothing, and so hides a syntax error."""

import re
import unicodedata

INVISIBLE = "[\u00a0\u00ad\u1680\u2000-\u200f\u202a-\u202f\u205f-\u2064\u3000\ufeff]"
# In an indent, beside a dash or beside a key's colon, where YAML takes it for part of a word.
_IN_YAML_SYNTAX = re.compile(
    rf"""(?m)^[ \t]*(?:-[ \t]*)?(?:[\w"'.-]+(?::[ \t]*|(?=.:)))?({INVISIBLE})"""
)


def invisible_in_yaml(text: str) -> tuple[int, str] | None:
    """Return the line of the first such character in YAML's own syntax, and what to say of it."""
    found = _IN_YAML_SYNTAX.search(text)
    if found is None:
        return None
    return text.count("\n", 0, found.start(1)) + 1, invisible_advice(found[1])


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
