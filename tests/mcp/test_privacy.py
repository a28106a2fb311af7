"""No tool gives away a private document's text, and `ingest` cannot change such a document."""

import json

from tests.support.agent import REGISTRY, agent_of
from tests.support.corpora import row
from tests.support.workspaces import Vault

SECRET = "The diagnosis"
PRIVACY = '[privacy]\nids = ["diary"]\ntags = ["domain:security", "#private"]'


def test_whatever_makes_it_private_it_is_not_shown_or_replaced(project, fake, fake_bank, agent):
    project.registry.write_text(REGISTRY + '  - {when: {text: "*vault*"}, add: domain:security}\n')
    documents = {
        "diary/monday": row("diary/monday", text=SECRET),
        "alias": row("alias", "Topic:Security", text=SECRET),
        "inline": row("inline", text=f"{SECRET} #private"),
        "front": row("front", text=f"---\ntags: [domain/security\n---\n{SECRET}"),
        "rule": row("rule", text=f"{SECRET} is in the vault."),
        "erased": row("erased", "scope:global", text=SECRET),
    }
    fake_bank.put(*({**each, "metadata": {"title": SECRET}} for each in documents.values()))
    edit = ("--add", "domain:security", "--reason", SECRET, "--apply")
    project.run("tag", fake_bank.target, "erased", *edit, expect=0)
    assert agent.call("inspect_document", id="erased")["text"] == SECRET
    (project.root / "tagctl.toml").write_text(PRIVACY)
    answers = [agent.call("inspect_document", id="erased")]
    fake_bank.retag("erased")
    fake.requests.clear()
    for id, document in documents.items():
        seen = agent.call("inspect_document", id=id)
        assert (seen["private"], seen["text"]) == (True, None)
        # A right guess at the text is answered as a wrong one is.
        refusals = {
            agent.refused("ingest", title=id, content=text, tags=["scope:global"], replace=replace)
            for text in ("Other.", document["text"])
            for replace in (True, False)
        }
        assert len(refusals) == 1 and "is private" in min(refusals)
        answers += [seen, *refusals]
    answers += [agent.call("audit_summary"), agent.call("find_documents", exclude=["x"])]
    assert "diagnosis" not in json.dumps(answers)
    assert {each.method for each in fake.requests} == {"GET"}


def test_a_config_that_stops_loading_shows_nothing(project, fake_bank, agent):
    fake_bank.put(row("diary", text=SECRET))
    (project.root / "tagctl.toml").write_text(PRIVACY.removesuffix("]"))
    assert "tagctl.toml" in agent.refused("inspect_document", id="diary")


def test_a_private_note_is_not_quoted_even_if_it_cannot_be_read(project):
    vault = Vault(project.root)
    vault.put(row("open", "scope:global"))
    vault.file("broken").write_text(f"---\ntitle: [{SECRET}\n---\n{SECRET} #private")
    vault.file("sound").write_text(f"---\ntitle: {SECRET}\ntags: [private]\n---\n{SECRET}")
    (project.root / "tagctl.toml").write_text(PRIVACY)
    with agent_of(project, vault.target) as agent:
        answers = [agent.call("inspect_document", id=vault.id_of(n)) for n in ("broken", "sound")]
        answers += [agent.call("audit_summary"), agent.call("find_documents", exclude=["x"])]
    assert "diagnosis" not in json.dumps(answers)
