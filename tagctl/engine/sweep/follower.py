"""When a sweep asks again about a text that has changed since a classifier last read it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from tagctl.classify.excerpt import excerpt
from tagctl.classify.fingerprint import is_replaced
from tagctl.engine.planning.planner import Planner
from tagctl.engine.privacy.texts import TextSource
from tagctl.errors import DocumentError
from tagctl.policy.document import Document
from tagctl.policy.verdict import Abstained, Undecided
from tagctl.reconcile.plan import empty_namespaces
from tagctl.reconcile.prior import Prior
from tagctl.reconcile.recheck import outgrown
from tagctl.registry.model import Namespace
from tagctl.state.readings import Watch

QUIET = timedelta(days=1)
_WHOLE_TEXT = 10**8


class Follower:
    """Finds the changed texts that are due: replaced, doubled, or quiet for a day.

    So a session that grows by a turn at a time is asked about only a few times.
    """

    def __init__(self, planner: Planner, texts: TextSource, chosen: Sequence[Namespace]) -> None:
        self.waiting: set[str] = set()
        """The documents that have changed, and are not yet due."""
        self._planner = planner
        self._texts = texts
        self._chosen = chosen
        self._log = planner.session.state.readings
        self._watches: dict[str, Watch] = {}
        self._now = datetime.now(UTC)

    def questions(
        self, document: Document, prior: Prior, gaps: Sequence[Namespace]
    ) -> list[Namespace]:
        """Return the namespaces to ask about: the gaps, and those of a text that is due."""
        registry = self._planner.session.registry
        stale = outgrown(registry, document, prior)
        wanted = self._chosen or registry.classifiable
        unasked = [each for each in wanted if each.name not in prior.verdicts]
        tags = [tag for namespace in unasked for tag in stale.get(namespace, ())]
        new_gaps = self._never_asked(document, gaps)
        if not tags and len(new_gaps) == len(gaps):
            return list(gaps)
        tagged_hash = prior.history.sources[tags[-1]].content_hash if tags else None
        watch = self._watch(document, tagged_hash or "")
        if not (new_gaps or self._is_due(document, watch)):
            self.waiting.add(document.id)
            return []
        self._watches[document.id] = replace(watch, asked=document.content_hash)
        empty = empty_namespaces(registry, document.tags_and_labels, self._chosen, prior.decided)
        return [each for each in unasked if each in (*gaps, *stale, *empty)]

    def save(self) -> None:
        """Keep what has been seen, for the next sweep to measure change from."""
        if self._watches:
            self._log.save_watches(self._watches)

    def note_unfilled(self, documents: Iterable[Document]) -> None:
        """Keep which texts were just asked about and left a gap, so that they wait for a change."""
        watches = {d.id: Watch(d.content_hash, d.content_hash, self._now) for d in documents}
        self._log.save_watches(watches)

    def _never_asked(self, document: Document, gaps: Sequence[Namespace]) -> list[Namespace]:
        """Return the gaps but for those that the classifier left open on an earlier text."""
        watch = self._log.watch(document.id) if gaps else None
        if watch is None:
            return list(gaps)
        earlier = replace(document, content_hash=watch.asked)
        said = self._planner.session.state.verdicts.lookup(earlier, self._planner.models)
        return [each for each in gaps if not isinstance(said.get(each.name), Abstained | Undecided)]

    def _watch(self, document: Document, tagged_hash: str) -> Watch:
        watch = self._watches.get(document.id) or self._log.watch(document.id)
        if watch is None or watch.seen != document.content_hash:
            asked = watch.asked if watch else tagged_hash
            watch = self._watches[document.id] = Watch(asked, document.content_hash, self._now)
        return watch

    def _is_due(self, document: Document, watch: Watch) -> bool:
        if watch.asked == document.content_hash:
            return True
        last_changed = min(document.updated or watch.since, watch.since)
        if self._now - last_changed >= QUIET:
            return True
        earlier = self._log.reading(watch.asked)
        if earlier is None:
            return True  # Nothing says how much it has changed.
        try:
            content = self._planner.session.reader.content(document.id)
        except DocumentError as error:
            self._planner.note_unread(document.id, error)
            return False
        text = self._texts.judge(content).text if content else ""
        if not text or len(text) >= 2 * earlier.length:
            return True
        return is_replaced(earlier.fingerprint, excerpt(text, _WHOLE_TEXT, document.heading))
