"""The guard inside real Hindsight servers, loaded from its bundle around another validator."""

import json
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from types import SimpleNamespace

import httpx
import pytest

from tagctl.stores.hindsight.writer import HindsightWriter
from tests.support.corpora import Bank, row
from tests.support.guarded import guarded_hindsight
from tests.support.real_hindsight import VERSIONS
from tests.support.registries import CHECKOUT, SAMPLE_TEXT

pytestmark = pytest.mark.live

OWNERS = """\
  user: {values: [alice, bob]}
  lifecycle: {set_by: model, values: {superseded: {hidden: true, aliases: [old]}, now: Now.}}
  visibility: {set_by: model, max: 1, values: {public: For all., private: For one.}}
bare:"""
REGISTRY = SAMPLE_TEXT.replace("bare:", OWNERS) + '  - {when: {id: "page*"}, copy_tags: "*"}\n'
PAGE = "---\ntags: [Scope:Global, domain:storage]\n---\nMirror the pools."
PLUGIN = ("source:chat", "folder:Work")


@pytest.fixture(scope="module", params=VERSIONS)
def rig(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard")
    env = {
        "HINDSIGHT_API_TENANT_EXTENSION": "theirs:TwoTenants",
        "HINDSIGHT_API_OPERATION_VALIDATOR_INNER": "theirs:Inner",
        "HINDSIGHT_API_OPERATION_VALIDATOR_HOLD": str(folder / "hold"),
        "HINDSIGHT_API_WORKER_POLL_INTERVAL_MS": "50",
    }
    path = [CHECKOUT / "tests/support/extensions"]
    with guarded_hindsight(request.param, folder, REGISTRY, env, path) as (server, project):
        yield SimpleNamespace(server=server, project=project, hold=folder / "hold")


@pytest.fixture
def new_bank(rig, request):
    def make(prefix="guarded", token=None, name=None, **config):
        server = replace(rig.server, token=token or rig.server.token)
        bank = Bank(server, name or f"{prefix}-{uuid.uuid4().hex[:8]}", **config)
        request.addfinalizer(bank.close)
        return bank

    return make


@pytest.fixture
def bank(new_bank):
    return new_bank()


def turn(words, *tags, id="s"):
    text = json.dumps([{"role": "user", "content": words}])
    return row(id, *(tags or PLUGIN), text=text, update_mode="append")


def retain(bank, *rows, queued=False):
    bank.put(*rows, queued=queued)
    bank.settle()


@contextmanager
def held(rig, bank):
    rig.hold.touch()
    try:
        yield
    finally:
        rig.hold.unlink()
        bank.settle()


def found(bank, **filter):
    reply = bank.call("POST", "/memories/recall", {"query": "note", **filter})
    return {each["document_id"] for each in reply["results"]}


def eventually(holds, seconds=5):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.mark.parametrize("queued", [False, True])
def test_new_documents_appends_and_replacements(bank, queued):
    retain(
        bank,
        row("openclaw:n", "Scope:Repo", "repo:x", "junk"),
        row("page", text=PAGE),
        queued=queued,
    )
    assert bank.tags() == {
        "openclaw:n": {"scope:repository", "project:x", "junk", "source:chat"},
        "page": {"scope:global", "domain:storage"},
    }
    assert bank.text("page") == PAGE
    retain(bank, turn("More.", "scope:session", "folder:Work", id="openclaw:n"), queued=queued)
    right = {"scope:session", "project:x", "source:chat", "folder:Work"}
    assert bank.tags()["openclaw:n"] == right
    assert all(set(f["tags"]) == right for f in bank.memories() if f["document_id"] != "page")
    bank.retag("page", "scope:global", "domain:storage", "authority:cis")
    retain(bank, row("page", text="---\ntags: [scope:session]\n---\nNew."), queued=queued)
    assert bank.tags()["page"] == {"scope:session", "authority:cis"}


@pytest.mark.parametrize(
    "patched",
    [
        {"scope:global", "domain:storage", "authority:cis"},
        {"scope:session", "domain:storage"},
        {"scope:global"},
    ],
    ids=["adds", "changes", "removes"],
)
def test_a_patch_while_an_append_is_queued_lasts(rig, bank, patched):
    retain(bank, turn("One.", "scope:global", "domain:storage"))
    with held(rig, bank):
        bank.put(turn("Two."), queued=True)
        bank.retag("s", *patched)
    assert (bank.tags()["s"], "Two." in bank.text("s")) == ({*patched, *PLUGIN}, True)


def test_folded_appends_keep_the_stored_tags_and_every_turns(rig, bank):
    retain(bank, turn("One.", "scope:global"))
    with held(rig, bank):
        bank.put(turn("Two."), queued=True)
        # The turns that queue behind a running one are folded.
        eventually(lambda: bank.call("GET", "/operations", status="processing")["total"])
        for words, tags in (("Three.", ()), ("Four.", ["domain:storage"]), ("Five.", ())):
            bank.put(turn(words, *PLUGIN, *tags), queued=True)
    assert bank.tags()["s"] == {"scope:global", "domain:storage", *PLUGIN}
    assert len(json.loads(bank.text("s"))) == 5


@pytest.mark.parametrize("queued", [False, True])
def test_nobody_recalls_more_than_with_no_guard(new_bank, queued):
    def readers(bank):
        retain(bank, turn("A note.", "user:alice", "visibility:public"), queued=queued)
        retain(bank, turn("A secret note.", "user:bob", "visibility:private"), queued=queued)
        retain(bank, row("page", "user:alice"), queued=queued)
        retain(bank, row("page", "customer:bob", text="Another note."), queued=queued)
        tags = ("user:alice", "user:bob", "user:Bob", "visibility:public", "visibility:private")
        return {tag: found(bank, tags=[tag], tags_match="any_strict") for tag in tags}

    guarded = readers(new_bank())

    assert guarded == readers(new_bank("plain"))
    assert guarded["visibility:private"] == {"s"}
    assert guarded["user:alice"] == set()


def test_two_users_queued_turns_give_a_document_one_owner(rig, bank):
    retain(bank, turn("One.", "user:alice"))

    with held(rig, bank):
        bank.put(turn("Two.", "user:alice"), queued=True)
        eventually(lambda: bank.call("GET", "/operations", status="processing")["total"])
        bank.put(turn("Three.", "user:alice"), queued=True)
        bank.put(turn("Four.", "user:bob"), queued=True)

    # The server stores folded turns under the first one's tags.
    assert bank.tags()["s"] == {"user:alice"}


def test_a_skipped_document_is_stored_as_sent(rig, bank):
    retain(bank, row("a"), row("b"))
    rig.project.run("skip", "add", bank.target, "a", "--reason", "Not ours.", expect=0)

    retain(bank, row("a", "scope:repo", text="New."), row("b", "scope:repo", text="New."))

    assert bank.tags() == {"a": {"scope:repo"}, "b": {"scope:repository"}}


def test_a_bank_is_guarded_if_the_gate_names_its_alias(new_bank):
    bank = new_bank("plain")
    bank.call("POST", "/aliases", {"alias": f"guarded-{bank.name}"})

    retain(bank, row("a", "scope:repo"))

    assert bank.tags() == {"a": {"scope:repository"}}


def test_a_new_bank_is_guarded_from_its_first_retain(rig):
    url = f"{rig.server.url}/v1/default/banks/guarded-{uuid.uuid4().hex[:8]}"
    item = {"document_id": "a", "content": "A note.", "tags": ["scope:repo"]}
    headers = {"Authorization": f"Bearer {rig.server.token}"}
    with httpx.Client(headers=headers, trust_env=False, timeout=60) as client:
        client.post(f"{url}/memories", json={"items": [item]}).raise_for_status()
        assert client.get(f"{url}/documents/a").json()["tags"] == ["scope:repository"]


def test_a_stored_tag_is_not_spread_to_facts_that_have_their_own_labels(new_bank):
    bank = new_bank(entity_labels=[{"key": "project", "type": "text", "tag": True}])
    retain(bank, turn("One.", "project:x", "scope:global"))

    retain(bank, turn("Two."))

    assert bank.tags()["s"] == {"scope:global", *PLUGIN}


def test_no_repair_is_erased_while_a_large_registry_is_reloaded(rig, bank):
    ids = [f"s{number}" for number in range(8)]
    retain(bank, *(turn("One.", "scope:global", id=id) for id in ids))
    values = "".join(f"      value-{n}: The value numbered {n}.\n" for n in range(19_000))
    large = REGISTRY.replace("bare:", f"  large:\n    values:\n{values}bare:")
    announced = rig.server.log.read_text().count("tagctl guard: on for")

    def append_until_reloaded(id):
        while rig.server.log.read_text().count("tagctl guard: on for") == announced:
            bank.put(turn("More.", id=id))

    try:
        rig.project.registry.write_text(large)
        with ThreadPoolExecutor(len(ids)) as agents:
            list(agents.map(append_until_reloaded, ids))
    finally:
        rig.project.registry.write_text(REGISTRY)

    assert bank.tags() == {id: {"scope:global", *PLUGIN} for id in ids}


def test_an_upload_and_a_reprocess(rig, bank):
    request = {"files_metadata": [{"document_id": "page", "tags": ["topic:security"]}]}
    reply = httpx.post(
        f"{bank.target}/files/retain",
        files={"files": ("page.md", PAGE.encode(), "text/markdown")},
        data={"request": json.dumps(request)},
        headers={"Authorization": f"Bearer {bank.server.token}"},
        trust_env=False,
    )
    assert reply.is_success, reply.text
    eventually(bank.tags, 60)
    bank.settle()
    assert bank.tags() == {"page": {"domain:security", "scope:global", "domain:storage"}}
    retain(bank, turn("One.", "Scope:Global"))
    with held(rig, bank):
        bank.call("POST", "/documents/s/reprocess")
        bank.retag("s", "scope:session", "junk")
    assert bank.tags()["s"] == {"scope:session", "junk"}


@pytest.mark.parametrize("match", ["any", "all", "any_strict", "all_strict", "exact"])
def test_a_recall_by_an_old_spelling_finds_what_the_new_one_would(new_bank, match):
    spellings = [("scope:repository", "project:x"), ("scope:repo", "repo:x")]
    documents = {
        "new": spellings[0],
        "old": spellings[1],
        "mixed": ("scope:repo-local", "project:x"),
        "half": ("scope:repo",),
        "more": (*spellings[1], "domain:storage"),
        "other": ("scope:global", "project:y"),
        "untagged": (),
    }
    bank, repaired = new_bank(), new_bank("plain")
    right = {
        "scope:repo": "scope:repository",
        "scope:repo-local": "scope:repository",
        "repo:x": "project:x",
    }
    repaired.put(*(row(id, *(right.get(t, t) for t in tags)) for id, tags in documents.items()))
    bank.put(*map(row, documents))
    for id, tags in documents.items():
        bank.retag(id, *tags)
    expected = found(repaired, tags=spellings[0], tags_match=match)
    assert {"new", "old", "mixed"} <= expected <= documents.keys() - {"other"}
    for tags in spellings:
        leaf = {"tags": tags, "match": match}
        assert found(bank, tags=tags, tags_match=match) == expected
        assert found(bank, tag_groups=[{"or": [leaf]}]) == expected
        assert found(bank, tag_groups=[{"not": leaf}]) == documents.keys() - expected
    assert not found(repaired, tags=spellings[1], tags_match="any_strict")


def test_two_tenants_keep_their_own_tags(new_bank):
    name = f"guarded-{uuid.uuid4().hex[:8]}"
    banks = {
        "scope:global": new_bank(name=name),
        "scope:session": new_bank(token="second-tenant", name=name),
    }
    for tag, bank in banks.items():
        retain(bank, turn("One.", tag))
    for queued in (False, True):
        for bank in banks.values():
            bank.put(turn("More."), queued=queued)
        for tag, bank in banks.items():
            bank.settle()
            assert bank.tags() == {"s": {tag, *PLUGIN}}


def test_the_inner_validator_keeps_its_say(new_bank):
    bank = new_bank("guarded-owned")
    with pytest.raises(AssertionError, match="not here"):
        bank.put(row("a", text="FORBIDDEN"))
    retain(bank, row("a", "scope:repo"), queued=True)
    assert bank.tags() == {"a": {"scope:repository", "folder:Owned"}}
    assert found(bank, tags=["scope:repository"]) == set()
    writer = httpx.Client(headers={"Authorization": "Bearer write-only"}, trust_env=False)
    with closing(writer):
        assert writer.get(f"{bank.target}/documents/a").status_code == 403
        item = {"document_id": "a", "content": "More.", "update_mode": "append"}
        assert writer.post(f"{bank.target}/memories", json={"items": [item]}).is_success
    assert "scope:repository" in bank.tags()["a"]


def test_a_repair_that_the_caller_may_not_write_is_left_out(rig, bank):
    reply = httpx.post(
        f"{bank.target}/memories",
        json={"items": [{"document_id": "a", "content": "A note.", "tags": ["Scope:Global"]}]},
        headers={"Authorization": "Bearer few-tags"},
        trust_env=False,
    )
    assert reply.is_success, reply.text
    has_write_scopes = rig.server.version != "0.10.2"
    assert bank.tags() == {"a": {"Scope:Global" if has_write_scopes else "scope:global"}}


@pytest.mark.parametrize("scopes", ["shared", [["scope:global"]]])
def test_an_append_keeps_the_observation_scopes(bank, scopes):
    retain(bank, turn("One.", "scope:global", *PLUGIN) | {"observation_scopes": scopes})
    for queued in (False, True):
        retain(bank, turn("More."), queued=queued)
        assert bank.call("GET", "/documents/s")["observation_scopes"] == scopes


def test_the_log_says_what_was_or_would_be_changed_with_no_text(rig, new_bank):
    guarded, watched = new_bank(), new_bank("plain")
    for bank in (guarded, watched):
        retain(bank, row("a", "Scope:Global", text="A SECRET."), queued=True)
    assert watched.tags() == {"a": {"Scope:Global"}}
    log = rig.server.log.read_text()
    assert "tagctl guard: on for" in log
    assert f"'{guarded.name}', document 'a': changed what was sent by +['scope:global']" in log
    assert f"'{watched.name}', document 'a': would change" in log
    assert "SECRET" not in log


def test_edits_count_within_five_seconds_and_broken_ones_stop_no_retain(rig, bank):
    project, gate = rig.project, rig.project.gate.read_text()

    def stored(tag):
        id = uuid.uuid4().hex
        bank.put(row(id, tag))
        return bank.tags()[id]

    try:
        project.registry.write_text(REGISTRY.replace("[repo]", "[repo, code]"))
        eventually(lambda: stored("scope:code") == {"scope:repository"})
        project.registry.write_text("namespaces: [")
        eventually(lambda: stored("a:b") and "last good registry" in rig.server.log.read_text())
        assert stored("scope:code") == {"scope:repository"}
        project.gate.write_text(f"{gate}\nimport os")
        eventually(lambda: stored("scope:code") == {"scope:code"})
    finally:
        project.registry.write_text(REGISTRY)
        project.gate.write_text(gate)
        eventually(lambda: stored("scope:repo") == {"scope:repository"})


def test_a_slow_pattern_holds_up_no_retain_and_no_other_repair(rig, bank):
    slow = REGISTRY.replace("[a-z0-9][a-z0-9._-]*", "(a|aa)+").replace("[repo]", "[repo, code]")
    tag = f"project:{'a' * 60}."

    def stored():
        id = uuid.uuid4().hex
        bank.put(row(id, "scope:code", tag))
        return bank.tags()[id]

    try:
        rig.project.registry.write_text(slow)
        eventually(lambda: stored() == {"scope:repository", tag})
    finally:
        rig.project.registry.write_text(REGISTRY)
        eventually(lambda: "scope:code" in stored())


@pytest.mark.parametrize(("origin", "writes"), [("rule", 2), ("person", 1)])
def test_a_write_that_a_running_retain_overtakes_is_made_again(
    rig, bank, monkeypatch, origin, writes
):
    """A person's needs no second write, since the guard reads the decision for that retain."""
    retain(bank, turn("One."))
    rig.project.run("plan", bank.target, "--out", rig.project.plan, expect=0)
    rig.project.edit_plan({"id": "s", "add": ["scope:global"], "why": {"scope:global": origin}})
    reached, released = threading.Event(), threading.Event()

    def hold(texts):
        if "SLOW" in str(texts):
            reached.set()
            released.wait(30)

    def patch_in_the_window(writer, edit):
        if not reached.is_set():
            bank.put(turn("SLOW"), queued=True)
            assert reached.wait(30)
            threading.Timer(1, released.set).start()
        patches.append(edit)
        return patch(writer, edit)

    patch, patches = HindsightWriter._patch, []
    monkeypatch.setattr(HindsightWriter, "_patch", patch_in_the_window)
    monkeypatch.setattr(rig.server.embeddings, "before_answering", hold)
    rig.project.run("apply", rig.project.plan, expect=0)
    retain(bank, turn("Three."), queued=True)
    assert (bank.tags()["s"], len(patches)) == ({"scope:global", *PLUGIN}, writes)


def test_a_page_is_replaced_and_reverted_exactly_behind_the_guard(rig, bank):
    project, page = rig.project, rig.project.root / "notes.md"
    retain(bank, row("notes", "scope:session", "authority:cis", text="Old."))
    page.write_text(PAGE)
    project.run("ingest", bank.target, page, "--replace", "--apply", expect=0)
    assert bank.tags() == {"notes": {"scope:global", "domain:storage"}}
    project.run("revert", bank.target, expect=0)
    project.run("apply", bank.target, expect=0)
    assert (bank.tags()["notes"], bank.text("notes")) == (
        {"scope:session", "authority:cis"},
        "Old.",
    )


def interrupt_after_the_retain(project, monkeypatch, *command):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(HindsightWriter, "_overrule_the_guard", interrupt)
        project.run(*command, expect=130)


@pytest.mark.parametrize("secret", ["", " Ann is 123-45-6789."])
def test_an_ingest_and_its_revert_that_are_cut_short_give_back_the_old_page(
    rig, bank, monkeypatch, secret
):
    project, page = rig.project, rig.project.root / "notes.md"
    retain(bank, row("notes", "scope:session", "domain:security", text="Old."))
    bank.redact()
    page.write_text(f"New.{secret}")
    ingest = ("ingest", bank.target, page, "--tag", "scope:global", "--replace", "--apply")
    interrupt_after_the_retain(project, monkeypatch, *ingest)
    assert "domain:security" in bank.tags()["notes"]
    run = project.json(*ingest)["applied"]["run"]
    assert bank.tags() == {"notes": {"scope:global"}}
    project.run("revert", bank.target, "--run", run, expect=0)
    interrupt_after_the_retain(project, monkeypatch, "apply", bank.target)
    project.run("apply", bank.target, expect=0)
    assert bank.text("notes") == "Old."
    assert bank.tags() == {"notes": {"scope:session", "domain:security"}}


def test_a_front_matter_tag_that_ingest_leaves_out_stays_out(rig, bank):
    project, page = rig.project, rig.project.root / "page.md"
    page.write_text(PAGE)
    flags = ("--ignore-front-matter", "--tag", "scope:session", "--apply")
    project.run("ingest", bank.target, page, *flags, expect=0)
    assert bank.tags() == {"page": {"scope:session"}}


def test_a_sweep_of_a_bank_in_use_shows_nobody_more_and_loses_nothing(rig, new_bank, model):
    bank = new_bank(
        retain_extraction_mode="concise",
        entity_labels=[{"key": "project", "type": "text", "tag": True}],
        enable_observations=True,
        enable_auto_consolidation=False,
    )
    drifting = "A note on port 81 <project=shop>. A note on port 82 <project=blog>. [scope:global]"
    retain(
        bank,
        row("alice", "user:alice", text=drifting),
        row("bob", "user:bob", text="A note on disks <project=nas>. [scope:session]"),
        row("diary", "user:bob", "visibility:private", text="A note on a secret. [scope:global]"),
    )
    bank.retag("bob", "user:bob", "Domain:Storage")
    bank.call(
        "POST", "/mental-models", {"name": "m", "source_query": "?", "tags": ["Domain:Storage"]}
    )
    bank.consolidate()

    def seen():
        labels = {text: {t for t in tags if "project:" in t} for text, tags in bank.facts().items()}
        recalls = {
            (user, kind): bank.recalled("note", tags=[user], tags_match="any_strict", types=[kind])
            for user in ("user:alice", "user:bob")
            for kind in ("world", "observation")
        }
        return labels, recalls

    before = seen()
    assert all(before[1].values())
    settings = rig.project.root / "tagctl.toml"
    original = settings.read_text()
    settings.write_text('[privacy]\ntags = ["visibility:private"]\n')
    try:
        result = rig.project.json("sweep", bank.target, "--apply", *model.flags)
    finally:
        settings.write_text(original)
    bank.settle()

    assert seen() == before
    assert result["private"] == 1
    assert "secret" not in str([each.body for each in model.requests])
    assert bank.tags() == {
        "alice": {"user:alice", "scope:global"},
        "bob": {"user:bob", "scope:session", "domain:storage"},
        "diary": {"user:bob", "visibility:private"},
    }
    assert bank.call("GET", "/mental-models")["items"][0]["tags"] == ["domain:storage"]


@pytest.mark.parametrize("queued", [False, True])
def test_a_decision_holds_through_a_replacement_and_an_append(rig, bank, queued):
    retain(bank, turn("One.", "scope:session", "domain:storage"))
    edit = ("--set", "scope:global", "--remove", "domain:storage", "--apply")
    rig.project.run("tag", bank.target, "s", *edit, expect=0)
    retain(bank, turn("Two.", "domain:storage", "source:chat"), queued=queued)
    assert bank.tags()["s"] == {"scope:global", "source:chat"}
    retain(bank, row("s", "scope:session", text="Anew."), queued=queued)
    assert bank.tags()["s"] == {"scope:global", "source:chat"}


def test_a_hidden_value_is_left_out_unless_it_is_asked_for(rig, new_bank):
    bank, unguarded = new_bank(), new_bank("other")
    for each in (bank, unguarded):
        retain(each, row("old", "user:alice"), row("new", "user:alice"), row("bob", "user:bob"))
        each.retag("old", "user:alice", "lifecycle:old")
    others = {"not": {"tags": ["lifecycle:now"]}}

    assert found(bank) == {"new", "bob"}
    assert found(bank, tags=["user:alice"], tags_match="all_strict") == {"new"}
    assert found(bank, tag_groups=[others]) == {"new", "bob"}
    assert found(bank, tags=["lifecycle:superseded"], tags_match="any_strict") == {"old"}
    assert found(unguarded) == {"old", "new", "bob"}
    (hidden,) = rig.project.json("recall", bank.target, "note")["hidden"]
    assert (hidden["documents"], hidden["cause"]) == (["old"], "hidden")


def test_a_hidden_value_narrows_an_inner_validators_filter(new_bank):
    bank = new_bank("guarded-owned")
    retain(bank, row("old"), row("new"), row("other"))
    bank.retag("old", "scope:repo", "lifecycle:superseded")
    bank.retag("new", "scope:repo")
    assert found(bank, tags=["lifecycle:superseded"]) == {"new"}


def test_a_reflect_gets_no_hidden_memory_and_consolidation_does(rig, new_bank):
    bank = new_bank("guarded-watched", enable_observations=True, enable_auto_consolidation=False)
    retain(bank, row("old", "lifecycle:superseded"))
    bank.consolidate()
    retain(bank, row("older", "lifecycle:superseded"), row("new"))
    seen = rig.hold.with_name("recalled")
    seen.write_text("")
    bank.consolidate()
    assert "about old" in seen.read_text()

    seen.write_text("")
    bank.call("POST", "/reflect", {"query": "note"})
    assert "about new" in seen.read_text()
    assert "about old" not in seen.read_text()


def test_status_says_whether_the_guard_is_on(rig, new_bank, project):
    bank, unguarded = new_bank(), new_bank("other")
    assert rig.project.json("status", bank.target)["guarded"] is True
    project.open_gate('GUARD_BANKS = ["other-*"]')
    (warning,) = project.json("status", unguarded.target)["warnings"]
    assert "another gate" in warning["message"]


@pytest.mark.parametrize("queued", [False, True])
def test_a_private_turn_is_private_though_a_decision_keeps_its_tag_off(rig, bank, queued):
    project, config = rig.project, rig.project.root / "tagctl.toml"
    gate, settings = project.gate.read_text(), config.read_text()
    project.gate.write_text(gate.replace("APPLY_ENABLED = False", "APPLY_ENABLED = True"))
    config.write_text('[privacy]\ntags = ["visibility:private"]\n')
    try:
        retain(bank, turn("Old news.", "visibility:private"))
        project.run("tag", bank.target, "s", "--remove", "visibility:private", "--apply", expect=0)
        assert not project.json("inspect", bank.target, "s")["private"]

        retain(bank, turn("A secret.", "visibility:private"), queued=queued)

        assert "visibility:private" not in bank.tags()["s"]
        shown = project.run("sweep", bank.target, "--show-prompt", "--model", "m", expect=0)
        assert "A secret" not in shown.out
        assert project.json("inspect", bank.target, "s")["private"]
    finally:
        project.gate.write_text(gate)
        config.write_text(settings)
