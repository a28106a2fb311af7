"""How often the test before a sweep passes scripted models of a known accuracy.

    python -m benchmarks.exam REGISTRY CORPUS [--runs 20]

The corpus has one namespace with one value on each row. Each run draws other rows and mistakes.
"""

import argparse
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.chat import Trial, read_rows
from tagctl.classify.excerpt import excerpt
from tagctl.config import ClassifierSettings
from tests.support.scripted_model import ScriptedModel

ACCURACIES = (0.9, 0.5, 0)


def answering(rows: list[dict], accuracy: float, seed: int) -> Callable[[str], list[str]]:
    """A model that errs afresh at each asking. With no accuracy, it picks any value."""
    limit = ClassifierSettings().max_document_chars
    truth = {excerpt(row["text"], limit): row["tags"][0] for row in rows}
    values, chance = sorted(set(truth.values())), random.Random(seed)

    def tags_for(text: str) -> list[str]:
        if not accuracy:
            return [chance.choice(values)]
        if chance.random() < accuracy:
            return [truth[text]]
        return [chance.choice([each for each in values if each != truth[text]])]

    return tags_for


def passes(registry: Path, rows: list[dict], accuracy: float, tagged: int, seed: int) -> bool:
    rows = random.Random(seed).sample(rows, 40 + tagged)
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedModel(answering(rows, accuracy, seed)) as model,
    ):
        trial = Trial(Path(folder), registry, rows[:40], rows[40:])
        result, _, _ = trial.sweep(*model.flags, "--concurrency", 1)
    (test,) = result["tests"]
    return test["passed"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("registry", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--runs", type=int, default=20)
    options = parser.parse_args()
    rows = read_rows(options.corpus)
    for accuracy in ACCURACIES:
        for method, tagged in (("against tags", 40), ("asked twice", 0)):
            seeds = range(options.runs)
            passed = sum(passes(options.registry, rows, accuracy, tagged, seed) for seed in seeds)
            model = f"{accuracy:.0%} right" if accuracy else "any value"
            print(f"{model}, {method}: passed {passed} of {options.runs}", flush=True)


if __name__ == "__main__":
    main()
