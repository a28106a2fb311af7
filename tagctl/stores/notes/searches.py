"""The tags by which a vault's saved searches choose notes: its bases, and queries in its notes."""

import re

from tagctl.markup.program import OBSIDIAN, OBSIDIAN_TAG
from tagctl.policy.document import Document

_QUERY = re.compile(
    r"(?ms)^[ \t>]*(```|~~~)[`~]*[ \t]*(?:base|query|dataview|dataviewjs|tasks)\b(.*?)(?:\1|\Z)"
)
_QUOTED_WORD = re.compile(r"""(?=["']([^\s"'\\()]+)\\?["'])""")
_MARKED_TAG = re.compile(rf"(?:\btag:#?|(?<![\w#])#)({OBSIDIAN_TAG})")


def queries_in(text: str) -> str:
    """Return the code of a note's embedded bases and searches, and of its plugins' queries."""
    return "\n".join(code for _, code in _QUERY.findall(text))


def search_in(path: str, code: str) -> Document:
    """Return a search with its `#tags`, and the quoted words on its lines that speak of tags."""
    of_tags = "\n".join(line for line in code.splitlines() if "tag" in line.lower())
    words = [*_QUOTED_WORD.findall(of_tags), *_MARKED_TAG.findall(code)]
    return Document(path, tuple(dict.fromkeys(map(OBSIDIAN.tag_for, words))), "", program=OBSIDIAN)
