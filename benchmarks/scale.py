"""Time and peak memory on JSONL files, each ten times the last.

    python -m benchmarks.scale [--sizes 10000 100000 1000000]

A third of the documents are untagged, a third have a misspelt tag, and a third are clean. The
model answers at once. The last audit gives each document a tag of its own as well, which defeats
every cache. A million take about 45 minutes and 3 GB of disk.
"""

import argparse
import json
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from benchmarks.harness import Measured, PacedModel, Tagctl, notes

TARGET = "jsonl:corpus.jsonl"


def write_corpus(path: Path, size: int, own_tags: bool = False) -> None:
    with path.open("w") as stream:
        for number, row in enumerate(notes(size, words=60)):
            scope, *rest = row["tags"]
            row["tags"] = ([], [scope.title(), *rest], row["tags"])[number % 3]
            row["tags"] += [str(uuid.UUID(int=number))] * own_tags
            stream.write(f"{json.dumps(row)}\n")


def commands(folder: Path, size: int, model: PacedModel) -> Iterator[tuple[str, Measured]]:
    tagctl = Tagctl(folder / "in-steps")
    write_corpus(corpus := folder / "corpus.jsonl", size)
    shutil.copy(corpus, tagctl.root)
    yield "audit", tagctl.run("audit", TARGET, expect=1)
    yield "plan", tagctl.run("plan", TARGET, "--out", "plan.jsonl")
    yield "apply", tagctl.run("apply", "plan.jsonl")
    yield "sweep", tagctl.run("sweep", TARGET, *model.flags)
    shutil.rmtree(tagctl.root)
    tagctl = Tagctl(folder / "one-pass")
    shutil.copy(corpus, tagctl.root)
    yield "sweep --apply", tagctl.run("sweep", TARGET, "--apply", *model.flags)
    tagctl.run("audit", TARGET)  # It would exit 1 had anything been left.
    shutil.move(corpus, tagctl.root / corpus.name)
    shutil.rmtree(tagctl.root / "state")
    yield "learner", tagctl.run("sweep", TARGET, "--model", "builtin", "--limit", 1_000)
    write_corpus(tagctl.root / corpus.name, size, own_tags=True)
    yield "audit, UUIDs", tagctl.run("audit", TARGET, expect=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    sizes = parser.parse_args().sizes
    results: dict[str, dict[int, Measured]] = {}
    with PacedModel(0) as model:
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                for name, run in commands(Path(folder), size, model):
                    results.setdefault(name, {})[size] = run
                    figures = f"{run.seconds:7.1f} s {run.megabytes:5.0f} MB"
                    print(f"{size:>9,} {name:<13} {figures}", flush=True)
    for name, runs in results.items():
        for small, large in pairwise(sizes):
            growth = runs[large].seconds / runs[small].seconds
            print(f"{name}: {small:,} to {large:,} takes {growth:.1f} × the time")
    largest = sizes[-1]
    one_pass = results["sweep --apply"][largest].seconds
    print(f"ceiling: {largest / 3 / one_pass:,.0f} documents classified and written a second")


if __name__ == "__main__":
    main()
