import json
import os
import shutil

import pytest

from tests.support.corpora import row
from tests.support.real_ollama import real_ollama
from tests.support.registries import CHECKOUT

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def ollama():
    if not shutil.which("ollama") and not os.environ.get("REQUIRE_OLLAMA"):
        pytest.skip("ollama is not installed")
    with real_ollama() as url:
        yield ("--base-url", url, "--concurrency", "1", "--retries", "0", "--batch-size", "1")


@pytest.fixture
def memories(project, corpus):
    lines = (CHECKOUT / "tagctl/bundled/demo/memories.jsonl").read_bytes().splitlines()
    corpus.put(*({**json.loads(line), "tags": []} for line in lines[:4]))
    (project.root / "tagctl.toml").write_text("[classifier]\nmax_reply_tokens = 120\n")
    return corpus


@pytest.mark.parametrize("flags", [("--namespace", "scope"), ()])
def test_estimate_is_near_what_ollama_counts(project, memories, ollama, flags):
    command = ("sweep", memories.target, "--model", "smol", "--limit", "2", *ollama, *flags)
    estimate = project.json(*command, "--estimate")
    usage = project.run(*command, "--format", "json").json["usage"]
    print(f"estimated {estimate['prompt_tokens']}, reported {usage['prompt_tokens']}")
    assert usage["calls"] == estimate["calls"] == 2
    assert estimate["prompt_tokens"] == pytest.approx(usage["prompt_tokens"], rel=0.25)


@pytest.mark.parametrize("name", ["smol", "smol-short"], ids=["whole prompt", "cut prompt"])
def test_model_that_cannot_repeat_the_check_word_writes_nothing_and_says_why(
    project, memories, ollama, name
):
    project.open_gate()
    flags = ("--apply", "--namespace", "scope", "--model", name, *ollama)
    result = project.run("sweep", memories.target, *flags, expect=4)
    assert "does not repeat the check word" in " ".join((result.out + result.err).split())
    assert not any(memories.tags().values())


def test_embeddings_know_words_that_no_example_has(project, corpus):
    project.registry.write_text(
        "namespaces: {kind: {set_by: model, required: true, max: 1, values: [a, b]}}"
    )
    words = {
        "a": "dog cat horse cow sheep goat pig wolf",
        "b": "car bus train truck plane ship van tram",
    }
    corpus.put(
        *(row(word, f"kind:{kind}", text=word) for kind in words for word in words[kind].split())
    )
    unseen = {"rabbit": "a", "donkey": "a", "lion": "a", "jeep": "b", "taxi": "b", "ferry": "b"}
    corpus.put(*(row(word, text=word) for word in unseen))
    project.mend(
        "sweep", corpus.target, "--precision", "0", "--embeddings", "Xenova/all-MiniLM-L6-v2"
    )
    assert {word: corpus.tags()[word] for word in unseen} == {
        w: {f"kind:{k}"} for w, k in unseen.items()
    }
    assert (project.root / "state/vectors.db").stat().st_mode & 0o777 == 0o600
