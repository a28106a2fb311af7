"""The file stores, set up and inspected as their own programs would, with none of tagctl's code."""

import json
import sqlite3
import uuid
from contextlib import closing

from ruamel.yaml import YAML

from tagctl.targets import parse_target
from tests.support.corpora import Corpus

OMG_FIELDS = """\
id: omg/fact/{name}
description: ""
type: fact
priority: medium
created: 2026-03-01T09:00:00.000Z
updated: 2026-03-04T18:30:12.250Z
"""
RAGZOOM_TABLES = """
PRAGMA journal_mode = WAL;
CREATE TABLE documents (id TEXT PRIMARY KEY, file_path TEXT, indexed_at TEXT NOT NULL);
CREATE TABLE tree_nodes (
    id TEXT PRIMARY KEY, document_id TEXT, parent_id TEXT, height INTEGER,
    span_start INTEGER, span_end INTEGER, text TEXT, time_end REAL
);
"""


class Folder(Corpus):
    kind = "markdown"

    def __init__(self, root):
        self.path = root / "store"
        self.target = f"{self.kind}:{self.path}"
        self.missing_target = f"{self.target}x"
        (self.path / self.id_of("any")).parent.mkdir(parents=True)

    def id_of(self, name):
        return f"sub folder/{name}.md"

    def file(self, name):
        return self.path / self.id_of(name)

    def put(self, *rows):
        for each in rows:
            self.file(each["id"]).write_text(self._note(each), "utf-8")

    def put_without_text(self, name):
        self.put({"id": name, "text": "", "tags": []})

    def delete(self, name):
        self.file(name).unlink()

    def tags(self):
        notes = sorted(self.file("any").parent.glob("*.md"))
        fronts = {
            path.stem: YAML(typ="safe").load(path.read_text("utf-8").split("---\n")[1])
            for path in notes
        }
        return {name: {*map(self._read, front["tags"])} - {None} for name, front in fronts.items()}

    def _note(self, row):
        return f"---\ntags: {json.dumps(row['tags'])}\n---\n{row['text']}"

    def _read(self, written):
        return written


class Vault(Folder):
    def __init__(self, root):
        super().__init__(root)
        (self.path / ".obsidian").mkdir()

    def _note(self, row):
        return super()._note({**row, "tags": [tag.replace(":", "/") for tag in row["tags"]]})

    def _read(self, written):
        assert ":" not in written
        return written.replace("/", ":")


class Omg(Folder):
    kind = "omg"

    def id_of(self, name):
        return f"memory/omg/nodes/fact/{name}.md"

    def _note(self, row):
        tags = "".join(f"  - {tag}\n" for tag in ["backup", *row["tags"]])
        return f"---\n{OMG_FIELDS.format(name=row['id'])}tags:\n{tags}---\n{row['text']}"

    def _read(self, written):
        return None if written == "backup" else written


class WithSidecar:
    def _start_sidecar(self, root):
        self.sidecar = parse_target(self.target, root).sidecar
        self._names = set()

    def _tag(self, row):
        self._names.add(row["id"])
        id = self.id_of(row["id"])
        rows = self._rows() | {id: {"id": id, "tags": row["tags"]}}
        self.sidecar.parent.mkdir(parents=True, exist_ok=True)
        self.sidecar.write_text("".join(json.dumps(each) + "\n" for each in rows.values()))

    def _rows(self):
        lines = self.sidecar.read_bytes().splitlines() if self.sidecar.exists() else []
        return {each["id"]: each for each in map(json.loads, lines)}

    def tags(self):
        return {name: set(self._rows()[self.id_of(name)]["tags"]) for name in self._names}


class Hippocampus(WithSidecar, Folder):
    kind = "hippocampus"

    def __init__(self, root):
        super().__init__(root)
        self._start_sidecar(root)

    def id_of(self, name):
        return f"memory/2026-03-04-{name}.md"

    def _note(self, row):
        self._tag(row)
        return row["text"]

    def delete(self, name):
        super().delete(name)
        self._names.remove(name)


class RagZoom(WithSidecar, Corpus):
    def __init__(self, root):
        self.path = root / "sqlite.db"
        self.target = f"ragzoom:{self.path}"
        self.missing_target = f"ragzoom:{root / 'sqlitex.db'}"
        self._start_sidecar(root)
        with closing(sqlite3.connect(self.path)) as database:
            database.executescript(RAGZOOM_TABLES)

    def put(self, *rows):
        for each in rows:
            self._tag(each)
            name, text = each["id"], each["text"]
            self._sql("REPLACE INTO documents VALUES (?, NULL, '2026-03-01 09:00:00.123456')", name)
            self._sql("DELETE FROM tree_nodes WHERE document_id = ?", name)
            if text:
                # Not random: it is in the content hash, which orders the learner's sample.
                leaf_id = uuid.uuid5(uuid.NAMESPACE_OID, repr((name, text)))
                leaf = (str(leaf_id), name, len(text), text)
                self._sql("INSERT INTO tree_nodes VALUES (?, ?, NULL, 0, 0, ?, ?, NULL)", *leaf)

    def put_without_text(self, name):
        self.put({"id": name, "text": "", "tags": []})

    def delete(self, name):
        self._sql("DELETE FROM documents WHERE id = ?", name)
        self._names.remove(name)

    def _sql(self, statement, *values):
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute(statement, values)


FILE_STORES = {
    "markdown": Folder,
    "vault": Vault,
    "omg": Omg,
    "hippocampus": Hippocampus,
    "ragzoom": RagZoom,
}
