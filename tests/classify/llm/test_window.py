"""Prompts that a server cuts to its window, and low counts that are no cut."""

import random
import re

import pytest

from tests.support.corpora import row
from tests.support.scripted_model import completion, documents_in, with_values


def logs(chance):
    return " ".join(str(chance.randrange(10**9)) for _ in range(70))


def chinese(chance):
    return "".join(chr(chance.randrange(0x4E00, 0x9000)) for _ in range(700))


def english(chance):
    return " ".join(chance.choices(["disk", "pool", "mirror", "scrub", "backup"], k=600))


def tokens_in(request):
    """As Qwen's tokeniser roughly does: a word, or one digit, mark or Chinese character."""
    text = " ".join(message["content"] for message in request.body["messages"])
    return re.findall(r"[A-Za-z]+|\S", text)


def shared_start(first, second):
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))


class Ollama:
    """Answers a cut prompt with a valid and wrong value, as a model that lost the texts might."""

    def __init__(self, window, to_half=True, counts_cached=True):
        self._window, self._to_half, self._counts_cached = window, to_half, counts_cached
        self._cached = [[]]

    def __call__(self, request, good):
        tokens = tokens_in(request)
        if len(tokens) >= self._window:
            kept = self._window // 2 + 2 if self._to_half else self._window
            tokens, good = tokens[:4] + tokens[4 - kept :], with_values(good, ["session"])
        cached = max(shared_start(tokens[:-1], each) for each in self._cached)
        self._cached.append(tokens)
        count = len(tokens) if self._counts_cached else len(tokens) - cached
        return completion(good, usage={"prompt_tokens": count})


@pytest.fixture
def sweep(project, corpus, model):
    def run(texts, *flags, expect=0):
        corpus.put(*(row(f"n{n:02}", text=f"[scope:global] {t}") for n, t in enumerate(texts)))
        project.open_gate()
        flags = ("--apply", "--namespace", "scope", *model.flags, *flags)
        return project.json("sweep", corpus.target, *flags, expect=expect)

    return run


@pytest.mark.parametrize("write", [logs, chinese, english])
@pytest.mark.parametrize(
    "server",
    [
        (4096,),
        (4096, False),
        (3000,),
        (5000, False),
        (2000, False),
        (7500,),
        (2048, True, False),
        (3000, True, False),
        (4096, True, False),
    ],
    ids=str,
)
def test_no_answer_to_a_cut_prompt_is_used_in_any_language(sweep, corpus, model, write, server):
    chance, model.bend = random.Random(1), Ollama(*server)
    (corpus.path.parent / "tagctl.toml").write_text("[classifier]\nmax_batch_chars = 99000")
    sweep([write(chance) for _ in range(30)])
    assert list(corpus.tags().values()) == [{"scope:global"}] * 30


def test_document_that_never_fits_fails_with_the_remedy_and_is_not_sent_again(sweep, corpus, model):
    model.bend = Ollama(512, counts_cached=False)
    (error,) = sweep([chinese(random.Random(1))], expect=4)["errors"]
    assert "read only 258 tokens" in error["message"]
    assert (corpus.tags(), len(model.requests)) == ({"n00": set()}, 2)


def test_cut_prompt_that_comes_from_the_cache_is_still_noticed(sweep, corpus, model):
    chance, model.bend = random.Random(1), Ollama(1024, counts_cached=False)
    texts = [english(chance), "Short.", chinese(chance) * 2]
    for _ in range(2):
        sweep(texts, "--concurrency", "1", expect=4)
        assert corpus.tags()["n02"] == set()


def test_batch_as_large_as_one_that_was_cut_is_halved_before_it_is_sent(sweep, model):
    chance, model.bend = random.Random(1), Ollama(4096)
    sweep([chinese(chance) for _ in range(60)], "--concurrency", "1")
    assert sum(len(documents_in(request)) == 10 for request in model.requests) <= 4


@pytest.mark.parametrize("concurrency", [1, 8])
def test_cached_tokens_left_out_of_the_count_are_no_cut(project, corpus, model, concurrency):
    corpus.put(*(row(f"n{n}", text=f"Note {n}. [scope:global]") for n in range(30)))
    model.bend = Ollama(4096, counts_cached=False)
    flags = ("--concurrency", concurrency, "--retries", "0")
    assert project.json("sweep", corpus.target, *model.flags, *flags)["changes"] == 30
    assert len(model.requests) <= 3 + 2


def test_thrifty_tokeniser_costs_one_more_call_in_a_run(sweep, model):
    def count(request, good):
        return completion(good, usage={"prompt_tokens": len(tokens_in(request)) // 3})

    chance, model.bend = random.Random(1), count
    assert sweep([chinese(chance) for _ in range(50)])["classified"] == 50
    assert len(model.requests) == 5 + 1


def test_whole_prompt_that_happens_to_count_like_a_window_is_used(sweep, model):
    def count(request, good):
        more = len(tokens_in(request)) - len(tokens_in(model.requests[0]))
        return completion(good, usage={"prompt_tokens": 1024 + more})

    model.bend = count
    assert sweep([english(random.Random(1))], "--retries", "0")["classified"] == 1
