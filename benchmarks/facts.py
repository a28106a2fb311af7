"""What an audit and a plan cost on a bank with many facts, against the bare listing requests.

    python -m benchmarks.facts

A real server gets 1,300 documents and 50,000 facts. The fake then gets as many, and ten times that.
"""

import statistics
import subprocess
import tempfile
import time
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness import Tagctl, notes, python_of
from tests.support.corpora import Bank
from tests.support.fake_hindsight import FakeHindsight
from tests.support.real_hindsight import TOKEN, VERSIONS, install, real_hindsight

DOCUMENTS = 1_300
FACTS = 50_000
RELEASE = "e906064"
LABELS = [{"key": "project", "type": "text", "tag": True}]
SETTINGS = '[recall.shop]\ntags = ["project:p1", "scope:global"]\nmatch = "all_strict"\n'
COMMANDS = (("audit", 1), ("plan", 0))
# Retaining so many would take an hour, so each document's fact is copied in the database.
COPY_FACTS = """
import asyncio, sys, asyncpg
async def main():
    sql = await asyncpg.connect(sys.argv[1])
    names = await sql.fetchval('''SELECT string_agg(column_name, ',')
        FROM information_schema.columns WHERE table_name = 'memory_units'
        AND is_generated = 'NEVER' AND column_name NOT IN ('id', 'tags', 'embedding')''')
    await sql.execute(f'''INSERT INTO memory_units ({names}, tags)
        SELECT {names}, tags || ('project:p' || n % 3)::varchar
        FROM memory_units, generate_series(2, {sys.argv[2]}) n; ANALYZE''')
asyncio.run(main())
"""


def load(bank: Bank) -> None:
    rows = list(notes(DOCUMENTS, words=20))
    for each in rows[::3]:
        each["tags"][0] = each["tags"][0].title()
    bank.put(*rows)


def bare_listing(bank: Bank) -> float:
    started = time.monotonic()
    bank.rows()
    bank.memories()
    return time.monotonic() - started


def measure(pool: Executor, tagctl: Tagctl, bank: Bank, name: str, runs: int = 3) -> None:
    bare = statistics.median(bare_listing(bank) for _ in range(runs))
    print(f"{name}: the bare listings take {bare:.2f} s")
    for command, code in COMMANDS:
        found = [
            pool.submit(tagctl.run, command, bank.target, expect=code).result() for _ in range(runs)
        ]
        seconds = statistics.median(each.seconds for each in found)
        megabytes = max(each.megabytes for each in found)
        print(f"  {command}: {seconds:.2f} s, {seconds / bare:.2f} times that, {megabytes:.0f} MB")


def compare_with_release(scratch: Path, bank: Bank) -> None:
    both = [
        Tagctl(scratch / "old", python_of(RELEASE), TOKEN),
        Tagctl(scratch / "new", token=TOKEN),
    ]
    for command, code in COMMANDS:
        runs = [[t.run(command, bank.target, expect=code).seconds for t in both] for _ in range(9)]
        old, new = map(statistics.median, zip(*runs, strict=True))
        print(f"With no labels, {command} takes {new / old:.2f} times as long as at {RELEASE}")


def main() -> None:
    # A process's peak memory counts its parent's, so a small one starts the commands.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as pool:
        pool.submit(int).result()
        tagctl = Tagctl(Path(scratch, "labelled"), token=TOKEN)
        (tagctl.root / "tagctl.toml").write_text(SETTINGS)
        with real_hindsight(VERSIONS[-1]) as server:
            bank = Bank(server, enable_auto_consolidation=False)
            load(bank)
            compare_with_release(Path(scratch), bank)
            copies = str(-(-FACTS // DOCUMENTS))
            python = install(server.version) / "bin/python"
            subprocess.run([python, "-c", COPY_FACTS, server.database, copies], check=True)
            bank.configure(entity_labels=LABELS)
            sample = bank.memories()
            measure(pool, tagctl, bank, f"Hindsight {server.version}, {len(sample):,} facts")
        with FakeHindsight(TOKEN) as fake:
            bank = Bank(fake, entity_labels=LABELS)
            load(bank)
            for times in (1, 10):
                rows = [row | {"id": f"{n}{row['id']}"} for n in range(times) for row in sample]
                fake.banks[bank.name].memories = rows
                measure(pool, tagctl, bank, f"The fake, {len(rows):,} facts", runs=1)


if __name__ == "__main__":
    main()
