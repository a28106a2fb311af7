"""`sweep --apply` on a real bank, against an operator's script and against the floor.

    python -m benchmarks.speed

The baseline asks about ten documents a call and makes one request at a time: a GET for each text,
then PATCH and GET. The floor is the model's time at tagctl's concurrency or the server's time for
those bare requests, whichever is larger. It needs about eight minutes, most of them the baseline's.
"""

import argparse
import json
import math
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from benchmarks.harness import PacedModel, Tagctl, notes, verdict
from tagctl.config import ClassifierSettings
from tests.support.corpora import Bank
from tests.support.real_hindsight import VERSIONS, real_hindsight

DEFAULTS = ClassifierSettings()
SYSTEM = "Namespace scope\nNamespace domain\nNamespace knowledge"
Truth = dict[str, set[str]]


def baseline(bank: Bank, model: PacedModel) -> None:
    ids = [id for id, tags in bank.tags().items() if not tags]
    with httpx.Client(trust_env=False, timeout=60) as client:
        for batch in (ids[start : start + 10] for start in range(0, len(ids), 10)):
            texts = [bank.call("GET", bank.path_of(id))["original_text"] for id in batch]
            asked = [{"id": id, "text": text} for id, text in zip(batch, texts, strict=True)]
            messages = [{"content": SYSTEM}, {"content": json.dumps({"documents": asked})}]
            reply = client.post(f"{model.url}/v1/chat/completions", json={"messages": messages})
            for result in json.loads(reply.json()["choices"][0]["message"]["content"])["results"]:
                tags = [f"{name}:{v}" for name, values in result["tags"].items() for v in values]
                bank.retag(result["id"], *tags)
                assert bank.call("GET", bank.path_of(result["id"]))["tags"] == tags


def bare_requests(bank: Bank, truth: Truth) -> None:
    """The PATCHes in series, as the server needs, with both GETs of each running beside them."""
    with ThreadPoolExecutor(4) as pool:
        reads = []
        for id, tags in truth.items():
            bank.retag(id, *tags)
            reads += [pool.submit(bank.call, "GET", bank.path_of(id)) for _ in range(2)]
    for read in reads:
        read.result()


def from_untagged(bank: Bank, truth: Truth, work: Callable[[], object]) -> float:
    for id, tags in bank.tags().items():
        if tags:
            bank.retag(id)
    started = time.monotonic()
    work()
    seconds = time.monotonic() - started
    assert bank.tags() == truth
    return seconds


def measure(bank: Bank, truth: Truth, folder: Path, call_seconds: float, skip: bool) -> None:
    count = len(truth)

    def sweep(name: str, model: PacedModel) -> tuple[float, Callable[[], float]]:
        tagctl = Tagctl(folder / name)
        words = ("sweep", bank.target, "--apply", *model.flags)
        seconds = from_untagged(bank, truth, lambda: tagctl.run(*words))
        return seconds, lambda: tagctl.run(*words).seconds

    server = from_untagged(bank, truth, lambda: bare_requests(bank, truth))
    rounds = math.ceil(math.ceil(count / DEFAULTS.batch_size) / DEFAULTS.concurrency)
    floor = max(server, rounds * call_seconds)
    print(f"floor: {floor:.1f} s (model {rounds * call_seconds:.1f} s, server {server:.1f} s)")
    with PacedModel(0) as model:
        seconds, _ = sweep("instant", model)
        print(f"instant model: {seconds:.1f} s, {count / seconds:.0f} documents a second")
    with PacedModel(call_seconds) as model:
        seconds, rerun = sweep("paced", model)
        ratio = seconds / floor
        print(f"sweep --apply: {seconds:.1f} s, {ratio:.2f} × the floor, {verdict(ratio <= 1.3)}")
        auditor = Tagctl(folder / "audit")
        for name, run in {
            "audit": lambda: auditor.run("audit", bank.target).seconds,
            "rerun": rerun,
        }.items():
            median = statistics.median(run() for _ in range(5))
            print(f"{name}: {median:.2f} s (median of 5), {verdict(median < 1.5)}")
        if not skip:
            script = from_untagged(bank, truth, lambda: baseline(bank, model))
            ratio = script / seconds
            print(f"baseline: {script:.1f} s, {ratio:.1f} × tagctl, {verdict(ratio >= 6)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hindsight", choices=VERSIONS, default=VERSIONS[0])
    parser.add_argument("--documents", type=int, default=1_288)
    parser.add_argument("--call-seconds", type=float, default=2)
    parser.add_argument("--skip-baseline", action="store_true")
    options = parser.parse_args()
    rows = list(notes(options.documents, words=180))
    with real_hindsight(options.hindsight) as server, tempfile.TemporaryDirectory() as folder:
        os.environ["HINDSIGHT_API_TOKEN"] = server.token
        bank = Bank(server)
        bank.put(*({**row, "tags": []} for row in rows))
        print(f"Hindsight {server.version}, {len(rows):,} untagged documents")
        truth = {row["id"]: set(row["tags"]) for row in rows}
        measure(bank, truth, Path(folder), options.call_seconds, options.skip_baseline)


if __name__ == "__main__":
    main()
