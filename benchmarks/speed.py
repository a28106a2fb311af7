"""`sweep --apply` on a real bank, against an operator's script and against the floor.

    python -m benchmarks.speed

The baseline asks about ten documents a call and makes one request at a time: a GET for each text,
then PATCH and GET. The floor is the model's time at tagctl's concurrency or the server's time for
those bare requests, whichever is larger. Each figure but the baseline is a median of several
rounds. It needs about fifteen minutes.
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
from functools import partial
from pathlib import Path

import httpx

from benchmarks.harness import Measured, PacedModel, Tagctl, notes, verdict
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


def stolen_seconds() -> float:
    """CPU time that a virtual machine's host gave to others. Only Linux tells."""
    stat = Path("/proc/stat")
    return int(stat.read_text().split()[8]) / os.sysconf("SC_CLK_TCK") if stat.exists() else 0


def from_untagged(bank: Bank, truth: Truth, work: Callable[[], object]) -> tuple[float, float]:
    """The seconds that it took, and the share of the CPU time that was stolen meanwhile."""
    for id, tags in bank.tags().items():
        if tags:
            bank.retag(id)
    started, stolen = time.monotonic(), stolen_seconds()
    work()
    seconds, stolen = time.monotonic() - started, stolen_seconds() - stolen
    assert bank.tags() == truth
    return seconds, stolen / seconds / (os.cpu_count() or 1)


def measure(bank: Bank, truth: Truth, folder: Path, options: argparse.Namespace) -> None:
    def timed(label: str, work: Callable[[], object]) -> float:
        seconds, stolen = from_untagged(bank, truth, work)
        print(f"  {label}: {seconds:.1f} s, with {stolen:.0%} of the CPU time taken by the host")
        return seconds

    def sweep(model: PacedModel, tagctl: Tagctl) -> Callable[[], Measured]:
        return partial(tagctl.run, "sweep", bank.target, "--apply", *model.flags)

    servers, sweeps, instants = [], [], []
    with PacedModel(options.call_seconds) as model, PacedModel(0) as instant:
        # In turns, since a shared machine's speed drifts from one minute to the next.
        for turn in range(options.rounds):
            tagctl = Tagctl(folder / f"paced-{turn}")
            servers.append(timed("bare requests", lambda: bare_requests(bank, truth)))
            instants.append(timed("instant model", sweep(instant, Tagctl(folder / f"{turn}"))))
            sweeps.append(timed("sweep --apply", sweep(model, tagctl)))
        server, ours, ceiling = map(statistics.median, (servers, sweeps, instants))
        calls = math.ceil(len(truth) / DEFAULTS.batch_size)
        waiting = math.ceil(calls / DEFAULTS.concurrency) * options.call_seconds
        floor = max(server, waiting)
        print(f"floor: {floor:.1f} s (model {waiting:.1f} s, server {server:.1f} s)")
        print(f"instant model: {ceiling:.1f} s, {len(truth) / ceiling:.0f} documents a second")
        ratio = ours / floor
        print(f"sweep --apply: {ours:.1f} s, {ratio:.2f} × the floor, {verdict(ratio <= 1.3)}")
        audit = partial(tagctl.run, "audit", bank.target)
        for name, run in {"audit": audit, "rerun": sweep(model, tagctl)}.items():
            median = statistics.median(run().seconds for _ in range(5))
            print(f"{name}: {median:.2f} s (median of 5), {verdict(median < 1.5)}")
        if not options.skip_baseline:
            script = timed("script", lambda: baseline(bank, model))
            ratio = script / ours
            print(f"baseline: {script:.1f} s, {ratio:.1f} × tagctl, {verdict(ratio >= 6)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hindsight", choices=VERSIONS, default=VERSIONS[0])
    parser.add_argument("--documents", type=int, default=1_288)
    parser.add_argument("--call-seconds", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--skip-baseline", action="store_true")
    options = parser.parse_args()
    rows = list(notes(options.documents, words=180))
    with real_hindsight(options.hindsight) as server, tempfile.TemporaryDirectory() as folder:
        os.environ["HINDSIGHT_API_TOKEN"] = server.token
        bank = Bank(server)
        bank.put(*({**row, "tags": []} for row in rows))
        print(f"Hindsight {server.version}, {len(rows):,} untagged documents")
        truth = {row["id"]: set(row["tags"]) for row in rows}
        measure(bank, truth, Path(folder), options)


if __name__ == "__main__":
    main()
