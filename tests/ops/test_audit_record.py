"""`audit --record`: a line of counts for each audit, and the trend that the page draws."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.corpora import JsonlCorpus, row
from tests.support.project import Project
from tests.support.workspaces import Folder


@pytest.fixture
def record(project, corpus):
    corpus.put(row("a"), row("b", "scope:global"))
    path = project.root / "audits.jsonl"
    project.run("audit", corpus.target, "--record", path, expect=1)
    return path


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def drawn(project, *arguments):
    """The points of each chart on the page, by its title."""
    page = project.run("audit", *arguments, "--format", "html").out
    charts = re.findall(r'(?s)<figcaption>(.*?) <b>.*?points="(.*?)"', page)
    return {title: points.split() for title, points in charts}


def test_each_audit_adds_one_dated_line_of_what_it_reported(project, corpus, record):
    corpus.retag("a", "scope:global")
    assert project.json("audit", corpus.target, "--record", record)["recorded"] == str(record)
    keys = ("version", "target", "documents", "untagged", "errors")
    assert [[line[key] for key in keys] for line in lines(record)] == [
        [1, corpus.target, 2, 1, 1],
        [1, corpus.target, 2, 0, 0],
    ]
    assert datetime.now(UTC) - datetime.fromisoformat(lines(record)[1]["date"]) < timedelta(hours=1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("shape", ["{}", "{}\n", "\r\n{}\r\n\r\n", "\r\n{}", "\n", ""])
def test_line_is_added_to_a_file_as_an_editor_left_it(project, corpus, record, encoding, shape):
    record.write_bytes(before := shape.format(record.read_text().strip()).encode(encoding))
    points = drawn(project, corpus.target, "--record", record)["Errors"]
    assert record.read_bytes().startswith(before)
    text = record.read_bytes().decode(encoding)
    assert len([json.loads(line) for line in text.splitlines() if line]) == len(points)
    assert len(points) == 1 + shape.count("{}")
    assert text.endswith("}\r\n" if "\r" in shape else "}\n")


@pytest.mark.parametrize(
    "name", ["other.jsonl", "taxonomy/apply_gate.py", "known.json", "plan.jsonl", "state/README.md"]
)
def test_file_of_another_kind_is_not_added_to(project, corpus, record, name):
    JsonlCorpus(project.root / "other.jsonl").put(row("a", kind="audit"))
    project.run("audit", corpus.target, "--write-baseline", "known.json", expect=0)
    project.run("plan", corpus.target, "--out", project.plan, expect=0)
    before = (project.root / name).read_bytes()
    assert "another path" in project.run("audit", corpus.target, "--record", name, expect=2).err
    assert (project.root / name).read_bytes() == before


def test_empty_store_and_new_baseline_are_not_taken_for_a_record(project, corpus):
    audit = ("audit", corpus.target, "--allow-empty")
    project.run(*audit, "--record", corpus.path, expect=2)
    project.run(*audit, "--record", "new.json", "--write-baseline", "new.json", expect=2)
    assert (corpus.path.read_bytes(), (project.root / "new.json").exists()) == (b"", False)


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda line: line[:40], "not valid JSON"),
        (lambda line: line.replace('"version": 1', '"version": 2'), "Upgrade"),
        (lambda line: line.replace('"errors": 1', '"errors": -1'), "errors"),
        (lambda line: line.replace('"errors": 1, ', ""), "errors"),
        (lambda line: line.replace('"date": "', '"date": "x'), "a date such as"),
    ],
)
def test_bad_line_is_an_error_with_its_place(project, corpus, record, damage, cause, place):
    written = [record.read_text().strip()] * 2
    written[place] = damage(written[place])
    record.write_text(before := "\n".join(written))
    error = project.run("audit", corpus.target, "--record", record, expect=2).err
    assert f"audits.jsonl:{place + 1}: " in error
    assert cause in error
    assert record.read_text() == before


def test_audit_that_missed_a_target_is_not_recorded(project, corpus, record):
    other = JsonlCorpus(project.root / "other.jsonl")
    other.put(row("a"))
    (project.root / "tagctl.toml").write_text(
        f'[targets]\none = "{corpus.target}"\ntwo = "{other.target}"'
    )
    project.run("audit", "--all", "--record", record, expect=1)
    other.path.unlink()
    outcome = project.run("audit", "--all", "--record", record, "--format", "html", expect=2)
    assert [line["documents"] for line in lines(record)] == [2, 3]
    assert "no line was added" in outcome.err
    assert "not among them" in outcome.out


def test_unreadable_documents_are_counted_and_drawn(project, record):
    notes = Folder(project.root)
    notes.put(row("a", "scope:global"))
    notes.file("broken").write_text("---\ntags: [\n---\nText")
    assert "Unreadable, so not checked" in drawn(project, notes.target, "--record", record)
    assert lines(record)[-1]["unreadable"] == 1


def test_trend_is_of_this_target_alone_and_spaced_by_date(project, corpus, record):
    (line,), now = lines(record), datetime.now(UTC)
    earlier = [
        line | {"date": str(now - timedelta(days=100)), "errors": 2},
        line | {"date": str(now - timedelta(days=400)), "errors": 4, "coverage": {}},
    ]
    record.write_text("".join(f"{json.dumps(each)}\n" for each in earlier))
    other = JsonlCorpus(project.root / "other.jsonl")
    other.put(row("a"))
    project.run("audit", other.target, "--record", record, expect=1)
    charts = drawn(project, corpus.target, "--record", record)
    assert charts["Errors"] == ["0.0,0.0", "180.0,35.0", "240.0,52.5"]
    assert charts["Coverage of scope"] == ["0.0,35.0", "240.0,35.0"]
    assert drawn(project, corpus.target) == {}


def test_trend_survives_moving_the_deployment(tmp_path):
    old = Project(tmp_path / "old")
    JsonlCorpus(old.root / "rows.jsonl").put(row("a"))
    audit = ("jsonl:rows.jsonl", "--record", "logs/audits.jsonl")
    drawn(old, *audit)
    assert len(drawn(Project(old.root.rename(tmp_path / "new")), *audit)["Errors"]) == 2
