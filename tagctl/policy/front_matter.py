"""YAML front matter as people write it, with the place of each part so that tags can be spliced."""

import re
import warnings
from dataclasses import dataclass, field

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

MAX_CHARS = 100_000
LINE_END = r"(?:\r\n|\n|\r)"
_OPENING = re.compile(rf"(?P<lead>\s*)---[ \t]*(?:(?<=[ \t])#[^\r\n]*)?{LINE_END}")
_OTHER_FORMAT = re.compile(r'\s*(?:\+\+\+|;;;|---[ \t]*[A-Za-z]+[\r\n]|\{\s*"[^"]*"\s*:)')
_CLOSING = re.compile(rf"(?<![^\r\n])(?:---|\.\.\.)[ \t]*(?:{LINE_END}|\Z)")
_LOOKS_LIKE_A_KEY = re.compile(r"\s*(?:#.*\s+)*[\w \"'-]+:(?:\s|\Z)")
_HASHTAG = re.compile(r"(?:^[^:\r\n]*:|^\s*-)[ \t]+#\w", re.MULTILINE)


class Unreadable(Exception):
    """There is front matter, and what it says of tags cannot be known."""


@dataclass(frozen=True)
class FrontMatter:
    """A note split into its YAML and its body, with the tags and fields that the YAML gives.

    The nodes' positions are offsets into `yaml`, which starts at `start` in the note.
    """

    body: str
    yaml: str | None = None
    start: int = 0
    root: MappingNode | None = None
    entry: tuple[Node, Node] | None = None
    """The key and the value of the tags."""
    tags: tuple[str, ...] = ()
    fields: dict[str, object] = field(default_factory=dict)
    """The other keys whose values are text or lists of text."""
    doubtful: bool = False
    """It opens with something that may or may not be front matter."""


def read_front_matter(text: str, spaces_separate: bool = False) -> FrontMatter:
    """Parse a note's front matter, if it has any. Raises Unreadable if its tags are in doubt.

    With `spaces_separate`, `tags: a b` is two tags.
    """
    if _OTHER_FORMAT.match(text):
        raise Unreadable("its front matter is TOML, JSON or marked with a language: use plain YAML")
    opening = _OPENING.match(text)
    if opening is None:
        return FrontMatter(text)
    start, closing = opening.end(), _CLOSING.search(text, opening.end())
    if closing is None or opening["lead"]:
        if not _LOOKS_LIKE_A_KEY.match(text[start : start + 2_000]):
            return FrontMatter(text)  # A horizontal rule.
        if closing is None:
            raise Unreadable("its front matter has no closing ---")
    yaml = text[start : closing.start()]
    root = _parse_yaml(yaml, len(re.findall(LINE_END, text[:start])))
    pairs = []
    if root is not None:
        pairs = [(key, value) for key, value in root.value if isinstance(key, ScalarNode)]
    entries = [pair for pair in pairs if pair[0].value.lower() in ("tags", "tag")]
    if len(entries) > 1 or any(key.value == "<<" for key, _ in pairs):
        raise Unreadable("its front matter gives tags twice, or merges other keys in")
    entry = entries[0] if entries else None
    # Below a blank line, with no tags, or with only a heading in it, it may be text between rules.
    if entry is None and (opening["lead"] or (root is None and yaml.strip())):
        return FrontMatter(text, doubtful=True)
    others = ((key.value, _field_value(value)) for key, value in pairs if (key, value) != entry)
    fields = {key: value for key, value in others if value is not None}
    tags = _read_tags(yaml, entry, spaces_separate) if entry else ()
    return FrontMatter(text[closing.end() :], yaml, start, root, entry, tags, fields)


def is_null(node: Node) -> bool:
    """Return whether a YAML node is null: empty, `~` or `null`."""
    return str(node.tag).endswith(":null")


def _parse_yaml(yaml: str, lines_before: int) -> MappingNode | None:
    """Parse YAML into nodes, which keep their positions. None if it holds nothing."""
    if len(yaml) > MAX_CHARS or re.search(r"[\[{]{50}", yaml):
        raise Unreadable(f"its front matter is over {MAX_CHARS:,} characters, or nested too deeply")
    try:
        with warnings.catch_warnings(action="ignore"):
            root = YAML(typ="safe", pure=True).compose(yaml)
    except (YAMLError, AssertionError, OverflowError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {lines_before + mark.line + 1}" if mark else ""
        raise Unreadable(f"its front matter is not valid YAML{place}") from None
    if root is not None and not isinstance(root, MappingNode):
        raise Unreadable("its front matter is not a set of keys and values")
    return root


def _field_value(node: Node) -> object:
    """Return a node as text or a list of texts, or None if it is neither."""
    if isinstance(node, SequenceNode):
        return [item.value for item in node.value if isinstance(item, ScalarNode)]
    return node.value if isinstance(node, ScalarNode) and not is_null(node) else None


def _read_tags(yaml: str, entry: tuple[Node, Node], spaces_separate: bool) -> tuple[str, ...]:
    """Return the tags under the `tags` key, whether they are a list or one string."""
    key, value = entry
    items = value.value if isinstance(value, SequenceNode) else [value]
    if not all(isinstance(item, ScalarNode) for item in items):
        raise Unreadable('a tag is not plain text: write "scope:global" with no space, or quote it')
    written = [item.value for item in items if not is_null(item) and item.value.strip()]
    if re.search("[\ud800-\udfff]", "".join(written)):
        raise Unreadable("a tag holds half of a surrogate pair")
    end = max(value.end_mark.index, key.end_mark.index)
    entry_text = yaml[key.start_mark.index : end] + re.split(LINE_END, yaml[end:], maxsplit=1)[0]
    if len(written) < len(items) and _HASHTAG.search(entry_text):
        raise Unreadable("a tag starts with #, which makes it a YAML comment: remove the #")
    if isinstance(value, SequenceNode) or not written:
        return tuple(written)
    parts = [part.strip() for part in re.split(r"[,\n]", written[0]) if part.strip()]
    words = [word for part in parts for word in part.split()]
    # "machine learning" is one tag, but "a:1 b:2" is two.
    all_look_like_tags = all(re.search(r"^#.|.:.", word) for word in words)
    return tuple(words if spaces_separate or all_look_like_tags else parts)
