"""Retro-tag a real Hindsight bank twice: with the built-in learner, then through a failing model.

    python -m benchmarks.retrotag CORPUS.jsonl REGISTRY.yaml

The corpus's own tags are the truth. A third of its documents are loaded with none.
"""

import argparse
import json
import os
import random
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

from ruamel.yaml import YAML

from tagctl.classify.excerpt import excerpt
from tagctl.config import ClassifierSettings
from tests.support.corpora import Bank
from tests.support.project import Project
from tests.support.real_hindsight import VERSIONS, real_hindsight
from tests.support.scripted_model import FAULTS, ScriptedModel

KILLS = 5
FAILURE_RATE = 0.2


def namespace(tag: str) -> str:
    return tag.partition(":")[0]


def deployment(folder: Path, registry: Path) -> Project:
    project = Project(folder)
    shutil.copy(registry, project.registry)
    project.open_gate()
    return project


def allow_unclassified(project: Project) -> str:
    """Give the first namespace an `unclassified` value, which a failure must never give."""
    registry = YAML().load(project.registry)
    name, spec = next(iter(registry["namespaces"].items()))
    spec["unclassified"] = spec["values"]["unclassified"] = "unclassified"
    YAML().dump(registry, project.registry)
    return name


def timed(project: Project, *arguments: str) -> tuple[dict, float]:
    started = time.monotonic()
    out, _ = project.spawn(*arguments, "--format", "json").communicate()
    return json.loads(out), time.monotonic() - started


def with_learner(
    project: Project, bank: Bank, truth: dict[str, set[str]], hidden: set[str]
) -> None:
    _, seconds = timed(project, "audit", bank.target)
    print(f"audit: {seconds:.1f} s")
    first, seconds = timed(project, "sweep", bank.target, "--apply")
    print(f"learner: {first['applied']['verified']} documents written in {seconds:.0f} s")
    tags = bank.tags()
    # A namespace that the corpus leaves out of a row is unknown there, so it is not scored.
    known = {id: {*map(namespace, truth[id])} for id in hidden}
    scored = [tag in truth[id] for id in hidden for tag in tags[id] if namespace(tag) in known[id]]
    filled = sum(len(known[id] & {*map(namespace, tags[id])}) for id in hidden)
    print(f"  {sum(scored)} of {len(scored)} scored tags right ({sum(scored) / len(scored):.1%})")
    print(f"  {filled} of {sum(map(len, known.values()))} removed namespaces filled")
    before = bank.rows()
    second, seconds = timed(project, "sweep", bank.target, "--apply")
    touched = sum(row["updated_at"] != before[id]["updated_at"] for id, row in bank.rows().items())
    print(f"  second run: {second['classified']} classified, {touched} written, {seconds:.1f} s")


def with_failing_model(project: Project, bank: Bank, rows: list[dict], hidden: set[str]) -> None:
    name = allow_unclassified(project)
    limit = ClassifierSettings().max_document_chars
    answers = {excerpt(row["text"], limit).strip(): row["tags"] for row in rows}
    expected = {row["id"]: set(row["tags"]) for row in rows}
    none_fits = {id for id, tags in expected.items() if name not in map(namespace, tags)}
    expected |= {id: expected[id] | {f"{name}:unclassified"} for id in none_fits}
    expected[min(hidden)] = set()
    project.run("skip", "add", bank.target, min(hidden), "--reason", "benchmark", expect=0)
    chance, faults, exits = random.Random(2), Counter(), []

    def flaky(request, good):
        time.sleep(0.2)
        if chance.random() < FAILURE_RATE:
            faults[name := chance.choice(list(FAULTS))] += 1
            return FAULTS[name](good)
        return None

    with ScriptedModel(lambda text: answers[text.strip()]) as model:
        model.bend = flaky
        while not exits or exits[-1] != 0:
            process = project.spawn("sweep", bank.target, "--apply", *model.flags)
            if len(exits) < KILLS:
                time.sleep(chance.uniform(1.5, 4))
                process.kill()
            process.communicate()
            exits.append(process.returncode)
            assert len(exits) < 20, f"it does not finish: {exits}"
    tags = bank.tags()
    print(f"failing model: exits {exits}")
    print(f"  {faults.total()} of {len(model.requests)} replies failed, in {len(faults)} ways")
    print(
        f"  {sum(tags[id] != expected[id] for id in expected)} documents with wrong or missing tags"
    )
    stamped = {id for id in tags if f"{name}:unclassified" in tags[id]}
    print(f"  unclassified: {len(stamped & none_fits)} rightly, {len(stamped - none_fits)} wrongly")
    print(f"  untagged: {[id for id in tags if not tags[id]]}, skipped: {min(hidden)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("registry", type=Path)
    parser.add_argument("--hindsight", choices=VERSIONS, default=VERSIONS[0])
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.corpus.read_bytes().splitlines()]
    truth = {row["id"]: set(row["tags"]) for row in rows}
    hidden = set(random.Random(1).sample(sorted(truth), len(truth) // 3))
    start = {id: set() if id in hidden else tags for id, tags in truth.items()}
    with real_hindsight(options.hindsight) as server, tempfile.TemporaryDirectory() as folder:
        os.environ["HINDSIGHT_API_TOKEN"] = server.token
        os.environ["TAGCTL_MODEL"] = "builtin"
        bank = Bank(server)
        bank.put(*({**row, "tags": sorted(start[row["id"]])} for row in rows))
        print(f"Hindsight {server.version}: {len(rows)} documents, {len(hidden)} untagged")
        with_learner(deployment(Path(folder, "learner"), options.registry), bank, truth, hidden)
        for id, tags in bank.tags().items():
            if tags != start[id]:
                bank.retag(id, *start[id])
        with_failing_model(deployment(Path(folder, "model"), options.registry), bank, rows, hidden)


if __name__ == "__main__":
    main()
