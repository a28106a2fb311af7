"""`tagctl lint`: check the registry, its changes, the contract and agents' configs. Offline."""

import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagctl.agents.bank_settings import contradictions
from tagctl.agents.config import ConfigLoader, Variables
from tagctl.agents.settings import ConfigTags
from tagctl.agents.tags import check_filter, check_scope, check_stamps
from tagctl.bank.contract.load import (
    CONTRACT_PATH,
    inspect_contract,
    is_present,
    misnamed_contracts,
    misnamed_finding,
)
from tagctl.bank.contract.model import Contract
from tagctl.bank.recall_tests import TESTS_PATH, read_tests
from tagctl.config import Config
from tagctl.deployment.deployment import Deployment
from tagctl.errors import InputError, Refused, did_you_mean
from tagctl.findings import Finding, errors_in
from tagctl.gate import guarded_banks
from tagctl.policy.check import Violation
from tagctl.policy.explain import explain
from tagctl.registry.diff import Difference, differences, lint_changes
from tagctl.registry.load import MAX_BYTES, Inspection, inspect_file, inspect_text
from tagctl.registry.model import Registry
from tagctl.targets import FORMS, is_target
from tagctl.util.files import decode, display_path, plain_line_ends, resolve


@dataclass
class LintResult:
    """What was checked, and the findings."""

    JSON_KEYS = "registry contract configs changes findings notes"

    registry: str
    namespaces: int = 0
    configs: list[str] = field(default_factory=list)
    base: str | None = None
    changes: list[Difference] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    contract: str | None = None
    """The bank contract's file, if there is one."""
    notes: list[str] = field(default_factory=list)
    """What is worth knowing, and fails no check."""


def lint(
    deployment: Deployment,
    files: Sequence[Path | str] = (),
    base: str | None = None,
    *,
    allow_empty: bool = False,
) -> LintResult:
    """Check the registry and the bank contract. One that does not load gives findings here.

    Args:
        deployment: The folder with the registry.
        files: Agents' JSON configs, whose tags and bank settings are checked too.
        base: A git ref or a file with an earlier registry, to check the changes since.
        allow_empty: Accept a config with no tags.
    """
    _check_targets(deployment.config)
    contract = deployment.root / CONTRACT_PATH
    misnamed = misnamed_contracts(contract, deployment.root, deployment.registry_path)
    configs = _config_paths(deployment, files, [deployment.registry_path, contract, *misnamed])
    inspection = inspect_file(deployment.registry_path)
    registry = inspection.salvaged
    result = LintResult(inspection.source.file, configs=[*map(display_path, configs)], base=base)
    result.namespaces = len(registry.namespaces) if registry else 0
    if base is not None:
        result.changes = _compare(deployment, inspection, base)
    result.findings = inspection.findings
    terms = Contract()
    if is_present(contract):
        result.contract = display_path(contract)
        terms, findings = inspect_contract(contract, registry)
        result.findings += findings
    result.findings += [misnamed_finding(path, contract) for path in misnamed]
    result.findings += _check_recall_tests(deployment, registry)
    if registry and registry.hidden and not _names_guarded_banks(deployment.root):
        message = (
            f"the registry hides {', '.join(registry.hidden)}, and only the guard can do that. "
            "Name your banks in GUARD_BANKS, in taxonomy/apply_gate.py."
        )
        result.notes.append(message)
    for path in configs:
        found = dict.fromkeys(_check_config(registry, terms, path, deployment.root, allow_empty))
        result.findings += sorted(found, key=lambda finding: (finding.file, finding.line))
    return result


def _check_recall_tests(deployment: Deployment, registry: Registry | None) -> list[Finding]:
    """Return the faults in the recall tests, and a warning for each unknown tag in a filter."""
    path = deployment.root / TESTS_PATH
    tests, findings = read_tests(path, deployment.config.recall)
    if registry is None:
        return findings
    for test in tests:
        for reading in map(registry.read, test.recall.tags if test.recall else ()):
            if reading.defect and not reading.repairable:
                message = explain(registry, Violation(reading.defect, reading.tag))
                found = Finding(str(reading.defect), "warning", message, tag=reading.tag)
                findings.append(replace(found, file=display_path(path), line=test.line))
    return findings


