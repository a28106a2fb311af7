"""A bank has one set of records, whichever of its names is used."""

import pytest

from tests.support.corpora import row


@pytest.mark.parametrize(
    "command", [["audit"], ["plan"], ["sweep", "--apply"], ["find", "--tag", "x"]]
)
def test_an_alias_is_refused_with_the_banks_id(project, bank, command):
    bank.put(row("a", "Scope:Global"))
    bank.call("POST", "/aliases", {"alias": f"{bank.name}-alias"})
    project.open_gate()
    refusal = project.run(*command, f"{bank.target}-alias", expect=2).err
    assert f'alias of the bank "{bank.name}"' in " ".join(refusal.split())
    assert bank.tags() == {"a": {"Scope:Global"}}


def test_skips_that_are_kept_under_an_alias_are_not_ignored(project, fake, fake_bank):
    fake_bank.put(row("a", "Scope:Global"))
    project.run("skip", "add", fake_bank.target, "a", "--reason", "Mine.", expect=0)
    bank = fake.banks["renamed"] = fake.banks.pop(fake_bank.name)
    bank.aliases.append(fake_bank.name)
    renamed = fake_bank.target.replace(fake_bank.name, "renamed")
    assert "tagctl move" in " ".join(project.run("plan", renamed, expect=2).err.split())

    project.run("move", fake_bank.target, renamed, expect=0)

    assert project.json("plan", renamed)["changes"] == 0
