"""Dates as programs write them, and a warning in place of a guess."""

import json
import os
import time

import pytest

from tagctl.stores.dates import read_date
from tests.support.folders import Notes, note

OLD = "{older_than: 365d}"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2019-03-14 10:00:00 +0800", "2019-03-14T10:00:00+08:00"),
        ("2019/03/04 20:46:25", "2019-03-04T20:46:25+00:00"),
        ("2019-3-4", "2019-03-04T00:00:00+00:00"),
        ("[[Daily/2019-03-14|that day]]", "2019-03-14T00:00:00+00:00"),
        ("Thursday, March 14th 2019, 2:05 pm", "2019-03-14T14:05:00+00:00"),
        ("4 Mar 2019 10:00 PST", "2019-03-04T10:00:00+00:00"),
        ("14.03.2019", "2019-03-14T00:00:00+00:00"),
        ("03/14/2019", "2019-03-14T00:00:00+00:00"),
        (20190314, "2019-03-14T00:00:00+00:00"),
        ("201903141000", "2019-03-14T10:00:00+00:00"),
        (1552557600.5, "2019-03-14T10:00:00+00:00"),
        (1552557600000, "2019-03-14T10:00:00+00:00"),
    ],
)
def test_date_is_read(written, meant):
    assert read_date(written).isoformat() == meant


def test_older_than_reads_every_notes_date(project):
    fronts = [
        "date: 2019-03-14 10:00:00 +0800",
        'created: "[[2019-03-14]]"',
        "created: [[2019-03-14]]",
        "Date: 2019/03/14 20:46:25",
        "date created: 2019-3-4",
    ]
    files = {f"{n}.md": note(front) for n, front in enumerate(fronts)}
    notes = Notes(project, {**files, "new.md": note("date: 2999/1/1")}).rule(when=OLD)
    assert (notes.mend(), notes.find("stage:done")) == (set(), set(files))


def test_older_than_reads_every_rows_date(project):
    dates = [
        {"created_at": "2019-03-14T10:00:00Z"},
        {"created_at": 1552557600},
        {"created_at": "2019/03/14"},
        {"createdAt": "2019-03-14T10:00:00Z"},
        {"metadata": {"date": "14 March 2019"}},
        {"date": "03/04/2019"},
    ]
    rows = "".join(json.dumps({"id": n, "text": "a", **d}) + "\n" for n, d in enumerate(dates))
    notes = Notes(project, {"a.jsonl": rows}, "jsonl:notes/a.jsonl").rule(when=OLD)
    assert (notes.mend(), notes.find("stage:done")) == ({("5", "unread-date")}, set("01234"))


@pytest.mark.parametrize(
    ("date", "cause"),
    [
        ("03/04/2019", "day or the month first"),
        ("March 2019", "part of a date"),
        ("14/3/19", "four digits"),
        ("2019-13-45", "not a date"),
        ("2019-01-01 10:00 +9999", "not a date"),
    ],
)
def test_doubtful_date_is_a_warning_and_gives_no_age(project, date, cause):
    notes = Notes(project, {"a.md": note(f"date: {date}")}).rule(when=OLD)
    os.utime(notes.path / "a.md", (0, 0))
    assert cause in notes.messages()
    assert (notes.mend(), project.planned()) == ({("a.md", "unread-date")}, {})


def test_repair_keeps_an_undated_notes_age_and_still_shows_as_a_change(project):
    files = {"a.md": note("tags: [Draft]"), "dated.md": note("date: 2999-01-01\ntags: [Draft]")}
    notes, then = Notes(project, files), int(time.time()) - 400 * 86_400
    for name in files:
        os.utime(notes.path / name, (then, then))
    notes.mend()
    assert (notes.path / "a.md").stat().st_mtime == then + 1
    assert (notes.path / "dated.md").stat().st_mtime > then + 86_400
    notes.rule(when=OLD).mend()
    assert notes.find("stage:done") == {"a.md"}
