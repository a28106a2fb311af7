import json
import subprocess
import sys

import pytest

from tagctl.stores.jsonl import store
from tests.support.corpora import row
from tests.support.folders import Notes

LINES = [
    '{"id": "a", "n": 1.10, "big": 123456789012345678901234567890, "tags": ["Scope:Global"] , "x": {"tags": []}}',  # noqa: E501
    '{"text":"caf\\u00e9 \u00e9 \\"tags\\": [] \u2028","id":"openclaw:b","tags":["scope:session"]}',
    "",
    '  {"ID": 7, "Text": "x", "Tags": ["SCOPE:global"], "score": NaN}  ',
    '{"id": "openclaw:c", "text": "half a pair \\ud83d"}',
]
REPAIRS = [
    ('["Scope:Global"]', '["scope:global"]'),
    ('["scope:session"]', '["scope:session","source:chat"]'),
    ('["SCOPE:global"]', '["scope:global"]'),
    ('\\ud83d"}', '\\ud83d", "tags": ["source:chat"]}'),
]


def repair(project, corpus, expect=0):
    project.open_gate()
    project.run("plan", corpus.target, "--out", project.plan, expect=0)
    return project.run("apply", project.plan, expect=expect)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")],
)
def test_only_the_tags_bytes_change(project, corpus, mark, encoding, newline):
    project.replace_rules('rules: [{when: {id: "openclaw:*"}, add: ["source:chat"]}]\n')
    text = mark + newline.join(LINES)
    corpus.path.write_bytes(text.encode(encoding))
    repair(project, corpus)
    for old, new in REPAIRS:
        text = text.replace(old, new)
    assert corpus.path.read_bytes() == text.encode(encoding)


def test_mode_and_symlink_survive_a_write(project, corpus, tmp_path):
    corpus.put(row("a", "Scope:Global"))
    real = corpus.path.rename(tmp_path / "real.jsonl")
    real.chmod(0o640)
    corpus.path.symlink_to(real)
    repair(project, corpus)
    assert corpus.path.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert corpus.tags() == {"a": {"scope:global"}}


def test_row_appended_during_a_write_is_not_lost(project, corpus, monkeypatch):
    corpus.put(row("a", "Scope:Global"))
    with_tags = store.with_tags

    def append_first(*arguments):
        with corpus.path.open("a") as other:
            other.write(json.dumps(row("late")) + "\n")
        return with_tags(*arguments)

    monkeypatch.setattr(store, "with_tags", append_first)
    assert "another program is writing" in repair(project, corpus, expect=4).out
    assert corpus.tags() == {"a": {"Scope:Global"}, "late": set()}
    assert not list(corpus.path.parent.glob(".*.tmp"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"id": "b", "text": "cut', "not valid JSON"),
        (b"# A note", "no comments"),
        (b'{"id": "b"}\r{"id": "c"}', "bare CR"),
        (b'["b"]', "one JSON object"),
        (b'{"text": "x"}', 'needs an "id"'),
        (b'{"id": true}', 'needs an "id"'),
        (b'{"id": "\\ud83d"}', 'needs an "id"'),
        (b'{"id": "b", "tags": "x,y"}', "list of strings"),
        (b'{"id": "b", "tags": [1]}', "list of strings"),
        (b'{"id": "b", "text": 3}', "string or null"),
        (b'{"id": "a"}', "already on line 1"),
        (b'{"id": "caf\xe9"}', "not valid UTF-8"),
        pytest.param(b"[" * 100_000, "limit of 200 levels", id="deep"),
        pytest.param(
            b'{"id": "b", "metadata": %s1%s}' % (b'{"a":' * 600, b"}" * 600),
            "limit of 200 levels",
            id="600",
        ),
    ],
)
def test_bad_row_is_named_by_line_and_nothing_is_written(project, corpus, line, cause):
    content = b'{"id": "a", "tags": ["Scope:Global"]}\n\n' + line + b"\n"
    corpus.path.write_bytes(content)
    project.open_gate()
    result = project.run("sweep", corpus.target, "--apply", expect=2)
    assert result.err.startswith("error: memories.jsonl:3: ")
    assert cause in result.err
    assert corpus.path.read_bytes() == content


def test_row_at_the_limit_of_nesting_is_planned_and_written(project, corpus):
    deep = json.loads('{"a": [' * 99 + "{}" + "]}" * 99)
    corpus.put(row("a", "Scope:Global", metadata=deep), row("b", text="{[" * 500))
    project.mend("plan", corpus.target)
    assert corpus.tags()["a"] == {"scope:global"}


