"""Tags and settings to a bank. Tags go by PATCH: re-ingesting would cost a new extraction."""

from collections.abc import Iterable

from tagctl.errors import DocumentError, Incomplete, Refused
from tagctl.gate import Permit
from tagctl.policy.document import SETTINGS, Document
from tagctl.stores.hindsight.api import (
    RETRIES,
    Forbidden,
    NotFound,
    Request,
    escape,
    follows_scopes,
    is_too_old,
)
from tagctl.stores.hindsight.dependants import patch_for
from tagctl.stores.hindsight.memory import label_keys
from tagctl.stores.hindsight.reader import HindsightReader
from tagctl.stores.hindsight.settings import request_for
from tagctl.stores.interface import Edit, Writer
from tagctl.targets import BankTarget
from tagctl.util.http import attempts


class HindsightWriter(Writer):
    """There is no ETag, so each subject is read just before its own request."""

    can_overwrite = True

    def __init__(self, target: BankTarget, permit: Permit) -> None:
        super().__init__(permit)
        self._reader = HindsightReader(target)

    def sets_scopes(self) -> bool:
        return follows_scopes(self._reader.api)

    def require_harmless(self, subject: Document) -> None:
        api = self._reader.api
        if not is_too_old(api):
            return
        api.require_listed()  # There, a write to a bank that has gone would make it again.
        if subject.kind != "document":
            return
        config = self._reader.config()
        strategies = (config.get("retain_strategies") or {}).values()
        if keys := {key for each in (config, *strategies) for key in label_keys(each)}:
            raise Refused(
                f"no document is written to this bank, whose entity_labels tag facts in "
                f"{', '.join(sorted(keys))}. {self._reader.caution()}"
            )

    def _write(self, edits: Iterable[Edit]) -> set[str]:
        # Hindsight deadlocks on parallel PATCHes when an observation cites several documents.
        return {edit.seen.id for edit in edits if not self._patch(edit)}

    def close(self) -> None:
        self._reader.close()

    def _patch(self, edit: Edit) -> bool:
        """False if the subject moved or went away, and was left alone."""
        seen = edit.seen
        if not seen.reachable:
            return False
        for attempt in attempts(RETRIES):
            if attempt.num > 1:
                # The failed PATCH may have committed, or another writer may have come since.
                live = self._reader.subjects([seen.key]).get(seen.key)
                if live is None or live.tags != seen.tags or live.content_hash != seen.content_hash:
                    return live is not None and edit.shows_in(live)
            with attempt:
                try:
                    reply = self._reader.api.send_once(*_request(edit))
                except NotFound:
                    if seen.kind == "document":
                        self._reader.require_gone(seen.id)
                    return False
                except Forbidden as error:
                    raise DocumentError(f"the token may not write it: {error.said}") from None
        if seen.kind == "document" and reply.get("success") is not True:
            raise Incomplete("the PATCH was answered, but not by the document's own route")
        return True


def _request(edit: Edit) -> Request:
    if edit.seen.kind in SETTINGS:
        return request_for(edit.seen, edit.tags)
    if edit.seen.kind != "document":
        return "PATCH", *patch_for(edit.seen, edit.tags)
    scopes = {} if edit.scopes is None else {"observation_scopes": edit.scopes}
    return "PATCH", f"/documents/{escape(edit.seen.id)}", {"tags": edit.tags, **scopes}
