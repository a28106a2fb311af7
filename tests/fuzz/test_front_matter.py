import re
import warnings

from hypothesis import example, given
from hypothesis import strategies as st
from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, ScalarNode

from tagctl.policy.front_matter import Unreadable, read_front_matter
from tagctl.stores.notes.splice import spliced, why_unsafe
from tests.fuzz.mutations import examples, mutated_text

ENTRIES = [
    "",
    "tags:\n",
    "tags: []\n",
    "tags: ~ # kept\n",
    "tags: a, b:c\n",
    "Tag: 'a'\n",
    'tags: [a, "b:c", d] # kept\n',
    "tags: [\n  a,\n  d,\n]\n",
    "tags:\n- a\n- b:c\n",
    "tags: # kept\n  - a # kept\n\n  # kept\n  - 'b:c'\n  - d\n",
]
FRAMES = [
    "---\n@---\n",
    "---\ntitle: T\n@more: {x: [1, 2]}\n---\nBody\n---\ntags: [body]\n",
    "---\nnote: |+\n  text\n\n@...\nBody",
    "---\n@also: &n [a]\nagain: *n\n---",
]
SAMPLES = st.builds(
    lambda frame, entry, newline: frame.replace("@", entry).replace("\n", newline),
    st.sampled_from(FRAMES),
    st.sampled_from(ENTRIES),
    st.sampled_from(["\n", "\n", "\r\n", "\r"]),
)
PIECES = [*"-:,[]{}#'\"|>?~\\", "- ", ": ", "? ", "  ", "&n ", "*n", "!!str ", "! ", "---", "a"]
NOTES = mutated_text(SAMPLES, PIECES)
NEW_TAGS = st.lists(
    st.sampled_from(["new", "scope:global", "no", "1.0", "a b", "#x", "é/x", "x,y", '"']),
    unique=True,
    max_size=2,
)


def read(text, spaces_separate=False):
    try:
        return read_front_matter(text, spaces_separate)
    except Unreadable:
        return None


def all_but_tags(front):
    """At every depth, where tagctl's own `fields` keeps only text."""

    def shape(node, depth=0):
        if isinstance(node, ScalarNode) or depth > 5:
            return node.tag, node.value if isinstance(node, ScalarNode) else None
        parts = sum(node.value, ()) if isinstance(node, MappingNode) else node.value
        return node.tag, [shape(part, depth + 1) for part in parts]

    with warnings.catch_warnings(action="ignore"):
        root = YAML(typ="safe", pure=True).compose(front.yaml or "")
    pairs = [(shape(key), shape(value)) for key, value in (root.value if root else ())]
    return [pair for pair in pairs if str(pair[0][1]).lower() not in ("tags", "tag")]


@examples(300)
@given(NOTES | st.text().map("---\n{}\n---\n".format) | st.text(), st.booleans())
def test_any_note_is_read_in_place_or_called_unreadable(text, spaces_separate):
    if front := read(text, spaces_separate):
        assert text.endswith(front.body)
        assert text[front.start :].startswith(front.yaml or "")
        assert all(tag.strip() and tag.encode() for tag in front.tags)


@examples(600)
@given(NOTES, NEW_TAGS, st.sets(st.integers(0, 2)))
@example("Body", ["\U0001f600\xa0x"], set())
@example("---\ntags: !!seq\n  - a\n---\n", [], {0})
@example("---\ntags: !\n---\n", ["new"], set())
@example("---\ntags: [a, ! ]\n---\n", ["new"], set())
@example("---\ntags:\n  - a\x85 # kept\n  - d\n---\n", [], {0})
@example("---\ntags:\n  - d\n  - a\u2028 # kept\n---\n", [], {1})
def test_splice_changes_the_tags_and_nothing_else(text, add, positions):
    front = read(text)
    if front is None or why_unsafe(front):
        return
    add = [tag for tag in add if tag not in front.tags]
    remove = {tag for at, tag in enumerate(front.tags) if at in positions}
    if not add and not remove:
        return
    edited = spliced(text, front, add, remove)
    result = read_front_matter(edited)
    kept = [tag for tag in front.tags if tag not in remove]
    assert [tag for tag in result.tags if tag not in add] == kept
    assert [tag for tag in result.tags if tag in add] == add
    assert (result.body, all_but_tags(result)) == (front.body, all_but_tags(front))
    assert edited.startswith(text[: front.start])
    if not any("#" in tag for tag in remove):
        assert len(re.findall("# kept", edited)) == len(re.findall("# kept", text))
    # Whatever tagctl writes, it must be able to revert.
    assert why_unsafe(result) is None
    undone = read_front_matter(spliced(edited, result, sorted(remove), add))
    assert set(undone.tags) == set(front.tags)
