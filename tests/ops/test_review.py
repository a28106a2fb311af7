import pytest

from tests.support.corpora import row
from tests.support.notes import examples, note
from tests.support.scripted_model import completion


@pytest.fixture
def sweep(project, corpus, model):
    return lambda *flags: project.json(
        "sweep", corpus.target, "--out", project.plan, *model.flags, *flags
    )


def adds(project):
    return {id: set(change["add"]) for id, change in project.planned().items()}


def test_decisions_change_the_plan_and_are_remembered_by_any_model(project, corpus, sweep):
    corpus.put(*(row(id, text=f"Text of {id} [scope:global]") for id in "abcde"))
    sweep()
    out = project.run(
        "review", project.plan, keys="a\nc\nglobl\nc\nsession\nr\n!\nprivate\n", expect=0
    ).out
    assert "Text of a" in out
    assert 'Did you mean "global"' in out
    expected = {"a": {"scope:global"}, "b": {"scope:session"}, "e": {"scope:global"}}
    assert adds(project) == expected
    assert [each["document"] for each in project.json("review", project.plan)["proposals"]] == ["e"]
    sweep("--model", "another")
    assert adds(project) == expected
    assert project.json("skip", "list", corpus.target)["skips"][0]["id"] == "d"


def test_rejecting_a_group_takes_what_needed_it_too(project, corpus, sweep):
    corpus.put(
        *(
            row(id, text=f"{id} [scope:repository] [project:openclaw] [domain:storage]")
            for id in "ab"
        )
    )
    sweep()
    project.run("review", project.plan, "--by", "group", keys="s\nr\n", expect=0)
    assert adds(project) == {id: {"domain:storage"} for id in "ab"}
    project.open_gate()
    project.run("apply", project.plan, expect=0)
    assert sweep()["changes"] == 0


def test_only_a_quote_from_that_very_document_is_shown_and_the_unquoted_come_first(
    project, corpus, model, sweep
):
    corpus.put(
        row("a", text="Always  mirror pools. [scope:global]"), row("b", text="Other [scope:global]")
    )
    quotes = [{"tag": "scope:global", "quote": "Always mirror pools."}]
    model.bend = lambda r, good: completion(
        {**good, "results": [{**each, "quotes": quotes} for each in good["results"]]}
    )
    sweep("--explain")
    proposals = project.json("review", project.plan)["proposals"]
    assert [(p["document"], p["quote"]) for p in proposals] == [
        ("b", None),
        ("a", "Always mirror pools."),
    ]
    assert 'because: "Always mirror pools."' in project.run("review", project.plan, keys="s\n").out


def test_learner_gives_confidence_and_quotes_and_learns_from_a_correction(project, corpus):
    corpus.put(
        *examples(60),
        note("a", "global", extra=". Unrelated aside."),
        row("odd", text="Quarzo xilofono zucchero"),
    )
    command = ("sweep", corpus.target, "--precision", "0", "--explain", "--out", project.plan)
    project.run(*command, expect=0)
    odd, sure = project.json("review", project.plan)["proposals"]
    assert (odd["document"], odd["confidence"] < sure["confidence"]) == ("odd", True)
    assert (
        sure["quote"]
        in note("a", "global", extra=". Unrelated aside.")["text"].partition("Unrelated")[0]
    )
    other = "session" if odd["tag"] == "scope:global" else "global"
    project.run("review", project.plan, keys=f"c\n{other}\n", expect=0)
    corpus.put(row("like it", text="Quarzo xilofono zucchero bianco"))
    project.run(*command, expect=0)
    assert adds(project)["like it"] == {f"scope:{other}"}


def test_the_values_are_listed_and_a_typo_stays_at_the_prompt(project, corpus, sweep):
    corpus.put(*(row(id, text=f"{id} [scope:global]") for id in "ab"))
    sweep()
    out = project.run("review", project.plan, keys="c\nrubbish\n9\n2\nc\n\nr\n", expect=0).out
    assert "2  session     Matters only to one conversation" in out
    assert adds(project) == {"a": {"scope:session"}}


@pytest.mark.parametrize(
    "answer", ["a\n", "r\n", "c\nsession\n", "!\nNoise.\n", "s\n", "n\n", "2\n"]
)
def test_undo_takes_back_the_last_answer(project, corpus, sweep, answer):
    corpus.put(*(row(id, text=f"{id} [scope:global]") for id in "abc"))
    sweep()
    project.run("review", project.plan, keys="r\n", expect=0)

    def saved():
        paths = [project.plan, *project.root.glob("taxonomy/skips/*.jsonl")]
        texts = [text for path in paths if (text := path.read_text())]
        return texts, project.json("plan", corpus.target)["digest"]

    before = saved()
    out = project.run("review", project.plan, keys=f"{answer}u\nu\nq\n", expect=0).out
    assert (saved(), out.count("\nb  + scope:global"), "no answer to undo" in out) == (
        before,
        3,
        True,
    )


