"""Change the tags in a note's front matter, and no other character."""

import re
from collections.abc import Collection, Sequence

from ruamel.yaml.nodes import Node, ScalarNode, SequenceNode

from tagctl.policy.front_matter import LINE_END, FrontMatter, is_null
from tagctl.util.yaml_scalars import quote_if_needed

_REST_OF_LINE = re.compile(rf"[ \t]*(?P<comment>#[^\r\n]*)?(?P<end>{LINE_END})")

Splice = tuple[int, int, str]
"""The start and end of a stretch of the YAML, and the text to put in its place."""


def why_unsafe(front: FrontMatter) -> str | None:
    """Say why these tags cannot be edited without affecting more, or return None if they can."""
    if front.doubtful:
        return "it opens with --- lines that may be front matter or horizontal rules"
    if front.root and front.root.flow_style:
        return "its front matter is one {…} mapping"
    if front.entry is None or front.yaml is None:
        return None
    key, value = front.entry
    items = value.value if isinstance(value, SequenceNode) else []
    if any(node.anchor for node in (key, value, *items)):
        return "its tags use a YAML anchor or alias"
    if not front.yaml[key.end_mark.index :].lstrip(" \t").startswith(":"):
        return "its tags key is not followed by a colon"
    if any(front.yaml.startswith("!", node.start_mark.index) for node in (value, *items)):
        return "its tags are marked with a YAML !type"
    # Lines are cut at CR and LF only, where YAML 1.1 also ends one at these.
    end = _line_end(front.yaml, max(_span(node)[1] for node in items or [value]))
    if re.search("[\x85\u2028\u2029]", front.yaml[key.start_mark.index : end]):
        return "there is a Unicode line separator among its tags"
    scalars = [node for node in (value, *items) if isinstance(node, ScalarNode)]
    if any(
        node.style in ("|", ">") or node.start_mark.line != node.end_mark.line for node in scalars
    ):
        return "a tag runs over several lines"
    if isinstance(value, SequenceNode) and value.flow_style:
        if _has_comment_inside(front.yaml, value):
            return "there is a comment inside its [list] of tags"
    elif any("-" not in _text_before(front.yaml, item) for item in items):
        return "a tag is not on the same line as its dash"
    return None


def _has_comment_inside(yaml: str, flow_list: SequenceNode) -> bool:
    gap_start = flow_list.start_mark.index
    for item in flow_list.value:
        if "#" in yaml[gap_start : item.start_mark.index]:
            return True
        gap_start = item.end_mark.index
    return "#" in yaml[gap_start : flow_list.end_mark.index]


def _text_before(yaml: str, node: Node) -> str:
    """Return what stands before a node on its own line."""
    start = node.start_mark
    return yaml[start.index - start.column : start.index]


def spliced(text: str, front: FrontMatter, add: Sequence[str], remove: Collection[str]) -> str:
    """Return the note's text with tags added and removed. Both are spelt as in the note."""
    found = re.search(LINE_END, text)
    newline = found[0] if found else "\n"
    if front.yaml is None:
        return f"---{newline}tags:{newline}{_tag_lines('  - ', add, newline)}---{newline}{text}"
    yaml = front.yaml
    for start, end, new in sorted(_splices(front, yaml, add, remove, newline), reverse=True):
        yaml = yaml[:start] + new + yaml[end:]
    return text[: front.start] + yaml + text[front.start + len(front.yaml) :]


def _splices(
    front: FrontMatter, yaml: str, add: Sequence[str], remove: Collection[str], newline: str
) -> list[Splice]:
    indent = " " * (front.root.start_mark.column if front.root else 0)
    if front.entry is None:
        block = f"{indent}tags:{newline}{_tag_lines(f'{indent}  - ', add, newline)}"
        return [(len(yaml), len(yaml), block)]
    key, value = front.entry
    after_colon = yaml.index(":", key.end_mark.index) + 1
    if isinstance(value, SequenceNode):
        if value.flow_style:
            return [_edit_flow_list(yaml, value, add, remove)]
        return _edit_block_list(yaml, value.value, add, remove, after_colon)
    if is_null(value) and not value.value:
        line_end = _line_end(yaml, after_colon)
        return [(line_end, line_end, _tag_lines(f"{indent}  - ", add, newline))]
    tags = [*(tag for tag in front.tags if tag not in remove), *add]
    return [(*_span(value), f"[{', '.join(map(quote_if_needed, tags))}]")]


def _edit_flow_list(
    yaml: str, value: SequenceNode, add: Sequence[str], remove: Collection[str]
) -> Splice:
    """Edit a list written as `[a, b]`, keeping its separator and each tag's quotes."""
    items = value.value
    kept = [yaml[slice(*_span(item))] for item in items if item.value not in remove]
    tags = [*kept, *map(quote_if_needed, add)]
    if not items or not tags:
        return (*_span(value), f"[{', '.join(tags)}]")
    separator = yaml[_span(items[0])[1] : _span(items[1])[0]] if len(items) > 1 else ", "
    return _span(items[0])[0], _span(items[-1])[1], separator.join(tags)


def _edit_block_list(
    yaml: str, items: list[Node], add: Sequence[str], remove: Collection[str], after_colon: int
) -> list[Splice]:
    """Edit a list written with a dash on each line, keeping its indent and comments."""
    splices: list[Splice] = []
    removed = [item for item in items if item.value in remove]
    if len(removed) == len(add) == 1:  # A plain rename keeps its place, and its comment.
        return [(*_span(removed[0]), quote_if_needed(add[0]))]
    for item in removed:
        start, end = _span(item)
        line = start - item.start_mark.column
        rest = _REST_OF_LINE.match(yaml, end)
        # A comment outlives its tag, on a line of its own.
        if rest and rest["comment"]:
            dash = line + len(yaml[line:start]) - len(yaml[line:start].lstrip())
            splices.append((dash, rest.start("comment"), ""))
        else:
            splices.append((line, _line_end(yaml, end), ""))
    line_end = _line_end(yaml, items[-1].end_mark.index)
    prefix = _text_before(yaml, items[-1])
    newline = "\r\n" if yaml[:line_end].endswith("\r\n") else yaml[line_end - 1]
    splices.append((line_end, line_end, _tag_lines(f"{prefix.partition('-')[0]}- ", add, newline)))
    if len(removed) == len(items) and not add:
        splices.append((after_colon, after_colon, " []"))
    return splices


def _span(node: Node) -> tuple[int, int]:
    return node.start_mark.index, node.end_mark.index


def _line_end(yaml: str, position: int) -> int:
    found = re.compile(LINE_END).search(yaml, position)
    return found.end() if found else len(yaml)


def _tag_lines(prefix: str, tags: Sequence[str], newline: str) -> str:
    return "".join(f"{prefix}{quote_if_needed(tag)}{newline}" for tag in tags)
