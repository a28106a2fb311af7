"""Loose matching of names: globs, and spellings that differ only in form."""

import fnmatch
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache


def glob_matches(glob: str, text: str) -> bool:
    """`*` matches anything, `/` and `:` included. Every other character stands for itself."""
    return _compiled(glob).match(text) is not None


def any_glob(globs: Iterable[str]) -> re.Pattern[str]:
    """Its `match` is that of any of them, and with none it matches nothing."""
    return re.compile("|".join(_compiled(glob).pattern for glob in globs) or "(?!)")


@lru_cache(maxsize=1024)
def _compiled(glob: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(re.sub(r"[\[?]", r"[\g<0>]", glob)))


def fold(name: str) -> str:
    """The same for names that differ only in case, outer spaces, or `_` for `-`."""
    return unicodedata.normalize("NFC", name.strip().casefold()).replace("_", "-")


@lru_cache(maxsize=1024)
def field_name(key: str) -> str:
    """A key of a settings file as the schema spells it."""
    return fold(key).replace("-", "_")
