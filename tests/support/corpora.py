"""The other writer: sets up and inspects a store without any of tagctl's code."""

import json
import time
import uuid
from urllib.parse import quote

import httpx

_TLS = httpx.create_ssl_context()  # Loading the authorities for each bank would be slow.


def row(id, *tags, text=None, **extra):
    return {"id": id, "text": text or f"A note about {id}.", "tags": list(tags), **extra}


class Corpus:
    def id_of(self, name):
        """The id under which this store lists what was put in under a plain name."""
        return name

    def append(self, id, text, *tags):
        """Another turn of a session, which leaves it with only these tags."""
        self.put(row(id, *tags, text=f"{self.text(id)}\n{text}"))


class JsonlCorpus(Corpus):
    def __init__(self, path):
        self.path = path
        self.target = f"jsonl:{path}"
        self.missing_target = f"jsonl:{path.with_stem(path.stem + 'x')}"
        path.touch()

    def put(self, *rows):
        self._save({**self._rows(), **{each["id"]: each for each in rows}})

    def retag(self, id, *tags):
        self.put({**self._rows()[id], "tags": list(tags)})

    def delete(self, id):
        self._save({key: each for key, each in self._rows().items() if key != id})

    def put_without_text(self, id):
        self.put({"id": id, "text": None, "tags": []})

    def tags(self):
        return {id: set(each["tags"]) for id, each in self._rows().items()}

    def text(self, id):
        return self._rows()[id]["text"]

    def _rows(self):
        return {each["id"]: each for each in map(json.loads, self.path.read_bytes().splitlines())}

    def _save(self, rows):
        self.path.write_text("".join(f"{json.dumps(each)}\n" for each in rows.values()))


class Bank(Corpus):
    """A new bank on a real or a fake server."""

    def __init__(self, server, name=None, **config):
        self.server = server
        self.name = name or f"test-{uuid.uuid4().hex[:12]}"
        self.target = f"{server.url}/v1/default/banks/{self.name}"
        self.missing_target = f"{self.target}x"
        headers = {"Authorization": f"Bearer {server.token}"}
        self._client = httpx.Client(headers=headers, timeout=300, trust_env=False, verify=_TLS)
        self.call("PUT", "", {})
        self.configure(
            **{"retain_extraction_mode": "chunks", "enable_observations": False} | config
        )

    def call(self, method, path, body=None, **params):
        reply = self._client.request(method, self.target + path, json=body, params=params or None)
        assert reply.is_success, reply.text
        return reply.json()

    def configure(self, **updates):
        self.call("PATCH", "/config", {"updates": updates})

    def redact(self):
        """Have the server blank secrets, such as 123-45-6789, in what it is sent."""
        rules = [{"on": "sensitive_data", "action": "redact"}]
        self.configure(memory_defense={"enabled": True, "rules": rules})

    def put(self, *rows, queued=False):
        """Retain, which replaces the tags of a document that is already there."""
        items = [{"document_id": each["id"], "content": each["text"], **each} for each in rows]
        items = [{k: v for k, v in item.items() if k not in ("id", "text")} for item in items]
        for start in range(0, len(items), 100):
            self.call("POST", "/memories", {"async": queued, "items": items[start : start + 100]})

    def append(self, id, text, *tags):
        self.put(row(id, *tags, text=text, update_mode="append"))

    def text(self, id):
        return self.call("GET", self.path_of(id))["original_text"]

    def retag(self, id, *tags):
        self.call("PATCH", self.path_of(id), {"tags": list(tags)})

    def delete(self, id):
        self.call("DELETE", self.path_of(id))

    def put_without_text(self, id):
        self.configure(store_document_text=False)
        self.put(row(id))
        self.configure(store_document_text=True)

    def rows(self):
        return {each["id"]: each for each in self.call("GET", "/documents", limit=10**6)["items"]}

    def tags(self):
        return {id: set(each["tags"]) for id, each in self.rows().items()}

    def memories(self):
        return self.call("GET", "/memories/list", limit=10**6)["items"]

    def facts(self):
        """Each fact's tags, by its text."""
        rows = [each for each in self.memories() if each["fact_type"] != "observation"]
        return {each["text"]: set(each["tags"]) for each in rows}

    def observations(self):
        return [each for each in self.memories() if each["fact_type"] == "observation"]

    def recalled(self, query, **filter):
        """The texts that a recall finds."""
        reply = self.call("POST", "/memories/recall", {"query": query, **filter})
        return {each["text"] for each in reply["results"]}

    def settle(self):
        """Wait until the server has nothing queued or running."""
        deadline = time.monotonic() + 180
        while any(
            self.call("GET", "/operations", status=s)["total"] for s in ("pending", "processing")
        ):
            assert time.monotonic() < deadline, "the server's queue did not drain"
            time.sleep(0.2)

    def consolidate(self):
        self.call("POST", "/consolidate")
        self.settle()

    def close(self):
        self._client.close()

    @staticmethod
    def path_of(id):
        return "/documents/" + quote(id, safe="").replace(".", "%2E")
