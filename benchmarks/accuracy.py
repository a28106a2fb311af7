"""tagctl's built-in learner beside Annif, trained on train.jsonl and scored on dev.jsonl.

    python -m benchmarks.accuracy FOLDER [--embeddings NAME] [--leave-out NAMESPACE]

FOLDER also holds registry.yaml. A namespace is scored only on the rows that carry it.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from itertools import accumulate
from pathlib import Path

from tagctl.classify.scores import Score
from tagctl.policy.verdict import Labelled, Undecided
from tagctl.registry.load import load_registry
from tests.support.corpora import JsonlCorpus
from tests.support.project import Project
from tests.support.real_hindsight import cache_folder

ANNIF = "annif[omikuji]==1.4.3"
PRECISION = 0.9
FOLDS = 5


def values_of(tags, name):
    return [tag.partition(":")[2] for tag in tags if tag.startswith(f"{name}:")]


def tagctl_tags(project, train, dev, *flags):
    """Through the command line, on a corpus in which the dev rows have no tags."""
    corpus = JsonlCorpus(project.root / "corpus.jsonl")
    corpus.put(*train, *({**row, "id": f"dev:{row['id']}", "tags": []} for row in dev))
    project.run(
        "sweep", corpus.target, "--model", "builtin", "--out", project.plan, *flags, expect=0
    )
    planned = project.planned()
    return [planned.get(f"dev:{row['id']}", {}).get("add", []) for row in dev]


def annif_python():
    venv = cache_folder() / "annif"
    if not (venv / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
        subprocess.run(
            [sys.executable, "-m", "uv", "pip", "install", "-q", "-p", venv, ANNIF], check=True
        )
        (venv / "installed").touch()
    return venv / "bin/python"


def annif_tags(folder, namespace, train, dev):
    """Its best guesses, and those above a threshold cross-validated to the same precision."""
    rows = [(r["text"], v) for r in train if (v := values_of(r["tags"], namespace.name))]
    jobs = [{"train": rows, "test": [row["text"] for row in dev]}]
    for fold in range(FOLDS):
        rest = [row for at, row in enumerate(rows) if at % FOLDS != fold]
        jobs.append({"train": rest, "test": [text for text, _ in rows[fold::FOLDS]]})
    given, answer = folder / "in.json", folder / "out.json"
    given.write_text(json.dumps({"values": list(namespace.offered), "jobs": jobs}))
    driver = Path(__file__).with_name("annif_driver.py").resolve()
    subprocess.run([annif_python(), driver, given, answer], check=True, capture_output=True)
    on_dev, *folds = json.loads(answer.read_text())

    def guesses(scores):
        ranked = sorted(scores, key=scores.get, reverse=True)[: namespace.spec.max]
        return ranked[:1] + [value for value in ranked[1:] if scores[value] >= 0.5]

    held_out = sorted(
        (-scores[value], value in truth)
        for fold, results in enumerate(folds)
        for scores, (_, truth) in zip(results, rows[fold::FOLDS], strict=True)
        for value in guesses(scores)
    )
    right = accumulate(hit for _, hit in held_out)
    good = [-held_out[at][0] for at, hits in enumerate(right) if hits >= PRECISION * (at + 1)]
    best = [[namespace.tag(v) for v in guesses(scores)] for scores in on_dev]
    sure = [[namespace.tag(v) for v in guesses(s) if s[v] >= min(good, default=2)] for s in on_dev]
    return best, sure


def score(dev, given, names):
    total = Score()
    for row, tags in zip(dev, given, strict=True):
        for name in names:
            if truth := values_of(row["tags"], name):
                values = tuple(values_of(tags, name))
                total.add(truth, Labelled(values) if values else Undecided())
    return total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--embeddings", help="also run the learner with this model")
    parser.add_argument("--leave-out", help="an easy namespace, to leave out of the coverage")
    options = parser.parse_args()
    train, dev = (
        [json.loads(line) for line in (options.folder / f"{part}.jsonl").read_bytes().splitlines()]
        for part in ("train", "dev")
    )
    registry = load_registry(options.folder / "registry.yaml")
    names = [namespace.name for namespace in registry.classifiable]

    def report(label, best, sure):
        careful = score(dev, sure, [name for name in names if name != options.leave_out])
        at = (
            f"{careful.coverage.value:.1%} at {careful.precision.value:.1%}"
            if careful.precision
            else "none"
        )
        print(f"| {label} | {score(dev, best, names).f1.value:.3f} | {at} |", flush=True)

    print("| Classifier | F1 | Coverage at the precision reached |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        shutil.copy(options.folder / "registry.yaml", project.registry)
        variants = {"tagctl": ()}
        if options.embeddings:
            variants["tagctl with embeddings"] = ("--embeddings", options.embeddings)
        for label, flags in variants.items():
            report(
                label,
                *(
                    tagctl_tags(project, train, dev, "--precision", p, *flags)
                    for p in (0, PRECISION)
                ),
            )
        by_namespace = [
            annif_tags(Path(folder), each, train, dev) for each in registry.classifiable
        ]
        merged = (
            [[t for part in row for t in part] for row in zip(*side, strict=True)]
            for side in zip(*by_namespace, strict=True)
        )
        report("Annif 1.4.3, omikuji", *merged)


if __name__ == "__main__":
    main()
