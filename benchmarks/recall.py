"""What tags do to recall in a real Hindsight: with no filter, with gaps, by forecast, repaired.

    python -m benchmarks.recall CORPUS_FOLDER

The folder has documents.jsonl, registry.yaml, and questions.jsonl, in which each question has the
`project` that it is asked from and its `evidence`. A third of the documents are loaded untagged.
"""

import argparse
import json
import random
import shutil
import tempfile
from pathlib import Path

from benchmarks.harness import Tagctl
from tagctl.classify.learner.embeddings import Embedder
from tests.support.corpora import Bank
from tests.support.real_hindsight import TOKEN, VERSIONS, HashedEmbeddings, real_hindsight

TOP = 5


class SentenceEmbeddings(HashedEmbeddings):
    def __init__(self, cache: Path) -> None:
        super().__init__()
        self._embedder = Embedder("Xenova/all-MiniLM-L6-v2", cache)

    def _embed(self, text: str) -> list[float]:
        return self._embedder.embed([text])[0].tolist()


def rows_of(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def ranked(bank: Bank, question: dict, is_filtered: bool) -> list[str]:
    own = {"tags": [f"project:{question['project']}"], "tags_match": "any_strict"}
    body = {"query": question["question"], **(own if is_filtered else {"max_tokens": 10**6})}
    return [each["document_id"] for each in bank.call("POST", "/memories/recall", body)["results"]]


def show(name: str, hits: int, results: list[tuple[dict, list[str]]], truth: dict) -> None:
    foreign = [
        f"project:{question['project']}" not in truth[id]
        for question, ids in results
        for id in ids[:TOP]
    ]
    print(f"{name:<34}{hits / len(results):>6.1%}{sum(foreign) / len(foreign):>16.1%}", flush=True)


def as_test(question: dict) -> dict:
    recall = f"any_strict=project:{question['project']}"
    return {"query": question["question"], "recall": recall, "finds": question["evidence"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--version", choices=VERSIONS, default=VERSIONS[-1])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    documents = rows_of(options.corpus / "documents.jsonl")
    questions = rows_of(options.corpus / "questions.jsonl")
    truth = {each["id"]: each["tags"] for each in documents}
    untagged = set(random.Random(options.seed).sample(sorted(truth), len(truth) // 3))
    tags = truth | {id: [] for id in untagged}

    with (
        tempfile.TemporaryDirectory() as scratch,
        real_hindsight(options.version, embeddings=SentenceEmbeddings(Path(scratch))) as server,
    ):
        bank = Bank(server, enable_auto_consolidation=False)
        bank.put(*({"id": d["id"], "text": d["text"], "tags": tags[d["id"]]} for d in documents))
        tagctl = Tagctl(Path(scratch, "deployment"), token=TOKEN)
        shutil.copy(options.corpus / "registry.yaml", tagctl.root / "taxonomy/registry.yaml")
        tests = json.dumps({"tests": list(map(as_test, questions))}, ensure_ascii=False)
        (tagctl.root / "taxonomy/recall_tests.yaml").write_text(tests)

        def measure(name: str) -> list[bool]:
            passed = [
                t["passed"] for t in tagctl.run("recall", bank.target, expect=1).json["tests"]
            ]
            show(name, sum(passed), [(q, ranked(bank, q, True)) for q in questions], truth)
            return passed

        print(f"{len(documents):,} documents, {len(questions)} questions, {options.version}")
        print(f"{'':<34}{'hits':>6}{'other project':>16}")
        unfiltered = [(each, ranked(bank, each, False)) for each in questions]
        hits = sum(not set(ids[:TOP]).isdisjoint(each["evidence"]) for each, ids in unfiltered)
        show("No filter", hits, unfiltered, truth)
        before = measure("Strict, a third untagged")

        swept = tagctl.run("sweep", bank.target).json
        planned = {row["id"]: row["add"] for row in rows_of(Path(swept["plan"]))[1:]}
        forecast, will_have = swept["impact"]["recall_tests"], tags | planned
        hits = sum(before) + len(forecast["fixed"]) - len(forecast["broken"])
        in_view = [
            (q, [id for id in ids if f"project:{q['project']}" in will_have[id]])
            for q, ids in unfiltered
        ]
        show("Strict, the plan's forecast", hits, in_view, truth)
        tagctl.run("apply", bank.target)
        after = measure("Strict, after the apply")

    # One question can be asked from several projects, and the forecast lists only its words.
    wrong = 0
    for query in {each["question"] for each in questions}:
        own = [at for at, each in enumerate(questions) if each["question"] == query]
        wrong += abs(sum(after[at] > before[at] for at in own) - forecast["fixed"].count(query))
        wrong += abs(sum(after[at] < before[at] for at in own) - forecast["broken"].count(query))
    right = sum(truth[id] == given for id, given in planned.items())
    print(f"The learner filled {len(planned)} of {len(untagged)} gaps, {right} of them rightly.")
    print(f"The forecast was right for {1 - wrong / len(questions):.1%} of the questions.")


if __name__ == "__main__":
    main()
