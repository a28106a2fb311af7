import json
import os
import pty
import re
import select
import shlex
import subprocess
import sys
from collections import Counter

import pytest

from tests.support.corpora import row
from tests.support.notes import WORDS, examples, note

SCOPE = ("--namespace", "scope")


def untagged(count):
    return [note(f"{scope}{n}", scope) for scope in WORDS for n in range(count // 2)]


def questions(project, store, *flags):
    return project.json("label", store.target, *flags)["questions"]


def label(project, store, keys, *flags):
    return project.run(
        "label", store.target, *flags, keys="".join(f"{k}\n" for k in keys), expect=0
    )


def planned(project, store):
    project.run("plan", store.target, "--out", project.plan, expect=0)
    return {id: set(change["add"]) for id, change in project.planned().items()}


def test_a_store_with_no_tags_goes_from_labels_to_an_applied_plan(project, any_store):
    any_store.put(*untagged(80))
    asked = questions(project, any_store, *SCOPE, "--count", "20")
    keys = ["1" if "global" in each["document"] else "2" for each in asked]
    out = label(project, any_store, keys, *SCOPE, "--count", "20").out
    assert "14 examples. The learner starts at 15." in out
    assert "20 examples. A sweep would tag about" in out
    project.mend("sweep", any_store.target, *SCOPE)
    given = {id: tags for id, tags in any_store.tags().items() if tags}
    assert len(given) > 70
    assert all(
        tags == {"scope:global" if "global" in id else "scope:session"}
        for id, tags in given.items()
    )
    (tag,) = project.json("inspect", any_store.target, asked[0]["document"])["tags"]
    assert (tag["origin"], tag["by"]) == ("person", "label")


def clustered():
    """Five kinds of document, of which the first has half."""
    kinds = ["zpool scrub", "zpool scrub", "zpool scrub", "zpool scrub"]
    kinds += ["tram ticket", "violin sonata", "orchard plum", "glacier fjord"]
    return [row(f"{kind} {n}", text=f"{kind} {n:03}") for n, kind in enumerate(kinds * 15)]


def test_the_first_questions_cover_every_kind_of_document_by_its_size(project, corpus):
    corpus.put(*clustered())
    asked = questions(project, corpus, *SCOPE, "--count", "8")
    kinds = Counter(each["document"].split()[0] for each in asked)
    assert kinds == {"zpool": 4, "tram": 1, "violin": 1, "orchard": 1, "glacier": 1}


def test_a_second_sitting_goes_on_where_the_first_stopped(project, corpus):
    corpus.put(*clustered())
    in_one_go = [each["document"].split()[0] for each in questions(project, corpus, *SCOPE)]
    label(project, corpus, ["1", "n", "2"], *SCOPE)
    later = [each["document"].split()[0] for each in questions(project, corpus, *SCOPE)]
    assert sorted(later[:5]) == sorted(in_one_go[3:8])


def test_it_states_no_precision_and_ends_with_a_spot_check_that_runs(project, corpus):
    corpus.put(*examples(40), *(note(f"x{n}", scope) for n, scope in enumerate([*WORDS] * 20)))
    out = label(project, corpus, ["", "q"], *SCOPE).out
    assert "90%" not in out
    lines = out.partition("\nNext\n")[2].splitlines()
    sweep, check = (shlex.split(line, comments=True)[3:] for line in lines)
    project.run(*sweep, expect=0)
    assert "30 of 30 were right" in project.run(*check, keys="a\n" * 30, expect=0).out


def test_eval_warns_that_these_answers_flatter_a_classifier(project, corpus):
    corpus.put(*untagged(40))
    label(project, corpus, ["1", "2"] * 10, *SCOPE)
    assert "typical-examples" in project.run("eval", corpus.target, expect=0).out


def test_with_no_examples_the_descriptions_make_the_guess_and_enter_takes_it(project, corpus):
    project.registry.write_text(
        "namespaces:\n  food: {set_by: model, max: 1,\n"
        "    values: {fruit: Apples and pears, fish: Cod and trout}}"
    )
    corpus.put(row("a", text="Pears are ripe."), row("b", text="The trout bit."))
    label(project, corpus, ["", ""])
    assert planned(project, corpus) == {"a": {"food:fruit"}, "b": {"food:fish"}}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (["2"], {"scope:session"}),
        (["Session"], {"scope:session"}),
        (["n"], {"scope:unclassified"}),
        (["s"], None),
        (["u", "q"], None),
        (["z", "1 2", "/", "", "m", "1"], {"scope:global"}),
    ],
)
def test_each_key(project, corpus, keys, expected):
    corpus.put(note("a", "global"))
    label(project, corpus, keys, *SCOPE)
    assert planned(project, corpus).get("a") == expected


def test_several_values_and_none_fits_close_their_namespaces(project, corpus, model):
    corpus.put(note("a", "global"))
    label(
        project,
        corpus,
        ["/", "storage, security", "n"],
        "--namespace",
        "domain",
        "--namespace",
        "platform",
    )
    assert planned(project, corpus) == {"a": {"domain:storage", "domain:security"}}
    assert project.json("inspect", corpus.target, "a")["decided"] == ["domain", "platform"]
    assert not questions(project, corpus, "--namespace", "platform")


