"""Errors that a user can act on. Each message says what happened, where, and what to do next."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches


class TagctlError(Exception):
    """Base of every expected failure."""


class InputError(TagctlError):
    """Bad usage, config, registry or input. Running again unchanged will not help."""


class Forbidden(InputError):
    """The token is known and may not do this. A tag-scoped one may still do other things."""

    def __init__(self, message: str, said: str) -> None:
        super().__init__(message)
        self.said = said


class Refused(TagctlError):
    """The gate or a safety limit said no."""


class Incomplete(TagctlError):
    """The work could not be finished now. Running again may finish it."""


class DocumentError(Incomplete):
    """The store refuses one document, or cannot be asked for it. The others are not affected."""


class Halted(Incomplete):
    """The run must stop, and no document is at fault, so none is recorded as failed."""


def from_os(error: OSError) -> TagctlError:
    """Turn an OSError into an error for the user. Only a lack of space counts as passing."""
    place = f"{error.filename}: " if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return Incomplete(f"{place}{error.strerror or error}. Free some space, then run again.")
    return InputError(f"{place}{error.strerror or error}. Check the path and its mode.")


def closest(word: str, known: Iterable[str]) -> str | None:
    """Return the known word that this one most resembles, or None if none is close."""
    matches = get_close_matches(word[:200], list(known), n=1, cutoff=0.7)
    return matches[0] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no known word is close."""
    match = closest(word, known)
    return f' Did you mean "{match}"?' if match else ""
