"""Time `tagctl lint` on the starter registry as a whole process, against its libraries' own cost.

python -m benchmarks.startup
"""

import statistics
import subprocess
import sys
import tempfile
import time

ROUNDS = 30
LIBRARIES = "import typer, ruamel.yaml, pydantic\nclass Model(pydantic.BaseModel): field: int"
COMMANDS = {
    "tagctl lint": [sys.executable, "-m", "tagctl", "lint"],
    "importing typer, pydantic and ruamel.yaml": [sys.executable, "-c", LIBRARIES],
}


def main() -> None:
    seconds: dict[str, list[float]] = {name: [] for name in COMMANDS}
    with tempfile.TemporaryDirectory() as folder:
        init = [sys.executable, "-m", "tagctl", "init"]
        subprocess.run(init, cwd=folder, check=True, capture_output=True)
        for _ in range(ROUNDS):
            for name, command in COMMANDS.items():
                started = time.perf_counter()
                subprocess.run(command, cwd=folder, check=True, capture_output=True)
                seconds[name].append(time.perf_counter() - started)
    for name, times in seconds.items():
        print(f"{name}: median {statistics.median(times):.2f} s, best {min(times):.2f} s")
    lint, floor = map(statistics.median, seconds.values())
    print(f"ratio: {lint / floor:.2f}")


if __name__ == "__main__":
    main()
