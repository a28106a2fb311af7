"""Parse YAML into nodes, which keep their positions."""

import re
import warnings

from ruamel.yaml import YAML
from ruamel.yaml.nodes import Node
from ruamel.yaml.reader import Reader

_INDENT_OR_TAB = re.compile(r"(?P<indent>(?<![^\r\n])[ \t]+(?=[^\s#\0]))|\t")


class _TabReader(Reader):
    """Shows the scanner a space for each tab that is not indentation. Values keep their tabs.

    YAML allows a tab wherever it allows a space between words, and ruamel.yaml does not.
    """

    _spaced: str | None = None

    def peek(self, index: int = 0) -> str:
        if self._spaced is None:
            self._spaced = _INDENT_OR_TAB.sub(lambda found: found["indent"] or " ", self.buffer)
        return self._spaced[self.pointer + index]


def compose(text: str) -> Node | None:
    """Return the root node, or None for a document that holds nothing. Raises ruamel's errors."""
    yaml = YAML(typ="safe", pure=True)
    if "\t" in text:  # It is slower.
        yaml.Reader = _TabReader
    with warnings.catch_warnings(action="ignore"):
        root: Node | None = yaml.compose(text)
    return root
