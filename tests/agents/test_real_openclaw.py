"""A real OpenClaw gateway and a real guarded Hindsight, set up as docs/openclaw.md says.

The Hindsight plugin is on no registry, so requests of its shape are replayed in its place.
"""

import json
import re
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import real_openclaw as claw
from tests.support.corpora import Bank, JsonlCorpus, row
from tests.support.guarded import guarded_hindsight
from tests.support.project import Project
from tests.support.real_hindsight import TOKEN, VERSIONS
from tests.support.registries import CHECKOUT
from tests.support.scripted_model import check_word_in

pytestmark = pytest.mark.live

BANK = "main::main::anonymous"
QUESTION = "Which port does the server listen on?"


class Model(claw.AgentModel):
    """As an agent it follows `script`, a generator of calls. As a classifier it says `global`."""

    script = None

    def respond(self, body):
        texts = [claw.text_of(message) for message in body["messages"]]
        if not body.get("tools"):
            return self._classify("\n".join(texts))
        self.prompt = texts[0]
        results = [each for each in body["messages"] if each["role"] == "tool"]
        try:
            return self.script.send(claw.text_of(results[-1]) if results else None)
        except StopIteration:
            return "Done."
        except (ValueError, KeyError) as error:
            return f"The script could not read a result: {error}"

    @staticmethod
    def _classify(prompt):
        check = check_word_in(prompt[prompt.index("Check word: ") :])
        ids = dict.fromkeys(re.findall(r'"id": ?"(d\d+)"', prompt.rpartition('"documents"')[2]))
        results = [{"id": id, "tags": {"scope": ["global"]}, "unsure": []} for id in ids]
        return json.dumps({"check": check, "results": results})


@dataclass
class Rig:
    project: Project
    bank: Bank
    model: Model
    gateway: claw.RealOpenClaw
    config: dict
    home: Path

    def turn(self, script):
        self.model.script = script
        assert self.gateway.turn("Go on.") == "Done."

    def call(self, tool, **arguments):
        """One turn in which the agent calls a tool. Returns what its model is shown."""
        shown = []

        def script():
            shown.append((yield "tool_call", {"id": tool, "args": arguments}))

        self.turn(script())
        return shown[0]


def result_in(shown):
    """A tool's own result, from within what OpenClaw wraps it in. It raises if that was cut."""
    envelope, _ = json.JSONDecoder().raw_decode(shown, shown.index("{"))
    (block,) = envelope["result"]["content"]
    return json.loads(block["text"])


def snippets_for(project, config, server):
    """Run `init --openclaw` on the config as it would be with the Hindsight plugin."""
    settings = {"hindsightApiUrl": server.url, "hindsightApiToken": "${HINDSIGHT_API_TOKEN}"}
    plugin = {"plugins": {"entries": {"hindsight-openclaw": {"config": settings}}}}
    (project.root / "openclaw.json").write_text(json.dumps(claw.merged(config, plugin)))
    return project.json("init", "--openclaw", "openclaw.json")


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder, home = tmp_path_factory.mktemp("rig"), tmp_path_factory.mktemp("openclaw")
    starter = (CHECKOUT / "tagctl/bundled/registry.yaml").read_text()
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("HINDSIGHT_API_TOKEN", TOKEN)
        server, project = stack.enter_context(guarded_hindsight(VERSIONS[-1], folder, starter))
        bank = stack.enter_context(closing(Bank(server, BANK, enable_observations=True)))
        model = stack.enter_context(Model())
        config = claw.base_config(home, model)
        advice = snippets_for(project, config, server)
        project.open_gate(f"GUARD_BANKS = {advice['guard_banks']}")
        config = claw.merged(config, *advice["snippets"].values())
        # So that the server is this checkout's, whichever one the interpreter has installed.
        tools = config["mcp"]["servers"]["tagctl"]
        tools["args"] = [f"PYTHONPATH={CHECKOUT}", tools["command"], *tools["args"]]
        tools["command"] = "env"
        skill = home / "workspace/skills/tagctl/SKILL.md"
        skill.parent.mkdir(parents=True)
        skill.write_text(project.run("describe", "--format", "skill", expect=0).out)
        token = {"HINDSIGHT_API_TOKEN": TOKEN}
        gateway = stack.enter_context(claw.real_openclaw(home, config, token))
        yield Rig(project, bank, model, gateway, config, home)


def test_an_agents_recall_gets_its_project_and_what_is_undecided(rig):
    rig.bank.put(
        row("shop", "project:shop", text="The shop's server listens on port 8001."),
        row("blog", "project:blog", text="The blog's server listens on port 8002."),
        row("undecided", text="The server for metrics listens on port 8003."),
    )
    shown = rig.call("tagctl__recall", query=QUESTION, tags=["project:shop"], limit=None)
    assert "8001" in shown
    assert "8003" in shown
    assert "8002" not in shown


