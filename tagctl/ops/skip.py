"""`tagctl skip`: a person's decision that a document is to be left as it is, for good."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tagctl.deployment.deployment import Deployment
from tagctl.engine.privacy.documents import PrivateDocuments
from tagctl.engine.session import open_store, require_known
from tagctl.errors import InputError, did_you_mean
from tagctl.state.folder import StateFolder
from tagctl.state.skips import Skip, Skips, load_skips, new_skip, save_skips
from tagctl.targets import BankTarget, Target


@dataclass(frozen=True)
class SkipResult:
    """A target's skip list, as it is after the call."""

    JSON_KEYS = "target file skips"

    target: str
    file: Path
    skips: list[Skip]
    added: Skip | None = None
    removed: Skip | None = None


def list_skips(deployment: Deployment, target: str | None = None) -> SkipResult:
    """List the documents that are left as they are.

    Args:
        deployment: The folder with the skip lists.
        target: A store, or a name in tagctl.toml. By default, `default_target`.
    """
    resolved = deployment.target(target)
    require_known(deployment, resolved)
    path = deployment.skips_path(resolved)
    return SkipResult(str(resolved), path, list(load_skips(path).values()))


def add_skip(
    deployment: Deployment, target: str | None, document_id: str, reason: str
) -> SkipResult:
    """Have every later run leave a document, or all that match a glob, as they are.

    Args:
        deployment: The folder with the skip lists.
        target: A store, or a name in tagctl.toml. With None, `default_target`.
        document_id: A document that the store has, or a glob that matches one.
        reason: Why, for whoever reads the list.
    """
    skip = new_skip(document_id, reason, is_glob="*" in document_id)
    resolved = deployment.target(target)
    with open_store(resolved) as reader:
        listed = PrivateDocuments(deployment, resolved).watch(reader.documents())
        covered = [document.id for document in listed if skip.covers(document.id)]
        if not covered:
            ids = [document.id for document in islice(reader.documents(), 10_000)]
            raise InputError(
                f'{resolved} has no document "{document_id}".{_hint(document_id, ids)}'
            )
    if document_id in covered:  # The asterisk is part of one document's id.
        skip = new_skip(document_id, reason)
    if isinstance(resolved, BankTarget):
        skip = skip.model_copy(update={"bank": resolved.bank})
    with _editing(deployment, resolved) as skips:
        skips[document_id] = skip
    return SkipResult(str(resolved), deployment.skips_path(resolved), [*skips.values()], added=skip)


def remove_skip(deployment: Deployment, target: str | None, document_id: str) -> SkipResult:
    """Take a document off the skip list.

    Args:
        deployment: The folder with the skip lists.
        target: A store, or a name in tagctl.toml. With None, `default_target`.
        document_id: An id or a glob that is on the list.
    """
    resolved = deployment.target(target)
    require_known(deployment, resolved)
    with _editing(deployment, resolved) as skips:
        skip = skips.pop(document_id)
        if skip is None:
            if glob := skips.get(document_id):
                raise InputError(f'"{document_id}" is skipped by "{glob.id}". Remove that glob.')
            hint = did_you_mean(document_id, [each.id for each in skips.values()])
            raise InputError(f'"{document_id}" is not skipped in {resolved}.{hint}')
    return SkipResult(
        str(resolved), deployment.skips_path(resolved), [*skips.values()], removed=skip
    )


def _hint(given: str, ids: list[str]) -> str:
    folder = f"{given.rstrip('/')}/"
    if any(id.startswith(folder) for id in ids):
        return f' For all in that folder, give "{folder}*".'
    return did_you_mean(given, ids)


@contextmanager
def _editing(deployment: Deployment, target: Target) -> Iterator[Skips]:
    """Edit the list under the run lock: a running sweep would not honour a new skip."""
    path = deployment.skips_path(target)
    with StateFolder(deployment.state_path(target)).lock():
        skips = load_skips(path)
        yield skips
        deployment.remember(target)
        save_skips(path, skips.values())
