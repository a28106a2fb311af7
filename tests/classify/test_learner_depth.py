"""The learner where its examples do not stand for the documents that it is asked about."""

import random
import shutil

import pytest

from tagctl.classify.learner import classifier, examples
from tests.support.corpora import row
from tests.support.notes import WORDS, note
from tests.support.notes import examples as tagged

CHAT = "thanks please could you hello sorry maybe wonder guess think really"


def chat(n, *tags):
    """A session that uses the words of a global note."""
    words = " ".join(random.Random(n).sample(CHAT.split(), 3))
    return note(f"chat{n}", "global", "source:chat", *tags, extra=words)


@pytest.fixture
def sweep(project, corpus):
    def run(*flags):
        result = project.json("sweep", corpus.target, "--out", project.plan, *flags)
        return {id: change["add"] for id, change in project.planned().items()}, result

    return run


def test_another_kind_of_document_is_left_alone_and_named_until_it_has_examples(sweep, corpus):
    corpus.put(*tagged(200), *map(chat, range(80)))
    planned, result = sweep()
    assert not planned
    for words in ("100% of the documents that lack scope", "Many have source:chat", "tagctl label"):
        assert words in " ".join(result["notes"])
    assert set(result["notes"][0].partition("words are: ")[2].split(", ")[:3]) <= set(CHAT.split())
    corpus.put(*(chat(n, "scope:session") for n in range(25)))
    planned, _ = sweep()
    assert (len(planned) > 40, {*map(tuple, planned.values())}) == (True, {("scope:session",)})


def test_eval_says_when_its_rows_are_not_those_of_a_sweep(project, corpus):
    def codes():
        return {each["code"] for each in project.json("eval", corpus.target)["warnings"]}

    corpus.put(*tagged(100), *(note(f"x{n}", scope) for n, scope in enumerate([*WORDS] * 20)))
    assert codes() == {"untested-value", "unknown-authors"}
    project.mend("sweep", corpus.target)
    assert codes() == {"untested-value"}
    corpus.put(*map(chat, range(60)))
    assert codes() == {"untested-value", "unlike-a-sweep"}


def test_a_value_with_no_example_is_named_and_its_documents_get_no_other(project, sweep, corpus):
    project.registry.write_text(
        "namespaces:\n  scope:\n    set_by: model\n    max: 1\n    required: true\n"
        f"    values: {{global: '', session: '', chatter: {CHAT}}}"
    )
    usual = [note(f"x{n}", scope) for n, scope in enumerate([*WORDS] * 30)]
    corpus.put(*tagged(60), *usual, *({**chat(n), "tags": []} for n in range(20)))
    planned, result = sweep()
    assert {id[0] for id in planned} == {"x"}
    # The global notes are in doubt, since a chat is one of them with three more words.
    assert sum(tags == ["scope:session"] for tags in planned.values()) > 25
    assert "no example of scope:chatter" in result["notes"][0]


@pytest.mark.parametrize("most_gaps", [1_000, 10])
def test_other_tags_are_evidence_where_the_text_says_nothing(sweep, corpus, monkeypatch, most_gaps):
    monkeypatch.setattr(examples, "MAX_GAPS", most_gaps)
    sources = {"global": "source:upload", "session": "source:chat"}
    for scope, source in sources.items():
        corpus.put(*(note(f"{scope}{n}", "global", source, f"scope:{scope}") for n in range(60)))
        corpus.put(*(note(f"new {scope} {n}", "global", source) for n in range(15)))
    corpus.put(note("bare", "global"))
    planned, _ = sweep()
    assert len(planned) > 24
    assert all(tags == [f"scope:{id.split()[-2]}"] for id, tags in planned.items())


def test_a_tag_that_only_examples_have_is_no_evidence(project, sweep, corpus):
    def confidences(hints):
        for scope, hint in zip(WORDS, hints, strict=True):
            tags = [(f"scope:{scope}", *hint, *["source:chat"][: n % 2]) for n in range(30)]
            corpus.put(*(note(f"{scope}{n}", scope, *each) for n, each in enumerate(tags)))
        corpus.put(*(note(f"new{n}", "global", "source:chat") for n in range(5)))
        shutil.rmtree(project.root / "state")
        sweep("--namespace", "scope")
        return [change["confidence"] for change in project.planned().values()]

    plain = confidences([(), ()])
    assert (len(plain), confidences([["topic:a"], ["topic:b"]])) == (5, plain)


def test_a_notes_inline_tags_are_examples(project):
    vault = project.root / "vault"
    (vault / ".obsidian").mkdir(parents=True)
    for each in (*tagged(60), note("new", "session")):
        inline = [f"#{tag.replace(':', '/')}" for tag in each["tags"]]
        (vault / f"{each['id']}.md").write_text(" ".join([each["text"], *inline]))
    result = project.json("sweep", "markdown:vault", "--out", project.plan)
    assert (result["undecided"], project.planned()["new.md"]["add"]) == (0, ["scope:session"])


