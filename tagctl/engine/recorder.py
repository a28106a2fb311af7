"""`audit --record`: the file that an audit adds its counts to, checked before the audit starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tagctl.deployment.deployment import Deployment, output_path
from tagctl.errors import InputError
from tagctl.state.audit_record import AuditCounts, append_audit, is_audit_record, load_audits
from tagctl.targets import PathTarget, Target, storage_name
from tagctl.util.files import display_path


class Recorder:
    """One target's lines in a record of audits. With no target, those of `audit --all`."""

    def __init__(
        self,
        deployment: Deployment,
        given: Path | str,
        target: Target | None,
        new_baseline: Path | None,
    ) -> None:
        self.path = output_path(deployment, given, "record of audits", is_audit_record)
        # An empty store and a baseline yet to be written cannot be told by their content.
        stores = (target, *_named_targets(deployment))
        if self.path in (new_baseline, *(s.path for s in stores if isinstance(s, PathTarget))):
            raise InputError(
                f"--record: {display_path(self.path)} is a target or the new baseline. "
                "Choose another path."
            )
        self.store = "all" if target is None else storage_name(target, deployment.root)
        self._audits = [each for each in load_audits(self.path) if each.store == self.store]

    @property
    def history(self) -> list[AuditCounts]:
        """The audits, oldest first. A merge in git may have left their lines in any order."""
        return sorted(self._audits, key=lambda each: each.date)

    def add(self, counts: AuditCounts) -> None:
        """Add an audit's line to the file."""
        append_audit(self.path, counts)
        self._audits.append(counts)


def _named_targets(deployment: Deployment) -> Iterator[Target]:
    for name in deployment.config.targets:
        with suppress(InputError):
            yield deployment.target_or_glob(name)
