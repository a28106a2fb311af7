"""What every store promises. `make test-live` runs this against real Hindsight servers too."""

import hashlib
from contextlib import closing

import pytest

from tagctl.errors import InputError, Refused
from tagctl.gate import request_permit
from tagctl.stores.connect import open_reader, open_writer
from tagctl.stores.interface import Edit
from tagctl.targets import parse_target
from tests.support.corpora import row

AWKWARD_IDS = [
    *("plain", "x/../plain", "./plain", ".", "..", "a/b", "a%2Fb", "a b", "a%20b", "/lead"),
    *("trail/", "a//b", "q?x=1", "q", "h#frag", "100%", "a+b", "a;b", "back\\slash", " space "),
    *("tab\there", "Plain", "caf\u00e9", "cafe\u0301", "日本語", "[bold]x[/]", "x/reprocess"),
    *("plain/chunks", "plain/history", "lone/chunks", "lone/history"),
    "openclaw:agent:main:telegram:group:-1001234:topic:7",
]


@pytest.fixture
def reader(store, project):
    with closing(open_reader(parse_target(store.target, project.root))) as reader:
        yield reader


@pytest.fixture
def writer(store, project):
    project.open_gate()
    permit = request_permit(project.root, parse_target(store.target, project.root), None)
    with closing(open_writer(permit)) as writer:
        yield writer


def test_listing_gives_each_document_once_with_tags_hash_and_metadata(store, reader):
    store.put(*(row(f"n{n}") for n in range(120)))
    store.put(row("one", "a:1", "b", text="Some text.", metadata={"kind": "note"}))
    documents = list(reader.documents())
    assert sorted(d.id for d in documents) == sorted(["one", *(f"n{n}" for n in range(120))])
    one = next(d for d in documents if d.id == "one")
    assert set(one.tags) == {"a:1", "b"}
    assert one.content_hash == hashlib.sha256(b"Some text.").hexdigest()
    assert one.metadata == {"kind": "note"}


def test_empty_store_lists_nothing(reader):
    reader.confirm()
    assert list(reader.documents()) == []


def test_missing_store_is_an_error_and_is_not_created(store, project):
    with closing(open_reader(parse_target(store.missing_target, project.root))) as reader:
        for attempt in (reader.confirm, lambda: list(reader.documents())):
            with pytest.raises(InputError, match=r"nothing was checked\. Did you mean"):
                attempt()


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


def test_write_can_clear_every_tag(store, reader, writer):
    store.put(row("a", "old"))
    writer.write([Edit(reader.read(["a"])["a"], ())])
    assert store.tags() == {"a": set()}


def test_write_does_not_bring_back_a_deleted_document(store, reader, writer):
    store.put(row("a"), row("b"))
    seen = reader.read(["a"])["a"]
    store.delete("a")
    assert writer.write([Edit(seen, ("x:1",))]) == {"a"}
    assert store.tags() == {"b": set()}


def test_closing_the_gate_stops_a_writer_that_is_already_open(store, reader, writer, project):
    store.put(row("a"))
    project.close_gate()
    with pytest.raises(Refused):
        writer.write([Edit(reader.read(["a"])["a"], ("x:1",))])
    assert store.tags() == {"a": set()}


def test_reads_are_live(store, reader):
    store.put(row("a", "x:1"))
    first = next(iter(reader.documents()))
    store.put(row("a", "x:22", text="Now it says something else."))
    second = reader.read(["a"])["a"]
    assert second.tags == ("x:22",)
    assert second.content_hash != first.content_hash


def test_document_without_text_says_so(store, reader):
    store.put_without_text("silent")
    assert [d.has_text for d in reader.documents()] == [False]
    assert reader.content("silent").text is None
