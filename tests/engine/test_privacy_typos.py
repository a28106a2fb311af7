"""A misspelt glob in `[privacy]` stops all that would send a text. A precaution stops nothing."""

import json

import pytest

from tests.support.corpora import Bank, row


def configure(project, **privacy):
    lines = (f"{key} = {json.dumps(globs)}" for key, globs in privacy.items())
    (project.root / "tagctl.toml").write_text("\n".join(["[privacy]", *lines]))


@pytest.mark.parametrize(
    "command", ["sweep", "sweep --apply", "sweep --show-prompt", "sweep --estimate", "eval"]
)
def test_a_misspelt_glob_stops_the_command(project, corpus, model, command):
    project.open_gate()
    configure(project, ids=["dairy"])
    corpus.put(row("a", "scope:global"), row("b"), row("diary/1", text="SECRET"))
    result = project.run(*command.split(), corpus.target, *model.flags, expect=2)
    assert '"dairy"' in result.err
    assert "diary/1" in result.err
    assert "SECRET" not in result.out
    assert model.texts() == []


@pytest.mark.parametrize("command", ["sweep", "label"])
def test_it_stops_the_learner_too(project, corpus, command):
    configure(project, ids=["dairy"])
    corpus.put(row("diary/1"))
    assert "nearly matches" in project.run(command, corpus.target, keys="q\n", expect=2).err


def test_it_stops_every_bank_of_a_glob(project, fake, model):
    configure(project, ids=["dairy"])
    Bank(fake, "team-a").put(row("a"))
    Bank(fake, "team-b").put(row("diary/1"))
    project.run("sweep", f"{fake.url}/v1/default/banks/team-*", *model.flags, expect=2)
    assert model.texts() == []


@pytest.mark.parametrize(
    ("key", "glob", "document"),
    [
        ("ids", "dairy/*", row("life/Diary/1")),
        ("ids", "diry", row("diary.md")),
        ("ids", "diaries", row("diary/1")),
        ("ids", "journals", row("journal/1")),
        ("ids", "my diary", row("my-diary/1")),
        ("ids", "*therpay*", row("2026-therapy-1")),
        ("ids", "dairy:*", row("diary:1")),
        ("ids", "дневнки", row("дневник/1")),
        ("tags", "privte", row("a", "private")),
        ("tags", "#Pirvate", row("a", "private/diary")),
        ("tags", "hots:vault", row("a", "host:vault")),
        ("tags", "vault", row("a", "host:vault")),
        ("tags", "domain:securty", row("a", "domain:security")),
    ],
)
def test_each_kind_of_slip_is_caught(project, corpus, model, key, glob, document):
    configure(project, **{key: [glob]})
    corpus.put(document)
    project.run("sweep", corpus.target, *model.flags, expect=2)
    assert model.texts() == []


@pytest.mark.parametrize("glob", ["Vault/Dairy", "{root}/Vault/Dairy/*", "[[Mondy]]"])
def test_a_slip_in_a_notes_path_is_caught(project, model, glob):
    (project.root / "Vault/Diary").mkdir(parents=True)
    (project.root / "Vault/Diary/Monday.md").write_text("SECRET")
    configure(project, ids=[glob.format(root=project.root)])
    project.run("sweep", "markdown:Vault", *model.flags, expect=2)


def test_a_text_whose_own_tag_nearly_matches_is_not_sent(project, fake_bank, model):
    configure(project, tags=["privte"])
    fake_bank.put(row("a", text="SECRET #private"), row("b", text="open"))
    project.run("sweep", fake_bank.target, *model.flags, expect=0)
    assert model.texts() == ["open"]


@pytest.mark.parametrize(
    ("key", "glob", "document"),
    [
        ("ids", "diary", row("daily/1")),
        ("ids", "*diary*", row("secondary")),
        ("ids", "secret", row("secret-rotation")),
        ("ids", "notes/2027", row("notes/2026")),
        ("ids", "hr", row("pr/1")),
        ("tags", "private", row("a", "host:dev")),
        ("tags", "user:u123", row("a", "user:u124")),
        ("tags", "domain:security", row("a", "domain:securty")),
    ],
)
def test_a_precaution_stops_nothing(project, corpus, model, key, glob, document):
    configure(project, **{key: [glob]})
    corpus.put(document)
    project.run("sweep", corpus.target, *model.flags, expect=0)
    assert len(model.texts()) == 1


def test_a_person_can_vouch_for_a_glob(project, corpus, model):
    configure(project, ids=["dairy"], precautions=["dairy"])
    corpus.put(row("diary/1"))
    project.run("sweep", corpus.target, *model.flags, expect=0)
    assert len(model.texts()) == 1
