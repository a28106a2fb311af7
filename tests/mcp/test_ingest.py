"""The tool `ingest`: it writes as the command does, and its tags are not a person's word."""

import threading
import time

import pytest

from tagctl.state.folder import StateFolder
from tests.support.agent import agent_of
from tests.support.corpora import row
from tests.support.loopback import Reply

PAGE = {"title": "ZFS Notes", "content": "Mirror the pools.", "tags": ["scope:global"]}
ID = "zfs-notes"


def sent(fake):
    return [each for each in fake.requests if each.method != "GET"]


def decisions(project):
    return [path.read_text() for path in project.root.glob("taxonomy/decisions/*")]


def store_restore_replace_and_revert(project, bank):
    first = PAGE | {"content": "---\r\ntags: [domain/storage]\r\n---\r\nÜnï 日本"}
    tags = {"scope:global", "domain:storage"}
    with agent_of(project, bank.target) as agent:
        stored = agent.call("ingest", **first)
        assert (stored["id"], set(stored["tags"]), bank.tags()) == (ID, tags, {ID: tags})
        seen = agent.call("inspect_document", id=ID)
        assert {each["tag"]: (each["origin"], each["by"]) for each in seen["tags"]} == {
            "scope:global": ("ingest", "agent"),
            "domain:storage": ("rule", "front matter"),
        }
        assert agent.call("ingest", **first)["action"] == "keep"
        bank.retag(ID)
        project.mend("plan", bank.target)
        assert bank.tags() == {ID: tags}
        second = PAGE | {"tags": ["scope:session"]}
        assert "`replace: true`" in agent.refused("ingest", **second)
        assert "`replace: true`" in agent.refused("ingest", **first | {"tags": ["scope:session"]})
        assert agent.call("ingest", **second, replace=True)["action"] == "replace"
        assert (bank.tags(), bank.text(ID)) == ({ID: {"scope:session"}}, PAGE["content"])
        assert agent.call("audit_summary")["errors"] == 0
    project.mend("revert", bank.target)
    assert (bank.tags(), bank.text(ID)) == ({ID: tags}, first["content"].replace("\r", ""))
    project.mend("revert", bank.target, "--run", stored["run"])
    assert (bank.tags(), decisions(project)) == ({}, [])


def test_a_page_is_stored_restored_replaced_and_reverted(project, fake_bank):
    store_restore_replace_and_revert(project, fake_bank)


def test_a_real_server_does_the_same(project, live_bank):
    store_restore_replace_and_revert(project, live_bank)


def test_the_gate_is_read_at_each_call_and_its_key_is_not_told(project, fake, agent):
    fake.requests.clear()
    for gate in ("APPLY_ENABLED = False", 'APPLY_ENABLED = True\nAPPLY_TARGETS = ["jsonl:x"]'):
        project.gate.write_text(gate)
        refusal = agent.refused("ingest", **PAGE)
        assert "gate is closed" in refusal and "APPLY" not in refusal
    assert sent(fake) == []
    project.open_gate()
    assert agent.call("ingest", **PAGE)["action"] == "create"


def test_bad_input_is_named_in_an_agents_terms_and_nothing_is_sent(project, fake, fake_bank, agent):
    fake_bank.put(row("skipped"), row("a-b", metadata={"title": "A B"}))
    project.run("skip", "add", fake_bank.target, "skipped", "--reason", "Mine.", expect=0)
    fake.requests.clear()
    for arguments, *messages in [
        ({"tags": ["scope:globl", "domain:zzz"]}, 'Did you mean "global"?', "storage, security"),
        ({"tags": []}, "scope is required", "global, session", "`tags`"),
        ({"tags": ["scope:global", "scope:session"]}, "scope allows 1"),
        ({"tags": ["scope:repo"]}, "project:*"),
        ({"tags": ["scope:global", "Folder:x"]}, "external"),
        ({"tags": ["scope:global", "Authority:Board"]}, "reserved", "authority:cis"),
        ({"content": "---\ntags: [folder/x]\n---\nText"}, "front matter", "external"),
        ({"content": "---\ntags: [authority:board]\n---\nText"}, "front matter", "reserved"),
        ({"content": "---\ntags: [scope:globl]\n---\nText"}, 'Did you mean "global"?'),
        ({"content": "---\ntags: [a\n---\nText"}, "not valid YAML"),
        ({"content": " \n"}, "empty"),
        ({"content": "a\0"}, "not text"),
        ({"content": "é" * 2_500_001}, "5 MB"),
        ({"title": None}, "`title` or an `id`"),
        ({"title": "a\nb"}, "one line"),
        ({"id": "a/chunks"}, "cannot fetch"),
        ({"id": "skipped", "replace": True}, "skip list"),
        ({"title": "A-B", "replace": True}, "another page"),
    ]:
        refusal = agent.refused("ingest", **PAGE | arguments)
        assert [each for each in messages if each not in refusal] == [], refusal
        assert " --" not in refusal and "tagctl " not in refusal
    assert sent(fake) == []


