"""The tools only count a private document, and `ingest` cannot change one."""

import json

import pytest

from tests.support.agent import REGISTRY, agent_of
from tests.support.corpora import Bank, row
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


def _every_answer(agent):
    return [
        agent.call("audit_summary"),
        agent.call("find_documents", exclude=["x"]),
        agent.call("find_documents", tags=["illnes:*"]),
        agent.call("find_documents", tags=["illness:gou"]),
    ]


@pytest.mark.parametrize("kind", ["corpus", "fake_bank"])
def test_a_private_document_is_only_counted(project, request, kind):
    store = request.getfixturevalue(kind)
    (project.root / "tagctl.toml").write_text(PRIVACY)
    store.put(
        row("diary/therapy", "illness:gout"),
        row("tagged-therapy", "domain:security", "illness:gout"),
        row("inline-therapy", "illness:gout", text="#private"),
        row("open", "scope:globl"),
    )
    with agent_of(project, store.target) as agent:
        answers = [agent.call("find_documents", tags=["illness:gou"]), *_every_answer(agent)]
        answers.append(agent.refused("inspect_document", id="tagged-therap"))
        for id in store.tags().keys() - {"open"}:
            answers.append(agent.call("inspect_document", id=id))
        if kind == "fake_bank":
            answers.append(agent.refused("ingest", id="diary/therapy", content="A.", replace=True))
        audited, found = _every_answer(agent)[:2]
    for word in ("therapy", "gout", "domain:security"):
        assert word not in json.dumps(answers)
    assert audited["private"] == 3
    assert {id for cause in audited["findings"] for id in cause["examples"]} == {"open"}
    assert found["private"] == 3
    assert [match["id"] for match in found["matches"]] == ["open"]


def test_the_count_does_not_tell_which_tags_a_private_document_has(project, fake_bank, agent):
    (project.root / "tagctl.toml").write_text(PRIVACY)
    fake_bank.put(row("diary", "illness:gout"), row("open"))
    right, wrong = (agent.call("find_documents", tags=[t]) for t in ("illness:g*", "illness:x*"))
    assert json.dumps(right).replace("g*", "x*") == json.dumps(wrong)


def test_no_finding_quotes_a_private_note(project):
    vault = Vault(project.root)
    vault.put(row("open", "scope:global"))
    vault.file("therapy").write_text("---\ndate: after the biopsy\ntags: [private]\n---\nA.")
    vault.file("therapy-2").write_bytes(b"\xff biopsy #private")
    assert "biopsy" in project.run("audit", vault.target).out
    (project.root / "tagctl.toml").write_text(PRIVACY)
    with agent_of(project, vault.target) as agent:
        answers = json.dumps(_every_answer(agent))
    assert "biopsy" not in answers
    assert "therapy" not in answers


def test_no_error_names_a_private_document(project, corpus):
    (project.root / "tagctl.toml").write_text(PRIVACY)
    corpus.path.write_text(f"{json.dumps(row('diary/therapy'))}\n" * 2)
    with agent_of(project, corpus.target) as agent:
        errors = [
            agent.refused("audit_summary"),
            agent.refused("find_documents", exclude=["x"]),
            agent.refused("inspect_document", id="open"),
        ]
    assert "therapy" not in str(errors)
    assert "therapy" in project.run("audit", corpus.target, expect=2).err


def test_each_bank_of_a_glob_is_screened(project, fake):
    (project.root / "tagctl.toml").write_text(PRIVACY)
    Bank(fake, "team-a").put(row("therapy", "illness:gout", text="#private"))
    Bank(fake, "team-b").put(row("diary/therapy", "illness:gout"), row("open"))
    with agent_of(project, f"{fake.url}/v1/default/banks/team-*") as agent:
        answers = json.dumps(_every_answer(agent))
    assert "therapy" not in answers
    assert "gout" not in answers
    assert '"open"' in answers


def test_what_a_tool_saw_as_private_stays_so(project, fake_bank, agent):
    (project.root / "tagctl.toml").write_text(PRIVACY)
    fake_bank.put(row("a", "domain:security"))
    agent.call("find_documents", exclude=["x"])
    fake_bank.retag("a")
    assert agent.call("inspect_document", id="a")["private"]


def test_a_misspelt_glob_stops_every_tool_that_uses_the_store(project, fake_bank, agent):
    (project.root / "tagctl.toml").write_text('[privacy]\nids = ["dairy"]')
    fake_bank.put(row("diary/1", text=SECRET))
    errors = [
        agent.refused("audit_summary"),
        agent.refused("find_documents", exclude=["x"]),
        agent.refused("inspect_document", id="diary/1"),
        agent.refused("ingest", id="diary/1", content="A.", tags=["scope:global"], replace=True),
    ]
    for error in errors:
        assert "misspelt" in error
        assert "diary" not in error
    assert fake_bank.text("diary/1") == SECRET


def test_the_skills_find_leaves_private_documents_out(project, corpus):
    (project.root / "tagctl.toml").write_text(PRIVACY)
    corpus.put(row("diary/1"), row("inline", text="#private"), row("open"))
    assert "--hide-private" in project.run("describe", "--format", "skill").out
    found = project.json("find", corpus.target, "--hide-private", "--exclude", "scope:*")
    assert [match["id"] for match in found["matches"]] == ["open"]
    assert found["private"] == 2
