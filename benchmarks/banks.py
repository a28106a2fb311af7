"""Every command over many small banks on a real server, under the starter contract.

python -m benchmarks.banks [--banks 200] [--documents 5]
"""

import argparse
import math
import os
import tempfile
from pathlib import Path

from benchmarks.harness import PacedModel, Tagctl, notes
from tagctl.config import ClassifierSettings
from tests.support.corpora import Bank
from tests.support.real_hindsight import VERSIONS, real_hindsight

CALL_SECONDS = 2
GLOB = "hindsight:test-*"


def measure(tagctl: Tagctl, banks: int, documents: int) -> None:
    def step(name: str, *words: object, expect: int = 0) -> float:
        run = tagctl.run(*words, expect=expect)
        data = run.json
        assert len(data["targets"]) == banks
        wrote = (data.get("applied") or data).get("verified")
        each, writes = 1000 * run.seconds / banks, f", {wrote:,} writes" if wrote else ""
        print(
            f"{name:<14} {run.seconds:6.1f} s, {each:4.0f} ms a bank, {run.megabytes:.0f} MB, "
            f"tagctl's CPU {run.cpu_seconds / run.seconds:.0%}{writes}"
        )
        return run.seconds

    step("audit", "audit", GLOB, expect=1)
    with PacedModel(CALL_SECONDS) as model:
        seconds = step("sweep --apply", "sweep", GLOB, "--apply", *model.flags)
    defaults = ClassifierSettings()
    calls = banks * math.ceil(documents / defaults.batch_size)
    floor = math.ceil(calls / defaults.concurrency) * CALL_SECONDS
    print(f"  {seconds / floor:.2f} × the model's time for {calls:,} calls")
    step("plan", "plan", GLOB)
    step("apply", "apply", GLOB)
    step("verify", "verify", GLOB)
    step("status", "status", GLOB)
    step("audit, clean", "audit", GLOB)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hindsight", choices=VERSIONS, default=VERSIONS[0])
    parser.add_argument("--banks", type=int, default=200)
    parser.add_argument("--documents", type=int, default=5, help="in each bank")
    options = parser.parse_args()
    with real_hindsight(options.hindsight) as server, tempfile.TemporaryDirectory() as folder:
        os.environ |= {"HINDSIGHT_API_URL": server.url, "HINDSIGHT_API_TOKEN": server.token}
        for seed in range(options.banks):
            bank = Bank(server)
            bank.put(*({**row, "tags": []} for row in notes(options.documents, 180, seed)))
            bank.close()
        print(f"Hindsight {server.version}, {options.banks} banks of {options.documents} documents")
        tagctl = Tagctl(Path(folder))
        contract = tagctl.root / "taxonomy/bank_contract.yaml"
        contract.write_text(contract.read_text().replace("banks: []", 'banks: ["*"]'))
        measure(tagctl, options.banks, options.documents)


if __name__ == "__main__":
    main()
