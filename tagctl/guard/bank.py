"""What the guard asks of the server that it runs in about one bank."""

from typing import Any

from hindsight_api.extensions import OperationValidationError

from tagctl.bank.labels import labelled_namespaces
from tagctl.guard.settings import Settings


class Bank:
    """One bank, read through the server's engine with a caller's context."""

    def __init__(self, engine: Any, id: str, context: Any) -> None:
        self._engine = engine
        self._id = id
        self._context = context

    async def document(self, id: str) -> Any:
        """Return a stored document, or None."""
        return await self._engine.get_document(id, self._id, request_context=self._context)

    async def labelled(self) -> frozenset[str]:
        """Return the namespaces in which the bank's labels tag facts."""
        state = await self._unless_new(self._engine.get_bank_config)
        return labelled_namespaces(state.config) if state else frozenset()

    async def is_guarded(self, settings: Settings) -> bool:
        """Whether the gate names the bank. A hook is told its id, even for a request by alias."""
        if settings.guards([self._id]):
            return True
        if not settings.banks:
            return False
        aliases = await self._unless_new(self._engine.list_bank_aliases)
        return settings.guards(each.alias for each in aliases or ())

    async def _unless_new(self, read: Any) -> Any:
        """Call a method of the engine. A bank is not there until its first retain has passed."""
        try:
            return await read(self._id, request_context=self._context)
        except OperationValidationError as error:
            if error.status_code != 404:
                raise
            return None
