"""Find the `#tags` that Obsidian sees in a note's text: none in code, links, HTML or maths."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from tagctl.markup.program import OBSIDIAN, OBSIDIAN_TAG
from tagctl.util.files import plain_line_ends

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline

# It starts a word, though emphasis may open between the two.
_HASHTAG = re.compile(rf"(?:(?<!\S)|(?<=[*~=])(?<!\w[*~=])(?<!\w[*~=]{{2}}))#({OBSIDIAN_TAG})")
_MAY_HAVE_ONE = re.compile(rf"(?<![\w#/])#{OBSIDIAN_TAG}")
_WIKILINK_OR_MATHS = re.compile(r"\[\[[^\[\]\n]+\]\]|\$\$[^$]+\$\$|\$(?!\s)[^$\n]+(?<!\s)\$(?!\d)")
_FOOTNOTE_LABEL = re.compile(r"(?m)^([ \t>]*)\[\^[^\[\]\s]+\]:[ \t]*")
_ELEMENT = re.compile(r"</?([A-Za-z][A-Za-z0-9-]*)")
_ENDED_BY_COMMONMARK = ("pre", "script", "style", "textarea")
_VOID_ELEMENT = re.compile(r"(?i)area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")


@lru_cache(maxsize=4)  # A write reads its note before, during and after.
def body_tags(text: str) -> tuple[str, ...]:
    """Return each tag once, without its `#`."""
    if not _MAY_HAVE_ONE.search(text):  # Parsing costs a hundred times as much.
        return ()
    return tuple(dict.fromkeys(tag for tag in _hashtags(text) if not OBSIDIAN.why_ignored(tag)))


def _hashtags(text: str) -> Iterator[str]:
    parser = _parser()
    references: dict[str, object] = {}
    # CommonMark takes a footnote for a link reference. It holds its text as a list item does.
    text = _FOOTNOTE_LABEL.sub(r"\1-   ", plain_line_ends(text))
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
    interrupts = ["paragraph", "reference", "blockquote"]  # As the rule that it replaces does.
    parser.block.ruler.at("html_block", _read_html_block, {"alt": interrupts})
    parser.inline.ruler.before("link", "wikilink_or_maths", _skip_wikilink_or_maths)
    parser.inline.ruler.push("hashtag", _read_hashtag)
    return parser


def _read_html_block(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """End HTML with its element. CommonMark goes on to a blank line, which hides the text below."""
    from markdown_it.rules_block.html_block import HTML_SEQUENCES, html_block

    line = _line(state, start)
    # Looking ahead from a line that opens no block would make a long note cost its square.
    if not silent and any(opening.search(line) for opening, _, _ in HTML_SEQUENCES):
        end = _end_of_element(state, start, end)
    return html_block(state, start, end, silent)


def _end_of_element(state: "StateBlock", start: int, end: int) -> int:
    """Return the line after the element that opens this one, or `end` if a gap comes first."""
    element = _ELEMENT.match(_line(state, start))
    if element is None or element[1].lower() in _ENDED_BY_COMMONMARK:
        return end
    name, depth = element[1].lower(), 0
    for number in range(start, end):
        if state.isEmpty(number) or state.sCount[number] < state.blkIndent:
            break
        line = _line(state, number)
        if not _VOID_ELEMENT.fullmatch(name):
            for tag in _ELEMENT.finditer(line):
                if tag[1].lower() == name:
                    depth += -1 if tag[0].startswith("</") else 1
        if depth <= 0 and ">" in line:
            return number + 1
    return end


def _line(state: "StateBlock", number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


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