def test_undo_takes_back_an_answer_and_what_was_learnt_from_it(project, corpus):
    corpus.put(*untagged(4))
    first = questions(project, corpus, *SCOPE)[0]["document"]
    out = label(project, corpus, ["1", "s", "1", "u", "u", "u", "2", "q"], *SCOPE).out
    assert planned(project, corpus) == {first: {"scope:session"}}
    assert out.count("scope: 0 examples") == 2


def test_private_skipped_tagged_and_unselected_documents_are_not_asked_about(project, corpus):
    (project.root / "tagctl.toml").write_text('[privacy]\ntags = ["private"]')
    corpus.put(*examples(4), *(row(id, "source:chat") for id in ("a", "skipped")), row("other"))
    corpus.put(row("diary", "source:chat", text="Mine. #private"))
    project.run("skip", "add", corpus.target, "skipped", "--reason", "Noise.", expect=0)
    asked = questions(project, corpus, *SCOPE, "--tag", "source:chat")
    assert [each["document"] for each in asked] == ["a"]
    project.run("label", corpus.target, "--id", "nothing", expect=2)


def test_an_answer_that_a_constraint_keeps_out_is_saved_with_a_warning(project, corpus):
    corpus.put(note("a", "global"))
    out = label(project, corpus, ["repository"], *SCOPE).out
    assert "word-unmet" in out
    assert "scope:repository requires project:*" in " ".join(out.split())


def test_a_documents_text_cannot_drive_the_terminal(project, corpus):
    corpus.put(row("a\x1b[2J", text="Hello \x1b]0;title\x07 [bold]there"))
    out = label(project, corpus, ["1"], *SCOPE).out
    assert ("\x1b" in out, "[bold]there" in out) == (False, True)


def test_in_a_terminal_one_key_answers_and_a_kill_loses_nothing(project, corpus):
    corpus.put(*untagged(4))
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "tagctl", "-C", project.root, "label", corpus.target, *SCOPE]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(command, start_new_session=True, **streams) as process:
        shown = b""
        for _ in range(120):
            # A key that comes before the question is drawn is dropped, so it is pressed again.
            if select.select([ours], [], [], 0.5)[0]:
                shown += os.read(ours, 10_000)
            elif b"Saved scope:session" in shown:
                break
            elif b"q: quit" in shown:
                os.write(ours, b"2")
        process.kill()
    os.close(ours)
    os.close(theirs)
    (decisions,) = project.root.glob("taxonomy/decisions/*")
    assert json.loads(decisions.read_text().splitlines()[0])["add"] == ["scope:session"]


def test_a_typed_name_comes_before_a_key_of_the_same_spelling(project, corpus):
    project.registry.write_text("namespaces:\n  level: {set_by: model, values: ['0', '1', '2']}")
    corpus.put(row("a"))
    label(project, corpus, ["/", "2"])
    assert planned(project, corpus) == {"a": {"level:2"}}


def test_many_values_leave_room_for_the_text(project, corpus, monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "COLUMNS": "80", "LINES": "24"}.items():
        monkeypatch.setenv(name, value)
    values = [f"a-long-value-{n:02}" for n in range(40)]
    project.registry.write_text(f"namespaces:\n  kind: {{set_by: model, values: {values}}}")
    corpus.put(row("a", text="Many words. " * 200))
    screen = re.sub(r"\x1b\[[\d;]*m", "", label(project, corpus, ["q"]).out).partition("q: quit")[0]
    lines = screen.strip().splitlines()
    assert (len(lines) < 24, max(map(len, lines)) <= 80, "Many words" in lines[1]) == (True,) * 3


def test_a_copy_of_a_tagged_text_is_asked_about_only_by_name(project, corpus):
    corpus.put(row("a", "scope:global", text="Same."), row("b", text="Same."))
    assert not questions(project, corpus, *SCOPE)
    assert [each["document"] for each in questions(project, corpus, *SCOPE, "--id", "b")] == ["b"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_last_answer_may_leave_nothing_to_learn_from(project, corpus):
    corpus.put(row("a"))
    assert "1 answer saved" in label(project, corpus, ["n"], *SCOPE, "--precision", "0").out


def test_every_key_that_is_shown_beside_a_value_gives_that_value(project, corpus):
    values = [f"v{n}" for n in range(30)]
    project.registry.write_text(f"namespaces:\n  kind: {{set_by: model, values: {values}}}")
    corpus.put(*(row(f"d{n}") for n in range(30)))
    shown = re.findall(r"(?m)^[> ] (\S)  (v\d+)$", label(project, corpus, ["q"]).out)
    asked = [each["document"] for each in questions(project, corpus)]
    label(project, corpus, [key for key, _ in shown])
    given = planned(project, corpus)
    assert [given[id] for id in asked] == [{f"kind:{value}"} for value in values]
