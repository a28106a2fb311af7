"""`tagctl mcp` as a server: its protocol, its reading tools, its bounds and its errors."""

import json
import signal
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from tests.support.agent import REGISTRY, agent_of
from tests.support.corpora import Bank, row
from tests.support.fake_hindsight import FakeHindsight
from tests.support.loopback import Reply
from tests.support.real_hindsight import TOKEN
from tests.support.workspaces import Vault

READERS = {
    "recall",
    "vocabulary",
    "check_tags",
    "find_documents",
    "inspect_document",
    "audit_summary",
}
STORE_CALLS = {
    "find_documents": {"tags": ["scope:global"]},
    "inspect_document": {"id": "a"},
    "audit_summary": {},
    "ingest": {"title": "A", "content": "Text.", "tags": ["scope:global"]},
}


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_every_tool_works_in_both_protocols(project, fake_bank, mode, version):
    fake_bank.put(row("old", "scope:globl"), row("bare"), row("bare-too"))
    with agent_of(project, fake_bank.target, mode=mode) as agent:
        tools = agent.tools()
        assert (agent.client.protocol_version, tools.keys()) == (version, {*READERS, "ingest"})
        assert {name for name in tools if tools[name].annotations.read_only_hint} == READERS
        assert tools["ingest"].annotations.destructive_hint
        assert all(tool.output_schema for tool in tools.values())
        assert "scope:global" in tools["ingest"].description
        assert agent.call("vocabulary")["namespaces"][0]["name"] == "scope"
        checked = agent.call("check_tags", tags=["Scope:Global"])
        assert (checked["ok"], checked["tags"]) == (False, ["scope:global"])
        assert agent.call("check_tags", tags=checked["tags"])["ok"]
        assert agent.call("ingest", **STORE_CALLS["ingest"])["action"] == "create"
        found = agent.call("find_documents", tags=["scope:*", "!scope:globl"])
        assert ([each["id"] for each in found["matches"]], found["documents"]) == (["a"], 4)
        assert agent.call("inspect_document", id="a")["text"] == "Text."
        assert agent.call("recall", query="Text")["results"]
        audited = agent.call("audit_summary")
        assert (audited["documents"], audited["untagged"], audited["cut"]) == (4, 2, [])
        assert audited["findings"][0]["examples"][:2] == ["bare", "bare-too"]
        assert 'Did you mean "old"?' in agent.refused("inspect_document", id="oldd")


def test_only_what_an_agent_may_give_is_offered_or_passed(agent):
    vocabulary = agent.call("vocabulary")
    offered = json.dumps(vocabulary["namespaces"]) + agent.tools()["ingest"].description
    assert [each for each in ("board", "folder", "scope:team") if each in offered] == []
    assert vocabulary["not_for_agents"] == ["authority:board", "folder:*"]
    assert [each["name"] for each in agent.call("vocabulary", namespace="topic")["namespaces"]] == [
        "domain"
    ]
    assert 'Did you mean "scope"?' in agent.refused("vocabulary", namespace="scop")
    for tag in ("authority:board", "folder:x"):
        checked = agent.call("check_tags", tags=["scope:global", tag])
        assert (checked["ok"], checked["findings"][0]["code"]) == (False, "not-for-agents")


def test_edits_to_the_registry_hold_from_the_next_call(project, agent):
    assert not agent.call("check_tags", tags=["scope:global", "domain:tapes"])["ok"]
    project.registry.write_text("namespaces: [")
    assert "registry.yaml" in agent.refused("check_tags", tags=["scope:global"])
    assert "does not load" in agent.tools()["ingest"].description
    project.registry.write_text(REGISTRY.replace("storage: Disks.", "tapes: Tapes."))
    assert agent.call("check_tags", tags=["scope:global", "domain:tapes"])["ok"]
    assert "domain:tapes" in agent.tools()["ingest"].description


def test_with_no_target_the_offline_tools_work_and_the_others_say_why_not(project):
    with agent_of(project) as agent:
        assert agent.call("vocabulary") and agent.call("check_tags", tags=["scope:global"])["ok"]
        for name, arguments in STORE_CALLS.items():
            assert "has no target" in agent.refused(name, **arguments)


