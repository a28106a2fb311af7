"""YAML's rules for a single value: which text is a number, and how to write text safely."""

import json
import re

# YAML 1.2's core schema. The parser's own also has dates and 1_000, which JSON has not.
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)"
    r"|(?P<other_base>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|(?P<float>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<not_finite>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))"
)
_NULL_OR_BOOLEAN = re.compile(r"|~|null|Null|NULL|true|True|TRUE|false|False|FALSE")

_SAFE_UNQUOTED = re.compile(r"[^\W\d_][\w/.+-]*")
# Unquoted, these are not text in YAML 1.1 or 1.2, in any letter case.
_RESERVED_WORDS = ("true", "false", "null", "yes", "no", "on", "off", "y", "n")


def parse_number(text: str) -> int | float | None:
    """Return the number that YAML 1.2 reads in unquoted text, or None if it reads none."""
    found = _NUMBER.fullmatch(text)
    if found is None:
        return None
    if found["decimal"]:
        return int(text)
    if found["other_base"]:
        return int(text, 0)
    if found["not_finite"]:
        return float(text.replace(".", ""))
    return float(text)


def reads_as_text(unquoted: str) -> bool:
    """Whether YAML 1.2 takes this for text, rather than for a number, a boolean or null."""
    return not (_NUMBER.fullmatch(unquoted) or _NULL_OR_BOOLEAN.fullmatch(unquoted))


def quote_if_needed(text: str) -> str:
    """Write text so that both YAML 1.1 and 1.2 read it back, with no quotes where that is safe."""
    if _SAFE_UNQUOTED.fullmatch(text) and text.lower() not in _RESERVED_WORDS:
        return text
    return quote(text)


def quote(text: str) -> str:
    """Write text in double quotes on one line, with escapes for what cannot be printed."""
    return "".join(map(_escape, json.dumps(text, ensure_ascii=False)))


def _escape(char: str) -> str:
    if char.isprintable():
        return char
    # JSON would write a surrogate pair, which YAML reads as two characters.
    if ord(char) > 0xFFFF:
        return f"\\U{ord(char):08x}"
    return f"\\u{ord(char):04x}"
