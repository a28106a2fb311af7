"""Selectors, and `sweep --recheck`: a second opinion on a chosen few."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.corpora import row
from tests.support.notes import examples, note
from tests.support.registries import SAMPLE_TEXT

RECHECK = ("--recheck", "--namespace", "scope")


@pytest.fixture
def sweep(project, model):
    project.registry.write_text(SAMPLE_TEXT)
    project.open_gate()
    return lambda store, *flags, expect=0: project.json(
        "sweep", store.target, "--out", project.plan, *model.flags, *flags, expect=expect
    )


def swaps(project):
    return {id: (each["remove"], each["add"]) for id, each in project.planned().items()}


def test_wrong_stamps_are_corrected_with_one_write_each_and_no_right_one_is_written(
    project, bank, model, sweep
):
    truths = ["session"] * 40 + ["global"] * 29 + ["session"] * 86
    stamps = ["global"] * 69 + ["session"] * 86
    bank.put(
        *(
            row(f"d{n:03}", f"scope:{stamp}", text=f"Note {n} [scope:{truth}]")
            for n, (truth, stamp) in enumerate(zip(truths, stamps, strict=True))
        )
    )
    before = bank.rows()
    outcomes = sweep(bank, *RECHECK, "--tag", "scope:global")["outcomes"]
    assert [outcomes[each] for each in ("disputed", "confirmed", "not_selected")] == [40, 29, 86]
    assert project.json("apply", project.plan)["verified"] == 40
    after = bank.rows()
    assert [after[id]["tags"] for id in sorted(after)] == [[f"scope:{each}"] for each in truths]
    written = [id for id in sorted(after) if after[id]["updated_at"] != before[id]["updated_at"]]
    assert (written, len(model.texts())) == (sorted(after)[:40], 69 + 30)
    assert len(project.json("inspect", bank.target, "d000")["history"]) == 1
    project.mend("revert", bank.target)
    assert bank.tags() == {id: set(each["tags"]) for id, each in before.items()}


def test_a_recheck_spares_people_and_never_empties_a_value(project, corpus, model, sweep):
    corpus.put(
        row("person", "scope:global", text="1 [scope:session]"),
        row("none fits", "scope:global", text="Nothing."),
        row("placeholder", "scope:unclassified", text="2 [scope:session]"),
        row("retired", "scope:team", "Domain:Storage", text="3 [scope:global] [domain:security]"),
        row("needs a project", "scope:global", text="[scope:repository]"),
        row("empty", text="4 [scope:session]"),
        row("right", "Scope:Global", text="5 [scope:global]"),
    )
    project.run("tag", corpus.target, "person", "--set", "scope:global", "--apply", expect=0)
    (blocked,) = sweep(corpus, *RECHECK)["warnings"]
    assert "scope:repository requires project:*" in blocked["message"]
    assert swaps(project) == {
        "placeholder": (["scope:unclassified"], ["scope:session"]),
        "retired": (["Domain:Storage", "scope:team"], ["domain:storage", "scope:global"]),
    }
    assert not {"1 [scope:session]", "4 [scope:session]"} & set(model.texts())
    model.requests.clear()
    assert (sweep(corpus, *RECHECK)["changes"], model.requests) == (2, [])


def test_only_a_value_that_a_model_could_have_chosen_is_swapped(project, corpus, sweep):
    corpus.put(
        row("slug", "project:theirs", text="[project:openclaw]"),
        row("more", "domain:storage", text="[domain:storage] [domain:security]"),
        row("fewer", "domain:storage", "domain:security", text="[domain:storage]"),
        row(
            "one",
            "domain:storage",
            "domain:security",
            text="[domain:storage] [domain:feature-work]",
        ),
    )
    sweep(corpus, "--recheck", "--namespace", "domain", "--namespace", "project")
    assert swaps(project) == {
        "fewer": (["domain:security"], []),
        "one": (["domain:security"], ["domain:feature-work"]),
    }


def test_a_rejected_swap_keeps_the_old_value_and_is_not_proposed_again(project, corpus, sweep):
    corpus.put(row("a", "scope:global", text="[scope:session]"))
    sweep(corpus, *RECHECK)
    assert "- scope:global  + scope:session" in project.run("review", project.plan, keys="r\n").out
    assert (swaps(project), sweep(corpus, *RECHECK)["changes"]) == ({}, 0)


def test_changed_takes_only_texts_that_changed_since_they_were_tagged(
    project, corpus, model, sweep
):
    corpus.put(*(row(id, text=f"{id} [scope:global]") for id in "ab"))
    sweep(corpus, "--apply")
    corpus.put(*(row(id, "scope:global", text=f"{id} [scope:session]") for id in "ac"))
    model.requests.clear()
    sweep(corpus, *RECHECK, "--changed")
    assert (list(swaps(project)), model.texts()) == (["a"], ["a [scope:session]"])


def test_the_learner_finds_a_wrong_stamp_though_it_is_among_its_examples(project, corpus):
    noise = ". Quarzo xilofono zucchero."
    corpus.put(*examples(80), note("wrong", "session", extra=noise) | {"tags": ["scope:global"]})
    project.run("sweep", corpus.target, *RECHECK, "--out", project.plan, expect=0)
    assert swaps(project) == {"wrong": (["scope:global"], ["scope:session"])}


def test_the_learner_finds_wrong_stamps_that_are_too_many_for_its_precision(project, corpus):
    wrong = [note(f"wrong{n}", "session") | {"tags": ["scope:global"]} for n in range(8)]
    corpus.put(*examples(60), *wrong)
    project.run("sweep", corpus.target, *RECHECK, "--out", project.plan, expect=0)
    assert {each["id"] for each in wrong} >= swaps(project).keys()
    assert len(swaps(project)) >= 6


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((*RECHECK, "--apply"), "always makes a plan"),
        (["--recheck"], "needs --namespace"),
        (["--changed"], "needs --recheck"),
        (["--sample", "0"], "1 or more"),
    ],
)
def test_flags_that_do_not_go_together(project, corpus, flags, message):
    corpus.put(row("a"))
    assert message in project.run("sweep", corpus.target, *flags, expect=2).err


def test_any_id_and_every_tag_must_match(project, corpus, model, sweep):
    corpus.put(
        *(row(id, "Source:Chat", "domain:storage", text=f"{id} [scope:global]") for id in "abc"),
        row("a2", "source:chat"),
    )
    flags = ("--id", "a*", "--id", "b", "--tag", "source:chat", "--tag", "domain:*")
    assert (
        project.json("sweep", corpus.target, *flags, *model.flags, "--estimate")["documents"] == 2
    )
    sweep(corpus, *flags)
    assert (list(swaps(project)), len(model.texts())) == (["a", "b"], 2)
    project.run("plan", corpus.target, "--id", "c", "--out", project.plan, expect=0)
    assert list(swaps(project)) == ["c"]
    sweep(corpus, "--id", "c", "--apply")
    assert [id for id, tags in corpus.tags().items() if "scope:global" in tags] == ["c"]
    assert project.json("eval", corpus.target, "--id", "a*", *model.flags)["documents"] == 1


@pytest.mark.parametrize("command", [["plan"], ["sweep"], ["sweep", "--estimate"], ["eval"]])
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--id", "alpha", "--id", "betta"], 'Did you mean "beta"?'),
        (["--tag", "scope:globl"], 'Did you mean "scope:global"?'),
        (["--id", "beta", "--tag", "scope:global"], "all of the selectors"),
    ],
)
def test_a_selector_that_matches_nothing_is_an_error(project, fake_bank, command, flags, message):
    fake_bank.put(row("alpha", "scope:global"), row("beta"))
    for target in [fake_bank.target, *([] if command == ["eval"] else [f"{fake_bank.target}*"])]:
        assert message in project.run(*command, target, *flags, expect=2).err


def test_a_rename_for_a_few_leaves_the_banks_directives(project, fake_bank):
    fake_bank.put(row("a", "project:old"), row("b", "project:old"))
    fake_bank.call("POST", "/directives", {"name": "d", "content": "c", "tags": ["project:old"]})
    rename = ("--rename", "project:old=project:new")
    assert project.json("plan", fake_bank.target, *rename, "--id", "a")["changes"] == 1


def test_a_sample_is_random_and_the_same_on_each_run(project, corpus, model, sweep):
    corpus.put(*(row(f"{n:02}", *(["scope:global"] if n % 3 == 1 else [])) for n in range(60)))
    sweep(corpus, "--sample", 5)
    drawn = list(swaps(project))
    sweep(corpus, "--sample", 5)
    assert (list(swaps(project)), len(model.texts()), len(drawn)) == (drawn, 5, 5)
    assert max(drawn) > "20"


def test_a_recheck_leaves_what_a_rule_or_a_reviewer_vouches_for(project, corpus, model, sweep):
    project.registry.write_text(SAMPLE_TEXT + '  - {when: {id: ruled}, add: "scope:global"}\n')
    corpus.put(row("ruled", text="1 [scope:session]"), row("accepted", text="2 [scope:global]"))
    sweep(corpus)
    project.run("review", project.plan, keys="a\n", expect=0)
    project.run("apply", project.plan, expect=0)
    model.tags_for = lambda _: ["scope:session"]
    assert sweep(corpus, *RECHECK, "--model", "another")["changes"] == 0


def test_a_line_typed_under_an_earlier_release_is_restored_and_not_rechecked(
    project, corpus, sweep
):
    corpus.put(row("a", text="[scope:session]"))
    project.run("tag", corpus.target, "a", "--set", "scope:global", "--apply", expect=0)
    shutil.rmtree(project.root / "taxonomy/decisions")
    with closing(sqlite3.connect(project.state_file("state.db"))) as database, database:
        database.execute("UPDATE writes SET details = '{}'")
        database.executescript(
            "DROP TABLE unlogged; DROP TABLE measurements; DROP TABLE readings; "
            "DROP TABLE watches; DROP TABLE extracts; "
            "ALTER TABLE models DROP COLUMN precision; PRAGMA user_version = 2"
        )
    assert sweep(corpus, *RECHECK)["changes"] == 0
    corpus.append("a", "More.")
    sweep(corpus, "--apply")
    assert corpus.tags()["a"] == {"scope:global"}


def test_a_recheck_does_not_change_whose_verdicts_a_plan_uses(project, corpus, sweep):
    corpus.put(row("gap", text="[scope:session]"), row("tagged", "scope:global"))
    sweep(corpus)
    sweep(corpus, *RECHECK, "--model", "another")
    assert project.json("plan", corpus.target)["changes"] == 1
