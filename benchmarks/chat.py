"""How well a chat model tags a labelled corpus, and what tagctl's test makes of it.

    python -m benchmarks.chat REGISTRY CORPUS --model NAME --base-url URL [--tagged 30]

The corpus is JSON Lines with `id`, `text` and `tags`. The tags of a random sample are hidden, and
the sample is swept twice: at the precision, and then at 0, which takes every answer and reuses
those that are paid for. Any other flag goes to `tagctl sweep`.
"""

import argparse
import json
import random
import shutil
import tempfile
from pathlib import Path

from benchmarks.harness import Tagctl
from tagctl.classify.scores import Rate, Score
from tagctl.policy.verdict import Labelled, Undecided
from tagctl.registry.load import load_registry


def read_rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def in_percent(rate: Rate | None) -> str:
    return f"{rate.value:.0%} ({rate.low:.0%} to {rate.high:.0%})" if rate else "none"


class Trial:
    """A deployment whose store has the hidden rows, beside any that keep their tags."""

    def __init__(self, root: Path, registry: Path, hidden: list[dict], tagged: list[dict]) -> None:
        self._tagctl = Tagctl(root)
        shutil.copy(registry, root / "taxonomy/registry.yaml")
        self._prefixes = tuple(each.tag("") for each in load_registry(registry).classifiable)
        self._hidden = hidden
        self._store = root / "store.jsonl"
        rows = [*({**row, "tags": []} for row in hidden), *tagged]
        self._store.write_text("".join(f"{json.dumps(row)}\n" for row in rows))

    def sweep(self, *flags: object) -> tuple[dict, Score, float]:
        """Return a sweep's result, the score of its plan, and the seconds that it took."""
        plan = self._tagctl.root / "plan.jsonl"
        target = f"jsonl:{self._store}"
        run = self._tagctl.run("sweep", target, "--out", plan, *flags, expect=(0, 3, 4))
        added = {change["id"]: change["add"] for change in read_rows(plan)[1:]}
        score = Score()
        for row in self._hidden:
            truth = [tag for tag in row["tags"] if tag.startswith(self._prefixes)]
            tags = tuple(added.get(row["id"], ()))
            score.add(truth, Labelled(tags) if tags else Undecided())
        return run.json, score, run.seconds


def report(title: str, result: dict, score: Score, seconds: float) -> None:
    usage = result["usage"]
    print(title)
    for test in result["tests"]:
        print(f"  test {'passed' if test['passed'] else 'failed'}: {test['summary']}")
    for line in filter(None, [*result["notes"], result["stopped"]]):
        print(f"  {line}")
    print(f"  coverage: {in_percent(score.coverage)}, of {score.documents} documents")
    print(f"  precision: {in_percent(score.precision)}, of {score.right + score.wrong} tags")
    print(f"  undecided: {result['undecided']}, failed: {len(result['errors'])}")
    print(
        f"  {usage['calls']} calls, {usage['prompt_tokens']:,} prompt and "
        f"{usage['reply_tokens']:,} reply tokens, {seconds:.0f} s",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("registry", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--documents", type=int, default=100, help="how many are swept")
    parser.add_argument("--tagged", type=int, default=0, help="how many more keep their tags")
    parser.add_argument("--longest", type=int, metavar="CHARS", help="leave out longer texts")
    parser.add_argument("--precision", type=float, default=0.9)
    parser.add_argument("--config", type=Path, help="a tagctl.toml, for settings with no flag")
    parser.add_argument("--seed", type=int, default=0)
    options, flags = parser.parse_known_args()
    rows = read_rows(options.corpus)
    if options.longest:
        rows = [row for row in rows if len(row["text"]) <= options.longest]
    if len(rows) < options.documents + options.tagged:
        parser.error(f"the corpus has only {len(rows)} such rows")
    rows = random.Random(options.seed).sample(rows, options.documents + options.tagged)
    with tempfile.TemporaryDirectory() as folder:
        hidden, tagged = rows[: options.documents], rows[options.documents :]
        trial = Trial(Path(folder), options.registry, hidden, tagged)
        if options.config:
            shutil.copy(options.config, Path(folder, "tagctl.toml"))
        for precision in (options.precision, 0):
            report(f"--precision {precision:g}", *trial.sweep(*flags, "--precision", precision))


if __name__ == "__main__":
    main()