def test_a_chat_models_sample_can_stand_in_for_a_person(project, sweep, corpus, model):
    model.tags_for = lambda text: [
        f"scope:{s}" for s in WORDS if set(text.split()) & set(WORDS[s].split())
    ]
    corpus.put(*(note(f"{scope}{n}", scope) for scope in WORDS for n in range(50)))
    project.mend("sweep", corpus.target, "--sample", "30", *model.flags)
    planned, _ = sweep()
    assert (len(set(model.texts())), len(planned) > 60) == (30, True)


def test_an_earlier_learners_verdicts_are_not_used_and_its_tags_stay_its_own(
    project, sweep, corpus, monkeypatch
):
    corpus.put(*tagged(12), *(note(f"x{n}", s) for n, s in enumerate([*WORDS] * 10)))
    with monkeypatch.context() as earlier:
        earlier.setattr(classifier, "ALGORITHM", 1)
        project.mend("sweep", corpus.target, "--precision", "0")
        corpus.put(note("late", "global"))
        old = sweep("--precision", "0")[1]["model"]
    _, result = sweep("--precision", "0")
    assert (result["model"] != old, result["classified"]) == (True, 1)
    corpus.put(row("later"))
    assert "too few examples for scope (12)" in " ".join(sweep()[1]["notes"])


def test_a_stricter_sweep_leaves_out_an_earlier_ones_guesses(sweep, corpus):
    corpus.put(*tagged(12), note("a", "global"))
    assert list(sweep("--precision", "0")[0]) == ["a"]
    planned, result = sweep()
    assert (planned, "too few examples for scope" in result["notes"][0]) == ({}, True)


FOODS = {
    "fruit": "apple pear plum cherry ripe orchard peel juice sweet seed",
    "fish": "cod trout salmon net river scale fin bait catch fillet",
    "none": "apple pear cod trout tram ticket rail depot fare platform",
}


def food(id, kind, is_tagged=False):
    words = random.Random(id).sample(FOODS[kind].split(), 6)
    tags = [f"food:{kind}"] if is_tagged else []
    return row(f"{kind} {id}", *tags, text=" ".join(words))


def foods(count, *kinds, is_tagged=False):
    return [food(f"{k}{is_tagged}{n}", k, is_tagged) for k in kinds for n in range(count)]


@pytest.fixture
def optional_food(project):
    project.registry.write_text(
        "namespaces: {food: {set_by: model, max: 1, values: [fruit, fish]}}"
    )


@pytest.mark.usefixtures("optional_food")
@pytest.mark.parametrize("tagged_of_each", [10, 80])
@pytest.mark.parametrize("gaps_of_each", [2, 30])
def test_an_optional_namespace_with_no_example_of_none_is_declined_with_the_remedy(
    sweep, corpus, tagged_of_each, gaps_of_each
):
    corpus.put(*foods(tagged_of_each, "fruit", "fish", is_tagged=True))
    corpus.put(*foods(gaps_of_each, *FOODS))
    planned, result = sweep()
    assert planned == {}
    assert "tagctl label --namespace food" in result["notes"][0]


@pytest.mark.usefixtures("optional_food")
def test_one_example_of_none_does_not_open_an_optional_namespace(project, sweep, corpus):
    corpus.put(*foods(15, "fruit", "fish", is_tagged=True), *foods(30, *FOODS))
    project.run("label", corpus.target, "--id", "none noneFalse0", keys="n\n", expect=0)
    assert sweep()[0] == {}


@pytest.mark.usefixtures("optional_food")
def test_many_examples_that_are_just_like_the_gaps_need_no_example_of_none(sweep, corpus):
    corpus.put(*foods(80, "fruit", "fish", is_tagged=True), *foods(30, "fruit", "fish"))
    assert len(sweep()[0]) > 50


@pytest.mark.usefixtures("optional_food")
@pytest.mark.parametrize("kinds", [["fruit", "fish"], list(FOODS)])
def test_answers_in_label_open_an_optional_namespace(project, sweep, corpus, kinds):
    corpus.put(*foods(50, *kinds))
    command = ("label", corpus.target, "--count", "36")
    asked = [each["document"].split()[0] for each in project.json(*command)["questions"]]
    project.run(*command, keys="\n".join(asked).replace("none", "n"), expect=0)
    planned, _ = sweep()
    assert len(planned) > 80
    assert all(tags == [f"food:{id.split()[0]}"] for id, tags in planned.items())


def test_a_few_foreign_documents_among_many_familiar_ones_are_left_alone(project, sweep, corpus):
    project.registry.write_text(
        "namespaces: {scope: {set_by: model, required: true, max: 1, values: [global, session]}}"
    )

    def foreign(n):
        """A text that the scorer is sure of, and that the examples account for only in part."""
        familiar = note(f"f{n}", [*WORDS][n % 2])["text"].split()[:7]
        strange = "".join(random.Random(n).choices("bcdfgklmpxz", k=6))
        return row(f"foreign{n}", text=" ".join([*familiar, strange]))

    usual = [note(f"x{n}", scope) for n, scope in enumerate([*WORDS] * 80)]
    corpus.put(*tagged(100), *usual, *map(foreign, range(20)))
    planned, _ = sweep()
    assert sum(id.startswith("foreign") for id in planned) <= 2
    assert len(planned) > 120
