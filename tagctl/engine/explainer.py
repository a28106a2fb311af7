"""Why a recall left a memory out: the tag or the gap, who set it, and what mends it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from tagctl.bank.causes import cause_of
from tagctl.bank.labels import is_in
from tagctl.bank.memory import Recalled
from tagctl.config import RecallFilter
from tagctl.engine.origins import TagOrigin, origins_of
from tagctl.engine.planning.planner import Planner
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.recall import Recaller
from tagctl.engine.session import Session, no_such_document
from tagctl.errors import DocumentError, did_you_mean
from tagctl.findings import Finding
from tagctl.policy.document import Document


@dataclass(frozen=True)
class Hit:
    """A fact or an observation that a query finds."""

    rank: int
    """Its place from 1: among the results, or for a hidden one with no filter."""
    text: str | None
    """None if it is private."""
    type: str
    documents: tuple[str, ...]
    tags: tuple[str, ...]
    cause: str | None = None
    """The kind of cause that hid it."""
    why: str | None = None
    set_by: TagOrigin | None = None
    """Where the tag that hid it came from."""
    mend: tuple[str, ...] = ()
    """The arguments of the tagctl command that would bring it into view, if one would."""


@dataclass(frozen=True)
class Expected:
    """Whether a document was recalled, and why."""

    document: str
    recalled: bool
    why: str
    hit: Hit | None = None


class Explainer:
    """Says of each memory why one filter leaves it out."""

    def __init__(self, session: Session, asked: RecallFilter | None, target: str | None) -> None:
        self.recaller = Recaller(session.registry, session.reader, session.target)
        self._session = session
        self._planner = Planner(session)
        self._texts = TextSource(self._planner)
        self._asked = asked
        self._target = target or str(session.target)
        self._labelled = cache(self.recaller.bank.labelled)
        self._read = cache(self._read_afresh)

    def hit(self, memory: Recalled, rank: int) -> Hit:
        """Return a memory as it is shown."""
        text = None if self._is_private(memory) else memory.text
        return Hit(rank, text, memory.type, memory.documents, memory.tags)

    def hidden(
        self, results: Sequence[Recalled], candidates: Sequence[Recalled], top: int
    ) -> list[Hit]:
        """Return the first of those that rank as high as a result, and that tags keep out."""
        found, shown = {each.id for each in results}, {each.id for each in results[:top]}
        last = max((at for at, each in enumerate(candidates, 1) if each.id in shown), default=0)
        hits: list[Hit] = []
        for rank, each in enumerate(candidates[: max(last, top)], start=1):
            if len(hits) < top and each.id not in found and (hit := self._explained(each, rank)):
                hits.append(hit)
        return hits

    def expected(
        self, id: str, results: Sequence[Recalled], candidates: Sequence[Recalled], top: int
    ) -> Expected:
        """Say why a document is, or is not, behind the first results."""
        if self._read(id) is None:
            raise no_such_document(self._session.reader, self._session.target, id)
        for rank, each in enumerate(results, start=1):
            if id in each.documents:
                why = f"it is result {rank}"
                if rank > top:
                    why = f"its tags pass, but it ranks {rank}, below the first {top}"
                return Expected(id, rank <= top, why, self.hit(each, rank))
        facts = self.recaller.bank.facts_of(id)
        ranked = [(rank, each) for rank, each in enumerate(candidates, 1) if id in each.documents]
        for rank, each in ranked or [(0, fact) for fact in facts[:1]]:
            if hit := self._explained(replace(each, documents=(id,)), rank):
                place = f"it ranks {rank}" if rank else "it is not found for this query either"
                return Expected(id, False, f"{hit.why}. With no filter {place}", hit)
        why = "no tag hides it, but the server does not find it for this query"
        if not facts:
            why = "the server has extracted no fact from it"
        elif self._asked and not any(self._asked.reads(fact.type) for fact in facts):
            why += f" among its {' or '.join(self._asked.types)} memories"
        return Expected(id, False, why)

    def unknown_tags(self) -> list[Finding]:
        """Return a warning for each tag in the filter that no memory has."""
        warnings = []
        for tag in self._asked.tags if self._asked else ():
            in_use = self.recaller.tags_in_use
            if tag not in in_use:
                message = f'no memory has "{tag}".{did_you_mean(tag, in_use)}'
                warnings.append(Finding("unknown-tag", "warning", message, tag=tag))
        return warnings

    def _explained(self, memory: Recalled, rank: int) -> Hit | None:
        registry = self._session.registry
        read = self._read(memory.documents[0]) if memory.documents else None
        document = None
        if read:
            labels = tuple(tag for tag in memory.tags if is_in(self._labelled(), tag))
            document = replace(read[0], labels=labels)
        cause = cause_of(registry, self._asked, memory, document, self._labelled())
        if cause is None:
            return None
        origins = origins_of(self._planner, document) if document else []
        set_by = next((each for each in origins if each.tag == cause.tag), None)
        mend = self._command(cause.mend, memory.documents)
        hit = self.hit(memory, rank)
        return replace(hit, cause=cause.kind, why=cause.message, set_by=set_by, mend=mend)

    def _command(self, mend: tuple[str, ...], ids: tuple[str, ...]) -> tuple[str, ...]:
        """Return the whole command for a cause's remedy, or nothing if tagctl may not do it."""
        if not mend:
            return ()
        name, *flags = mend
        if name != "tag":
            return (name, self._target, *flags)
        if not ids or self._session.registry.read(flags[-1]).external:
            return ()
        if any(id.startswith("-") for id in ids):
            return (name, *flags, "--apply", "--", self._target, *ids)
        return (name, self._target, *ids, *flags, "--apply")

    def _is_private(self, memory: Recalled) -> bool:
        privacy = self._session.privacy
        if not privacy:
            return False
        if any(map(privacy.globs.covering_tag, memory.tags)) or not memory.documents:
            return True
        return any(read is None or read[1] for read in map(self._read, memory.documents))

    def _read_afresh(self, id: str) -> tuple[Document, bool] | None:
        """Return a document, and whether it is private."""
        try:
            content = self._session.reader.content(id)
        except DocumentError:
            return None
        if content is None:
            return None
        return content.document, self._texts.judge(content).is_private
