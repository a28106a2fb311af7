import random

import pytest

from tests.support.corpora import row
from tests.support.notes import WORDS, examples, note


@pytest.fixture
def sweep(project, corpus):
    project.open_gate()
    return lambda *flags: project.json("sweep", corpus.target, "--apply", *flags)


def test_fills_what_it_is_sure_of_and_leaves_the_rest_undecided(sweep, corpus):
    strange = row("strange", text="Quarzo xilofono zucchero")
    corpus.put(*examples(60), note("a", "global"), note("b", "session"), strange)
    assert sweep()["undecided"] == 1
    tags = corpus.tags()
    assert (tags["a"], tags["b"], tags["strange"]) == ({"scope:global"}, {"scope:session"}, set())


def test_second_run_asks_and_writes_nothing(sweep, corpus):
    corpus.put(*examples(60), note("a", "global"), row("strange", text="Quarzo xilofono"))
    first, before = sweep(), corpus.path.read_bytes()
    second = sweep()
    assert (second["classified"], second["undecided"], second["model"]) == (0, 1, first["model"])
    assert corpus.path.read_bytes() == before


def test_never_learns_from_its_own_tags(sweep, corpus):
    corpus.put(*examples(12), *(note(f"x{n}", s) for n, s in enumerate([*WORDS] * 20)))
    assert sweep("--precision", "0")["applied"]["verified"] == 40
    corpus.put(note("late", "global"))
    assert "too few examples for scope (12)" in sweep()["notes"][0]


def test_learns_from_what_a_chat_model_wrote(sweep, corpus, model):
    model.tags_for = lambda text: [
        f"scope:{s}" for s in WORDS if set(text.split()) & set(WORDS[s].split())
    ]
    corpus.put(*(note(f"x{n}", scope) for n, scope in enumerate([*WORDS] * 30)))
    sweep(*model.flags)
    corpus.put(note("late", "session"))
    sweep()
    assert corpus.tags()["late"] == {"scope:session"}


@pytest.mark.parametrize(
    "rows",
    [[], examples(6), [note(f"g{n}", "global", "scope:global") for n in range(50)]],
    ids=["none", "few", "all alike"],
)
def test_with_too_few_examples_it_says_how_to_set_a_model(sweep, corpus, rows):
    corpus.put(*rows, note("a", "global"))
    result = sweep()
    assert "--model NAME --base-url URL" in result["notes"][0]
    assert ("scope (50, too alike)" in result["notes"][0]) == (len(rows) == 50)
    assert (result["undecided"], corpus.tags()["a"]) == (1, set())


def test_tags_that_the_text_does_not_predict_are_not_guessed_unless_asked(sweep, corpus):
    chance = random.Random(1)
    noise = [note(f"n{n}", "global", f"scope:{chance.choice([*WORDS])}") for n in range(120)]
    corpus.put(*noise, *(note(f"x{n}", "global") for n in range(20)))
    result = sweep()
    assert (result["undecided"], "cannot reach 90% precision" in result["notes"][0]) == (20, True)
    assert sweep("--precision", "0")["applied"]["verified"] == 20


def test_optional_namespace_is_not_stamped_on_documents_that_it_does_not_fit(sweep, corpus):
    zfs = "zpool scrub zfs resilver vdev"
    tagged = [
        note(f"z{n}", "global", "scope:global", "platform:openzfs", extra=zfs) for n in range(30)
    ]
    corpus.put(*examples(60), *tagged, note("plain", "global"), note("pool", "global", extra=zfs))
    sweep()
    assert corpus.tags()["plain"] == {"scope:global"}
    assert corpus.tags()["pool"] == {"scope:global", "platform:openzfs"}


def test_recorded_abstentions_teach_none_where_the_gaps_cannot(sweep, corpus, model):
    zfs = "zpool scrub zfs resilver vdev"
    corpus.put(*(note(f"z{n}", "global", "platform:openzfs", extra=zfs) for n in range(30)))
    corpus.put(*(note(f"plain{n}", "global") for n in range(30)))
    sweep("--namespace", "platform", *model.flags)
    corpus.put(note("new", "global"), note("pool", "global", extra=zfs))
    sweep("--namespace", "platform")
    assert (corpus.tags()["new"], corpus.tags()["pool"]) == (set(), {"platform:openzfs"})


def test_local_first_asks_the_model_only_what_the_learner_is_unsure_of(sweep, corpus, model):
    easy = [note(f"x{n}", scope) for n, scope in enumerate([*WORDS] * 10)]
    corpus.put(*examples(60), *easy, row("strange", text="Quarzo xilofono [scope:session]"))
    model.tags_for = lambda text: [
        f"scope:{s}" for s in WORDS if s in text or set(text.split()) & set(WORDS[s].split())
    ]
    result = sweep("--local-first", "--namespace", "scope", *model.flags)
    assert (result["calls_saved"], result["applied"]["verified"]) == (2, 21)
    assert model.texts()[30:] == ["Quarzo xilofono [scope:session]"]


def test_documents_that_read_like_a_description_teach_words_that_it_lacks(project, corpus):
    project.registry.write_text(
        "namespaces: {food: {set_by: model, max: 1, values: {fruit: fruit, meat: meat}}}"
    )
    chance = random.Random(0)

    def words(count):
        return ["".join(chance.choices("bcdgklmpxz", k=6)) for _ in range(count)]

    shared = words(30)
    for kind in ("fruit", "meat"):
        own = words(25)
        for n in range(60):
            text = chance.sample(own, 3) + chance.sample(shared, 6) + [kind] * (n % 8 == 0)
            corpus.put(row(f"{kind} {n}", text=" ".join(text)))
    guesses = project.json("label", corpus.target, "--count", "120")["questions"]
    assert [each["guess"] for each in guesses] == [each["document"].split()[0] for each in guesses]
