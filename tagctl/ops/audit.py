"""`tagctl audit`: what is wrong with a corpus's tags. It reads one listing and writes nothing."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from tagctl.errors import InputError, TagctlError, did_you_mean
from tagctl.findings import Finding
from tagctl.ops.banks import across
from tagctl.ops.deployment import Deployment
from tagctl.ops.ledger import Ledger
from tagctl.ops.outputs import output_path
from tagctl.ops.scan import Audit, blank, scan
from tagctl.registry.model import Registry
from tagctl.state.baseline import Identity, identity, is_baseline, load_baseline, save_baseline
from tagctl.targets import BANKS_PATH, is_glob


def audit(
    deployment: Deployment,
    target: str | None = None,
    *,
    all_targets: bool = False,
    baseline: Path | str | None = None,
    write_baseline: Path | str | None = None,
    min_coverage: Mapping[str, float] | None = None,
    facts: bool = False,
    allow_empty: bool = False,
) -> Audit:
    """`all_targets` covers every target in tagctl.toml. Each target must meet `min_coverage`."""
    floors = _floors(deployment.registry, min_coverage or {})
    if baseline is not None and write_baseline is not None:
        raise InputError("--write-baseline accepts every finding, so it cannot go with --baseline.")
    if all_targets and (target or not deployment.config.targets):
        raise InputError("--all takes no target: it audits those that tagctl.toml names, if any.")
    known = set() if baseline is None else load_baseline(deployment.root / baseline)
    out = write_baseline and output_path(deployment, write_baseline, "baseline", is_baseline)
    if all_targets:
        result = _scan_all(deployment, facts, allow_empty)
    else:
        result = _scan(deployment, target, facts, allow_empty)
        if facts and not result.has_facts:
            raise InputError(
                f"--facts: {result.target} keeps no facts, so there are none to check."
            )
    # A baseline that lacked a target would fail on all of that target's old findings.
    if out and not result.failures:
        save_baseline(out, result.ledger)
        result.wrote_baseline, known = out, load_baseline(out)
    if known:
        _subtract(known, result)
    for label, part in result.parts.items() if result.parts or all_targets else [(None, result)]:
        result.ledger.extend(_low_coverage(part, floors, label))
    return result


def _scan(deployment: Deployment, target: str | None, facts: bool, allow_empty: bool) -> Audit:
    resolved = deployment.target_or_glob(target)
    if not is_glob(resolved):
        return scan(deployment, resolved, facts, allow_empty)
    whole = blank(deployment, str(resolved))
    banks = deployment.banks(resolved)
    across(banks, lambda bank: scan(deployment, bank, facts, True), whole.absorb, whole)
    whole.require_documents(resolved, allow_empty)
    whole.parts = dict(sorted(whole.parts.items()))
    return whole


def _scan_all(deployment: Deployment, facts: bool, allow_empty: bool) -> Audit:
    """One target that cannot be read does not stop the rest."""
    whole = blank(deployment, "every target in tagctl.toml")
    for name in deployment.config.targets:
        try:
            part = _scan(deployment, name, facts, allow_empty)
        except TagctlError as error:
            whole.failures[name] = error
        else:
            whole.absorb(name, part)
    return whole


def _floors(registry: Registry, given: Mapping[str, float]) -> dict[str, float]:
    floors = {}
    for name, percent in given.items():
        namespace = registry.find_namespace(name)
        if namespace is None:
            hint = did_you_mean(name, registry.namespaces)
            raise InputError(f'--min-coverage: the registry has no namespace "{name}".{hint}')
        if not 0 <= percent <= 100:
            raise InputError(f"--min-coverage: {name} needs a percentage from 0 to 100.")
        floors[namespace.name] = percent
    return floors


def _low_coverage(part: Audit, floors: Mapping[str, float], label: str | None) -> Iterator[Finding]:
    for name in (name for name, floor in floors.items() if part.percent(name) < floor):
        have = f"{part.coverage[name].documents:,} of {part.checked:,} documents"
        message = f"{name} is on {have}, below the minimum of {floors[name]:g}%"
        yield Finding("low-coverage", "error", message, namespace=name, target=label)


def _subtract(known: set[Identity], result: Audit) -> None:
    if not (result.parts or result.failures) and BANKS_PATH in result.target:
        # A glob's baseline serves each of its banks too.
        own = ("", unquote(result.target.rpartition("/")[2]))
        known = {("", *each[1:]) for each in known if each[0] in own}
    new, fixed = Ledger(), {each for each in known if each[0] not in result.failures}
    for finding in result.ledger:
        if (which := identity(finding)) in known:
            fixed.discard(which)
        else:
            new.extend([finding])
    result.baselined, result.fixed = len(result.ledger) - len(new), len(fixed)
    result.ledger = new
