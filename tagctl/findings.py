"""The one shape of everything that `lint` and `audit` report."""

from collections.abc import Iterable
from typing import Literal

from tagctl.util.value_class import value

Severity = Literal["error", "warning"]

# Each has a folder in tests/registry/cases and is in docs/registry.md. A code is never reused.
LintCode = Literal[
    # The registry
    "syntax", "too-large", "duplicate-key", "unknown-key", "missing-key", "invalid-value",
    "invalid-name", "empty-namespace", "alias-collision", "bad-replacement",
    "circular-replacement", "bad-pattern", "bad-unclassified", "bad-rule", "rule-unknown-tag",
    "rule-external-tag", "rule-template", "constraint-unknown-tag", "unsatisfiable-constraint",
    "rule-never-fires", "rules-undo-each-other",
    "nothing-to-offer", "missing-description", "near-duplicate", "mixed-separators",
    # Its changes since a base
    "namespace-removed", "value-removed", "pattern-removed", "max-tightened",
    "required-tightened", "alias-removed", "pattern-changed", "constraint-added",
    "unreadable-base",
    # An agent's config, which can also have an audit's codes
    "bad-config", "bad-include", "unset-variable", "template-in-closed-list",
    "per-conversation-tag", "misspelt-key", "contradicts-contract", "unsupported-key",
    "recall-template", "bad-mode", "likely-typo",
    # The bank contract, which can also have the codes for a file's shape and an audit's
    "misnamed-contract", "unknown-setting", "credential-setting", "no-reflect-budget",
    "duplicate-directive", "bad-label-export", "labels-tag-facts",
]  # fmt: skip


@value
class Finding:
    """One problem in a registry, a config or a document, and where it is."""

    OMITS_NONE = True

    code: str
    severity: Severity
    message: str
    document: str | None = None
    tag: str | None = None
    namespace: str | None = None
    file: str | None = None
    line: int | None = None
    target: str | None = None
    """The target's name, in a report that covers several."""
    in_use: bool | None = None
    """True if it is a warning only because its document was touched within `--idle`."""

    @property
    def place(self) -> str:
        """Where to look: `file:line` if there is a file, or else the document's id."""
        if self.file is None:
            return self.document or ""
        return self.file if self.line is None else f"{self.file}:{self.line}"

    @property
    def subject(self) -> str:
        """What it is about, as `target: document`, with whichever of the two it has."""
        return ": ".join(filter(None, (self.target, self.document)))

    @property
    def sentence(self) -> str:
        """The subject and the message, for formats with no field for a document."""
        return ": ".join(filter(None, (self.subject, self.message)))


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings that are errors, leaving out the warnings."""
    return [finding for finding in findings if finding.severity == "error"]
