"""What OMG, Hippocampus and RagZoom each need, beyond the contract."""

import json
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.support.corpora import row
from tests.support.workspaces import Hippocampus, Omg, RagZoom

KEYWORDS = ("kopia zapasowa", "no", "10:30", "std::vector", "https://example.com")


@pytest.fixture
def omg(tmp_path):
    return Omg(tmp_path)


def codes(project, store):
    return [
        f["code"] for f in project.run("audit", store.target, "--format", "json").json["findings"]
    ]


def test_omg_keeps_keywords_and_updated_and_its_registry_in_step(project, omg, model):
    omg.put(row("a", *KEYWORDS, text="[scope:global]"))
    before, index = omg.file("a").read_text(), omg.path / "memory/omg/.registry.json"
    entry = {
        "filePath": "/elsewhere/nodes/fact/a.md",
        "tags": ["backup", *KEYWORDS],
        "kind": "observation",
    }
    nodes = {"omg/fact/a": entry, "omg/now": {"description": "\u00e9"}}
    index.write_text(json.dumps({"version": 1, "nodes": nodes}))
    assert codes(project, omg) == ["missing-required"]
    summary = project.mend("sweep", omg.target, *model.flags)
    assert "gateway" in summary["warnings"][0]["message"]
    assert omg.file("a").read_text() == before.replace("com\n---", 'com\n  - "scope:global"\n---')
    entry["tags"].append("scope:global")
    assert json.loads(index.read_bytes()) == {"version": 1, "nodes": nodes}
    index.write_text(index.read_text("utf-8").replace("scope:global", "undone"), "utf-8")
    assert codes(project, omg) == ["omg-registry-differs"]


def test_omg_rewriting_a_node_is_noticed_and_restored(project, omg, model):
    omg.put(original := row("a", text="[scope:global]"))
    project.mend("sweep", omg.target, *model.flags)
    omg.put(original)
    omg.file("a").write_text(omg.file("a").read_text().replace("03-04", "03-09"))
    project.run("verify", omg.target, expect=1)
    project.mend("plan", omg.target)
    assert (omg.tags(), len(model.requests)) == ({"a": {"scope:global"}}, 1)
    assert not (omg.path / "memory/omg/.registry.json").exists()


def indexed(omg, names):
    """Give OMG nodes that need a repair, and a registry of them. Returns the registry's path."""
    omg.put(*(row(name, "Scope:Global") for name in names))
    nodes = {f"omg/fact/{name}": {"tags": ["backup", "Scope:Global"]} for name in names}
    index = omg.path / "memory/omg/.registry.json"
    index.write_text(json.dumps({"version": 1, "nodes": nodes}, indent=2))
    return index


def on_first_sync_of(name, monkeypatch, act):
    """Have another writer act while tagctl's draft of a file is being saved."""
    fsync, waiting = os.fsync, [act]

    def sync(descriptor):
        fsync(descriptor)
        if waiting and any(name.parent.glob(f".{name.name}.*.tmp")):
            waiting.pop()()

    monkeypatch.setattr(os, "fsync", sync)


def test_omg_registry_is_rewritten_once_and_reverted_to_the_byte(project, omg, monkeypatch):
    index = indexed(omg, [f"n{n}" for n in range(30)])
    before, replace, replaced = index.read_bytes(), os.replace, []
    monkeypatch.setattr(os, "replace", lambda old, new: replace(old, new) or replaced.append(new))
    project.mend("plan", omg.target)
    assert (list(map(str, replaced)).count(str(index)), codes(project, omg)) == (1, [])
    project.mend("revert", omg.target)
    assert index.read_bytes() == before


def test_omg_registry_that_another_writer_saves_is_left_alone(project, omg, monkeypatch):
    index = indexed(omg, "a")
    theirs = index.read_text().replace('"nodes": {', '"nodes": {"omg/fact/new": {},')
    on_first_sync_of(index, monkeypatch, lambda: index.write_text(theirs))
    project.open_gate()
    assert "another program" in project.run("sweep", omg.target, "--apply", expect=4).out
    assert (index.read_text(), omg.tags()) == (theirs, {"a": {"Scope:Global"}})
    project.mend("plan", omg.target)
    assert ("omg/fact/new" in index.read_text(), codes(project, omg)) == (True, [])


def test_omg_node_that_is_saved_meanwhile_keeps_its_entry(project, omg, monkeypatch):
    index, node = indexed(omg, "ab"), omg.file("a")
    on_first_sync_of(node, monkeypatch, lambda: node.write_text(node.read_text() + "More."))
    project.open_gate()
    project.run("sweep", omg.target, "--apply", expect=4)
    entries = json.loads(index.read_bytes())["nodes"].values()
    assert [entry["tags"][1] for entry in entries] == ["Scope:Global", "scope:global"]
    assert omg.tags() == {"a": {"Scope:Global"}, "b": {"scope:global"}}


def test_closing_the_gate_stops_between_two_omg_nodes(project, omg, monkeypatch):
    indexed(omg, "ab")
    on_first_sync_of(omg.file("a"), monkeypatch, project.close_gate)
    project.open_gate()
    project.run("sweep", omg.target, "--apply", expect=3)
    assert omg.tags() == {"a": {"scope:global"}, "b": {"Scope:Global"}}
    assert codes(project, omg) == ["aliased-tag"]


def test_omg_registry_that_cannot_be_replaced_keeps_its_nodes_too(project, omg):
    (project.root / "twin").hardlink_to(indexed(omg, "a"))
    project.open_gate()
    assert "hard links" in project.run("sweep", omg.target, "--apply", expect=4).out
    assert omg.tags() == {"a": {"Scope:Global"}}


