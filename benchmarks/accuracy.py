"""tagctl's built-in learner beside Annif: with few examples, with many, and out of its depth.

    python -m benchmarks.accuracy FOLDER [--embeddings NAME] [--seeds N] [--only TEXT]

FOLDER holds keps/, debtags/ and mts-dialog/, each with registry.yaml, train.jsonl and dev.jsonl.
debtags/ has train_large.jsonl too, and sixrepos/ has documents.jsonl in place of the two.
A namespace is scored only on the rows that carry it.
"""

import argparse
import json
import random
import shutil
import statistics
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from benchmarks.annif_side import annif_tags, values_of
from tagctl.classify.scores import Score
from tagctl.policy.verdict import Labelled, Undecided
from tagctl.registry.load import load_registry
from tests.support.corpora import JsonlCorpus
from tests.support.project import Project

PRECISION = 0.9
SPOT_CHECKS = 30
ANSWERS = 50
FOREIGN = 20
# Nearly every Debian package is a program, so this one would flatter the coverage.
EASY = "role"
LABELLED = {"keps": "domain", "mts-dialog": "topic", "debtags": "works-with", "sixrepos": "project"}

Rows = list[dict]
Tags = list[list[str] | None]
"""Each hidden row's new tags, or None if `label` asked about it."""


@dataclass(frozen=True)
class Trial:
    """Tagged examples, and the rows whose tags are hidden."""

    corpus: Path
    examples: Rows
    hidden: Rows
    flags: tuple[str, ...] = ()
    is_spot_checked: bool = False
    unscored: Rows = field(default_factory=list)
    """More rows whose tags are hidden."""
    labelled: str | None = None
    """The namespace in which a person answers `label`'s questions."""
    optional: tuple[str, ...] = ()
    """The values of an optional namespace that takes the place of the corpus's own."""


def read_rows(folder: Path, corpus: str, part: str = "train") -> Rows:
    return list(map(json.loads, (folder / corpus / f"{part}.jsonl").read_bytes().splitlines()))


def orders(seeds: int, rows: Rows) -> list[Rows]:
    return [random.Random(seed).sample(rows, len(rows)) for seed in range(seeds)]


def trials(folder: Path, seeds: int, embeddings: str | None) -> Iterator[tuple[str, list[Trial]]]:
    rows, shuffled = partial(read_rows, folder), partial(orders, seeds)

    def commonest(corpus: str) -> set[str]:
        counts = Counter(tag for row in rows(corpus) for tag in row["tags"])
        return {tag for tag, _ in counts.most_common(2)}

    for count in (50, 100):
        for corpus in ("keps", "debtags", "mts-dialog"):
            # One pool, as `label` draws from.
            pools = shuffled(rows(corpus) + rows(corpus, "dev"))
            drawn = [Trial(folder / corpus, pool[:count], pool[count:][:500]) for pool in pools]
            yield f"{count} random examples: {corpus}", drawn
    whole = [("keps", "train"), ("debtags", "train"), ("debtags", "train_large")]
    for corpus, part in [*whole, ("mts-dialog", "train")]:
        given = (folder / corpus, rows(corpus, part), rows(corpus, "dev"))
        yield f"All of {corpus} {part}", [Trial(*given)]
        if embeddings and (corpus, part) in whole[:2]:
            yield (
                f"All of {corpus} {part}, embeddings",
                [Trial(*given, ("--embeddings", embeddings))],
            )
    checked = [
        Trial(folder / "mts-dialog", rows("mts-dialog"), hidden, is_spot_checked=True)
        for hidden in shuffled(rows("mts-dialog", "dev"))
    ]
    yield f"All of mts-dialog train, then a spot check of {SPOT_CHECKS}", checked
    for corpus in ("keps", "mts-dialog"):
        top = commonest(corpus)
        others = [row for row in rows(corpus) if not top & set(row["tags"])]
        trial = Trial(folder / corpus, others, rows(corpus, "dev"))
        yield f"No example of the two commonest values: {corpus}", [trial]
    top = commonest("keps")
    two = [row for row in rows("keps") if top & set(row["tags"])]
    # No value is right for these, so only their coverage says anything.
    foreign = [{**row, "tags": ["domain:?"]} for row in rows("debtags", "dev")[:200]]
    yield "Debian packages, after two of keps' values", [Trial(folder / "keps", two, foreign)]
    yield from mixed_trials(folder, seeds)
    yield from label_trials(folder, seeds)


