import base64
import json
import random
from urllib.parse import quote_from_bytes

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


NOISE = random.Random(0).randbytes(150_000)
PROSE = " ".join(f"Step {n} replaces the failed disk." for n in range(12))
BLOBS = {
    "data URI": f"![shot](data:image/png;base64,{base64.b64encode(NOISE).decode()})",
    "wordy data URI": f"data:image/svg+xml,{'%3Cpath%20stroke%3D' * 5000}",
    "wrapped base64": base64.encodebytes(NOISE).decode(),
    "quoted mail": base64.encodebytes(NOISE).decode().replace("\n", "\r\n> "),
    "hex": NOISE.hex(),
    "spaced hex": NOISE.hex(" "),
    "short lines of hex": NOISE.hex("\n", 16),
    "commented base64": base64.encodebytes(NOISE).decode().replace("\n", "\n# "),
    "base32": base64.b32encode(NOISE).decode().lower(),
    "bytes as JSON": json.dumps(list(NOISE)),
    "base85": base64.a85encode(NOISE).decode(),
    "percent-encoded": quote_from_bytes(NOISE),
    "vector": json.dumps([n / 7 for n in NOISE[:9000]], separators=(",", ":")),
}


@pytest.mark.parametrize("kind", BLOBS)
def test_prose_between_encoded_blobs_is_what_is_read(kind):
    text = f"{BLOBS[kind]}\n\n{PROSE}\n\n{BLOBS[kind]}"
    for form in (text, json.dumps([{"role": "user", "content": text}])):
        reduced = excerpt(form, 4000)
        assert PROSE in reduced
        assert len(reduced) < len(PROSE) + 400


def test_text_that_is_only_a_blob_has_nothing_to_classify():
    assert excerpt(NOISE.hex(), 4000) == ""


@pytest.mark.parametrize(
    "text",
    [
        "硬盘坏了需要更换" * 100,
        json.dumps({f"pool{n}": "degraded" for n in range(90)}, separators=(",", ":")),
        json.dumps({"text": "硬盘坏了" * 100}),
        "\n".join(f"https://example.com/docs/storage/replacing-disks/{n}" for n in range(30)),
        "The plugin opens a turn with <hindsight_memories>, and then goes on.",
        "2024-05-10T10:00:00Z,TANK,DEGRADED,sda0,CHECKSUM_ERROR,0\n" * 12,
        "HINDSIGHT_API_DATABASE_BACKUP_DIRECTORY=/srv/0/db\n" * 5,
        "200 0.12 1772355606 " * 150,
    ],
    ids=range(8),
)
def test_text_that_only_resembles_noise_stays(text):
    assert excerpt(text, 4000) == text


def test_prose_that_touches_a_data_uri_stays():
    assert (
        excerpt(f"图片data:image/png;base64,{'QUJD' * 99}。磁盘故障", 4000) == "图片[…]。磁盘故障"
    )


def test_recalled_memories_do_not_crowd_out_the_conversation():
    recalled = (
        f"<hindsight_memories bank=x>\n{'The keys were rotated. ' * 900}\n</hindsight_memories>"
    )
    turns = [{"role": "user", "content": f"{recalled}\n\nWhen do backups run?"}, ANSWER]
    assert excerpt(json.dumps(turns), 4000) == "user: When do backups run?\nassistant: At 02:00."


@pytest.mark.parametrize("line", ["2026-03-01 INFO ok", "[INFO] ok", "{broken", '{"a": "open', "["])
def test_work_on_a_log_after_a_message_grows_with_its_length(monkeypatch, line):
    """A failed parse costs the length of what the parser was given, so that is counted."""
    given, decode = [], json.JSONDecoder.raw_decode

    def counting(decoder, text, *start):
        given.append(len(text))
        return decode(decoder, text, *start)

    monkeypatch.setattr(json.JSONDecoder, "raw_decode", counting)

    def work(lines):
        given.clear()
        assert excerpt(f"{json.dumps(ASK)}\n" + f"{line}\n" * lines, 4000).startswith("user: When")
        return sum(given)

    assert work(8_000) <= 2.5 * work(4_000)


def test_heading_is_masked_and_counts_against_the_limit():
    reduced = excerpt("word " * 500, 200, heading="token=abcdef123456")
    assert reduced.startswith("token=[secret]\n\nword")
    assert len(reduced) <= 200


FILLER = "Always run the linter before you commit. " * 200
INJECTED = {
    "reminder": f"<system-reminder>\n{FILLER}</system-reminder>",
    "task notice": f"<task-notification>{FILLER}</task-notification>",
    "knowledge": f"<hindsight_knowledge>{FILLER}</hindsight_knowledge>",
    "skill": f"Base directory for this skill: /skills/lint\n\n{FILLER}",
    "skill after a reminder": f"<system-reminder>.</system-reminder>\n<skill><name>{FILLER}",
    "AGENTS.md": f"# AGENTS.md instructions for /src\n\n<INSTRUCTIONS>\n{FILLER}</INSTRUCTIONS>",
    "subagent": f"{FILLER}\n\n[Inter-session message] sourceTool=subagent_announce isUser=false",
}


@pytest.mark.parametrize("kind", INJECTED)
def test_what_a_program_said_in_the_users_name_is_left_out(kind):
    injected = {"type": "text", "text": INJECTED[kind]}
    forms = [
        json.dumps([{"role": "user", "content": INJECTED[kind]}, ASK]),
        json.dumps([{"role": "user", "content": [injected, *ASK["content"]]}]),
        f"[role: user]\n{INJECTED[kind]}\n[user:end]\n[role: user]\nWhen do backups run?",
    ]
    for form in forms:
        assert excerpt(form, 4000) == "user: When do backups run?"


@pytest.mark.parametrize("role", ["action", "toolCall", "function_call_output", "reasoning"])
def test_tool_calls_under_a_role_of_their_own_are_left_out(role):
    turns = [ASK, {"role": role, "content": "Bash ls"}]
    assert excerpt(json.dumps(turns), 4000) == "user: When do backups run?"


def test_users_turns_have_the_first_claim_on_the_room():
    turns = []
    for number in range(143):
        turns += [{"role": "user", "content": f"Do step {number}."}]
        turns += [{"role": "assistant", "content": FILLER[:900]}] * 3
    reduced = excerpt(json.dumps(turns), 4000)
    assert reduced.count("user: Do step") == 143
    assert "assistant: Always" in reduced


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 900)), max_size=60), st.integers(200, 5000))
def test_two_speakers_never_exceed_the_limit(turns, limit):
    roles = {True: "user", False: "assistant"}
    transcript = [{"role": roles[is_user], "content": FILLER[:size]} for is_user, size in turns]
    assert len(excerpt(json.dumps(transcript), limit)) <= limit
