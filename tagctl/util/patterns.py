"""Loose matching of names: globs, and spellings that differ only in form."""

import fnmatch
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache


def glob_matches(glob: str, text: str) -> bool:
    """Whether text matches a glob, where only `*` is special, and matches `/` and `:` too."""
    return _compiled(glob).match(text) is not None


def glob_occurs(glob: str, text: str) -> bool:
    """Whether some part of a text matches a glob, in any letter case."""
    return glob_matches(f"*{glob.casefold()}*", text.casefold())


def any_glob(globs: Iterable[str]) -> re.Pattern[str]:
    """Compile globs into one pattern that matches what any does. With none, nothing matches."""
    return re.compile("|".join(_compiled(glob).pattern for glob in globs) or "(?!)")


@lru_cache(maxsize=1024)
def _compiled(glob: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(re.sub(r"[\[?]", r"[\g<0>]", glob)))


def fold(name: str) -> str:
    """Normalise a name, so that letter case, outer spaces and `_` for `-` make no difference."""
    return unicodedata.normalize("NFC", name.strip().casefold()).replace("_", "-")


@lru_cache(maxsize=1024)
def field_name(key: str) -> str:
    """Spell a key of a settings file as the schema does: lower case, with underscores."""
    return fold(key).replace("-", "_")


def literal_pattern(text: str) -> str:
    """Escape text for a pattern. re.escape also escapes spaces and hyphens, which reads badly."""
    return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", text)


def literal_text(pattern: str) -> str | None:
    """Return the one text that a pattern spells out, or None. A dot is taken for itself."""
    if re.fullmatch(r"(?:[^\\^$*+?{}\[\]|()]|\\\W)+", pattern) is None:
        return None
    return re.sub(r"\\(.)", r"\1", pattern)
