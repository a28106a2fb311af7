"""Read a note's header of any kind. Only YAML front matter at its very top is ever edited."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from tagctl.policy.front_matter import MAX_CHARS, FrontMatter, Unreadable, read_front_matter
from tagctl.policy.program import Program
from tagctl.util.files import plain_line_ends
from tagctl.util.invisible import INVISIBLE, invisible_advice, invisible_in_toml
from tagctl.util.jsonlines import is_text

_TOML = re.compile(r"\s*\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$", re.DOTALL | re.MULTILINE)
# Logseq's and Dataview's, then Org's, Pandoc's, MDX's, and Pelican's and MultiMarkdown's.
_HEADER_LINE = re.compile(
    r"(?i)(?:- )?[\w-]+::(?:\s|$)|#\+\w+:|% \S|export const \w+ *="
    r"|(?:title|tags?|author|category|keywords|layout|slug):\s"
)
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
    if front.root and any(key.value == "taxonomies" for key, _ in front.root.value):
        return replace(front, doubt="Zola reads its tags under taxonomies, and not at the top")
    return replace(front, doubt=program.why_unsure(front.key, front.string))


def _without_front_matter(text: str, program: Program) -> FrontMatter:
    top = plain_line_ends(text.lstrip(" \t\r\n")[:4_000])
    if _HIDDEN_OPENING.match(top):
        raise Unreadable(f"in its first line {invisible_advice(top)}")
    if _HEADER_LINE.match(top):
        listed = _TAGS_PROPERTY.search(top.partition("\n\n")[0])
        # To Obsidian, such a line is text.
        tags = _property_tags(listed[1]) if listed and not program.has_body_tags else ()
        doubt = "its first line may be a header, and nothing is put above one"
        return FrontMatter(text, tags=tags, doubt=doubt)
    if _LOWER_FRONT_MATTER.match(top):
        return FrontMatter(text, doubt="it seems to have front matter below its first line")
    return FrontMatter(text)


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
