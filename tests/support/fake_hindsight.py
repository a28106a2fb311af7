"""Hindsight in memory, for speed and for faults. It passes the same contract as the real one."""

import hashlib
import re
import threading
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count

from tagctl.bank.filters import matches
from tests.support.loopback import Loopback, Reply

BANKS = "/v1/default/banks"
NO_ROUTE = Reply({"detail": "Not Found"}, 404)
NO_DOCUMENT = Reply({"detail": "Document not found"}, 404)
DEFAULTS = dict.fromkeys(
    ["retain_mission", "observations_mission", "reflect_mission", "entity_labels"]
    + [f"disposition_{trait}" for trait in ("skepticism", "literalism", "empathy")]
) | {
    "retain_extraction_mode": "concise",
    "retain_chunk_size": 3000,
    "reflect_source_facts_max_tokens": -1,
    "recall_budget_max": 2000,
}


def now():
    return datetime.now(UTC).isoformat()


def _words(text):
    return set(re.findall(r"\w+", text.lower()))


def _page(rows):
    return Reply({"items": rows, "total": len(rows)})


def _retain_params(item):
    keys = ("observation_scopes", "context", "metadata", "entities", "resolve_entities", "strategy")
    params = {key: item[key] for key in keys if item.get(key) is not None}
    if timestamp := item.get("timestamp"):
        params["event_date"] = None if timestamp == "unset" else timestamp
    return params


def _put(table, id, fields):
    id = id or next(f"id-{n}" for n in count() if f"id-{n}" not in table)
    table[id] = {**table.get(id, {"id": id}), **fields}
    return Reply(table[id])


@dataclass
class FakeBank:
    documents: dict = field(default_factory=dict)
    config: dict = field(default_factory=dict)
    directives: dict = field(default_factory=dict)
    mental_models: dict = field(default_factory=dict)
    # Tests fill these in. Only the real server can say what they would hold.
    memories: list = field(default_factory=list)
    operations: list = field(default_factory=list)
    aliases: list = field(default_factory=list)


