"""Who keeps erasing a document's tags, judged by the marks that each integration leaves."""

from dataclasses import dataclass

from tagctl.policy.document import Document
from tagctl.registry.tags import name_of

_GUARD = "load the guard into Hindsight (`tagctl guard bundle`)"


@dataclass(frozen=True)
class Suspect:
    """The program that probably erased some tags, and how to make it keep them."""

    writer: str
    remedy: str


def likely_writer(document: Document, *, is_in_a_bank: bool) -> Suspect:
    """Guess from a document's id, metadata and tags which program keeps rewriting it."""
    source = document.metadata.get("source")
    namespaces = {name_of(tag) for tag in document.tags}

    def remedy(own: str) -> str:
        return f"To keep them, {_GUARD}, or {own}." if is_in_a_bank else f"To keep them, {own}."

    for_sessions = remedy("put the tags in its retainTags, or apply with --idle 24h")
    if document.id.startswith("openclaw:") or source == "openclaw":
        writer = "OpenClaw's Hindsight plugin, which sends its retainTags again on every turn"
        return Suspect(writer, for_sessions)
    if "priority" in document.metadata and str(document.metadata.get("id")).startswith("omg/"):
        writer = "OMG, which rebuilds a node whenever it observes its subject again"
        return Suspect(writer, "OMG has no way to keep them, so plan and apply on a schedule.")
    if "vault" in namespaces:
        writer = "the Obsidian integration, which sends a note's own tags whenever it syncs"
        return Suspect(writer, remedy("put the tags in the note's front matter"))
    prefixes = ("conversation:", "chat:", "git:", "gitlog:")
    if document.id.startswith(prefixes) or namespaces & {"harness", "session"}:
        writer = "an agent's integration, which retains the session again as it grows"
        return Suspect(writer, for_sessions)
    writer = (
        f'the client that retains it with source "{source}"' if source else "whatever retains it"
    )
    return Suspect(writer, remedy("have it send these tags, or the stored ones, with each retain"))
