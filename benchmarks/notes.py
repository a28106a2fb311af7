"""How the cost of a repair grows with a vault and with OMG's nodes.

    python -m benchmarks.notes

Each size is compared with a tenth of it.
"""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import Tagctl, notes
from tests.support.corpora import row
from tests.support.workspaces import Omg

RENAME = "scope:session=scope:global"


def vault(root: Path, count: int) -> str:
    """Notes in folders of 50, each with tags in its front matter and in its text."""
    (root / "vault/.obsidian").mkdir(parents=True)
    for number, note in enumerate(notes(count, words=150)):
        path = root / f"vault/{number // 50}/{number}.md"
        path.parent.mkdir(exist_ok=True)
        tag = note["tags"][1].replace(":", "/")
        path.write_text(f"---\ntags: [scope/session]\n---\n{note['text']} #{tag} `#code`\n")
    return f"markdown:{root / 'vault'}"


def omg(root: Path, count: int) -> str:
    """Nodes that all have an entry in OMG's registry."""
    store, entries = Omg(root), {}
    for number, note in enumerate(notes(count, words=150)):
        store.put(row(f"n{number}", "scope:session", text=note["text"]))
        entries[f"omg/fact/n{number}"] = {
            "tags": ["backup", "scope:session"],
            "kind": "observation",
        }
    index = json.dumps({"version": 1, "nodes": entries}, indent=2)
    (store.path / "memory/omg/.registry.json").write_text(index)
    return store.target


def seconds(build: Callable[[Path, int], str], count: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        tagctl, target = Tagctl(Path(folder)), build(Path(folder), count)
        audit = tagctl.run("audit", target)
        plan = tagctl.run("plan", target, "--rename", RENAME)
        apply = tagctl.run("apply", target)
        assert apply.json["verified"] == count
        return {"audit": audit.seconds, "plan": plan.seconds, "apply": apply.seconds}


def main() -> None:
    for build, count in ((vault, 5_000), (omg, 2_000)):
        tenth, whole = seconds(build, count // 10), seconds(build, count)
        for command in whole:
            ratio = whole[command] / tenth[command]
            print(
                f"{build.__name__} {command}: {count // 10:,} in {tenth[command]:.1f} s, {count:,} "
                f"in {whole[command]:.1f} s, {ratio:.1f} times"
            )


if __name__ == "__main__":
    main()
