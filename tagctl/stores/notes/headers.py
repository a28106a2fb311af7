"""Read a note's header of any kind. Only YAML front matter at its very top is ever edited."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from tagctl.markup.front_matter import MAX_CHARS, FrontMatter, Unreadable, read_front_matter
from tagctl.markup.program import Program
from tagctl.util.files import plain_line_ends
from tagctl.util.invisible import INVISIBLE, invisible_advice, invisible_in_toml
from tagctl.util.jsonlines import is_text

_TOML = re.compile(r"\s*\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$", re.DOTALL | re.MULTILINE)
# Logseq's and Dataview's, then Org's, Pandoc's, MDX's, and Templater's code, which may write one.
_HEADER_LINE = re.compile(r"(?i)(?:- )?[\w-]+::(?:\s|$)|#\+\w+:|% \S|export const \w+ *=|<%")
# Pelican's and MultiMarkdown's `Key:`, Nikola's `.. key:`, reST's `:key:` and TOML's `key =`.
_KEY = re.compile(r"[ \t]*(?:\.\. |:)?(\w[\w -]{0,40})[:=]")
_HEADER_KEY = re.compile(r"title|tags?|authors?|category|categories|keywords|layout|slug")
# Prose opens with these too, so one alone is no sign of a header.
_COMMON_KEY = re.compile(
    r"date|modified|updated|status|draft|summary|description|lang|template|url|permalink|save_as"
)
_SPEAKERS = {"user", "human", "assistant", "agent", "system"}
_FENCE = re.compile(r"[-\u2013\u2014*_=+][-\u2013\u2014*_=+ \t]*\n\s*")
_DASHED_BLOCK = re.compile(r"-{4,}[ \t]*\n\s*[\w-]+:\s(?:.*\n){1,40}?-{3,}")
_COMMENT = re.compile(r"<!--(.*?)(?:-->\s*|\Z)", re.DOTALL)
_TAGS_PROPERTY = re.compile(r"(?im)^(?:- | *)tags::(.*)")
# Front matter that a comment, a template's code or a heading has pushed down.
_LOWER_FRONT_MATTER = re.compile(
    r"(?:(?!```|~~~).*\n){1,12}?---[ \t]*\n"
    r"(?:.+\n){0,40}?(?i:tags?|title|aliases):.*\n(?:.*\n){0,40}?---"
)
_HIDDEN_OPENING = re.compile(rf"{INVISIBLE}+---|---[ \t]*{INVISIBLE}")


@lru_cache(maxsize=4)  # A write reads its note before, during and after.
def read_header(text: str, program: Program) -> FrontMatter:
    """Return a note's tags, fields and body, with a doubt if they must not be edited."""
    if text.lstrip().startswith("+++"):
        return _read_toml(plain_line_ends(text))
    front = read_front_matter(text, program)
    if front.doubt:
        return front
    if front.yaml is None:
        return _without_front_matter(text, program)
    if program.needs_first_line and not text.startswith("---"):
        return replace(front, doubt="its front matter is ignored, since a blank line is above it")
    keys = [str(key.value) for key, _ in front.root.value] if front.root else []
    if program.needs_strict_yaml and len(set(keys)) < len(keys):
        return replace(front, doubt="its front matter is ignored, since it gives a key twice")
    if program.needs_strict_yaml and text.startswith("...", front.start + len(front.yaml)):
        return replace(front, doubt="its front matter may be ignored: close it with ---")
    if "taxonomies" in keys:
        return replace(front, doubt="Zola reads its tags under taxonomies, and not at the top")
    return replace(front, doubt=program.why_unsure(front.key, front.string))


