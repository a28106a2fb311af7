"""A busy week of sessions on real servers: never repaired, repaired by cron, and guarded.

    python -m benchmarks.week

Each session gets a turn, as an append with the agent's own tags. The server then builds its
observations. After every second round, the cron and guarded arms run `sweep --apply`.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness import Tagctl, notes
from tests.support.corpora import Bank, row
from tests.support.guarded import guarded_hindsight
from tests.support.real_hindsight import VERSIONS, RealHindsight, real_hindsight
from tests.support.registries import FULL_TEXT
from tests.support.scripted_model import ScriptedModel, documents_in, tags_in_brackets

WORDS_IN_A_TURN = 150
# So that the wait for a queued retain is the work, not the worker's nap.
SERVER = {"HINDSIGHT_API_WORKER_POLL_INTERVAL_MS": "25"}


class Arm:
    """One bank, and what happens to it over the week."""

    def __init__(self, server: RealHindsight, name: str, tagctl: Tagctl | None) -> None:
        self.bank = Bank(server, name, enable_observations=True, enable_auto_consolidation=False)
        self.tagctl = tagctl
        self.counts: Counter[str] = Counter()
        self.seconds: dict[str, list[float]] = {"sync": [], "queued": []}
        self._observations: set[str] = set()

    def append(self, id: str, words: str, mode: str) -> None:
        text = json.dumps([{"role": "user", "content": words}])
        started = time.monotonic()
        self.bank.put(
            row(id, "source:chat", text=text, update_mode="append"), queued=mode == "queued"
        )
        while mode == "queued" and self._is_retaining():
            time.sleep(0.01)
        self.seconds[mode].append(time.monotonic() - started)

    def finds(self, id: str, scope: str, words: str) -> bool:
        request = {"query": words, "tags": [scope], "tags_match": "any_strict", "types": ["world"]}
        results = self.bank.call("POST", "/memories/recall", request | {"max_tokens": 10**6})
        return any(each["document_id"] == id for each in results["results"])

    def repair(self, cause: str) -> None:
        if self.tagctl is None:
            return
        with ScriptedModel(tags_in_brackets) as model:
            run = self.tagctl.run("sweep", self.bank.target, "--apply", *model.flags)
        self.counts["calls"] += len(model.requests)
        self.counts["classified"] += sum(len(documents_in(each)) for each in model.requests)
        self.counts["patches"] += run.json["applied"]["verified"]
        self.consolidate(cause)

    def consolidate(self, cause: str) -> None:
        """Count the observations that are gone, and have the server build what is missing."""
        self.counts[cause] += len(self._observations - self._observation_ids())
        self.bank.consolidate()
        self._observations = self._observation_ids()

    def _observation_ids(self) -> set[str]:
        return {each["id"] for each in self.bank.memories() if each["fact_type"] == "observation"}

    def _is_retaining(self) -> bool:
        latest = self.bank.call("GET", "/operations", limit=2)["operations"]
        return any(each["status"] in ("pending", "processing") for each in latest)


def play(arms: dict[str, Arm], sessions: list[dict], turns: int) -> None:
    prose = (each["text"].rpartition("]")[2] for each in notes(10**6, WORDS_IN_A_TURN, seed=1))
    for turn in range(turns):
        said = {each["id"]: next(prose) if turn else each["text"] for each in sessions}
        for number, (id, words) in enumerate(said.items()):
            # The arms take turns at going first, since a machine's speed drifts.
            for arm in list(arms.values())[:: 1 if turn % 2 else -1]:
                arm.append(id, words, "queued" if number % 2 else "sync")
        for arm in arms.values():
            for each in sessions:
                query = " ".join(said[each["id"]].split()[-12:])
                arm.counts["found"] += arm.finds(each["id"], each["tags"][0], query)
            arm.consolidate("by turns")
            if turn % 2 == 0:
                arm.repair("by later repairs" if turn else "by the first repair")


def report(arms: dict[str, Arm], sessions: int, turns: int) -> None:
    def line(label: str, cells: list[object]) -> None:
        print(f"{label:<50}", *(f"{cell!s:>16}" for cell in cells))

    counts = [arm.counts for arm in arms.values()]
    line("", list(arms))
    for label, total in (("all turns", turns), ("turns after the first repair", turns - 1)):
        line(f"Found after: {label}", [f"{c['found'] / total / sessions:.0%}" for c in counts])
    labels = {"calls": "Model calls", "classified": "Sessions classified", "patches": "PATCHes"}
    for cause in ("by the first repair", "by later repairs", "by turns"):
        labels[cause] = f"Observations deleted {cause}"
    for key, label in labels.items():
        line(label, [each[key] for each in counts])
    for mode in ("sync", "queued"):
        medians = [statistics.median(arm.seconds[mode]) for arm in arms.values()]
        cells = [f"{each * 1000:.0f} ms, {each / medians[0]:.2f}×" for each in medians]
        line(f"A {mode} retain, median", cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hindsight", choices=VERSIONS, default=VERSIONS[0])
    parser.add_argument("--sessions", type=int, default=20)
    parser.add_argument("--turns", type=int, default=15)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # A server for each, so that none is timed while it finishes another arm's work.
        plain, cron = (stack.enter_context(real_hindsight(options.hindsight, SERVER)) for _ in "ab")
        guarded, _ = stack.enter_context(
            guarded_hindsight(options.hindsight, folder, FULL_TEXT, SERVER)
        )
        os.environ["HINDSIGHT_API_TOKEN"] = plain.token
        arms = {
            "never repaired": Arm(plain, "never", None),
            "cron": Arm(cron, "cron", Tagctl(folder / "cron")),
            "guarded": Arm(guarded, "guarded-week", Tagctl(folder / "guarded")),
        }
        print(f"Hindsight {plain.version}, {options.sessions} sessions of {options.turns} turns")
        play(arms, list(notes(options.sessions, WORDS_IN_A_TURN)), options.turns)
        report(arms, options.sessions, options.turns)


if __name__ == "__main__":
    main()
