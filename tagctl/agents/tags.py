"""Check the tags in an agent's config: those it stamps, recalls by, and scopes by."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tagctl.findings import Finding, Severity
from tagctl.policy.check import BROKEN_CONSTRAINT, TOO_MANY_VALUES, Violation, check
from tagctl.policy.explain import explain
from tagctl.registry.model import Defect, Namespace, Registry
from tagctl.registry.selectors import why_likely_typo, why_unmatched
from tagctl.util.patterns import glob_matches

_PLACEHOLDER = re.compile(r"\$?\{\{?\s*[\w.]+\s*\}\}?|\$[A-Z_][A-Z0-9_]*")
_PER_CONVERSATION = re.compile(r"(?i)session|conversation|thread|task.?id|timestamp|run.?id|uuid")
# What a placeholder may turn out to be. A template passes if the registry allows any of them.
_SAMPLE_NAMES = ("name", "NAME", "1", "1.2.3")
_SAMPLE_TIMES = ("2026-03-01T09:00:06Z", "2026-03-01", "1772355606")
_SAMPLE_IDS = ("3f2b8c1e-7a4d-4e9b-b1c2-5d6e7f8a9b0c", "1772355606000", "ses_3f2b8c1e7a4d4e9b")


@dataclass(frozen=True, slots=True)
class Stamp:
    """One tag in an agent's config, and where it is written. It may be a template."""

    tag: str
    file: str
    line: int
    unset: tuple[str, ...] = ()
    """Variables in it whose values are not known here."""
    escaped: bool = False
    """It was written with `$${NAME}`, so what looks like a placeholder is plain text."""

    @property
    def placeholders(self) -> list[str]:
        """The parts that the agent fills in when it runs, such as `{session_id}`."""
        return [] if self.escaped else _PLACEHOLDER.findall(self.tag)

    @property
    def is_per_conversation(self) -> bool:
        """Whether each conversation gives it another value."""
        return any(map(_PER_CONVERSATION.search, self.placeholders))

    def finding(self, code: str, message: str, severity: Severity = "error") -> Finding:
        """Make a finding about this tag, at its place in the config."""
        return Finding(str(code), severity, message, tag=self.tag, file=self.file, line=self.line)


def check_stamps(registry: Registry, stamps: Sequence[Stamp]) -> Iterator[Finding]:
    """Check tags that an agent puts on one document together, singly and as a set.

    A required namespace is not asked of a config, since a sweep can fill it.
    """
    for stamp in stamps:
        yield from _check_tag(registry, stamp)
    by_canonical_tag = {registry.read(stamp.tag).canonical: stamp for stamp in stamps}
    for violation in check(registry, by_canonical_tag):
        if violation.code in (TOO_MANY_VALUES, BROKEN_CONSTRAINT):
            last = [stamp for tag, stamp in by_canonical_tag.items() if tag in violation.tags][-1]
            yield last.finding(violation.code, explain(registry, violation))


def check_filter(registry: Registry, stamps: Sequence[Stamp]) -> Iterator[Finding]:
    """Check the tags that an agent recalls by, singly, since no document need have them all."""
    tags = {stamp.tag for stamp in stamps}
    for stamp in stamps:
        # An old spelling beside the new one finds what has not been repaired yet.
        if registry.read(stamp.tag).replacement not in tags:
            yield from _check_recalled(registry, stamp)


def check_scope(registry: Registry, stamps: Sequence[Stamp]) -> Iterator[Finding]:
    """Check the tags and globs of an observation scope, singly."""
    for stamp in stamps:
        if "*" not in stamp.tag:
            yield from _check_tag(registry, stamp)
        elif problem := why_unmatched(registry, stamp.tag):
            yield stamp.finding(registry.read(stamp.tag).defect or Defect.UNKNOWN_VALUE, problem)


def _check_recalled(registry: Registry, stamp: Stamp) -> Iterator[Finding]:
    if len(stamp.placeholders) > len(stamp.unset):
        message = (
            f'"{stamp.tag}" is sent as it is written, since no client fills in a recall\'s tags. '
            "Write the value itself."
        )
        yield stamp.finding("recall-template", message)
    else:
        yield from _check_tag(registry, stamp)


