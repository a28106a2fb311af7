"""The class that Hindsight loads: its hooks, and a validator that was in use before it."""

import asyncio
import importlib
import inspect
import os
from collections.abc import Sequence
from contextvars import ContextVar
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hindsight_api
from hindsight_api.extensions import OperationValidatorExtension, ValidationResult

from tagctl.guard import log

if TYPE_CHECKING:
    from tagctl.guard.bank import Bank
    from tagctl.guard.settings import Watcher

_INNER_VARIABLE = "HINDSIGHT_API_OPERATION_VALIDATOR_INNER"
_IS_REFLECTING = ContextVar("is_reflecting", default=False)


class Guard(OperationValidatorExtension):  # type: ignore[misc]
    """Repairs and keeps the tags of each retain. It never refuses one, and never raises.

    The rest of tagctl is imported inside `try`, so that no fault of its stops the server.
    """

    def __init__(self, config: dict[str, str]) -> None:
        super().__init__(config)
        # Not in `try`: it may be what keeps callers out, and the server must not start without it.
        self._inner = _class_at(config["inner"])(config) if config.get("inner") else None
        self._forward_other_hooks()
        self._watcher: Watcher | None = None
        try:
            from tagctl.guard import settings

            if config.get("deployment"):
                root = Path(config["deployment"]).expanduser()
                self._watcher = settings.Watcher(root, config.get("url"))
                self._watcher.start()
            else:
                log.warn("off, since HINDSIGHT_API_OPERATION_VALIDATOR_DEPLOYMENT is not set")
        except Exception as error:
            log.failed(error, "it could not start, and changes nothing")

    @classmethod
    def alembic_version_locations(cls) -> Any:
        """The inner validator's database migrations, which the server asks the class for."""
        inner = os.environ.get(_INNER_VARIABLE)
        return _class_at(inner).alembic_version_locations() if inner else []

    def set_context(self, context: Any) -> None:
        """Take the server's context, and pass it on."""
        super().set_context(context)
        if self._inner:
            self._inner.set_context(context)

    async def validate_retain(self, ctx: Any) -> Any:
        """Give the items their tags, once any inner validator has had them as they were sent."""
        ctx = _with(ctx, contents=self._as_sent(ctx.contents))
        if self._inner:
            verdict = await self._inner.validate_retain(ctx)
            if not verdict.allowed:
                return verdict
            if verdict.contents is not None:
                ctx = _with(ctx, contents=verdict.contents)
        try:
            return ValidationResult.accept_with(contents=await self._guarded(ctx))
        except Exception as error:
            log.failed(error, "a retain to bank %r goes through as it was sent", ctx.bank_id)
            return ValidationResult.accept_with(contents=ctx.contents)

    async def validate_recall(self, ctx: Any) -> Any:
        """Leave hidden values out, and let a filter find old and new spellings."""
        verdict = (
            await self._inner.validate_recall(ctx) if self._inner else ValidationResult.accept()
        )
        if not verdict.allowed:
            return verdict
        try:
            return await self._answer_to_probe(ctx) or await self._filtered(ctx, verdict)
        except Exception as error:
            log.failed(error, "a recall in bank %r goes through as it was sent", ctx.bank_id)
            return verdict

    async def validate_reflect(self, ctx: Any) -> Any:
        """Note a reflect. Its own recalls pass through `validate_recall`."""
        _IS_REFLECTING.set(True)
        return await self._inner.validate_reflect(ctx) if self._inner else ValidationResult.accept()

    def _forward_other_hooks(self) -> None:
        """By reflection, which covers the hooks that a later Hindsight adds."""
        if self._inner is None:
            return
        for name, _ in inspect.getmembers(OperationValidatorExtension, inspect.isfunction):
            if not name.startswith("_") and name not in vars(Guard):
                setattr(self, name, getattr(self._inner, name))

    def _as_sent(self, items: list[Any]) -> list[Any]:
        try:
            from tagctl.guard.items import as_sent

            return [as_sent(item) for item in items]
        except Exception as error:
            log.failed(error, "a retain's items are taken as they are")
            return items

    async def _guarded(self, ctx: Any) -> list[Any]:
        from tagctl.guard.retains import Retain, guard_retain

        if self._watcher is None:
            return list(ctx.contents)
        settings = self._watcher.settings
        if settings.registry is None:
            return list(ctx.contents)
        bank = self._bank(ctx)
        records = await asyncio.to_thread(self._watcher.records.of, ctx.bank_id)
        retain = Retain(
            ctx.bank_id,
            ctx.contents,
            bank.document,
            ctx.document_id,
            may_be_queued=not ctx.request_context.internal,
            writable=await self._writable(ctx),
            skipped=records.skips,
            decisions=records.decisions,
            labelled=frozenset() if settings.allows_irreversible else await bank.labelled(),
        )
        is_guarded = await bank.is_guarded(settings)
        return await guard_retain(settings.registry, retain, is_guarded=is_guarded)

    def _bank(self, ctx: Any) -> "Bank":
        from tagctl.guard.bank import Bank

        # As the server itself, for this tenant: a key that may retain need not be allowed to read.
        reader = _with(ctx.request_context, internal=True)
        return Bank(self.context.get_memory_engine(), ctx.bank_id, reader)

    async def _writable(self, ctx: Any) -> Sequence[str] | None:
        """The tags to which the inner validator limits this caller, on a server that has that."""
        if not (self._inner and hasattr(OperationValidatorExtension, "resolve_write_tag_scope")):
            return None
        scope = hindsight_api.extensions.TagScopeContext(ctx.bank_id, ctx.request_context)
        globs: Sequence[str] | None = await self.resolve_write_tag_scope(scope)
        return globs

    async def _answer_to_probe(self, ctx: Any) -> Any:
        from tagctl.bank import probe

        if ctx.tags != [probe.PROBE]:
            return None
        settings = self._watcher.settings if self._watcher else None
        if settings is None or settings.registry is None:
            return ValidationResult.reject(probe.NO_REGISTRY, probe.STATUS)
        is_guarded = await self._bank(ctx).is_guarded(settings)
        return ValidationResult.reject(probe.ON if is_guarded else probe.ONLY_LOGS, probe.STATUS)

    async def _filtered(self, ctx: Any, verdict: Any) -> Any:
        """Return the verdict with the new filter. One that an inner validator set only narrows."""
        from hindsight_api.engine.search.tags import TagGroupAnd

        from tagctl.guard.recall import Filter, in_every_spelling, without_hidden

        settings = self._watcher.settings if self._watcher else None
        if settings is None or settings.registry is None:
            return verdict
        keys = ("tags", "tags_match", "tag_groups")
        set_by_inner = {
            key: getattr(verdict, key) for key in keys if getattr(verdict, key) is not None
        }
        ctx = _with(ctx, **set_by_inner)
        parts = TagGroupAnd.model_validate({"and": ctx.tag_groups or []}).filters
        groups = [group.model_dump(by_alias=True) for group in parts]
        asked = wanted = Filter(list(ctx.tags or ()), ctx.tags_match, groups)
        if not set_by_inner:
            wanted = in_every_spelling(settings.registry, wanted)
        if not _is_consolidating(ctx):
            wanted = without_hidden(settings.registry, wanted)
        if wanted == asked or not await self._bank(ctx).is_guarded(settings):
            return verdict
        return _with(
            verdict,
            tags=wanted.tags if ctx.tags is not None else None,
            tags_match=wanted.match,
            tag_groups=TagGroupAnd.model_validate({"and": wanted.groups}).filters or None,
        )


def _is_consolidating(ctx: Any) -> bool:
    """Whether a recall is the server's search for observations to merge a new fact into."""
    is_for_observations = ctx.fact_types == ["observation"] and not ctx.include_entities
    return is_for_observations and ctx.request_context.internal and not _IS_REFLECTING.get()


def _class_at(path: str) -> Any:
    module, _, name = path.rpartition(":")
    if not module:
        raise ValueError(f'{_INNER_VARIABLE} must be module:Class, not "{path}"')
    found = getattr(importlib.import_module(module), name)
    if not issubclass(found, OperationValidatorExtension) or issubclass(found, Guard):
        raise ValueError(f'{_INNER_VARIABLE}: "{path}" is not another operation validator')
    return found


def _with(original: Any, **fields: Any) -> Any:
    changed = copy(original)
    vars(changed).update(fields)
    return changed
