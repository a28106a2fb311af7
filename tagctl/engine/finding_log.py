"""Findings as many as the documents, counted as they come and kept on disk."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from tagctl.findings import Finding
from tagctl.util.spool import Spool


class FindingLog:
    """Findings on disk, in order of target and document. What concerns no document is last."""

    def __init__(self) -> None:
        self.by_target: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
        self._findings = Spool(Finding, _sort_key)

    @property
    def severities(self) -> Counter[str]:
        """How many findings there are of each severity."""
        return sum(self.by_target.values(), Counter())

    def extend(self, findings: Iterable[Finding]) -> None:
        """Add findings."""
        for finding in findings:
            self._findings.add(finding)
            self.by_target[finding.target][finding.severity] += 1

    def __len__(self) -> int:
        return len(self._findings)

    def __iter__(self) -> Iterator[Finding]:
        return self._findings.sorted()


def _sort_key(finding: Finding) -> str:
    rest = "2" if finding.document is None else f"1{finding.document}"
    return f"{finding.target or ''}\0{rest}"
