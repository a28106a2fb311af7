"""A registry's regular expression, with a time limit, so that no tag can hang a command."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

# A match takes microseconds. A pattern that has run out of time once gets less of it afterwards,
# or a bank full of such tags would still take hours.
FIRST_LIMIT_SECONDS = 0.1
LATER_LIMIT_SECONDS = 0.001
# `regex` writes repeats out when it compiles, and that has no time limit.
_MOST_PARTS = 200_000
_TOKENS = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(?P<count>\d{1,12})(?:,\d*)?\}|.", re.DOTALL
)

# Patterns are in the syntax of `re`, where "{e}" and "[:alpha:]" are plain text. In `regex` they
# would mean a fuzzy match and a class.
_SPECIAL_ONLY_IN_REGEX = re.compile(
    r"\\N\{[^}]*\}|\\.|\{\d*,?\d*\}|(?P<plain>\{|(?<=\[):)", re.DOTALL
)


class Pattern:
    """A regular expression for whole values. `too_slow_for` has those that ran out of time."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.too_slow_for: set[str] = set()

    def matches(self, value: str) -> bool:
        """Whether the whole value matches. One that cannot be judged in time does not."""
        limit = LATER_LIMIT_SECONDS if self.too_slow_for else FIRST_LIMIT_SECONDS
        try:
            if self._compiled is None:
                return False
            return self._compiled.fullmatch(value, timeout=limit, concurrent=False) is not None
        except TimeoutError:
            self.too_slow_for.add(value)
            return False

    @cached_property
    def _compiled(self) -> "regex.Pattern[str] | None":
        """The compiled pattern, or None for a broken one, which lint reports."""
        import regex  # Slow, and many commands meet no value that needs a pattern.

        if _expanded_size(self.text) > _MOST_PARTS:
            raise TimeoutError
        escaped = _SPECIAL_ONLY_IN_REGEX.sub(
            lambda m: f"\\{m[0]}" if m["plain"] else m[0], self.text
        )
        try:
            return regex.compile(escaped, regex.VERSION0)
        except (regex.error, OverflowError, RecursionError, ValueError):
            return None


def _expanded_size(pattern: str) -> int:
    """Roughly how many parts a pattern has once each `{n}` has been written out."""
    groups = [[0]]  # The sizes of the parts of each group that is open.
    for token in _TOKENS.finditer(pattern):
        if token[0] == "(":
            groups.append([0])
        elif token[0] == ")" and len(groups) > 1:
            size = sum(groups.pop())
            groups[-1].append(size)
        elif token["count"]:
            groups[-1][-1] *= max(1, int(token["count"]))
        else:
            groups[-1].append(1)
    return sum(map(sum, groups))
