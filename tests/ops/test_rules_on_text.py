"""Rules that read the text: `copy_tags` follows the front matter, and `text` tests the words."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.corpora import row
from tests.support.registries import SAMPLE_TEXT

COPY = '  - {when: {id: "*"}, copy_tags: "*"}\n'


def page(*tags):
    return f"---\ntags: [{', '.join(tags)}]\n---\nThe page."


@pytest.fixture
def copied(project, corpus):
    project.registry.write_text(SAMPLE_TEXT + COPY)
    corpus.put(row("p", text=page("scope:global", "authority:cis", "source:upload")))
    project.mend("plan", corpus.target)
    return corpus.tags()["p"]


@pytest.mark.parametrize("keeps_tags", [False, True])
def test_a_copied_tag_follows_the_front_matter(project, corpus, copied, keeps_tags):
    for stated in ({"scope:session", "source:upload"}, {"scope:global", "authority:cis"}):
        kept = corpus.tags()["p"] if keeps_tags else ()
        corpus.put(row("p", *kept, text=page(*stated)))
        project.mend("plan", corpus.target)
        assert corpus.tags()["p"] == stated
        assert project.json("verify", corpus.target)["findings"] == []
        assert project.json("plan", corpus.target)["changes"] == 0


def test_it_does_so_after_a_restore_too(project, corpus, copied):
    corpus.retag("p")
    project.mend("plan", corpus.target)
    corpus.put(row("p", *copied, text=page("scope:global")))
    project.mend("plan", corpus.target)
    assert corpus.tags()["p"] == {"scope:global"}


def test_a_journal_that_does_not_say_what_was_copied_restores_none_of_it(project, corpus, copied):
    with closing(sqlite3.connect(project.state_file("state.db"))) as database, database:
        database.execute("UPDATE writes SET details = json_remove(details, '$.copied')")
    corpus.put(row("p", "source:upload", text=page("scope:global")))
    project.mend("plan", corpus.target)
    assert corpus.tags()["p"] == {"scope:global", "source:upload"}


def test_a_persons_word_outranks_the_front_matter(project, corpus, copied):
    edit = ("--set", "scope:session", "--add", "authority:cis", "--apply")
    project.run("tag", corpus.target, "p", *edit, expect=0)
    corpus.put(row("p", text=page("scope:global")))
    project.mend("plan", corpus.target)
    assert corpus.tags()["p"] == {"scope:session", "authority:cis"}


def test_a_tag_that_a_deleted_rule_added_stays(project, corpus):
    project.registry.write_text(SAMPLE_TEXT + COPY)
    corpus.put(row("openclaw:s", "scope:global"))
    project.mend("plan", corpus.target)
    project.registry.write_text(SAMPLE_TEXT.partition("rules:")[0] + f"rules:\n{COPY}")
    corpus.append("openclaw:s", "More.", "scope:global", "source:chat")
    assert project.json("plan", corpus.target)["changes"] == 0


def test_a_rule_can_test_the_text(project, any_store):
    rule = '  - {when: {text: ["zpool*scrub", "ÉTÉ"]}, add: "domain:storage"}\n'
    project.registry.write_text(SAMPLE_TEXT + rule)
    texts = {"a": "Run\nZPOOL status, then\nscrub.", "b": "Un été.", "c": "A scrub of the zpool."}
    any_store.put(*(row(id, text=text) for id, text in texts.items()))
    project.mend("plan", any_store.target)
    tags = any_store.tags()
    assert [id for id in texts if "domain:storage" in tags[id]] == ["a", "b"]


def test_a_tag_that_a_text_rule_would_give_keeps_the_text_from_a_model(project, corpus, model):
    project.registry.write_text(SAMPLE_TEXT + '  - {when: {text: diary}, add: "authority:cis"}\n')
    (project.root / "tagctl.toml").write_text('[privacy]\ntags = ["authority:cis"]')
    corpus.put(row("a", text="Dear Diary"), row("b"))
    project.run("sweep", corpus.target, *model.flags, expect=0)
    assert model.texts() == ["A note about b."]
