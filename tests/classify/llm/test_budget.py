import pytest

from tagctl.classify.llm.meter import estimate_prompt
from tests.support.corpora import row
from tests.support.scripted_model import completion

PRICES = "[classifier.prices.scripted]\ninput = 2.0\noutput = 10.0\n"


@pytest.fixture
def sweep(project, corpus, model):
    corpus.put(*(row(f"n{n:03}", text=f"Note {n}. [scope:global]") for n in range(200)))
    (project.root / "tagctl.toml").write_text(PRICES)
    model.billed = []

    def bill(request, good):
        prompt = sum(len(message["content"]) for message in request.body["messages"]) // 4
        model.billed.append((prompt, request.body["max_tokens"]))  # The worst that it may do.
        return completion(
            good, usage={"prompt_tokens": prompt, "completion_tokens": request.body["max_tokens"]}
        )

    model.bend = bill
    return lambda *flags, expect=0: project.json(
        "sweep", corpus.target, *model.flags, *flags, expect=expect
    )


def test_estimate_calls_no_model_and_counts_only_what_is_left(sweep, model):
    estimate = sweep("--estimate")
    assert (model.requests, estimate["calls"], estimate["documents"]) == ([], 20 + 3, 200)
    assert estimate["cost"] == pytest.approx(
        (2 * estimate["prompt_tokens"] + 10 * estimate["reply_tokens"]) / 1e6
    )
    sweep("--limit", "50")
    assert sweep("--estimate")["calls"] == 15


@pytest.mark.parametrize(
    ("flag", "bound", "spent"),
    [
        ("--max-calls", 3, len),
        ("--max-tokens", 17_000, lambda bills: sum(map(sum, bills))),
        ("--max-cost", 0.15, lambda bills: sum(2 * p + 10 * r for p, r in bills) / 1e6),
    ],
)
def test_budget_is_hard_under_concurrency_and_the_next_run_goes_on(
    sweep, model, flag, bound, spent
):
    first = sweep(flag, bound, expect=4)
    assert 0.6 * bound < spent(model.billed) <= bound
    assert (first["errors"], first["usage"]["calls"]) == ([], len(model.requests))
    assert sweep()["changes"] == 200
    assert len(model.texts()) == 200 + 30


def test_cost_budget_with_no_price_is_refused(project, corpus, model):
    corpus.put(row("a"))
    assert (
        "needs a price"
        in project.run("sweep", corpus.target, *model.flags, "--max-cost", "1", expect=2).err
    )


@pytest.mark.parametrize("thinking", [3_000, 9_000])
def test_budget_holds_when_thinking_shows_only_in_the_total(sweep, model, thinking):
    def think(request, good):
        model.billed.append(1_000 + 200 + thinking)
        usage = {"prompt_tokens": 1_000, "completion_tokens": 200, "total_tokens": model.billed[-1]}
        return completion(good, usage=usage)

    model.bend = think
    usage = sweep("--max-tokens", 20_000, expect=4)["usage"]
    assert 10_000 < usage["prompt_tokens"] + usage["reply_tokens"] == sum(model.billed) <= 20_000


def test_thinking_that_grows_after_the_first_call_does_not_overspend(project, sweep, model):
    (project.root / "tagctl.toml").write_text("[classifier]\nmax_reply_tokens = 1024")

    def think(request, good):
        model.billed.append(1_200 + (6_000 if model.billed else 200))
        usage = {"prompt_tokens": 1_000, "completion_tokens": 200, "total_tokens": model.billed[-1]}
        return completion(good, usage=usage)

    model.bend = think
    sweep("--max-tokens", 20_000, expect=4)
    assert sum(model.billed) <= 20_000


def test_budget_holds_with_a_tokeniser_that_counts_thrice_the_estimate(project, sweep, model):
    (project.root / "tagctl.toml").write_text("[classifier]\nmax_reply_tokens = 256")

    def count(request, good):
        prompt = 3 * estimate_prompt(request.body["messages"])
        model.billed.append(prompt + request.body["max_tokens"])
        return completion(good, usage={"prompt_tokens": prompt, "total_tokens": model.billed[-1]})

    model.bend = count
    sweep("--max-tokens", 21_000, expect=4)
    assert 14_000 < sum(model.billed) <= 21_000
