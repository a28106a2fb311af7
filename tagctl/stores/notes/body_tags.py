"""Find the `#tags` that Obsidian sees in a note's text: none in code, links, HTML or maths."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from tagctl.policy.program import OBSIDIAN, OBSIDIAN_TAG

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline

# It starts a word, though emphasis may open between the two.
_HASHTAG = re.compile(rf"(?:(?<!\S)|(?<=[*~=])(?<!\w[*~=])(?<!\w[*~=]{{2}}))#({OBSIDIAN_TAG})")
_MAY_HAVE_ONE = re.compile(rf"(?<![\w#/])#{OBSIDIAN_TAG}")
_WIKILINK_OR_MATHS = re.compile(r"\[\[[^\[\]\n]+\]\]|\$\$[^$]+\$\$|\$(?!\s)[^$\n]+(?<!\s)\$(?!\d)")


@lru_cache(maxsize=4)  # A write reads its note before, during and after.
def body_tags(text: str) -> tuple[str, ...]:
    """Return each tag once, without its `#`."""
    if not _MAY_HAVE_ONE.search(text):  # Parsing costs a hundred times as much.
        return ()
    return tuple(dict.fromkeys(tag for tag in _hashtags(text) if not OBSIDIAN.why_ignored(tag)))


def _hashtags(text: str) -> Iterator[str]:
    parser = _parser()
    references: dict[str, object] = {}
    for block in parser.parse(text, references):
        if block.type != "inline" or not _MAY_HAVE_ONE.search(block.content):
            continue
        links_open = 0
        for token in parser.inline.parse(block.content, parser, references, []):
            if token.type in ("link_open", "link_close"):
                links_open += token.nesting
            elif token.type == "hashtag" and not links_open:
                yield token.content


@cache
def _parser() -> "MarkdownIt":
    """A parser of blocks, with Obsidian's syntax among its inline rules."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable("table")
    parser.core.ruler.enableOnly(["normalize", "block"])
    parser.inline.ruler.before("link", "wikilink_or_maths", _skip_wikilink_or_maths)
    parser.inline.ruler.push("hashtag", _read_hashtag)
    return parser


def _skip_wikilink_or_maths(state: "StateInline", silent: bool) -> bool:
    found = _WIKILINK_OR_MATHS.match(state.src, state.pos, state.posMax)
    if found:
        state.pos = found.end()
    return found is not None


def _read_hashtag(state: "StateInline", silent: bool) -> bool:
    found = _HASHTAG.match(state.src, state.pos, state.posMax)
    if found is None:
        return False
    if not silent:
        state.push("hashtag", "", 0).content = found[1]
    state.pos = found.end()
    return True
