"""The refusal of a rename that would take a tag out from under `[privacy]`."""

from collections.abc import Iterable

from tagctl.engine.privacy.globs import PrivacyGlobs
from tagctl.errors import InputError
from tagctl.policy.change import Change, Origin
from tagctl.reconcile.requests import Requests


def require_private_renames(
    globs: PrivacyGlobs, requests: Requests, changes: Iterable[Change]
) -> None:
    """Raise InputError if a private tag is to get a name that no glob covers."""
    if not requests.renames:
        return
    # The changes have what the requests leave open: globs, namespaces and nested tags.
    pairs = {(old, new) for old, new in requests.renames.items() if "*" not in old}
    for change in changes:
        pairs.update(change.renames.items() if Origin.RENAME in change.why.values() else ())
    for old, new in sorted(pairs):
        covering = globs.covering_tag(old)
        if covering and not globs.covering_tag(new):
            _, glob = covering[0]
            raise InputError(
                f"--rename: {old} makes a document private, and {new} would not, so nothing was "
                f'planned. In tagctl.toml, add "{new}" to [privacy] tags. Keep "{glob}" there '
                "too, for the documents that once had the old tag."
            )
