"""What a `sweep --apply` with nothing to do costs, against an audit.

    python -m benchmarks.idle CORPUS_FOLDER

The folder's documents.jsonl is loaded with a third untagged, and swept once under its
registry.yaml, with a rule that copies front matter as the starter's does.
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from benchmarks.harness import Tagctl
from tests.support.corpora import Bank, JsonlCorpus
from tests.support.real_hindsight import TOKEN, VERSIONS, real_hindsight

RULE = '\nrules: [{when: {id: "*"}, copy_tags: "*"}]\n'


def measure(name: str, tagctl: Tagctl, target: str) -> None:
    undecided = tagctl.run("sweep", target, "--apply").json["undecided"]
    sweeps, audits = [], []
    for _ in range(9):
        sweeps.append(tagctl.run("sweep", target, "--apply").seconds)
        audits.append(tagctl.run("audit", target, expect=(0, 1)).seconds)
    sweep, audit = statistics.median(sweeps), statistics.median(audits)
    print(f"{name}, {undecided} undecided: {sweep:.2f} s, {sweep / audit:.2f} times an audit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    rows = list(map(json.loads, (corpus / "documents.jsonl").read_text().splitlines()))
    rows = [{key: each[key] for key in ("id", "text", "tags")} for each in rows]
    for each in rows[::3]:
        each["tags"] = []
    with tempfile.TemporaryDirectory() as scratch, real_hindsight(VERSIONS[-1]) as server:
        tagctl = Tagctl(Path(scratch, "deployment"), token=TOKEN)
        registry = (corpus / "registry.yaml").read_text() + RULE
        (tagctl.root / "taxonomy/registry.yaml").write_text(registry)
        stores = {"A bank": Bank(server), "A JSONL file": JsonlCorpus(Path(scratch, "all.jsonl"))}
        for name, store in stores.items():
            store.put(*rows)
            measure(name, tagctl, store.target)


if __name__ == "__main__":
    main()