class FakeHindsight(Loopback):
    """Set `intercept(request, proceed)` to bend any exchange."""

    def __init__(self, token=None):
        super().__init__()
        self.token = token
        self.version = "1.2.0"
        self.banks = {}
        self.page_cap = None
        self.intercept = lambda request, proceed: proceed()
        self._lock = threading.RLock()

    def patches(self):
        return [r for r in self.requests if r.method == "PATCH" and "/documents/" in r.path]

    def answer(self, request):
        def proceed():
            with self._lock:
                return self._route(request)

        return self.intercept(request, proceed)

    def _route(self, request):
        if self.token and request.headers.get("Authorization") != f"Bearer {self.token}":
            return Reply({"detail": "Authentication failed: Invalid API key"}, 401)
        if request.path == "/version":
            return Reply({"api_version": self.version})
        if request.path == BANKS:
            rows = [{"bank_id": name} for name in self.banks][int(request.query.get("offset", 0)) :]
            return Reply({"banks": rows[: self.page_cap], "total": len(self.banks)})
        if not request.path.startswith(f"{BANKS}/") or "\n" in request.path:
            return NO_ROUTE
        name, _, rest = request.path.removeprefix(f"{BANKS}/").partition("/")
        name = next((id for id, bank in self.banks.items() if name in bank.aliases), name)
        if request.method == "PUT" or (request.method, rest) == ("PATCH", "config"):
            self.banks.setdefault(name, FakeBank())
        if request.method == "PUT":
            return Reply({})
        if name not in self.banks:
            return Reply({"detail": f"Bank '{name}' not found"}, 404)
        resource, slash, item = rest.partition("/")
        handler = getattr(self, f"_{request.method}_{resource}".lower().replace("-", "_"), None)
        return handler(self.banks[name], request, item if slash else None) if handler else NO_ROUTE

    def _get_config(self, bank, request, _):
        return Reply({"config": DEFAULTS | bank.config, "overrides": bank.config})

    def _patch_config(self, bank, request, _):
        merged = bank.config | request.body["updates"]
        bank.config = {key: value for key, value in merged.items() if value is not None}
        return self._get_config(bank, request, None)

    def _post_memories(self, bank, request, item):
        if item == "recall":
            return self._recall(bank, request.body)
        operation = request.body.get("operation_id")
        reply = Reply({"success": True, "operation_id": operation})
        if any(row["id"] == operation for row in bank.operations):
            return reply
        if operation:
            bank.operations.append({"id": operation, "task_type": "retain", "status": "completed"})
        for item in request.body["items"]:
            text = item["content"]
            if item.get("update_mode") == "append" and item["document_id"] in bank.documents:
                text = f"{bank.documents[item['document_id']]['original_text']}\n{text}"
            if (bank.config.get("memory_defense") or {}).get("enabled"):
                text = re.sub(r"\b\d{3}-\d\d-\d{4}\b", "[REDACTED:ssn_us]", text)
            stored = bank.config.get("store_document_text", True)
            bank.documents[item["document_id"]] = {
                "id": item["document_id"],
                "original_text": text if stored else None,
                "content_hash": hashlib.sha256(text.encode()).hexdigest(),
                "tags": item.get("tags", []),
                "document_metadata": item.get("metadata"),
                "updated_at": now(),
                "retain_params": _retain_params(item),
            }
        return reply

    def _get_documents(self, bank, request, item):
        if item is None:
            return self._listing(bank, request)
        owner, slash, ending = item.rpartition("/")
        if slash and ending == "history":
            return Reply({"document_id": owner, "items": []})
        if slash and ending == "chunks":
            if owner not in bank.documents:
                return NO_DOCUMENT
            text = bank.documents[owner]["original_text"] or ""
            return Reply({"items": [{"document_id": owner, "chunk_index": 0, "chunk_text": text}]})
        return Reply(dict(bank.documents[item])) if item in bank.documents else NO_DOCUMENT

    def _listing(self, bank, request):
        rows = list(reversed(bank.documents.values()))
        if request.query.get("time_field") != "created_at":
            rows.sort(key=lambda row: row["updated_at"], reverse=True)
        offset, limit = int(request.query.get("offset", 0)), int(request.query.get("limit", 100))
        page = [dict(row) for row in rows[offset : offset + min(limit, self.page_cap or limit)]]
        for row in page:
            row["text_length"] = len(row.pop("original_text") or "")
        return Reply({"items": page, "total": len(rows)})

    def _patch_documents(self, bank, request, item):
        if item not in bank.documents:
            return NO_DOCUMENT
        bank.documents[item] |= {"tags": request.body["tags"], "updated_at": now()}
        if scopes := request.body.get("observation_scopes"):
            bank.documents[item]["retain_params"] = {"observation_scopes": scopes}
        return Reply({"success": True})

    def _get_memories(self, bank, request, _):
        pending = request.query.get("consolidation_state") == "pending"
        rows = [row for row in bank.memories if not (pending and row.get("consolidated_at"))]
        if owner := request.query.get("document_id"):
            rows = [row for row in rows if row.get("document_id") == owner]
        for asked, key in (("type", "fact_type"), ("document_id", "document_id")):
            if asked in request.query:
                rows = [row for row in rows if row.get(key) == request.query[asked]]
        offset, limit = int(request.query.get("offset", 0)), int(request.query.get("limit", 100))
        return Reply({"items": rows[offset : offset + limit], "total": len(rows)})

    def _recall(self, bank, body):
        """Each document is one fact, as in chunks mode, and shared words rank them."""
        own = [{"tags": body["tags"], "match": body["tags_match"]}] if "tags" in body else []
        group, words = {"and": own + body.get("tag_groups", [])}, _words(body["query"])
        rows = [row for row in bank.documents.values() if matches(group, row["tags"])]
        rows.sort(key=lambda row: -len(words & _words(row["original_text"])))
        results = [
            {"id": r["id"], "text": r["original_text"], "tags": r["tags"], "document_id": r["id"]}
            for r in rows
        ]
        return Reply({"results": results})

    def _get_observations(self, bank, request, _):
        scopes = {
            frozenset(r["tags"]) for r in bank.memories if r.get("fact_type") == "observation"
        }
        return Reply({"scopes": [{"tags": sorted(each)} for each in scopes], "total": len(scopes)})

    def _get_tags(self, bank, request, _):
        counts = Counter(tag for row in bank.memories for tag in row.get("tags", ()))
        counts.update(tag for row in bank.documents.values() for tag in row["tags"])
        return _page([{"tag": tag, "count": count} for tag, count in counts.items()])

    def _post_consolidate(self, bank, request, _):
        return Reply({"operation_id": "consolidation", "deduplicated": False})

    def _get_aliases(self, bank, request, _):
        name = next(id for id, each in self.banks.items() if each is bank)
        return Reply({"bank_id": name, "aliases": [{"alias": each} for each in bank.aliases]})

    def _post_aliases(self, bank, request, _):
        bank.aliases.append(request.body["alias"])
        return self._get_aliases(bank, request, None)

    def _get_operations(self, bank, request, item):
        if item:
            return Reply(next(row for row in bank.operations if row["id"] == item))
        query = request.query
        rows = [row for row in bank.operations if row["status"] == query["status"]]
        rows = [row for row in rows if query.get("type") in (None, row["task_type"])]
        offset = int(query.get("offset", 0))
        return Reply({"operations": rows[offset : offset + 100], "total": len(rows)})

    def _get_directives(self, bank, request, _):
        hidden = request.query.get("active_only") != "false"
        return _page(
            [row for row in bank.directives.values() if row.get("is_active", True) or not hidden]
        )

    def _get_mental_models(self, bank, request, _):
        return _page([*bank.mental_models.values()])

    def _post_directives(self, bank, request, item):
        defaults = {} if item else {"priority": 0, "is_active": True, "tags": []}
        return _put(bank.directives, item, defaults | request.body)

    def _delete_directives(self, bank, request, item):
        del bank.directives[item]
        return Reply({"status": "deleted"})

    def _post_mental_models(self, bank, request, item):
        return _put(bank.mental_models, item, request.body)

    _patch_directives = _post_directives
    _patch_mental_models = _post_mental_models

    def _delete_documents(self, bank, request, item):
        return Reply({"success": True}) if bank.documents.pop(item, None) else NO_DOCUMENT
