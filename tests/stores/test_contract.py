"""What every store promises. `make test-live` runs this against real Hindsight servers too."""

from contextlib import closing

import pytest

from tagctl.deployment.deployment import Deployment
from tagctl.errors import InputError, Refused
from tagctl.stores.connect import open_reader
from tagctl.stores.interface import Edit
from tests.support.corpora import row


@pytest.fixture
def store(any_store):
    return any_store


def current(store, reader, name):
    return reader.read([store.id_of(name)])[store.id_of(name)]


def test_listing_gives_each_document_once_with_its_tags(store, reader):
    store.put(row("one", "a:1", "b:2"), row("two"), row("three", "a:1"))
    listed = sorted((document.id, sorted(document.tags)) for document in reader.documents())
    expected = {"one": ["a:1", "b:2"], "three": ["a:1"], "two": []}
    assert listed == [(store.id_of(name), tags) for name, tags in expected.items()]


def test_empty_store_lists_nothing(reader):
    reader.confirm()
    assert list(reader.documents()) == []


def test_missing_store_is_an_error_and_is_not_created(store, project):
    with closing(open_reader(Deployment(project.root).resolve(store.missing_target))) as reader:
        for attempt in (reader.confirm, lambda: list(reader.documents())):
            with pytest.raises(InputError, match=r"nothing was checked\. Did you mean"):
                attempt()


def test_missing_document_is_left_out(store, reader):
    store.put(row("here"))
    assert list(reader.read([store.id_of("here"), store.id_of("gone")])) == [store.id_of("here")]
    assert reader.content(store.id_of("gone")) is None


@pytest.mark.parametrize("tags", [("z:1", "keep:1", "a:caf\u00e9"), ()])
def test_write_changes_the_tags_and_neither_content_nor_neighbours(store, reader, writer, tags):
    store.put(row("a", "old:1", "keep:1", text="Some text."), row("b", "other:1"))
    before = reader.content(store.id_of("a"))
    assert writer.write([Edit(before.document, tags)]) == set()
    after = reader.content(store.id_of("a"))
    assert set(after.document.tags) == set(tags)
    assert (after.text, after.document.content_hash) == ("Some text.", before.document.content_hash)
    assert store.tags() == {"a": set(tags), "b": {"other:1"}}


def test_write_does_not_bring_back_a_deleted_document(store, reader, writer):
    store.put(row("a"), row("b"))
    seen = current(store, reader, "a")
    store.delete("a")
    assert writer.write([Edit(seen, ("x:1",))]) == {seen.id}
    assert store.tags() == {"b": set()}


def test_closing_the_gate_stops_a_writer_that_is_already_open(store, reader, writer, project):
    store.put(row("a"))
    project.close_gate()
    with pytest.raises(Refused):
        writer.write([Edit(current(store, reader, "a"), ("x:1",))])
    assert store.tags() == {"a": set()}


def test_reads_are_live(store, reader):
    store.put(row("a", "x:1"))
    first = next(iter(reader.documents()))
    store.put(row("a", "x:22", text="Now it says something else."))
    second = current(store, reader, "a")
    assert second.tags == ("x:22",)
    assert second.content_hash != first.content_hash


def test_document_without_text_says_so(store, reader):
    store.put_without_text("silent")
    assert [d.has_text for d in reader.documents()] == [False]
    assert reader.content(store.id_of("silent")).text is None


def test_every_command_works(store, project, model):
    target = store.target
    store.put(
        row("a", text="Pools [scope:global]"), row("b", "Scope:Session", "host:old"), row("c")
    )
    before = store.tags()
    assert project.json("audit", target, expect=1)["untagged"] == 2
    project.run("skip", "add", target, store.id_of("c"), "--reason", "private", expect=0)
    project.mend("sweep", target, *model.flags)
    project.mend("plan", target, "--rename", "host:old=host:new")
    assert store.tags() == {"a": {"scope:global"}, "b": {"scope:session", "host:new"}, "c": set()}
    assert [m["id"] for m in project.json("find", target, "--tag", "host:*")["matches"]] == [
        store.id_of("b")
    ]
    assert project.json("audit", target)["findings"] == []
    assert project.json("verify", target)["checked"] == 2
    for run in reversed(
        [run["id"] for run in project.json("status", target)["runs"] if run["written"]]
    ):
        project.mend("revert", target, "--run", run)
    assert store.tags() == before
