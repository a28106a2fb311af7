"""Annif's tags for the accuracy benchmark, from an environment of its own."""

import json
import subprocess
import sys
import tempfile
from itertools import accumulate
from pathlib import Path

from tests.support.real_hindsight import cache_folder

ANNIF = "annif[omikuji]==1.4.3"
FOLDS = 5


def annif_tags(namespaces, train, dev, precision):
    """For each dev row, its best guesses, and those that it is sure of."""
    with tempfile.TemporaryDirectory() as folder:
        found = [_for_namespace(Path(folder), each, train, dev, precision) for each in namespaces]
    return [
        [[tag for part in row for tag in part] for row in zip(*side, strict=True)]
        for side in zip(*found, strict=True)
    ]


def values_of(tags, name):
    return [tag.partition(":")[2] for tag in tags if tag.startswith(f"{name}:")]


def annif_python():
    venv = cache_folder() / "annif"
    if not (venv / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
        subprocess.run(
            [sys.executable, "-m", "uv", "pip", "install", "-q", "-p", venv, ANNIF], check=True
        )
        (venv / "installed").touch()
    return venv / "bin/python"


def _for_namespace(folder, namespace, train, dev, precision):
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
    good = [-held_out[at][0] for at, hits in enumerate(right) if hits >= precision * (at + 1)]
    best = [[namespace.tag(v) for v in guesses(scores)] for scores in on_dev]
    sure = [[namespace.tag(v) for v in guesses(s) if s[v] >= min(good, default=2)] for s in on_dev]
    return best, sure
