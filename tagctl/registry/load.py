"""Read a registry file into a Registry, or into the findings that say why it cannot be."""

from dataclasses import dataclass
from pathlib import Path

from tagctl.errors import InputError
from tagctl.findings import Finding, LintCode, errors_in
from tagctl.registry.lint import lint_logic, lint_style, lint_vocabulary
from tagctl.registry.model import Registry
from tagctl.registry.source import Source, Unparsable, parse_yaml
from tagctl.registry.validate import validate
from tagctl.util.files import MEGABYTE, UnreadableFile, display_path, read_text
from tagctl.util.invisible import invisible_in_yaml

REGISTRY_PATH = Path("taxonomy/registry.yaml")
MAX_BYTES = 5 * MEGABYTE


@dataclass(frozen=True)
class Inspection:
    """The result of reading a registry: its findings, and as much of it as could be used."""

    source: Source
    salvaged: Registry | None = None
    """Whatever had the right shape. Only good for more linting."""
    whole: bool = False
    """Whether nothing had to be dropped to salvage it."""

    @property
    def findings(self) -> list[Finding]:
        """Everything that was found wrong, in order of line."""
        return self.source.sorted_findings

    def registry(self) -> Registry:
        """Return the registry, or raise InputError if it has an error."""
        errors = _fatal(self.findings)
        errors.sort(key=lambda each: each.code != "syntax")  # It may be the cause of the others.
        if self.salvaged is not None and not errors:
            return self.salvaged
        raise first_of(errors)


def first_of(errors: list[Finding]) -> InputError:
    """Make an InputError that gives the first of these errors, and says how many there are."""
    more = f" Run `tagctl lint` to see all {len(errors)} errors." if len(errors) > 1 else ""
    return InputError(f"{errors[0].place}: {errors[0].message}{more}")


def read_yaml(path: Path) -> str:
    """Read a YAML file's text, raising Unparsable if it is too large or is not text."""
    try:
        return read_text(path, MAX_BYTES)
    except UnreadableFile as error:
        code: LintCode = "syntax" if error.line else "too-large"
        raise Unparsable(code, error.problem, error.line or 1) from None


def load_registry(path: Path) -> Registry:
    """Read the registry at a path, or raise InputError at its first error."""
    return inspect_file(path).registry()


def inspect_file(path: Path) -> Inspection:
    """Read and lint the registry at a path. Faults in its content are findings, not raised."""
    if not path.exists():
        raise InputError(
            f"there is no registry at {display_path(path)}. "
            "Run `tagctl init` to make one, or name another with --registry."
        )
    try:
        return inspect_text(read_yaml(path), display_path(path))
    except Unparsable as error:
        return _unparsable(display_path(path), error)


def inspect_text(text: str, file: str) -> Inspection:
    """Parse and lint a registry's text. `file` is the name that its findings carry."""
    source = Source(file)
    try:
        validated = validate(parse_yaml(text, source), source)
    except Unparsable as error:
        return _unparsable(file, error)
    if validated is None:
        _name_invisible(text, source)
        return Inspection(source)
    spec, dropped = validated
    registry = Registry(spec)
    source.accepted = {("namespaces", n): [*ns.lint_ignore] for n, ns in spec.namespaces.items()}
    lint_vocabulary(registry, source, dropped)
    lint_style(registry, source)
    lint_logic(registry, source, dropped)
    _name_invisible(text, source)
    return Inspection(source, registry, whole=not dropped)


def _fatal(findings: list[Finding]) -> list[Finding]:
    # A rule that does nothing harms nothing, so it does not stop a registry loading.
    harmless = ("rule-template", "rule-never-fires")
    return [each for each in errors_in(findings) if each.code not in harmless]


def _name_invisible(text: str, source: Source) -> None:
    """Report an invisible character that may have made valid YAML of another shape."""
    lines = [each.line or 1 for each in _fatal(source.findings)]
    if lines and (hidden := invisible_in_yaml(text, lines)):
        line, advice = hidden
        source.findings.append(
            Finding("syntax", "error", f"{advice}.", file=source.file, line=line)
        )


def _unparsable(file: str, error: Unparsable) -> Inspection:
    return Inspection(Source(file, findings=[error.finding(file)]))