def test_with_the_store_down_the_offline_tools_work_and_the_others_say_why_not(project):
    with FakeHindsight(TOKEN) as server, closing(Bank(server)) as bank:
        target = bank.target
    quickly = "import tagctl.util.http as http; http.FIRST_WAIT_SECONDS = 0.001"
    with agent_of(project, target, setup=quickly) as agent:
        for name, arguments in STORE_CALLS.items():
            assert "Check that Hindsight is up" in agent.refused(name, **arguments)
        assert agent.call("vocabulary") and agent.call("check_tags", tags=["scope:global"])["ok"]


@pytest.mark.slow
def test_a_store_that_hangs_is_reported_in_time_and_blocks_no_other_call(project, fake, fake_bank):
    over = threading.Event()
    fake.intercept = lambda request, proceed: over.wait(30) and proceed()
    soon = "import tagctl.mcp.server as server; server.CALL_SECONDS = 2"
    with agent_of(project, fake_bank.target, setup=soon) as agent:
        audit = agent.start("audit_summary")
        assert agent.call("check_tags", tags=["scope:global"])["ok"]
        assert "did not answer in time" in audit.result(20).content[0].text
    over.set()


def test_checking_nothing_is_no_clean_audit(agent):
    assert "nothing was checked" in agent.refused("audit_summary")
    assert "`tags`" in agent.refused("find_documents")


def test_a_bank_of_a_glob_that_fails_is_named(project, fake):
    for name in ("team-a", "team-b"):
        with closing(Bank(fake, name)) as bank:
            bank.put(row("a", "scope:global"))
    fake.intercept = lambda r, proceed: Reply({}, 403) if "/team-b/" in r.path else proceed()
    with agent_of(project, bank.target.replace("team-b", "team-*")) as agent:
        found = agent.call("find_documents", tags=["scope:global"])
        assert (found["total"], found["warnings"][0]["code"]) == (1, "unread-bank")
        assert agent.call("audit_summary")["failures"][0].startswith("team-b")
        assert "one bank" in agent.refused("ingest", **STORE_CALLS["ingest"])


def test_an_agent_cannot_choose_a_target_or_a_file(project):
    vault = Vault(project.root)
    vault.put(row("a", "scope:global"))
    (project.root / "outside.md").write_text("Not in the store.")
    with agent_of(project, vault.target) as agent:
        assert 'no argument "target"' in agent.refused("audit_summary", target="jsonl:x")
        assert 'no argument "path"' in agent.refused("ingest", content="x", path="outside.md")
        for id in ("../outside.md", str(project.root / "outside.md")):
            assert "has no document" in agent.refused("inspect_document", id=id)
        refusal = agent.refused("ingest", **STORE_CALLS["ingest"])
        assert "Hindsight bank" in refusal and "tagctl tag" not in refusal


def test_large_results_are_cut_and_say_so(project, corpus):
    values = ", ".join(f"v{n}: {'Long. ' * 50}" for n in range(300))
    project.registry.write_text(
        REGISTRY.replace("bare:", f"  wide: {{values: {{{values}}}}}\nbare:")
    )
    corpus.put(*(row(f"d{n:03}", "scope:global", f"junk{n}:{'x' * 900}") for n in range(300)))
    with agent_of(project, corpus.target) as agent:
        for result in (
            agent.call("vocabulary"),
            agent.call("audit_summary"),
            agent.call("find_documents", tags=["scope:global"], limit=200),
        ):
            assert len(json.dumps(result)) < 16_000
            assert any("only the first" in note for note in result["cut"])
        page = agent.call("find_documents", tags=["scope:global"], limit=1, offset=7)
        assert (page["matches"][0]["id"], page["total"]) == ("d007", 300)
        assert "offset" in page["cut"][0]
        description = agent.tools()["ingest"].description
        assert len(description) < 4_000 and "no room" in description
        refusal = agent.refused("inspect_document", id="x" * 50_000)
        assert len(refusal) < 4_200 and "was cut" in refusal