def _without_front_matter(text: str, program: Program) -> FrontMatter:
    top = plain_line_ends(text.lstrip(" \t\r\n")[:4_000])
    if _HIDDEN_OPENING.match(top):
        raise Unreadable(f"in its first line {invisible_advice(top)}")
    if _LOWER_FRONT_MATTER.match(top) and not _HEADER_LINE.match(top):
        return FrontMatter(text, doubt="it seems to have front matter below its first line")
    if _opens_with_header(top):
        listed = _TAGS_PROPERTY.search(top.partition("\n\n")[0])
        # To Obsidian, such a line is text.
        tags = _property_tags(listed[1]) if listed and not program.has_body_tags else ()
        doubt = "its first line may be a header, and nothing is put above one"
        return FrontMatter(text, tags=tags, doubt=doubt)
    return FrontMatter(text)


def _opens_with_header(top: str) -> bool:
    """Whether a note opens with what some program may read as a header: bare, fenced or hidden."""
    while comment := _COMMENT.match(top):
        found = filter(None, map(_KEY.match, comment[1].split("\n")))
        if _are_header_keys([each[1].strip().lower() for each in found]):
            return True
        top = top[comment.end() :]
    if _HEADER_LINE.match(top) or _DASHED_BLOCK.match(top):
        return True
    if fence := _FENCE.match(top):
        top = top[fence.end() :]
    keys, is_closed = _opening_keys(top)
    is_transcript = len(_SPEAKERS.intersection(keys[:2])) == 2
    return not is_transcript and _are_header_keys(keys, is_closed)


def _opening_keys(top: str) -> tuple[list[str], bool]:
    """Return the keys of the first `key: value` lines, and whether a fence closes them."""
    keys: list[str] = []
    for line in top.split("\n"):
        continues_a_value = keys and line.strip() and line.startswith((" ", "\t", "- "))
        if found := _KEY.match(line):
            keys.append(found[1].strip().lower())
        elif not continues_a_value:
            return keys, line.startswith("---")
    return keys, False


def _are_header_keys(keys: list[str], is_closed: bool = False) -> bool:
    common = {key for key in keys if _COMMON_KEY.fullmatch(key)}
    return any(map(_HEADER_KEY.fullmatch, keys)) or len(common) >= (1 if is_closed else 2)


def _property_tags(value: str) -> tuple[str, ...]:
    """Return the tags in a value such as `a, [[b c]] #d`."""
    found = re.findall(r"#?\[\[(.+?)\]\]|#([^\s,]+)|([^\s,#][^,#\[]*)", value)
    return tuple("".join(groups).strip() for groups in found)


def _read_toml(text: str) -> FrontMatter:
    """Read Hugo's or Zola's front matter."""
    found = _TOML.match(text)
    if found is None or len(found[1]) > MAX_CHARS:
        raise Unreadable(f"its front matter has no closing +++ within {MAX_CHARS:,} characters")
    toml = "\n" * text.count("\n", 0, found.start(1)) + found[1]  # So that lines count as here.
    try:
        table = tomllib.loads(toml)
    except (ValueError, RecursionError) as error:
        cause = ", where ".join(filter(None, (str(error), invisible_in_toml(toml, error))))
        raise Unreadable(f"its front matter is not valid TOML: {cause}") from None
    tags = [*_toml_tags(table), *_toml_tags(table.get("taxonomies"))]
    fields = {key: _as_field(value) for key, value in table.items() if key.lower() != "tags"}
    return FrontMatter(
        text[found.end() :],
        tags=tuple(tags),
        fields={key: value for key, value in fields.items() if value is not None},
        doubt="its front matter is TOML, which tagctl only reads",
    )


def _toml_tags(table: object) -> Iterable[str]:
    for key, value in table.items() if isinstance(table, dict) else ():
        if key.lower() == "tags":
            tags = value if isinstance(value, list) else [value]
            if not all(map(is_text, tags)):
                raise Unreadable("a tag is not plain text: put quotes around it")
            yield from (tag for tag in tags if tag.strip())


def _as_field(value: Any) -> object:
    """Return a value as text or a list of texts, as YAML's are, or None for a table."""
    if isinstance(value, list):
        return [_as_field(item) for item in value if not isinstance(item, dict | list)]
    if isinstance(value, bool):
        return str(value).lower()
    return None if isinstance(value, dict) else str(value)