def test_undo_takes_back_a_whole_group(project, corpus, sweep):
    corpus.put(*(row(id, text=f"{id} [scope:global] [domain:storage]") for id in "ab"))
    sweep()
    project.run("review", project.plan, "--by", "group", keys="r\nu\no\nr\nu\nu\nq\n", expect=0)
    assert adds(project) == {id: {"scope:global", "domain:storage"} for id in "ab"}


def test_the_page_shows_each_proposals_text_and_confidence_but_no_private_text(project, corpus):
    corpus.put(
        *examples(60),
        note("open", "global", extra="<b>shown</b>"),
        note("diary", "global", extra="hidden"),
        note("tagged later", "global", extra="hidden #private"),
    )
    project.run("sweep", corpus.target, "--explain", "--out", project.plan, expect=0)
    (project.root / "tagctl.toml").write_text('[privacy]\nids = ["diary"]\ntags = ["private"]')
    page = project.run("show", project.plan, "--format", "html", expect=0).out
    assert "&lt;b&gt;shown&lt;/b&gt;" in page
    assert (
        page.count("% sure"),
        page.count("Private, so"),
        "hidden" in page.split("<tbody>", 1)[1].split("<button")[0],
    ) == (3, 2, False)
    corpus.path.unlink()
    assert "could not be read" in project.run("show", project.plan, "--format", "html").out


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (["2"], {"scope:session"}),
        (["Session"], {"scope:session"}),
        (["/", "2"], {"scope:session"}),
        (["c", "session"], {"scope:session"}),
        (["n"], {"scope:unclassified"}),
        (["\x1b[B", ""], {"scope:session"}),
        (["\x1b[B", "a"], {"scope:session"}),
        (["o", "1 2", "/", "", "m", "2"], {"scope:session"}),
        (["s", "2"], None),
    ],
    ids=str,
)
@pytest.mark.parametrize("command", ["label", "review"])
def test_a_key_means_the_same_in_label_and_review(project, corpus, sweep, command, keys, expected):
    project.registry.write_text(
        "namespaces:\n  scope: {set_by: model, required: true, unclassified: unclassified, max: 1,"
        "\n    values: {global: Text of any note, session: '', unclassified: ''}}"
    )
    corpus.put(row("a", text="Text of any note [scope:global]"))
    sweep()
    subject = {"label": corpus.target, "review": project.plan}[command]
    project.run(command, subject, keys="\n".join([*keys, ""]), expect=0)
    if command == "label":
        project.run("plan", corpus.target, "--out", project.plan, expect=0)
    assert adds(project) == {"a": expected or {"scope:global"}}
    assert any(project.root.glob("taxonomy/decisions/*")) == bool(expected)


@pytest.mark.parametrize("key", ["a", "A", "accept", "", "1"])
def test_the_proposed_value_is_accepted_however_it_is_given(project, corpus, sweep, key):
    corpus.put(row("a", text="[scope:global]"))
    sweep()
    out = project.run("review", project.plan, "--sample", "1", keys=f"{key}\n", expect=0).out
    assert "1 of 1 were right" in out


def test_none_fits_takes_every_value_of_the_namespace_for_good(project, corpus, sweep):
    corpus.put(row("a", text="[scope:global] [domain:storage] [domain:security]"))
    sweep()
    project.run("review", project.plan, keys="n\n", expect=0)
    assert adds(project) == {"a": {"scope:global"}}
    sweep("--model", "another")
    assert adds(project) == {"a": {"scope:global"}}


def test_none_fits_in_a_recheck_takes_off_the_old_value_too(project, corpus, sweep):
    corpus.put(row("a", "scope:session", text="[scope:global]"))
    sweep("--recheck", "--namespace", "scope")
    project.run("review", project.plan, keys="n\n", expect=0)
    project.open_gate()
    project.run("apply", project.plan, expect=0)
    assert corpus.tags()["a"] == {"scope:unclassified"}


def test_several_values_can_take_a_proposals_place(project, corpus, sweep):
    corpus.put(row("a", "scope:global", text="[domain:storage]"))
    sweep("--namespace", "domain")
    project.run("review", project.plan, keys="/\nstorage, security\n", expect=0)
    assert adds(project) == {"a": {"domain:storage", "domain:security"}}


@pytest.mark.parametrize("key", ["", "n", "1", "!"])
def test_no_key_but_a_and_r_decides_a_whole_group(project, corpus, sweep, key):
    corpus.put(*(row(id, text=f"{id} [scope:global]") for id in "ab"))
    sweep()
    out = project.run("review", project.plan, "--by", "group", keys=f"{key}\n", expect=0).out
    assert "2 proposals left" in out
