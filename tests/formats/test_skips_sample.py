"""A skip of version 2 is a glob, and one of version 1 is an id whatever it holds."""

from pathlib import Path

from tagctl.state.skips import load_skips


def test_each_version_covers_what_it_did():
    skips = load_skips(Path(__file__).with_name("skips-2.jsonl"))
    ids = ["Templates/day.md", "a*.md", "ab.md"]
    assert [id in skips for id in ids] == [True, True, False]