@pytest.mark.parametrize("unit", ["word ", 'a "é"\n', "漢字"])
def test_a_long_text_comes_whole_in_pieces_that_a_client_does_not_cut(project, corpus, unit):
    text = unit * (32_000 // len(unit))
    corpus.put(row("long", "scope:global", text=text))
    pieces, offset = [], 0
    with agent_of(project, corpus.target) as agent:
        while offset is not None:
            result = agent.start("inspect_document", id="long", offset=offset).result(100)
            (shown,) = result.content
            assert len(json.dumps(shown.text, ensure_ascii=False)) < 15_000
            pieces.append(result.structured_content["text"])
            offset = result.structured_content["next_offset"]
    assert "".join(pieces) == text
    assert len(pieces[0]) > (14_000 if unit == "word " else 3_000)


def test_openclaw_gets_a_result_only_as_text(project):
    with agent_of(project, mode="legacy", name="openclaw-bundle-mcp") as agent:
        assert agent.tools()["check_tags"].output_schema is None
        result = agent.start("check_tags", tags=["scope:global"]).result(100)
    assert result.structured_content is None
    assert json.loads(result.content[0].text)["ok"]


@pytest.mark.parametrize("blank", [None, ""])
def test_a_blank_optional_argument_is_unset(agent, blank):
    calls = STORE_CALLS | {"vocabulary": {}, "recall": {"query": "Text"}}
    tools = agent.tools()
    for name in ("ingest", "vocabulary", "find_documents", "inspect_document", "recall"):
        blanks = dict.fromkeys(tools[name].input_schema["properties"], blank)
        assert agent.call(name, **blanks | calls[name])


def test_each_argument_has_one_type(agent):
    for tool in agent.tools().values():
        for schema in tool.input_schema["properties"].values():
            assert isinstance(schema["type"], str)
            assert "anyOf" not in schema


def test_text_that_the_wire_cannot_carry_does_not_end_the_server(agent, fake, fake_bank):
    fake_bank.put(row("a", "scope:global"))
    fake.banks[fake_bank.name].documents["a"]["original_text"] = "Half \ud83d a pair."
    assert agent.call("inspect_document", id="a")["text"] == "Half \\ud83d a pair."


def run_python(project, program, *arguments):
    command = [sys.executable, "-c", f"{program}\nfrom tagctl.__main__ import main\nmain()"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*command, "-C", project.root, *arguments], text=True, **pipes)


def test_without_the_extra_only_this_command_fails(project):
    no_sdk = "import sys; sys.modules['mcp'] = None"
    process = run_python(project, no_sdk, "mcp")
    out, err = process.communicate(timeout=60)
    assert (process.returncode, out, "pip install '.[mcp]'" in err) == (2, "", True)
    process = run_python(project, no_sdk, "describe", "--format", "skill")
    process.communicate(timeout=60)
    assert process.returncode == 0


def test_a_wrong_start_is_exit_2(project):
    assert "nonsense" in project.run("mcp", "nonsense", expect=2).err
    project.registry.unlink()
    assert "registry.yaml" in project.run("mcp", expect=2).err


def test_stdout_has_only_protocol_and_sigterm_ends_it(project, fake_bank):
    project.close_gate()
    client = {"protocolVersion": "2025-11-25", "capabilities": {}}
    client["clientInfo"] = {"name": "test", "version": "1"}
    call = {"name": "ingest", "arguments": STORE_CALLS["ingest"]}
    with run_python(project, "", "--verbose", "mcp", fake_bank.target) as process:
        for message in (
            {"id": 1, "method": "initialize", "params": client},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": {"name": "audit_summary"}},
            {"id": 3, "method": "tools/call", "params": call},
        ):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            if "id" in message:
                assert json.loads(process.stdout.readline())["id"] == message["id"]
        process.terminate()
        assert (process.wait(10), process.stdout.read()) == (-signal.SIGTERM, "")
        log = process.stderr.read()
    assert "GET http" in log and "APPLY_ENABLED" in log
