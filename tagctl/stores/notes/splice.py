"""Change the tags in a note's front matter, and no other character."""

import re
from collections.abc import Sequence

from ruamel.yaml.nodes import Node, ScalarNode, SequenceNode

from tagctl.markup.front_matter import LINE_END, FrontMatter, is_null
from tagctl.stores.tag_edit import TagEdit
from tagctl.util.yaml_scalars import quote_if_needed

_REST_OF_LINE = re.compile(rf"[ \t]*(?P<comment>#[^\r\n]*)?(?P<end>{LINE_END})")
_QUOTED_OR_COMMENT = re.compile(r""""[^"\r\n]*"|'[^'\r\n]*'|(?<!\S)(#[^\r\n]*)""")
_NO_FRONT_MATTER = "---"

Splice = tuple[int, int, str]
"""The start and end of a stretch of the YAML, and the text to put in its place."""


def why_unsafe(front: FrontMatter) -> str | None:
    """Say why these tags cannot be edited without affecting more, or return None if they can."""
    if front.doubt:
        return front.doubt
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


def spliced(text: str, front: FrontMatter, edit: TagEdit) -> str:
    """Return the note's text with the edit made."""
    found = re.search(LINE_END, text)
    newline = found[0] if found else "\n"
    if front.yaml is None:
        lines = _tag_lines("  - ", edit.add, newline)
        return f"---{newline}tags:{newline}{lines}---{newline}{text}"
    yaml = front.yaml
    for start, end, new in sorted(_splices(front, yaml, edit, newline), reverse=True):
        yaml = yaml[:start] + new + yaml[end:]
    return text[: front.start] + yaml + text[front.start + len(front.yaml) :]


def as_written(front: FrontMatter) -> str:
    """Return the lines that have a note's tags, in the form that `restored` takes."""
    if front.yaml is None:
        return _NO_FRONT_MATTER
    return front.yaml[slice(*_entry_span(front, front.yaml))]


def restored(text: str, front: FrontMatter, earlier: str) -> str | None:
    """Return the text with its tags as they were once written. None if a comment has changed."""
    if front.yaml is None or _comments(as_written(front)) != _comments(earlier):
        return None
    start, end = _entry_span(front, front.yaml)
    if earlier == _NO_FRONT_MATTER:
        if end - start == len(front.yaml):
            return front.body
        earlier = ""
    return text[: front.start + start] + earlier + text[front.start + end :]


def _entry_span(front: FrontMatter, yaml: str) -> tuple[int, int]:
    """Find the lines from the tags' key up to the next key. With no tags, it is the very end."""
    keys = [key for key, _ in front.root.value] if front.root else []
    starts = [key.start_mark.index - key.start_mark.column for key in keys] + [len(yaml)]
    if front.entry is None:
        return len(yaml), len(yaml)
    position = keys.index(front.entry[0])
    return starts[position], starts[position + 1]


def _comments(yaml: str) -> list[str]:
    return [each for each in _QUOTED_OR_COMMENT.findall(yaml) if each]


def _splices(front: FrontMatter, yaml: str, edit: TagEdit, newline: str) -> list[Splice]:
    indent = " " * (front.root.start_mark.column if front.root else 0)
    if front.entry is None:
        block = f"{indent}tags:{newline}{_tag_lines(f'{indent}  - ', edit.add, newline)}"
        return [(len(yaml), len(yaml), block)]
    key, value = front.entry
    after_colon = yaml.index(":", key.end_mark.index) + 1
    if isinstance(value, SequenceNode):
        if value.flow_style:
            return [_edit_flow_list(yaml, value, edit)]
        return _edit_block_list(yaml, value.value, edit, after_colon)
    if is_null(value) and not value.value:
        line_end = _line_end(yaml, after_colon)
        return [(line_end, line_end, _tag_lines(f"{indent}  - ", edit.add, newline))]
    return [(*_span(value), f"[{', '.join(map(quote_if_needed, edit.applied_to(front.tags)))}]")]


def _edit_flow_list(yaml: str, value: SequenceNode, edit: TagEdit) -> Splice:
    """Edit a list written as `[a, b]`, keeping its separator and each tag's quotes."""
    items = value.value
    placed, appended = edit.arrange([item.value for item in items])
    tags = [
        yaml[slice(*_span(item))] if tag == item.value else quote_if_needed(tag)
        for item, tag in zip(items, placed, strict=True)
        if tag is not None
    ]
    tags += map(quote_if_needed, appended)
    if not items or not tags:
        return (*_span(value), f"[{', '.join(tags)}]")
    separator = yaml[_span(items[0])[1] : _span(items[1])[0]] if len(items) > 1 else ", "
    return _span(items[0])[0], _span(items[-1])[1], separator.join(tags)


def _edit_block_list(yaml: str, items: list[Node], edit: TagEdit, after_colon: int) -> list[Splice]:
    """Edit a list written with a dash on each line, keeping its indent and comments."""
    splices: list[Splice] = []
    placed, appended = edit.arrange([item.value for item in items])
    for item, tag in zip(items, placed, strict=True):
        if tag is None:
            splices.append(_remove_line(yaml, item))
        elif tag != item.value:
            splices.append((*_span(item), quote_if_needed(tag)))
    line_end = _line_end(yaml, items[-1].end_mark.index)
    dash = f"{_text_before(yaml, items[-1]).partition('-')[0]}- "
    newline = "\r\n" if yaml[:line_end].endswith("\r\n") else yaml[line_end - 1]
    splices.append((line_end, line_end, _tag_lines(dash, appended, newline)))
    if not appended and all(tag is None for tag in placed):
        splices.append((after_colon, after_colon, " []"))
    return splices


def _remove_line(yaml: str, item: Node) -> Splice:
    """Take an item out of a block list. A comment outlives its tag, on a line of its own."""
    start, end = _span(item)
    line = start - item.start_mark.column
    rest = _REST_OF_LINE.match(yaml, end)
    if rest and rest["comment"]:
        return yaml.index("-", line), rest.start("comment"), ""
    return line, _line_end(yaml, end), ""


def _span(node: Node) -> tuple[int, int]:
    return node.start_mark.index, node.end_mark.index


def _line_end(yaml: str, position: int) -> int:
    found = re.compile(LINE_END).search(yaml, position)
    return found.end() if found else len(yaml)


def _tag_lines(prefix: str, tags: Sequence[str], newline: str) -> str:
    return "".join(f"{prefix}{quote_if_needed(tag)}{newline}" for tag in tags)
