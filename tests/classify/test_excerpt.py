import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagctl.classify.excerpt import excerpt

ASK = {"role": "user", "content": [{"type": "text", "text": "When do backups run?"}]}
CALL = {
    "role": "assistant",
    "content": [{"type": "tool_use", "name": "read", "input": {"p": "LOG"}}],
}
RESULT = {"role": "user", "content": [{"type": "tool_result", "content": "LOG " * 500}]}
TOOL = {"role": "tool", "content": "LOG"}
ANSWER = {"role": "assistant", "content": "At 02:00."}
TURNS = [ASK, CALL, RESULT, TOOL, ANSWER]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(TURNS),
        json.dumps(TURNS, indent=2),
        json.dumps([TURNS[:2], TURNS[2:]]),
        json.dumps({"messages": TURNS}),
        f"{json.dumps(TURNS[:2])}\n{json.dumps(TURNS[2:])}",
        "\n".join(map(json.dumps, TURNS)),
        "\n".join(json.dumps({"type": "message", "message": turn}) for turn in TURNS),
        json.dumps(TURNS) + '\n[{"role": "tool", "content": "LOG cut sho',
        "[role: user]\nWhen do backups run?\n[user:end]\n\n[role: tool]\nLOG\n[tool:end]\n\n"
        "[role: assistant]\nAt 02:00.\n[assistant:end]",
    ],
    ids=range(9),
)
def test_transcript_is_reduced_to_its_conversation(text):
    assert excerpt(text, 4000) == "user: When do backups run?\nassistant: At 02:00."


@pytest.mark.parametrize(
    "text",
    [
        "A note.",
        '{"pool": "tank"}',
        "[draft] A note",
        "[1, 2]",
        '{"role": "developer", "content": "Writes Go."}',
    ],
)
def test_short_text_that_is_no_transcript_is_unchanged(text):
    assert excerpt(text, 4000) == text


def test_prose_appended_to_a_transcript_is_kept():
    assert excerpt(f"{json.dumps([ANSWER])}\n[Decision] Mirrors.", 4000).endswith(
        "[Decision] Mirrors."
    )


def test_long_conversation_is_drawn_from_start_middle_and_end():
    turns = [{"role": "user", "content": f"part{n // 100} " * 20} for n in range(500)]
    reduced = excerpt(json.dumps(turns), 4000)
    assert 3000 < len(reduced) <= 4000
    assert all(f"part{n}" in reduced for n in range(5))


def test_long_text_is_drawn_from_start_middle_and_end():
    reduced = excerpt("START " + "early " * 9000 + "middle " * 9000 + "late " * 9000 + "END", 2000)
    assert all(word in reduced for word in ("START", "early", "middle", "late", "END"))


def test_one_long_paste_does_not_crowd_out_the_other_turns():
    reduced = excerpt(json.dumps([{"role": "user", "content": "x" * 50_000}, ASK, ANSWER]), 1000)
    assert reduced.endswith("user: When do backups run?\nassistant: At 02:00.")


def test_transcript_of_only_tool_output_has_nothing_to_classify():
    assert excerpt(json.dumps([CALL, RESULT]), 4000) == ""


def test_half_a_surrogate_pair_can_still_be_sent():
    assert excerpt('[{"role": "user", "content": "cut \\ud83d"}]', 4000).encode() == b"user: cut ?"


@given(st.lists(st.integers(0, 3000), max_size=60), st.integers(200, 5000))
def test_excerpt_never_exceeds_its_limit(sizes, limit):
    transcript = json.dumps([{"role": "user", "content": "x" * size} for size in sizes])
    assert len(excerpt(transcript, limit)) <= limit
    assert len(excerpt("x" * sum(sizes), limit)) <= limit
