"""YAML front matter as people write it, with the place of each part so that tags can be spliced."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from tagctl.markup.program import ANY_PROGRAM, SAVED_LIST, Program
from tagctl.util.invisible import INVISIBLE, invisible_advice, invisible_in_yaml
from tagctl.util.yaml_nodes import compose

MAX_CHARS = 100_000
LINE_END = r"(?:\r\n|\n|\r)"
_OPENING = re.compile(rf"(?P<lead>\s*)---[ \t]*(?:(?<=[ \t])#[^\r\n]*)?{LINE_END}")
_OTHER_FORMAT = re.compile(r'\s*(?:\+\+\+|;;;|---[ \t]*[A-Za-z]+[\r\n]|\{\s*"[^"]*"\s*:)')
_CLOSING = re.compile(rf"(?<![^\r\n])(?:---|\.\.\.)[ \t]*(?:{LINE_END}|\Z)")
_LOOKS_LIKE_A_KEY = re.compile(r"\s*(?:#.*\s+)*[\w \"'-]+:(?:\s|\Z)")
_HASHTAG = re.compile(r"(?:^[^:\r\n]*:|^\s*-)[ \t]+#\w", re.MULTILINE)
# A comment of nothing but #words. One that ends in a colon is a key that was commented out.
_COMMENTED_TAGS = re.compile(r"(?<![^\r\n])[^#\r\n]*(?:#\w[^\s#,]*(?<!:)[ \t,]*)+(?![^\r\n])")
_PIECE_OF_A_LIST = re.compile(r"""^\[\s*["']|["']\s*\]$""")
# Code that Templater, Liquid and the like, or an editor's snippet, will replace with text.
_TEMPLATE = re.compile(r"(?s)[<{]%(?:.{0,500}?%[>}])?|(?:\{\{|\$\{)(?:.{0,500}?\}+)?")
_PIECES = "a tag looks like a list, or a piece of one, that was saved as text"
_TEMPLATED = "its tags hold a template's code, so what they will be is not known"
_COMMENTED = "a tag starts with #, which makes it a YAML comment: remove the #"
_RULES_OR_FRONT_MATTER = "it opens with --- lines that may be front matter or horizontal rules"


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
    doubt: str | None = None
    """Why the tags may not be what they seem, or may be somewhere else."""

    @property
    def key(self) -> str:
        """The key of the tags, as it is written."""
        return str(self.entry[0].value) if self.entry else "tags"

    @property
    def string(self) -> str | None:
        """The value of the tags, if it is text and not a list."""
        is_text = self.entry and self.tags and isinstance(self.entry[1], ScalarNode)
        return str(self.entry[1].value) if self.entry and is_text else None


def read_front_matter(text: str, program: Program = ANY_PROGRAM) -> FrontMatter:
    """Parse a note's front matter, if it has any. Raises Unreadable if its tags are unknown."""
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
    entries = [pair for pair in pairs if _is_tags_key(pair[0].value)]
    if len(entries) > 1 or any(key.value == "<<" for key, _ in pairs):
        raise Unreadable("its front matter gives tags twice, or merges other keys in")
    entry = entries[0] if entries else None
    # Below a blank line, with no tags, or with only a heading in it, it may be text between rules.
    if entry is None and (opening["lead"] or (root is None and yaml.strip())):
        return FrontMatter(text, doubt=_RULES_OR_FRONT_MATTER)
    others = ((key.value, _field_value(value)) for key, value in pairs if (key, value) != entry)
    fields = {key: value for key, value in others if value is not None}
    tags = _read_tags(yaml, entry, program) if entry else ()
    doubt = _PIECES if any(map(_PIECE_OF_A_LIST.search, tags)) else None
    if entry and _has_commented_tags(yaml, entry, pairs):
        doubt = _COMMENTED
    if any(map(_TEMPLATE.search, tags)):
        tags, doubt = _without_templates(tags), _TEMPLATED
    return FrontMatter(text[closing.end() :], yaml, start, root, entry, tags, fields, doubt)


def is_null(node: Node) -> bool:
    """Return whether a YAML node is null: empty, `~` or `null`."""
    return str(node.tag).endswith(":null")


def _is_tags_key(key: str) -> bool:
    visible = re.sub(INVISIBLE, "", key)
    if visible.lower() not in ("tags", "tag"):
        return False
    if visible != key:
        raise Unreadable(f"in its tags key, {invisible_advice(key)}")
    return True


def _parse_yaml(yaml: str, lines_before: int) -> MappingNode | None:
    """Parse YAML into nodes, which keep their positions. None if it holds nothing."""
    if len(yaml) > MAX_CHARS or re.search(r"[\[{]{50}", yaml):
        raise Unreadable(f"its front matter is over {MAX_CHARS:,} characters, or nested too deeply")
    try:
        root = compose(yaml)
    except (YAMLError, AssertionError, OverflowError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {lines_before + mark.line + 1}" if mark else ""
        raise _invalid(f"is not valid YAML{place}", yaml, lines_before) from None
    if root is not None and not isinstance(root, MappingNode):
        raise _invalid("is not a set of keys and values", yaml, lines_before)
    return root


def _invalid(problem: str, yaml: str, lines_before: int) -> Unreadable:
    if hidden := invisible_in_yaml(yaml):
        problem += f", and at line {lines_before + hidden[0]} {hidden[1]}"
    return Unreadable(f"its front matter {problem}")


def _field_value(node: Node) -> object:
    """Return a node as text or a list of texts, or None if it is neither."""
    if isinstance(node, SequenceNode):
        items = node.value
        if len(items) == 1 and isinstance(items[0], SequenceNode):  # A [[link]] with no quotes.
            items = items[0].value
        return [item.value for item in items if isinstance(item, ScalarNode)]
    return node.value if isinstance(node, ScalarNode) and not is_null(node) else None


def _read_tags(yaml: str, entry: tuple[Node, Node], program: Program) -> tuple[str, ...]:
    """Return the tags under the `tags` key, whether they are a list or one string."""
    key, value = entry
    items = value.value if isinstance(value, SequenceNode) else [value]
    if not all(isinstance(item, ScalarNode) for item in items):
        if _TEMPLATE.search(yaml, value.start_mark.index, value.end_mark.index):
            raise Unreadable(_TEMPLATED)  # To YAML, {{date}} is a mapping.
        raise Unreadable('a tag is not plain text: write "scope:global" with no space, or quote it')
    written = [item.value for item in items if not is_null(item) and item.value.strip()]
    if re.search("[\ud800-\udfff]", "".join(written)):
        raise Unreadable("a tag holds half of a surrogate pair")
    end = max(value.end_mark.index, key.end_mark.index)
    entry_text = yaml[key.start_mark.index : end] + re.split(LINE_END, yaml[end:], maxsplit=1)[0]
    if len(written) < len(items) and _HASHTAG.search(entry_text):
        raise Unreadable(_COMMENTED)
    if isinstance(value, SequenceNode) or not written:
        return tuple(written)
    if hidden := invisible_in_yaml(entry_text):
        raise Unreadable(f"among its tags {hidden[1]}")
    if _TEMPLATE.search(written[0]):
        # Spaces and commas inside the code do not part tags.
        return tuple(program.split(key.value, _TEMPLATE.sub("{{}}", written[0])))
    if SAVED_LIST.fullmatch(written[0]):
        return _list_in(written[0])
    return tuple(program.split(key.value, written[0]))


def _has_commented_tags(
    yaml: str, entry: tuple[Node, Node], pairs: Sequence[tuple[Node, Node]]
) -> bool:
    """Whether a comment between the tags' key and the next was probably meant as tags."""
    key, value = entry
    items = value.value if isinstance(value, SequenceNode) else [value]
    later_keys = (each.start_mark.index for each, _ in pairs[pairs.index(entry) + 1 :])
    starts = [key.end_mark.index, *(item.end_mark.index for item in items)]
    ends = [*(item.start_mark.index for item in items), next(later_keys, len(yaml))]
    gaps = (yaml[start:end] for start, end in zip(starts, ends, strict=True))
    return any(map(_COMMENTED_TAGS.search, gaps))


def _without_templates(tags: tuple[str, ...]) -> tuple[str, ...]:
    """Drop the tags that hold code, which a [list] may have cut into several at its commas."""
    masked = _TEMPLATE.sub("{{}}", "\0".join(tags))
    return tuple(tag for tag in masked.split("\0") if tag.strip() and "{{}}" not in tag)


def _list_in(string: str) -> tuple[str, ...]:
    """Read a list that was saved as text, as models send one."""
    try:
        return read_front_matter(f"---\ntags: {string.strip()}\n---\n").tags
    except Unreadable:
        raise Unreadable("its tags look like a list that was saved as text, and broken") from None
