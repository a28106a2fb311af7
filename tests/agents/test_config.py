"""An agent's JSON5 config, with the place of each string."""

import pytest

from tagctl.agents.config import ConfigLoader


def load(tmp_path, text):
    (tmp_path / "openclaw.json").write_text(text, "utf-8")
    return ConfigLoader(tmp_path / "openclaw.json")


def test_large_config_with_comments_and_repeated_keys_keeps_its_lines(tmp_path):
    agents = "".join(f"  a{n}: {{ 'id': \"it's {n}\", }}, // don't\n" for n in range(6_000))
    data = load(tmp_path, f"/* ' */ {{ tags: ['old'],\n{agents}  tags: ['a:b', ''] }}").data
    assert [(tag, tag.line) for tag in data["tags"]] == [("a:b", 6_002), ("", 6_002)]
    assert (data["a7"], data["a7"]["id"].line) == ({"id": "it's 7"}, 9)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("{\n a: 1,\n b: @ }", 3, 'Unexpected "@" at column 5'),
        ("{\n a: 'open }", 2, "never closed"),
        ("{}\n\nx", 3, "more after the end"),
        ("{\n a: \u200b1 }", 2, "U+200B"),
        ("// c\n" + "[" * 600, 1, "nested too deeply"),
    ],
)
def test_error_has_its_line_and_cause(tmp_path, text, line, cause):
    (finding,) = load(tmp_path, text).findings
    assert (finding.line, cause in finding.message) == (line, True)
