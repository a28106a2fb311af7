import re

from hypothesis import example, given
from hypothesis import strategies as st
from ruamel.yaml.nodes import MappingNode, ScalarNode

from tagctl.markup.front_matter import Unreadable
from tagctl.markup.program import ANY_PROGRAM, OBSIDIAN, Jekyll, Logseq, Plain
from tagctl.stores.notes.body_tags import body_tags
from tagctl.stores.notes.headers import read_header
from tagctl.stores.notes.splice import as_written, restored, spliced, why_unsafe
from tagctl.stores.tag_edit import TagEdit
from tagctl.util.yaml_nodes import compose
from tests.fuzz.mutations import examples, mutated_text

PROGRAMS = st.sampled_from([ANY_PROGRAM, Plain(), OBSIDIAN, Jekyll(), Logseq()])
ENTRIES = [
    "",
    "tags:\n",
    "tags: []\n",
    "tags: ~ # kept\n",
    "tags: a, b:c\n",
    "Tag: 'a'\n",
    "tags: a d # kept\n",
    'tags: \'["a", "b:c"]\'\n',
    "tags:\t[a,\t'#b/c']\t# kept\n",
    "tags:\t\n  -\ta\t\n  - d\n",
    'tags: [a, "b:c", d] # kept\n',
    "tags: [\n  a,\n  d,\n]\n",
    "tags:\n- a\n- b:c\n",
    "tags: a d, b:c\n",
    "tags: [a, <% b %>, '{{d}}']\n",
    "tags: # kept\n  - a # kept\n\n  # kept\n  - 'b:c'\n  - d\n",
]
FRAMES = [
    "---\n@---\n",
    "---\ntitle: T\n@more: {x: [1, 2]}\n---\nBody\n---\ntags: [body]\n",
    "---\nnote: |+\n  text\n\n@...\nBody",
    "---\n@also: &n [a]\nagain: *n\n---",
    "---\ntitle:\tA\tB\t\n@created: [[2020-01-01]]\n---\n#a `#b` [[c #d]]\n",
    "title:: T\ntags:: a, [[b c]]\n---\n@---\n",
    "+++\ntags = ['a']\n[taxonomies]\ntags = ['d']\n+++\n@",
    "Text\n@",
    "Date: 2020-01-01\n@\n<br>\n#a\n\n[^1]: #b\n",
    "<!--\n@-->\n",
    "----\n@----\n",
]
SAMPLES = st.builds(
    lambda frame, entry, newline: frame.replace("@", entry).replace("\n", newline),
    st.sampled_from(FRAMES),
    st.sampled_from(ENTRIES),
    st.sampled_from(["\n", "\n", "\r\n", "\r"]),
)
PIECES = [*"-:,[]{}#'\"|>?~\\", "- ", ": ", "? ", "  ", "&n ", "*n", "!!str ", "! ", "---", "a"]
PIECES += ["\t", "\xa0", "::", "+++", "`"]
NOTES = mutated_text(SAMPLES, PIECES)
NEW_TAGS = st.lists(
    st.sampled_from(["new", "scope:global", "no", "1.0", "a b", "#x", "é/x", "x,y", '"']),
    unique=True,
    max_size=2,
)


def read(text, program):
    try:
        return read_header(text, program)
    except Unreadable:
        return None


def all_but_tags(front):
    """At every depth, where tagctl's own `fields` keeps only text."""

    def shape(node, depth=0):
        if isinstance(node, ScalarNode) or depth > 5:
            return node.tag, node.value if isinstance(node, ScalarNode) else None
        parts = sum(node.value, ()) if isinstance(node, MappingNode) else node.value
        return node.tag, [shape(part, depth + 1) for part in parts]

    root = compose(front.yaml or "")
    pairs = [(shape(key), shape(value)) for key, value in (root.value if root else ())]
    return [pair for pair in pairs if str(pair[0][1]).lower() not in ("tags", "tag")]


@examples(300)
@given(NOTES | st.text().map("---\n{}\n---\n".format) | st.text(), PROGRAMS)
def test_any_note_is_read_in_place_or_called_unreadable(text, program):
    if front := read(text, program):
        assert text.endswith(front.body) or "TOML" in front.doubt
        assert all(f"#{tag}" in text.replace("\0", "\ufffd") for tag in body_tags(text))
        assert text[front.start :].startswith(front.yaml or "")
        assert all(tag.strip() and tag.encode() for tag in front.tags)


@examples(900)
@given(NOTES, NEW_TAGS, st.sets(st.integers(0, 2)), PROGRAMS)
@example("Body", ["\U0001f600\xa0x"], set(), ANY_PROGRAM)
@example("---\ntags: !!seq\n  - a\n---\n", [], {0}, ANY_PROGRAM)
@example("---\ntags: !\n---\n", ["new"], set(), ANY_PROGRAM)
@example("---\ntags: [a, ! ]\n---\n", ["new"], set(), ANY_PROGRAM)
@example("---\ntags:\n  - a\x85 # kept\n  - d\n---\n", [], {0}, ANY_PROGRAM)
@example("---\ntags:\n  - d\n  - a\u2028 # kept\n---\n", [], {1}, ANY_PROGRAM)
def test_splice_changes_the_tags_and_nothing_else(text, add, positions, program):
    front = read(text, program)
    if front is None or why_unsafe(front):
        return
    add = [tag for tag in add if tag not in front.tags]
    remove = [tag for at, tag in enumerate(front.tags) if at in positions]
    if not add and not remove:
        return
    places = dict(zip(remove[:1], add, strict=False))
    edited = spliced(text, front, TagEdit(add, remove, places))
    result = read_header(edited, program)
    expected = list(front.tags)
    for old, new in places.items():
        expected[expected.index(old)] = new
    expected = [tag for tag in expected if tag not in remove] + add[len(places) :]
    assert list(result.tags) == expected
    assert (result.body, all_but_tags(result)) == (front.body, all_but_tags(front))
    assert edited.startswith(text[: front.start])
    if not any("#" in tag for tag in remove):
        assert len(re.findall("# kept", edited)) == len(re.findall("# kept", text))
    # Whatever tagctl writes, it must be able to revert, and to the byte.
    assert why_unsafe(result) is None
    undone = read_header(spliced(edited, result, TagEdit(remove, add)), program)
    assert set(undone.tags) == set(front.tags)
    if not any(char in tag for tag in (*front.tags, *add) for char in "#'\""):
        assert restored(edited, result, as_written(front)) == text