def test_line_over_the_limit_is_refused(project, corpus, monkeypatch):
    monkeypatch.setattr("tagctl.util.jsonlines.MAX_LINE_BYTES", 100)
    corpus.put(row("a", text="x" * 200))
    assert "over the limit" in project.run("audit", corpus.target, expect=2).err


def rows(project, *lines):
    return Notes(
        project, {"a.jsonl": "".join(f"{line}\n" for line in lines)}, "jsonl:notes/a.jsonl"
    )


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ('{"id":"a","content":"Oil.","tags":[]}', 'keys = { text = "content" }'),
        ('{"id":"a","memory":"Oil."}', 'keys = { text = "memory" }'),
        ('{"id":"a","fact":"Oil the chain often."}', 'keys = { text = "fact" }'),
        ('{"id":"a","text":"x","metadata":{"tags":["b"]}}', 'keys = { tags = "metadata.tags" }'),
        ('{"uuid":"a","text":"x"}', 'keys = { id = "uuid" }'),
    ],
)
def test_row_of_another_shape_is_told_how_to_name_its_keys(project, line, advice):
    outcome = project.run("audit", rows(project, line).target)
    assert advice in " ".join((outcome.out + outcome.err).split())


def test_row_with_tags_elsewhere_gets_no_second_list_unless_the_target_says(project):
    notes = rows(project, '{"id":"a","text":"x","metadata":{"tags":["b"]}}').rule()
    assert (notes.mend(), project.planned()) == ({("a", "unsafe-to-edit")}, {})
    notes.settings('keys = { tags = "tags" }').mend()
    assert notes.find("stage:done") == {"a"}


@pytest.mark.parametrize(
    "rest", ['"payload":{"metadata":{"tags":["b"]}}', r'"metadata":"{\"tags\": [\"b\"]}"']
)
def test_tags_that_lie_deeper_or_in_saved_json_get_no_rival(project, rest):
    notes = rows(project, f'{{"id":"a","text":"x",{rest}}}').rule()
    assert (notes.mend(), project.planned()) == ({("a", "unsafe-to-edit")}, {})


def test_named_keys_are_read_written_and_reverted(project):
    ends = [',"Meta":{"tags":["Draft"],"n":1}', ',"meta":{ }', ',"meta":null', "", ',"meta":3']
    notes = rows(project, *(f'{{"uuid":{n},"memory":"Oil."{end}}}' for n, end in enumerate(ends)))
    before = notes["a.jsonl"]
    notes.rule().settings('keys = { id = "uuid", text = "memory", tags = "meta.tags" }')
    assert project.json("inspect", "named", "1")["text"] == "Oil."
    assert notes.mend() == {("4", "unsafe-to-edit")}
    first, *others, _ = map(json.loads, notes["a.jsonl"].splitlines())
    assert first["Meta"] == {"tags": ["draft", "stage:done"], "n": 1}
    assert [each["meta"] for each in others] == [{"tags": ["stage:done"]}] * 3
    notes.revert()
    assert notes["a.jsonl"] == before


def test_file_that_a_logger_holds_open_is_left_alone(project, corpus):
    corpus.put(row("a", "Scope:Global"))
    with corpus.path.open("a") as log:
        command = [sys.executable, "-c", "import sys; print(sys.stdin.read())"]
        logger = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, text=True)
    with logger:
        assert (
            f"process {logger.pid}" in project.json("plan", corpus.target)["warnings"][0]["message"]
        )
        repair(project, corpus, expect=4)
        logger.communicate(json.dumps(row("late")))
    repair(project, corpus)
    assert corpus.tags() == {"a": {"scope:global"}, "late": set()}


def test_revert_keeps_what_was_put_beside_the_tags_since(project):
    notes = rows(project, '{"id":"a","text":"x"}', '{"id":"b","text":"x"}').rule()
    notes.settings('keys = { tags = "meta.tags" }').mend()
    edited = notes["a.jsonl"].replace("]}}", '],"n":1}}', 1).replace('"]}}', '","sea"]}}')
    (notes.path / "a.jsonl").write_text(edited)
    notes.revert()
    metadata = [json.loads(line)["meta"] for line in notes["a.jsonl"].splitlines()]
    assert metadata == [{"tags": [], "n": 1}, {"tags": ["sea"]}]
