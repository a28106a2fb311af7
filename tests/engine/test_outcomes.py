"""Every listed document ends a sweep in exactly one counted outcome."""

import json
from collections import Counter
from contextlib import closing

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.corpora import Bank, row
from tests.support.fake_hindsight import NO_DOCUMENT
from tests.support.loopback import Reply
from tests.support.project import Project
from tests.support.scripted_model import FAULTS, documents_in
from tests.support.trials import examples

# Each kind of document: its text and tags, and its outcome in a run that reaches it.
KINDS = {
    "plain": ("@ [scope:global]", [], "filled"),
    "twin": ("The same. [scope:global]", [], "filled"),
    "breaks-a-constraint": ("@ [scope:repository]", [], "undecided"),
    "chokes": ("@ chokes the model", [], "failed"),
    "behind-a-proxy": ("@ [scope:global]", [], "failed"),
    "forbidden": ("@ [scope:global]", [], "failed"),
    "deleted": ("@ [scope:global]", [], "gone"),
    "only-a-blob": ("9F3A" * 100, [], "no_text"),
    "line\nbreak": ("@ [scope:global]", [], "unreachable"),
    "skipped": ("@", ["host:vault"], "skipped"),
    "private": ("@", ["host:vault"], "private"),
    "private-by-text": ("@ #host/vault", [], "private"),
    "tagged": ("@", ["scope:global"], "nothing_to_ask"),
    "misspelt": ("@", ["Scope:Global"], "nothing_to_ask"),
}
BOUNDS = [(), ("--limit", "3"), ("--max-calls", "2")]


def meddle(bank):
    def intercept(request, proceed):
        id = request.path.rpartition("/documents/")[2]
        if id.startswith("deleted"):
            bank.documents.pop(id, None)
        if id.startswith("forbidden"):
            return Reply({"detail": "Forbidden"}, 403)
        return NO_DOCUMENT if id.startswith("behind-a-proxy") else proceed()

    return intercept


def choke(request, good):
    return FAULTS["refusal"](good) if "chokes" in str(documents_in(request)) else None


@settings(max_examples=examples(40), suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    kinds=st.lists(st.sampled_from(sorted(KINDS)), min_size=1, max_size=12),
    apply=st.booleans(),
    bound=st.sampled_from(BOUNDS),
    batch_size=st.integers(1, 4),
)
def test_counts_add_up_and_match_what_became_of_each_document(
    tmp_path_factory, fake, model, kinds, apply, bound, batch_size
):
    project, ids = (
        Project(tmp_path_factory.mktemp("sweep")),
        {f"{k}-{n}": k for n, k in enumerate(kinds)},
    )
    (project.root / "tagctl.toml").write_text('[privacy]\ntags = ["host:vault"]')
    project.open_gate()
    with closing(Bank(fake)) as bank:
        bank.put(
            *(
                row(id, *KINDS[k][1], text=KINDS[k][0].replace("@", json.dumps(id)))
                for id, k in ids.items()
            )
        )
        for id in (id for id in ids if ids[id] == "skipped"):
            project.run("skip", "add", bank.target, id, "--reason", "Noise.", expect=0)
        fake.intercept, model.bend = meddle(fake.banks[bank.name]), choke
        flags = (*model.flags, "--batch-size", batch_size, *bound, *["--apply"] * apply)
        run = project.run("sweep", bank.target, *flags, "--format", "json")
    result, expected = run.json, Counter(KINDS[kind][2] for kind in kinds)
    outcomes = Counter(result["outcomes"])
    assert outcomes.total() == result["documents"] == len(kinds)
    assert (outcomes["failed"], outcomes["remaining"]) == (
        len(result["errors"]),
        result["remaining"],
    )
    # What a bound kept from its turn is missing from the other outcomes, and nothing else is.
    assert outcomes - expected == +Counter(remaining=result["remaining"])
    assert bound or not result["remaining"]
    assert run.code == (4 if result["errors"] or result["stopped"] else 0)
