import hashlib
import json

from hypothesis import given
from hypothesis import strategies as st

from tagctl.errors import InputError
from tagctl.state.plans import load_plan
from tests.fuzz.mutations import examples, json_values, mutated_json, mutated_text

HEADER = {"kind": "plan", "version": 1, "target": "jsonl:/a", "registry": "sha256:ab"}
ROWS = [
    HEADER | {"models": {"scope": "m"}, "reverts": 1},
    {"id": "a", "add": ["x:1"], "remove": ["y"], "why": {"x:1": "alias"}, "renames": {"y": "x:1"}},
    {"id": "b", "add": ["z"], "was": [], "hash": "8b", "scopes": [["z"]], "confidence": {"z": 0.5}},
    {"kind": "tag_group", "id": "m", "add": ["n"], "remove": ["o"], "was": ["o"], "becomes": ["n"]},
]
BANKS = {"version": 2, "target": "http://h/v1/default/banks/*", "banks": {"a": {}, "b": {}}}
SET_ROWS = [
    HEADER | BANKS,
    ROWS[1] | {"bank": "a"},
    ROWS[1] | {"bank": "b"},
    {"bank": "a", "kind": "config", "id": "k", "old": None, "new": {"n": [1.5]}},
]
WORDS = [
    "bank",
    "banks",
    "config",
    "old",
    "new",
    "id",
    "add",
    "remove",
    "kind",
    "plan",
    "directive",
    "tag_group",
    "a",
    "b",
    "Add",
]
PIECES = [*'{}[]",:\\#', "null", "NaN", "1e999", "\\ud800", "\\u0000", *WORDS]
TEXT = st.text(min_size=1, max_size=6)
TAGS = st.lists(TEXT, unique=True, max_size=3)


def as_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in (rows if isinstance(rows, list) else [rows]))


def load(folder, content):
    (folder / "plan.jsonl").write_bytes(content)
    plan = load_plan(folder / "plan.jsonl")
    return plan.header, list(plan.changes), plan.digest


FILES = st.one_of(
    mutated_json(st.sampled_from([ROWS, SET_ROWS]), json_values(WORDS))
    .map(as_lines)
    .map(str.encode),
    st.builds(
        lambda text, encoding: text.encode(encoding, "surrogatepass"),
        mutated_text(st.sampled_from([as_lines(ROWS), as_lines(SET_ROWS)]), PIECES),
        st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    ),
    st.binary().map(as_lines(HEADER).encode().__add__),
    st.binary(),
)


@examples(600)
@given(content=FILES)
def test_any_file_is_a_sound_plan_or_an_input_error(tmp_path, content):
    try:
        header, changes, digest = load(tmp_path, content)
    except InputError as error:
        assert "plan.jsonl" in str(error)
        return
    assert digest == f"sha256:{hashlib.sha256(content).hexdigest()}"
    assert (header.kind, header.version) in (("plan", 1), ("plan", 2))
    assert len({(change.bank, change.kind, change.id) for change in changes}) == len(changes)
    for change in changes:
        assert change.id
        assert all(isinstance(each, str) for each in (change.id, *change.add, *change.remove))
        assert change.bank in (header.banks or [None])
        assert (change.kind in ("tag_group", "config")) == (change.becomes is not None)


@examples(100)
@given(
    changes=st.dictionaries(TEXT, st.tuples(TAGS, TAGS), max_size=3),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
)
def test_plan_reads_back_as_written_however_it_was_saved(tmp_path, changes, newline, encoding):
    rows = [{"id": id, "add": add, "remove": remove} for id, (add, remove) in changes.items()]
    text = newline.join(json.dumps(row, ensure_ascii=False) for row in [HEADER, *rows])
    header, loaded, _ = load(tmp_path, text.encode(encoding))
    assert header.target == HEADER["target"]
    assert {each.id: (list(each.add), list(each.remove)) for each in loaded} == changes
