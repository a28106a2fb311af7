"""The CPU time and memory of a keyless sweep of long transcripts.

    python -m benchmarks.learner FOLDER

FOLDER is that of `benchmarks.accuracy`. Each transcript is an MTS-Dialog conversation, which gives
its tag, followed by Debian's package descriptions as further turns. A third have no tag.
"""

import argparse
import json
import random
import shutil
import tempfile
from pathlib import Path

from benchmarks.harness import Tagctl

DOCUMENTS = 1_300


def write_transcripts(folder: Path, path: Path, kilobytes: int) -> None:
    def rows(name: str) -> list[dict]:
        return list(map(json.loads, (folder / name).read_bytes().splitlines()))

    talks = rows("mts-dialog/train.jsonl") + rows("mts-dialog/dev.jsonl")
    others, chance = rows("debtags/train_large.jsonl"), random.Random(0)
    with path.open("w") as stream:
        for number, talk in enumerate(talks[:DOCUMENTS]):
            turns = [{"role": "user", "content": talk["text"]}]
            size = len(talk["text"])
            while size < kilobytes * 1_000:
                role, words = chance.choice(["user", "assistant"]), chance.choice(others)["text"]
                turns.append({"role": role, "content": words})
                size += len(words)
            tags = talk["tags"] if number % 3 else []
            print(
                json.dumps({"id": talk["id"], "text": json.dumps(turns), "tags": tags}), file=stream
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    for kilobytes in (30, 300):
        with tempfile.TemporaryDirectory() as name:
            corpus = Path(name) / "transcripts.jsonl"
            write_transcripts(options.folder, corpus, kilobytes)
            tagctl = Tagctl(Path(name) / "deployment")
            shutil.copy(options.folder / "mts-dialog/registry.yaml", tagctl.root / "taxonomy")
            run = tagctl.run("sweep", f"jsonl:{corpus}")
            cost = f"{run.cpu_seconds:.1f} s of CPU, {run.megabytes:.0f} MB"
            print(f"{DOCUMENTS:,} transcripts of {kilobytes} KB: {cost}", flush=True)


if __name__ == "__main__":
    main()
