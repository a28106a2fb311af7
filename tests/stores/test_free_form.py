"""What the stores that take any id and any tag promise, beyond the contract of all."""

import hashlib

from tagctl.stores.interface import Edit
from tests.support.corpora import row

AWKWARD_IDS = [
    *("plain", "x/../plain", "./plain", ".", "..", "a/b", "a%2Fb", "a b", "a%20b", "/lead"),
    *("trail/", "a//b", "q?x=1", "q", "h#frag", "100%", "a+b", "a;b", "back\\slash", " space "),
    *("tab\there", "Plain", "caf\u00e9", "cafe\u0301", "日本語", "[bold]x[/]", "x/reprocess"),
    *("plain/chunks", "plain/history", "lone/chunks", "lone/history"),
    "openclaw:agent:main:telegram:group:-1001234:topic:7",
]


def test_listing_gives_each_document_once_with_tags_hash_and_metadata(store, reader):
    store.put(*(row(f"n{n}") for n in range(120)))
    store.put(row("one", "a:1", "b", text="Some text.", metadata={"kind": "note"}))
    documents = list(reader.documents())
    assert sorted(d.id for d in documents) == sorted(["one", *(f"n{n}" for n in range(120))])
    one = next(d for d in documents if d.id == "one")
    assert set(one.tags) == {"a:1", "b"}
    assert one.content_hash == hashlib.sha256(b"Some text.").hexdigest()
    assert one.metadata == {"kind": "note"}


def test_missing_document_is_left_out(store, reader):
    store.put(row("here"))
    assert list(reader.read(["here", "gone", "gone/chunks"])) == ["here"]
    assert reader.content("gone") is None


def test_every_id_reaches_its_own_document(store, reader, writer):
    store.put(*(row(id, text=f"Text number {n}.") for n, id in enumerate(AWKWARD_IDS)))
    for n, id in enumerate(AWKWARD_IDS):
        content = reader.content(id)
        assert (content.document.id, content.text) == (id, f"Text number {n}.")
        assert writer.write([Edit(content.document, (f"n:{n}",))]) == set()
        assert reader.read([id])[id].tags == (f"n:{n}",)
    assert store.tags() == {id: {f"n:{n}"} for n, id in enumerate(AWKWARD_IDS)}


def test_write_keeps_odd_tags_exactly_and_leaves_content_and_neighbours(store, reader, writer):
    store.put(row("a", "old"), row("b", "other"))
    before = reader.content("a")
    tags = ("z:1", "A:1", " spaced ", "", "a,b", "z:1", "e\u0301", "\u00e9", "line\nbreak")
    writer.write([Edit(before.document, tags)])
    after = reader.content("a")
    assert after.document.tags == tags
    assert (after.text, after.document.content_hash) == (before.text, before.document.content_hash)
    assert store.tags()["b"] == {"other"}
