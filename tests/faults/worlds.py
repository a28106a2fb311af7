"""The stores that the campaign runs on. To add one, write a class like these and list it.

A world is made afresh for each trial, from a folder and a Hindsight server, and has:

- `target`, which is swept, and `journals`, the targets whose runs are reverted.
- `state()`, everything that is compared. Its keys are the same in every trial, and each value is
  something that one write changes whole, or that nothing may change.
- `flows`, the ways in which it is repaired, and `close()`. For `by-hand`, also its `command`.
"""

import json
import uuid
from itertools import chain

from tests.support.corpora import Bank, JsonlCorpus, row

REGISTRY = """\
version: 1
namespaces:
  scope:
    set_by: model
    required: true
    max: 1
    unclassified: unclassified
    values: {global: Everywhere., session: {aliases: [chat]}, unclassified: None fits.}
  domain: {set_by: model, values: {storage: {aliases: [disks]}, security: Keys.}}
  folder: {set_by: external, pattern: ".+"}
"""

CONTRACT = """\
version: 1
config: {retain_mission: Keep decisions., disposition_empathy: 2, reflect_mission: null}
directives: [{name: new, content: Cite dates.}, {name: edited, content: Be brief.}]
"""
SWEEPS = ("one-pass", "two-step", "revert")

TWIN = "Said twice [scope:session]"
# Small, because every document adds ten steps to each flow. The model reads the brackets.
CORPUS = [
    row("alias", "scope:chat", "theirs"),
    row("alias-and-gap", "folder:Inbox", "domain:disks", text="No scope fits this"),
    row("clean", "scope:global", "Theirs:Too"),
    row("twin-1", text=TWIN),
    row("twin-2", "theirs", text=TWIN),
    row("untagged", text="Keys [scope:global] [domain:security]", metadata={"kept": "yes"}),
]


def bank_state(bank):
    """Tags as sorted lists, not sets, so that one written twice shows."""
    return {
        id: (sorted(each["tags"]), each["content_hash"], each["document_metadata"])
        for id, each in bank.rows().items()
    }


class BankWorld:
    flows = SWEEPS

    def __init__(self, folder, server):
        self._bank = Bank(server)
        self._bank.put(*CORPUS)
        self._bank.settle()
        self.target = self._bank.target
        self.journals = [self.target]

    def state(self):
        return bank_state(self._bank)

    def close(self):
        self._bank.close()


class JsonlWorld:
    flows = SWEEPS

    def __init__(self, folder, server):
        self._corpus = JsonlCorpus(folder / "memories.jsonl")
        self._corpus.put(*CORPUS)
        self.target = self._corpus.target
        self.journals = [self.target]

    def state(self):
        rows = map(json.loads, self._corpus.path.read_bytes().splitlines())
        return {
            f"line {number}": each | {"tags": sorted(each["tags"])}
            for number, each in enumerate(rows, start=1)
        }

    def close(self):
        """Nothing is held open."""


class BanksWorld:
    """Two banks under one glob, with the corpus shared out between them."""

    flows = SWEEPS

    def __init__(self, folder, server):
        prefix = f"set-{uuid.uuid4().hex[:12]}"
        self._banks = [Bank(server, f"{prefix}-{number}") for number in range(2)]
        for bank, rows in zip(self._banks, (CORPUS[:3], CORPUS[3:]), strict=True):
            bank.put(*rows)
            bank.settle()
        self.target = self._banks[0].target.removesuffix("0") + "*"
        self.journals = [self.target]

    def state(self):
        return {id: each for bank in self._banks for id, each in bank_state(bank).items()}

    def close(self):
        for bank in self._banks:
            bank.close()


class ContractWorld(BankWorld):
    """A bank whose config and directives have drifted."""

    flows = ("no-model",)

    def __init__(self, folder, server):
        super().__init__(folder, server)
        self._bank.configure(
            disposition_empathy=5, reflect_mission="Theirs.", retain_chunk_size=900
        )
        self._bank.call("POST", "/directives", {"name": "edited", "content": "Theirs."})
        (folder / "taxonomy").mkdir()
        (folder / "taxonomy/bank_contract.yaml").write_text(CONTRACT)

    def state(self):
        state = super().state() | self._bank.call("GET", "/config")["overrides"]
        for each in self._bank.call("GET", "/directives")["items"]:
            state.setdefault(each["name"], []).append((each["content"], each["priority"]))
        return state


class PersonWorld(BankWorld):
    """A bank in which a person sets a value: on two documents, and on one that has it."""

    flows = ("by-hand",)

    def __init__(self, folder, server):
        super().__init__(folder, server)
        self._folder = folder
        self.command = ("tag", self.target, "alias", "clean", "twin-2", "--set", "scope:global")

    def state(self):
        paths = self._folder.glob("taxonomy/decisions/*.jsonl")
        said = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
        standing = {f"decided on {id}": {} for id in (*self._bank.rows(), "new")}
        for line in said:
            own = standing[f"decided on {line['id']}"]
            own[line["uid"]] = line.get("add", [])
            for ended in line.get("ends", ()):
                own.pop(ended)
        given = {key: list(chain(*own.values())) for key, own in standing.items()}
        return {"new": None} | super().state() | given


class PagesWorld(PersonWorld):
    """A bank that gets a new page, and another text for an old one."""

    def __init__(self, folder, server):
        super().__init__(folder, server)
        for name in ("new", "untagged"):
            (folder / f"{name}.md").write_text("---\ntags: [domain:storage]\n---\nA runbook.")
        files = ("new.md", "untagged.md")
        self.command = ("ingest", self.target, *files, "--tag", "scope:global", "--replace")


WORLDS = {
    "bank": BankWorld,
    "jsonl": JsonlWorld,
    "banks": BanksWorld,
    "contract": ContractWorld,
    "person": PersonWorld,
    "pages": PagesWorld,
}