def test_omg_has_only_live_nodes_and_reflections(project, omg):
    omg.put(row("a"), row("archived"))
    note = omg.file("a").read_text()
    omg.file("archived").write_text(note.replace("tags:", "archived: true\ntags:"))
    wanted = ["reflections/r.md", "reflections/ops/2026-03-01__2026-03-07.md"]
    for name in [
        *wanted,
        "now.md",
        "index.md",
        "mocs/moc-a.md",
        "nodes/fact/deep/x.md",
        "../2026-03-01.md",
    ]:
        path = omg.path / "memory/omg" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(note)
    for target in (omg.target, f"{omg.target}/memory/omg"):
        ids = {match["id"] for match in project.json("find", target, "--exclude", "x")["matches"]}
        assert ids == {omg.id_of("a"), *(f"memory/omg/{name}" for name in wanted)}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("---\nid", "\ufeff---\nid"),
        ("- backup", "- 2026"),
        ("- backup", '- ""'),
        ("\n  - backup\n  - scope:global", " backup, scope:global"),
        ("01T09", "01 09"),
        ("2026-03-04", "2025-03-04"),
        ("medium", "urgent"),
        ("type: fact\n", ""),
        ("type: fact\n", "type: fact\ntype: fact\n"),
        ("type: fact\n", "type: fact\nappliesTo: {other: x}\n"),
    ],
)
def test_node_that_omg_would_silently_ignore_is_reported(project, omg, old, new):
    omg.put(row("a", "scope:global"))
    assert codes(project, omg) == []
    omg.file("a").write_bytes(omg.file("a").read_text().replace(old, new).encode())
    assert codes(project, omg) == ["omg-ignores-node"]


def test_hippocampus_rules_see_layer_and_age_and_no_file_is_touched(project, tmp_path):
    store = Hippocampus(tmp_path)
    today = f"memory/{datetime.now(UTC):%Y-%m-%d}.md"
    others = [
        "memory/notes.md",
        "memory/omg/2020-01-01.md",
        "hippocampus-sync.config.md",
        "AGENTS.md",
    ]
    (store.path / "memory/omg").mkdir()
    for name in ["MEMORY.md", "HIPPOCAMPUS.md", "memory/2020-01-01-trip.md", today, *others]:
        (store.path / name).write_text("Text")
    project.replace_rules(
        "rules:\n"
        '  - {when: {metadata.layer: daily, older_than: 14d}, add: ["lifecycle:superseded"]}\n'
        '  - {when: {metadata.layer: [memory, hippocampus]}, add: ["lifecycle:current"]}\n'
        '  - {when: {metadata.date: "2020-*"}, add: ["host:dev"]}\n'
    )
    assert project.json("audit", store.target, expect=1)["documents"] == 4
    project.mend("plan", store.target)
    rows = [json.loads(line) for line in store.sidecar.read_bytes().splitlines()]
    assert [(each["id"], each["tags"], each["version"]) for each in rows] == [
        ("HIPPOCAMPUS.md", ["lifecycle:current"], 1),
        ("MEMORY.md", ["lifecycle:current"], 1),
        ("memory/2020-01-01-trip.md", ["host:dev", "lifecycle:superseded"], 1),
    ]
    assert store.sidecar.parent == project.root / "taxonomy/sidecars"
    assert {path.read_text() for path in store.path.rglob("*") if path.is_file()} == {"Text"}
    (store.path / "HIPPOCAMPUS.md").write_text("Regenerated")
    assert codes(project, store).count("changed-since-tagged") == 1


@pytest.mark.parametrize(
    "line", ["{", '{"id": "a", "tags": [], "version": 2}', '{"id": "a", "tags": []}']
)
def test_broken_sidecar_is_an_error_and_is_not_overwritten(project, tmp_path, line):
    store = RagZoom(tmp_path)
    store.put(row("a", "Scope:Global"))
    store.sidecar.write_text(content := store.sidecar.read_text() + line)
    project.open_gate()
    assert ".jsonl:2: " in project.run("sweep", store.target, "--apply", expect=2).err
    assert store.sidecar.read_text() == content


def test_ragzoom_is_read_from_its_log_by_all_its_roots_and_never_written(project, tmp_path, model):
    store = RagZoom(tmp_path)
    nodes = [
        ("l2", None, 0, 34, 46, "User: thanks [scope:global]"),
        ("l0", "p0", 0, 0, 18, "User: backup time?"),
        ("l1", "p0", 0, 18, 34, "Assistant: 02:00"),
        ("p0", None, 1, 0, 34, "Backups run at 02:00."),
    ]
    with closing(sqlite3.connect(store.path)) as server:
        server.execute("INSERT INTO documents VALUES ('chat', NULL, '2026-03-01 09:00:00')")
        server.executemany("INSERT INTO tree_nodes VALUES (?, 'chat', ?, ?, ?, ?, ?, NULL)", nodes)
        server.commit()
        files = [store.path, store.path.with_name("sqlite.db-wal")]
        before = [path.read_bytes() for path in files]
        project.mend("sweep", store.target, *model.flags)
        assert [path.read_bytes() for path in files] == before
    assert model.texts() == ["Backups run at 02:00.\nUser: thanks [scope:global]"]
    project.run("audit", store.target, expect=0)


def test_file_that_is_not_ragzooms_is_bad_input(project):
    assert "RagZoom database" in project.run("audit", "ragzoom:tagctl.toml", expect=2).err
