"""What stands between a store and an agent, which may only count the private documents."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from tagctl.deployment.deployment import Deployment
from tagctl.engine.planning.planner import Planner
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.privacy.typos import GlobCheck
from tagctl.engine.progress import SILENT
from tagctl.engine.session import open_session
from tagctl.errors import DocumentError, Incomplete, InputError, TagctlError
from tagctl.policy.document import Document
from tagctl.targets import Target

_UNREAD = (
    "the store or tagctl's records of it could not be read. The cause may name a private "
    "document, so tell the operator, who can see it with `tagctl inspect` or `tagctl audit`."
)
_MISSPELT = (
    "a glob in [privacy] of tagctl.toml seems to be misspelt, so nothing is shown or stored. "
    "Tell the operator, who can see which with `tagctl sweep --estimate`."
)


class _Harmless(InputError):
    """An error that is known to say nothing of any document."""


class Screen:
    """Tells which documents of some stores an agent may not hear of."""

    def __init__(self, deployment: Deployment, stores: Mapping[str, Target]) -> None:
        self.private: set[tuple[str, str]] = set()
        """The store and the id of each document that has been found private."""
        self._deployment = deployment
        self._stores = stores
        self._settings = deployment.config.privacy
        self._public: set[tuple[str, str]] = set()
        self._failures: dict[str, TagctlError] = {}
        self._open = ExitStack()
        self._current: tuple[str, Planner, TextSource] | None = None

    def __bool__(self) -> bool:
        return self._settings.has_globs

    def survey(self, *, count: bool) -> None:
        """Raise if a glob seems misspelt. With `count`, also put all that it lists in `private`."""
        check = GlobCheck(self._settings)
        for name in self._stores:
            try:
                planner, _ = self._enter(name)
                listed = self._counting(name, planner.session.reader.labelled_documents())
                check.look_at(planner, listed)
                for _each in listed if count else ():
                    pass
            except TagctlError as error:
                self._failures[name] = error  # The other banks can still be used.
        if self._failures and len(self._failures) == len(self._stores):
            raise next(iter(self._failures.values()))
        try:
            check.conclude(SILENT)
        except InputError:
            raise _Harmless(_MISSPELT) from None

    def hides(self, store: str, document_id: str) -> bool:
        """Whether an agent may not hear of a document. Its text is read, for the tags in it."""
        key = (store, document_id)
        if not self or key in self._public:
            return False
        if key in self.private or self._is_private(store, document_id):
            self.private.add(key)
            return True
        self._public.add(key)
        return False

    def lacks(self, store: str, document_id: str) -> bool:
        """Whether the store is known to have no such document."""
        if not self:
            return False
        planner, _ = self._enter(store)
        return not planner.session.reader.read([document_id])

    def failures(self, others: Mapping[str, TagctlError]) -> dict[str, TagctlError]:
        """Return the stores that failed, here or elsewhere, with errors that an agent may read."""
        if not self:
            return dict(others)
        return {name: _masked(error) for name, error in {**self._failures, **others}.items()}

    def close(self) -> None:
        """Close the store that is open."""
        self._current = None
        self._open.close()

    def _is_private(self, store: str, document_id: str) -> bool:
        if store in self._failures:
            return True
        planner, texts = self._enter(store)
        session = planner.session
        if session.privacy.globs.covering_id(document_id):
            return True
        if not self._settings.tags:
            return False
        try:
            content = session.reader.content(document_id)
        except DocumentError:
            return True
        if content is None:
            return bool(session.privacy.remembered(document_id))
        return texts.judge(content).is_private or not content.document.readable

    def _counting(self, store: str, documents: Iterator[Document]) -> Iterator[Document]:
        _, texts = self._enter(store)
        for document in documents:
            may_have_one = self._settings.tags and not document.readable
            if texts.is_private(document) or may_have_one:
                self.private.add((store, document.id))
            yield document

    def _enter(self, store: str) -> tuple[Planner, TextSource]:
        """Open a store in place of the last, since a large glob would use up the descriptors."""
        if self._current is None or self._current[0] != store:
            self.close()
            opening = open_session(self._deployment, self._stores[store], lock=False)
            planner = Planner(self._open.enter_context(opening))
            self._current = (store, planner, TextSource(planner))
        return self._current[1:]


@contextmanager
def open_screen(
    deployment: Deployment, stores: Mapping[str, Target], *, count: bool = False
) -> Iterator[Screen]:
    """Survey the stores. With any glob set, an error in the block loses its cause too."""
    screen = Screen(deployment, stores)
    if not screen:
        yield screen
        return
    try:
        screen.survey(count=count)
        yield screen
    except _Harmless:
        raise
    except (TagctlError, OSError) as error:
        raise _masked(error) from None
    finally:
        screen.close()


def _masked(error: Exception) -> TagctlError:
    """Return an error of the same kind without the cause, which may quote an id or a line."""
    if isinstance(error, Incomplete):
        return Incomplete(f"{_UNREAD} It may pass, so try again later.")
    return InputError(_UNREAD)