def test_the_skill_leads_to_a_tool_that_stores_a_page_with_its_tags(rig):
    tags, shown = ["scope:global", "project:nas"], []

    def script():
        shown.append((yield "tool_search", {"query": "tagctl"}))
        page = {"title": "Scrubs", "content": "Scrub monthly.", "tags": tags, "id": ""}
        shown.append((yield "tool_call", {"id": "tagctl__ingest", "args": page}))

    rig.turn(script())
    assert "tagctl__ingest" in shown[0]
    assert "tagctl__recall" in shown[0]
    assert "tagctl__ingest" in rig.model.prompt
    assert rig.bank.tags()["scrubs"] == set(tags)


def test_a_long_page_is_read_whole_and_shown_once(rig):
    text = "".join(f'Line {number} of the long page says "é" once more.\n' for number in range(700))
    rig.bank.put(row("long", "scope:global", text=text))
    pieces = []

    def script():
        offset = 0
        while offset is not None and len(pieces) < 9:
            call = {"id": "tagctl__inspect_document", "args": {"id": "long", "offset": offset}}
            pieces.append((yield "tool_call", call))
            offset = result_in(pieces[-1])["next_offset"]

    rig.turn(script())
    assert "".join(result_in(each)["text"] for each in pieces) == text
    assert sum(map(len, pieces)) < 1.5 * len(text)


def retain_as_the_plugin(bank, **item):
    bank.call("POST", "/memories", {"items": [item], "async": True})
    bank.settle()


def auto_recalled(bank, query):
    """What the plugin puts before the agent: observations, with no filter."""
    bank.consolidate()
    request = {"types": ["observation"], "prefer_observations": False, "max_tokens": 1024}
    return " ".join(bank.recalled(query, **request, budget="mid", include={}))


def test_a_page_that_the_plugin_ingests_has_its_tags_but_for_provenance(rig):
    page = "---\ntags:\n  - scope:global\n  - source:upload\n---\nKeep thirty snapshots."
    retain_as_the_plugin(rig.bank, document_id="zfs-notes", content=page)
    assert rig.bank.tags()["zfs-notes"] == {"scope:global"}


def test_auto_recall_drops_a_superseded_fact_until_that_is_reverted(rig):
    session, query = "openclaw:agent:main:main", "Where is the replication key kept?"

    def say(text):
        turn = json.dumps([{"role": "user", "content": [{"type": "text", "text": text}]}])
        item = {"document_id": session, "content": turn, "tags": ["source:chat"]}
        retain_as_the_plugin(rig.bank, **item, update_mode="append")

    say("The replication key is kept in the attic.")
    assert "attic" in auto_recalled(rig.bank, query)

    rig.project.run("tag", "main", session, "--set", "lifecycle:superseded", "--apply", expect=0)
    assert "attic" not in auto_recalled(rig.bank, query)
    assert any("attic" in each["text"] for each in rig.bank.observations())
    say("Thank you.")
    assert "attic" not in auto_recalled(rig.bank, query)

    rig.project.run("revert", "main", "--out", rig.project.plan, expect=0)
    rig.project.run("apply", rig.project.plan, expect=0)
    assert "attic" in auto_recalled(rig.bank, query)


@pytest.fixture
def sweep(rig, tmp_path, monkeypatch):
    """Sweeps two untagged documents afresh each time, and returns the outcome."""
    monkeypatch.setenv("OPENCLAW_GATEWAY_TOKEN", claw.TOKEN)

    def run(*flags):
        corpus = JsonlCorpus(tmp_path / f"{len(list(tmp_path.iterdir()))}.jsonl")
        corpus.put(row(f"{corpus.path.stem}a"), row(f"{corpus.path.stem}b"))
        return rig.project.run(
            "sweep", corpus.target, "--namespace", "scope", *flags, "--format", "json"
        )

    return run


def test_llm_task_sweeps_with_one_agent(sweep):
    assert sweep("--model", "llm-task").json["changes"] == 2


def test_with_several_agents_the_error_names_the_setting_and_the_snippet_mends_it(rig, sweep):
    tagger = {"tagger": {"tools": {"deny": ["*"]}}}
    several = claw.merged(rig.config, {"agents": {"ownership": "explicit", "entries": tagger}})
    rig.gateway.reconfigure(several)
    for model in ("llm-task", "llm-task/main"):
        failed = sweep("--model", model)
        assert failed.code != 0
        assert "systemAgent" in failed.out + failed.err

    advice = snippets_for(rig.project, several, rig.bank.server)
    rig.gateway.reconfigure(claw.merged(several, advice["snippets"]["llm_task"]))
    assert sweep("--model", "llm-task").json["changes"] == 2
    assert sweep("--model", "llm-task/main").json["changes"] == 2
    dedicated = ("--model", "openclaw/tagger", "--dedicated-agent")
    address = ("--base-url", f"{rig.gateway.url}/v1", "--api-key-env", "OPENCLAW_GATEWAY_TOKEN")
    assert sweep(*dedicated, *address).json["changes"] == 2