def _names_guarded_banks(root: Path) -> bool:
    try:
        return bool(guarded_banks(root))
    except Refused:
        return False


def _check_targets(config: Config) -> None:
    """Raise for a bad target in tagctl.toml, which should fail in CI and not in a sweep."""
    for name, entry in config.targets.items():
        if not is_target(entry.target):
            raise InputError(f"tagctl.toml: targets.{name} is not a target. Give {FORMS}.")
    default = config.default_target
    if default is not None and default not in config.targets and not is_target(default):
        hint = did_you_mean(default, config.targets)
        raise InputError(f"tagctl.toml: default_target names no target.{hint}")


def _config_paths(
    deployment: Deployment, files: Sequence[Path | str], checked_anyway: Sequence[Path]
) -> list[Path]:
    paths = []
    for path in dict.fromkeys(resolve(deployment.root, file) for file in files):
        if not path.is_file():
            raise InputError(f"there is no file {display_path(path)}, so nothing was checked.")
        if any(path == each.resolve() for each in checked_anyway):
            continue
        if path.suffix.lower() in (".yaml", ".yml"):
            raise InputError(
                f"{display_path(path)} is not JSON. To lint a registry, give --registry. "
                f"A bank contract is read only from {CONTRACT_PATH.as_posix()}."
            )
        paths.append(path)
    return paths


def _compare(deployment: Deployment, inspection: Inspection, base: str) -> list[Difference]:
    before, new = inspect_base(deployment, base), inspection.salvaged
    # A part dropped for its shape would be taken for a change.
    if new is None or not inspection.whole:
        return []
    if before is None or before.salvaged is None or not before.whole:
        # Not an error, or the commit that adds or mends the registry could never pass.
        cause = (
            f"does not load ({errors_in(before.findings)[0].place})" if before else "is not there"
        )
        message = f"at {base} the registry {cause}, so nothing was compared."
        inspection.source.report("unreadable-base", (), message, "warning")
        return []
    lint_changes(before.salvaged, new, inspection.source)
    return differences(before.salvaged, new)


def _check_config(
    registry: Registry | None, contract: Contract, path: Path, cwd: Path, allow_empty: bool
) -> Iterator[Finding]:
    config, file = ConfigLoader(path), display_path(path)
    variables = Variables(config.data, cwd, path)
    tags = ConfigTags(config.data, variables, file)
    findings = [*config.findings, *tags.findings]
    findings += contradictions(config.data, variables, contract, file)
    if tags.is_empty and not (errors_in(findings) or allow_empty):
        hints = "".join(f" {each.place}: {each.message}" for each in findings)
        raise InputError(
            f"{file} has no tag in a retainTags or a recallTags, so no tag was checked.{hints} "
            "If that is expected, pass --allow-empty."
        )
    yield from findings
    if registry:
        yield from (each for stamps in tags.stamped for each in check_stamps(registry, stamps))
        yield from (each for stamps in tags.recalled for each in check_filter(registry, stamps))
        yield from (each for stamps in tags.scopes for each in check_scope(registry, stamps))


def inspect_base(deployment: Deployment, base: str) -> Inspection | None:
    """Read the registry from a file or a git ref. None if it is newer than the ref."""
    if (deployment.root / base).is_file():
        inspection = inspect_file(deployment.root / base)
        if not inspection.whole:
            inspection.registry()  # Raises, with the place.
        return inspection
    path = deployment.registry_path.resolve()
    commit = _git(path.parent, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
    if commit is None:
        raise InputError(
            f'--base: "{base}" is neither a file nor a commit of the repository that holds the '
            "registry. In CI, fetch it first: a shallow clone lacks other branches."
        )
    content = _git(path.parent, "cat-file", "blob", f"{commit.decode().strip()}:./{path.name}")
    if content is None:
        return None
    name = f"{base}:{path.name}"
    if len(content) > MAX_BYTES:
        raise InputError(f"--base: {name} is over the size limit of a registry.")
    return inspect_text(plain_line_ends(decode(content, name)), name)


def _git(folder: Path, *arguments: str) -> bytes | None:
    try:
        result = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    except FileNotFoundError:
        raise InputError("--base names no file, and git is not installed to look it up.") from None
    return result.stdout if result.returncode == 0 else None