def test_a_persons_word_is_neither_overruled_nor_released(project, fake_bank, agent):
    (project.root / "page.md").write_text("---\ntags: [domain:storage]\n---\nOld.")
    words = ("--tag", "scope:session", "--tag", "authority:cis", "--tag", "folder:Work")
    project.run("ingest", fake_bank.target, "page.md", "--id", ID, *words, "--apply", expect=0)
    project.run("tag", fake_bank.target, ID, "--remove", "domain:storage", "--apply", expect=0)
    said = decisions(project)
    tags = ["scope:global", "domain:storage", "source:chat"]
    stored = agent.call("ingest", **PAGE | {"tags": tags}, replace=True)
    assert [each["tag"] for each in stored["warnings"]] == ["scope:global", "domain:storage"]
    assert fake_bank.tags()[ID] == {"scope:session", "authority:cis", "folder:Work", "source:chat"}
    assert decisions(project) == said
    assert project.json("plan", fake_bank.target)["changes"] == 0


def test_no_tag_is_stored_that_would_keep_a_persons_from_coming_back(project, fake_bank, agent):
    fake_bank.put(row(ID, "scope:global"))
    project.run("tag", fake_bank.target, ID, "--add", "project:x", "--apply", expect=0)
    fake_bank.retag(ID)
    page = PAGE | {"tags": ["scope:global", "project_scope:none"]}
    assert "a person gave this page project:x" in agent.refused("ingest", **page, replace=True)


def test_a_reserved_tag_outlasts_an_agents_replacement(fake_bank, agent):
    fake_bank.put(row(ID, "authority:board", "authority:cis"))
    assert agent.call("ingest", **PAGE, replace=True)["removed"] == ["authority:cis"]


@pytest.mark.slow
def test_calls_made_at_once_are_all_stored(fake, fake_bank, agent):
    fake.intercept = lambda request, proceed: time.sleep(0.06) or proceed()
    calls = [agent.start("ingest", **PAGE | {"title": f"p{n}"}) for n in range(4)]
    assert [call.result(60).is_error for call in calls] == [False] * 4
    assert len(fake_bank.tags()) == 4


@pytest.mark.slow
def test_a_held_lock_is_waited_for_and_then_nothing_is_sent(project, fake, fake_bank):
    project.run("plan", fake_bank.target, "--allow-empty", expect=0)
    folder = StateFolder(project.state_file("state.db").parent)
    soon = "import tagctl.ops.agent_ingest as ingest; ingest.LOCK_WAIT_SECONDS = 3"
    with agent_of(project, fake_bank.target, setup=soon) as agent:
        with folder.lock():
            assert "Nothing was sent" in agent.refused("ingest", **PAGE)
            assert agent.call("find_documents", tags=["scope:*"])["total"] == 0
            waiting = agent.start("ingest", **PAGE | {"title": "Later"})
            time.sleep(1)
        assert not waiting.result(60).is_error
    assert fake_bank.tags().keys() == {"later"}


@pytest.mark.slow
def test_a_slow_retain_is_answered_in_time_and_stored_once(project, fake, fake_bank):
    landed = threading.Event()
    fake.intercept = lambda r, proceed: (r.method != "POST" or landed.wait(30)) and proceed()
    soon = "import tagctl.mcp.server as server; server.CALL_SECONDS = 3"
    with agent_of(project, fake_bank.target, setup=soon) as agent:
        assert "not confirmed" in agent.refused("ingest", **PAGE)
        landed.set()
        assert agent.call("ingest", **PAGE)["action"] == "keep"
    assert [each.method for each in sent(fake)].count("POST") == 1
    project.mend("revert", fake_bank.target)
    assert fake_bank.tags() == {}


def test_a_backlog_is_not_waited_for(project, fake, fake_bank, agent):
    (project.root / "tagctl.toml").write_text("[limits]\nmax_backlog = 0")
    fake.banks[fake_bank.name].memories.append({"id": "fact"})
    assert "await consolidation" in agent.refused("ingest", **PAGE)


def test_a_page_that_does_not_read_back_is_an_error(fake, agent):
    def intercept(request, proceed):
        if request.method == "POST":
            return Reply({"operation_id": "x"})
        failed = Reply({"status": "failed", "error_message": "no credit"})
        return failed if request.path.endswith("/operations/x") else proceed()

    fake.intercept = intercept
    assert "no credit" in agent.refused("ingest", **PAGE)


def test_a_tag_that_is_given_again_with_a_new_text_is_restored(project, fake_bank, agent):
    fake_bank.put(row(ID, "domain:storage"))
    tags = ["scope:global", "domain:storage"]
    for text in ("First.", "Second."):
        agent.call("ingest", **PAGE | {"content": text, "tags": tags}, replace=True)
    fake_bank.retag(ID)
    project.mend("plan", fake_bank.target)
    assert fake_bank.tags() == {ID: set(tags)}