def label_trials(folder: Path, seeds: int) -> Iterator[tuple[str, list[Trial]]]:
    """An untagged store of dev rows, which are scored, and training rows, which are not."""
    rows, shuffled = partial(read_rows, folder), partial(orders, seeds)
    for corpus, name in LABELLED.items():
        if corpus == "sixrepos":
            both = sorted(rows(corpus, "documents"), key=lambda row: row["id"])
            train, dev, size = both[::2], both[1::2], len(both)
        else:
            train, dev, size = (
                carrying(rows(corpus), name),
                carrying(rows(corpus, "dev"), name),
                600,
            )
        labelled = []
        for others, scored in zip(shuffled(train), shuffled(dev), strict=True):
            scored = scored[: len(dev) * 9 // 10]
            others = others[: min(size - len(scored), len(train) * 9 // 10)]
            labelled.append(Trial(folder / corpus, [], scored, unscored=others, labelled=name))
        yield f"{ANSWERS} answers through label: {corpus}", labelled


def mixed_trials(folder: Path, seeds: int) -> Iterator[tuple[str, list[Trial]]]:
    """Stores in which no value is right for some of the untagged rows."""
    rows, shuffled = partial(read_rows, folder), partial(orders, seeds)
    common = [tag for tag, _ in Counter(row["tags"][0] for row in rows("keps")).most_common(6)]
    narrow = []
    for seed in range(seeds):
        three = tuple(random.Random(seed).sample(common, 3))
        tagged = [row for row in rows("keps") if row["tags"][0] in three]
        narrow.append(Trial(folder / "keps", tagged, rows("keps", "dev"), optional=three))
    yield "An optional namespace with three of keps' values", narrow
    for corpus in ("debtags", "mts-dialog"):
        mixed = []
        for kept, strange in zip(
            shuffled(rows("keps", "dev")), shuffled(rows(corpus, "dev")), strict=True
        ):
            foreign = [{**row, "tags": ["domain:?"]} for row in strange[:FOREIGN]]
            mixed.append(Trial(folder / "keps", rows("keps"), foreign, unscored=kept[:160]))
        yield f"{FOREIGN} of {corpus} among 160 of keps", mixed


def carrying(rows: Rows, name: str) -> Rows:
    return [row for row in rows if values_of(row["tags"], name)]


def answer_label(project: Project, target: str, name: str, hidden: dict[str, dict]) -> list[str]:
    """Answer as a person who never errs, and return the documents that were asked about."""
    command = ("label", target, "--namespace", name, "--count", ANSWERS)
    asked = [each["document"] for each in project.json(*command)["questions"]]
    keys = (f"/\n{','.join(values_of(hidden[id]['tags'], name))}\n" for id in asked)
    project.run(*command, keys="".join(keys), expect=0)
    return asked


def tagctl_tags(trial: Trial, precision: float) -> Tags:
    """Through the command line, on a corpus in which the hidden rows have no tags."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        shutil.copy(trial.corpus / "registry.yaml", project.registry)
        if trial.optional:
            offered = load_registry(project.registry).namespaces["domain"].offered
            values = {v: offered[v] for v in values_of(trial.optional, "domain")}
            domain = {"set_by": "model", "max": 1, "values": values}
            project.registry.write_text(json.dumps({"namespaces": {"domain": domain}}))
        corpus = JsonlCorpus(project.root / "corpus.jsonl")
        hidden = {f"hidden-{at}": row for at, row in enumerate(trial.hidden + trial.unscored)}
        corpus.put(*trial.examples, *({**r, "id": id, "tags": []} for id, r in hidden.items()))
        flags = ("--precision", precision, "--out", project.plan, *trial.flags)
        asked = []
        if trial.labelled:
            asked = answer_label(project, corpus.target, trial.labelled, hidden)
            flags += ("--namespace", trial.labelled)
        project.run("sweep", corpus.target, *flags, expect=0)
        if trial.is_spot_checked and precision:
            command = ("review", project.plan, "--sample", SPOT_CHECKS)
            sample = project.json(*command)["proposals"]
            keys = ("a\n" if p["tag"] in hidden[p["document"]]["tags"] else "r\n" for p in sample)
            project.run(*command, keys="".join(keys), expect=0)
        planned = project.planned()
        return [None if id in asked else planned.get(id, {}).get("add", []) for id in hidden]


def score(rows: Rows, given: Tags, names: list[str]) -> Score:
    total = Score()
    for row, tags in zip(rows, given[: len(rows)], strict=True):
        for name in names:
            if tags is not None and (truth := values_of(row["tags"], name)):
                values = tuple(values_of(tags, name))
                total.add(truth, Labelled(values) if values else Undecided())
    return total


def cells(results: list[tuple[Trial, Tags, Tags]], names: list[str]) -> str:
    """The means over trials, given each one's best guesses and its sure ones."""
    f1 = statistics.mean(score(trial.hidden, best, names).f1.value for trial, best, _ in results)
    hard = [name for name in names if name != EASY]
    careful = [score(trial.hidden, sure, hard) for trial, _, sure in results]
    coverage = statistics.mean(each.coverage.value for each in careful)
    precisions = [each.precision.value for each in careful if each.precision]
    at = f" at {statistics.mean(precisions):.1%}" if precisions else ""
    return f"{f1:.3f} | {coverage:.1%}{at}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--embeddings", help="also run the learner with this model")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--only", default="", help="the cases whose names have this text")
    parser.add_argument("--skip-annif", action="store_true")
    options = parser.parse_args()
    print("| Case | F1 | Coverage at the precision reached | Annif's F1 | Annif's coverage |")
    print("|---|---|---|---|---|")
    for name, some in trials(options.folder, options.seeds, options.embeddings):
        if options.only not in name:
            continue
        namespaces = load_registry(some[0].corpus / "registry.yaml").classifiable
        first = some[0]
        names = [each.name for each in namespaces if first.labelled in (None, each.name)]
        ours = [(each, tagctl_tags(each, 0), tagctl_tags(each, PRECISION)) for each in some]
        annif = " | "
        is_plain = first == Trial(first.corpus, first.examples, first.hidden)
        if is_plain and not options.skip_annif:
            theirs = [(t, *annif_tags(namespaces, t.examples, t.hidden, PRECISION)) for t in some]
            annif = cells(theirs, names)
        print(f"| {name} | {cells(ours, names)} | {annif} |", flush=True)


if __name__ == "__main__":
    main()
