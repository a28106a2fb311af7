"""`sweep --apply` on a real bank, beside an operator's script and the floor.

    python -m benchmarks.speed

The script asks about ten documents a call and makes one request at a time: a GET for each text,
then PATCH and GET. The floor is the model's time at tagctl's concurrency or the server's time for
those bare requests, whichever is larger. The arms take turns, and each figure is a median.
"""

import argparse
import json
import math
import os
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx

from benchmarks.harness import Measured, PacedModel, Tagctl, notes
from tagctl.config import ClassifierSettings
from tests.support.corpora import Bank
from tests.support.real_hindsight import VERSIONS, RealHindsight, real_hindsight

DEFAULTS = ClassifierSettings()
SYSTEM = "Check word: none\nNamespace scope\nNamespace domain\nNamespace knowledge"
WORDS_IN_A_KB = 200
Truth = dict[str, set[str]]


def script(bank: Bank, model: PacedModel) -> None:
    ids = [id for id, tags in bank.tags().items() if not tags]
    with httpx.Client(trust_env=False, timeout=60) as client:
        for batch in (ids[start : start + 10] for start in range(0, len(ids), 10)):
            texts = [bank.call("GET", bank.path_of(id))["original_text"][:4_000] for id in batch]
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


class Bench:
    """A bank of untagged documents, on which each arm is timed."""

    def __init__(self, server: RealHindsight, documents: int, kilobytes: int) -> None:
        rows = list(notes(documents, kilobytes * WORDS_IN_A_KB))
        self.bank = Bank(server)
        for start in range(0, documents, step := max(1, 100 // kilobytes)):
            self.bank.put(*({**row, "tags": []} for row in rows[start : start + step]))
        self.truth = {row["id"]: set(row["tags"]) for row in rows}
        self.title = f"{documents:,} documents of {kilobytes} KB"

    def seconds(self, work: Callable[[], object]) -> float:
        self._untag()
        started = time.monotonic()
        work()
        seconds = time.monotonic() - started
        assert self.bank.tags() == self.truth
        return seconds

    def sweep(self, model: PacedModel) -> Measured:
        self._untag()
        with tempfile.TemporaryDirectory() as folder:
            run = Tagctl(Path(folder)).run("sweep", self.bank.target, "--apply", *model.flags)
        assert self.bank.tags() == self.truth
        return run

    def _untag(self) -> None:
        for id, tags in self.bank.tags().items():
            if tags:
                self.bank.retag(id)


def with_an_instant_model(bench: Bench, rounds: int) -> None:
    seen = defaultdict(list)
    with PacedModel(0) as model:
        for _ in range(rounds):
            seen["script"].append(bench.seconds(partial(script, bench.bank, model)))
            run = bench.sweep(model)
            seen["tagctl"].append(run.seconds)
            seen["CPU"].append(1000 * run.cpu_seconds / len(bench.truth))
    of = {arm: statistics.median(values) for arm, values in seen.items()}
    print(f"{bench.title}, instant model. The script: {of['script']:.1f} s")
    print(f"  tagctl: {of['tagctl']:.1f} s, {of['tagctl'] / of['script']:.2f} × the script")
    print(f"  CPU: {of['CPU']:.1f} ms a document", flush=True)


def with_a_slow_model(bench: Bench, rounds: int, call_seconds: float) -> None:
    seen = defaultdict(list)
    with PacedModel(call_seconds) as model:
        for _ in range(rounds):
            seen["server"].append(bench.seconds(partial(bare_requests, bench.bank, bench.truth)))
            seen["tagctl"].append(bench.sweep(model).seconds)
        serial = bench.seconds(partial(script, bench.bank, model))
    of = {arm: statistics.median(values) for arm, values in seen.items()}
    calls = math.ceil(len(bench.truth) / DEFAULTS.batch_size)
    waiting = math.ceil(calls / DEFAULTS.concurrency) * call_seconds
    floor = max(of["server"], waiting)
    print(f"{bench.title}, {call_seconds:g} s model. The script: {serial:.1f} s")
    print(f"  floor: {floor:.1f} s (the model {waiting:.1f} s, the server {of['server']:.1f} s)")
    print(f"  tagctl: {of['tagctl']:.1f} s, {of['tagctl'] / floor:.2f} × the floor")
    print(f"  {serial / of['tagctl']:.1f} times as fast as the script", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hindsight", choices=VERSIONS, default=VERSIONS[0])
    parser.add_argument("--documents", type=int, default=1_288)
    parser.add_argument("--long-documents", type=int, default=150)
    parser.add_argument("--call-seconds", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with real_hindsight(options.hindsight) as server:
        os.environ["HINDSIGHT_API_TOKEN"] = server.token
        print(f"Hindsight {server.version}")
        short = Bench(server, options.documents, kilobytes=1)
        with_an_instant_model(short, options.rounds)
        with_a_slow_model(short, options.rounds, options.call_seconds)
        long = Bench(server, options.long_documents, kilobytes=100)
        with_an_instant_model(long, options.rounds)


if __name__ == "__main__":
    main()