def _check_tag(registry: Registry, stamp: Stamp) -> Iterator[Finding]:
    if stamp.placeholders:
        yield from _check_template(registry, stamp)
    elif defect := registry.read(stamp.tag).defect:
        yield stamp.finding(defect, explain(registry, Violation(defect, stamp.tag)))
    elif problem := why_likely_typo(registry, stamp.tag):
        yield stamp.finding("likely-typo", problem, "warning")


def _check_template(registry: Registry, stamp: Stamp) -> Iterator[Finding]:
    """Check a tag that has placeholders, as far as its fixed parts allow."""
    for name in stamp.unset:
        message = (
            f'{name} is unset here or named like a secret, so "{stamp.tag}" was only partly '
            "checked. "
            "Where the agent lacks it, the tag is used as written."
        )
        yield stamp.finding("unset-variable", message, "warning")
    name, colon, _ = stamp.tag.partition(":")
    if not colon:
        if not stamp.unset and not (registry.spec.bare and _may_be_valid(registry, stamp)):
            yield _template_finding(registry, stamp, Defect.UNKNOWN_BARE)
    elif not _PLACEHOLDER.search(name):
        namespace = registry.find_namespace(name)
        if namespace is None:
            yield _template_finding(registry, stamp, Defect.UNKNOWN_NAMESPACE)
        else:
            yield from _check_template_value(registry, namespace, stamp)


def _check_template_value(
    registry: Registry, namespace: Namespace, stamp: Stamp
) -> Iterator[Finding]:
    """Check the part after the colon of a template whose namespace is known."""
    name, _, value = stamp.tag.partition(":")
    if namespace.spec.deprecated:
        message = f'"{stamp.tag}": {name} is deprecated'
        if namespace.spec.replaced_by:
            message += f" in favour of {namespace.spec.replaced_by}"
        yield stamp.finding(Defect.DEPRECATED, message)
    elif name != namespace.name:
        yield stamp.finding(Defect.ALIASED, f'"{stamp.tag}" should be {namespace.tag(value)}')
    elif namespace.spec.pattern is not None:
        if not _may_be_valid(registry, stamp):
            message = (
                f'"{stamp.tag}" will not match the pattern of {name}, {namespace.spec.pattern}'
            )
            yield stamp.finding(Defect.MALFORMED, message)
    elif not any(glob_matches(_PLACEHOLDER.sub("*", value), v) for v in namespace.spec.values):
        yield stamp.finding(Defect.UNKNOWN_VALUE, f'"{stamp.tag}" can never be a value of {name}')
    elif not stamp.unset:
        message = f'"{stamp.tag}" can take any value, but {name} is a closed list. Add a pattern.'
        yield stamp.finding("template-in-closed-list", message, "warning")


def _may_be_valid(registry: Registry, stamp: Stamp) -> bool:
    """Return whether some likely value of its placeholders makes a template a valid tag."""
    samples: tuple[str, ...]
    if all(map(_PER_CONVERSATION.search, stamp.placeholders)):
        samples = _SAMPLE_TIMES if "timestamp" in stamp.tag.lower() else _SAMPLE_IDS
    elif _PLACEHOLDER.fullmatch(stamp.tag.rpartition(":")[2]):
        return True  # Nothing in it is fixed.
    else:
        samples = _SAMPLE_NAMES + _SAMPLE_TIMES + _SAMPLE_IDS
    return any(registry.read(_PLACEHOLDER.sub(each, stamp.tag)).defect is None for each in samples)


def _template_finding(registry: Registry, stamp: Stamp, defect: Defect) -> Finding:
    reading = registry.read(stamp.tag)
    if reading.defect is defect:
        return stamp.finding(defect, explain(registry, Violation(defect, stamp.tag)))
    return stamp.finding(defect, f'"{stamp.tag}" will not be a tag that the registry allows')
