"""`tagctl audit`: what is wrong with a store's tags. It reads one listing and changes no tag."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from tagctl.bank.checks import strict_filter_findings
from tagctl.bank.contract.drift import drift, governed
from tagctl.deployment.deployment import Deployment, output_path
from tagctl.engine.bank_audit import BankAudit
from tagctl.engine.fanout import Figures, Selection, Summed, for_each, for_each_target
from tagctl.engine.finding_log import FindingLog
from tagctl.engine.idle import excused, is_recent, require_times
from tagctl.engine.privacy.documents import PrivateDocuments
from tagctl.engine.recorder import Recorder
from tagctl.engine.session import open_store, require_some
from tagctl.errors import InputError, did_you_mean
from tagctl.findings import Finding
from tagctl.policy.document import Document
from tagctl.policy.explain import findings_for, with_ways_on
from tagctl.policy.vocabulary import Vocabulary, survey, unscoped_names
from tagctl.reconcile.editor import TagEditor
from tagctl.reconcile.plan import open_namespaces
from tagctl.reconcile.prior import Prior
from tagctl.registry.model import Registry
from tagctl.state.audit_record import AuditCounts
from tagctl.state.baseline import Identity, identity, is_baseline, load_baseline, save_baseline
from tagctl.state.skips import Skip, load_skips
from tagctl.stores.interface import HasFacts, LeftOut, read_subjects
from tagctl.targets import BANKS_PATH, PathTarget, Target
from tagctl.util.files import display_path

# Documents with the same tags are counted together, up to this many sets at a time.
_MOST_SETS = 20_000
# They only choose the command to suggest, and cost several times as much as the check.
_MOST_DRAFTS = 10_000


@dataclass(slots=True)
class Coverage:
    """How many documents have a tag in one namespace."""

    required: bool
    documents: int = 0
    """Those with a value that the registry knows, however it is spelt."""


@dataclass
class AuditResult(Summed):
    """A store's findings, with its counts of documents and tags."""

    JSON_KEYS = (
        "target targets=figures failures documents untagged skipped=skip_count left_out "
        "coverage=shares left_out_paths baselined fixed recent without_times recorded tag_sets "
        "singletons synonyms per_document tags=sorted_tags findings=finding_log"
    )

    target: str
    registry: Registry
    registry_file: str
    coverage: dict[str, Coverage]
    documents: int = 0
    untagged: int = 0
    unreadable: int = 0
    """Documents that are not skipped, and whose tags could not be read."""
    set_hashes: set[int] = field(default_factory=set)
    has_facts: bool = False
    is_glob: bool = False
    """Whether its parts are the banks of one glob, and not the targets of tagctl.toml."""
    parts: dict[str, "AuditResult"] = field(default_factory=dict)
    """By name, when the audit covers several targets. Their findings and tags are the whole's."""
    tags: Counter[str] = field(default_factory=Counter)
    unscoped: Counter[str] = field(default_factory=Counter)
    """For each namespace, how many of its tags are on documents whose scopes leave them out."""
    finding_log: FindingLog = field(default_factory=FindingLog)
    skipped: list[Skip] = field(default_factory=list)
    left_out_paths: dict[str, list[str]] = field(default_factory=dict)
    """The files and folders in the store that are not documents, under each reason."""
    baselined: int = 0
    """Findings left out because the baseline has them."""
    fixed: int = 0
    """Entries of the baseline that no longer occur."""
    wrote_baseline: Path | None = None
    recent: int = 0
    """Findings that are warnings only because of `idle`."""
    without_times: list[str] = field(default_factory=list)
    """The targets to which `idle` could not apply, so that their errors stay errors."""
    recorded: Path | None = None
    """The record to which this audit's counts were added."""
    history: list[AuditCounts] = field(default_factory=list)
    """This target's audits in the record, oldest first."""
    repairable: bool = False
    """Whether a plan would mend some finding with no model."""
    sweepable: bool = False
    drifted: bool = False

    @cached_property
    def findings(self) -> list[Finding]:
        """Every finding, loaded into memory. `finding_log` gives them one at a time."""
        return list(self.finding_log)

    @property
    def checked(self) -> int:
        """The documents that are not skipped."""
        return self.documents - len(self.skipped)

    @property
    def left_out(self) -> int:
        """How many files and folders in the store are not documents."""
        return sum(map(len, self.left_out_paths.values()))

    @property
    def tag_sets(self) -> int:
        """How many different sets of tags the documents have."""
        return len(self.set_hashes)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """What the tags in use say of the vocabulary's health."""
        return survey(self.registry, self.tags, self.unscoped)

    @property
    def singletons(self) -> Sequence[str]:
        """The tags that only one document has."""
        return self.vocabulary.singletons

    @property
    def synonyms(self) -> Sequence[tuple[str, str]]:
        """Pairs of tags that seem to mean the same, the rarer first."""
        return self.vocabulary.synonyms

    @property
    def per_document(self) -> Sequence[str]:
        """The namespaces that have nearly a value for each document."""
        return self.vocabulary.per_document

    @property
    def skip_count(self) -> int:
        """How many documents are skipped."""
        return len(self.skipped)

    @property
    def sorted_tags(self) -> dict[str, int]:
        """How many documents have each tag, in the order of the tags."""
        return dict(sorted(self.tags.items()))

    @property
    def shares(self) -> dict[str, dict[str, object]]:
        """Each namespace's coverage, with its percentage."""
        return {
            name: asdict(each) | {"percent": round(self.percent(name), 2)}
            for name, each in self.coverage.items()
        }

    @property
    def figures(self) -> dict[str, dict[str, object]]:
        """Each part's own counts."""
        return {
            name: {
                "target": part.target,
                "documents": part.documents,
                "untagged": part.untagged,
                "skipped": part.skip_count,
                "left_out": part.left_out,
                "coverage": part.shares,
                "errors": self.finding_log.by_target[name]["error"],
                "warnings": self.finding_log.by_target[name]["warning"],
            }
            for name, part in self.parts.items()
        }

    def percent(self, namespace: str) -> float:
        """The share of the checked documents that have a tag in the namespace."""
        return 100 * self.coverage[namespace].documents / self.checked if self.checked else 100.0

    def merge(self, name: str, part: "AuditResult") -> Figures:
        """Add one target's result to this sum, and return the figures to list for it."""

        def label(bank: str | None) -> str:
            return name if bank is None else f"{name}/{bank}"

        self.documents += part.documents
        self.untagged += part.untagged
        self.unreadable += part.unreadable
        self.without_times += [name] if part.without_times else []
        self.set_hashes |= part.set_hashes
        self.has_facts |= part.has_facts
        self.tags.update(part.tags)
        self.unscoped.update(part.unscoped)
        self.skipped += part.skipped
        for reason, paths in part.left_out_paths.items():
            self.left_out_paths.setdefault(reason, []).extend(f"{name}: {each}" for each in paths)
        self.repairable |= part.repairable
        self.sweepable |= part.sweepable
        self.drifted |= part.drifted
        self.finding_log.extend(
            replace(each, target=label(each.target)) for each in part.finding_log
        )
        for namespace, coverage in part.coverage.items():
            self.coverage[namespace].documents += coverage.documents
        self.failures |= {label(bank): error for bank, error in part.failures.items()}
        self.parts |= {label(bank): each for bank, each in part.parts.items()}
        if not part.parts:
            self.parts[name] = replace(
                part, finding_log=self.finding_log, tags=Counter(), set_hashes=set()
            )
        return {"documents": part.documents}


@dataclass(frozen=True)
class _Options:
    """How each target is scanned."""

    facts: bool
    allow_empty: bool
    idle: timedelta | None
    needs_times: bool
    """Whether a store that keeps no times is an error, as it is when it is the only one."""


def _blank(deployment: Deployment, target: str) -> AuditResult:
    registry = deployment.registry
    coverage = {name: Coverage(spec.required) for name, spec in registry.spec.namespaces.items()}
    return AuditResult(target, registry, display_path(deployment.registry_path), coverage)


def _scan(deployment: Deployment, target: Target, options: _Options) -> AuditResult:
    skips = load_skips(deployment.skips_path(target))
    contract = deployment.contract_for(target)
    result = _blank(deployment, str(target))
    scanner = _Scanner(result, target)
    with open_store(target) as reader:
        if options.needs_times:
            require_times(reader, target, options.idle)
        elif options.idle and not reader.keeps_times:
            result.without_times.append(str(target))
        if options.facts:
            reader.confirm()
        bank = None
        if isinstance(reader, HasFacts):
            bank = BankAudit(deployment, target, reader, options.facts)
        result.has_facts = bank is not None
        listed = PrivateDocuments(deployment, target).watch(reader.labelled_documents())
        for document in require_some(listed, target, options.allow_empty):
            result.documents += 1
            result.untagged += document.readable and not document.tags_and_labels
            skip = skips.get(document.id)
            findings = list(bank.examine(document, bool(skip))) if bank else []
            if skip:
                result.skipped.append(skip.model_copy(update={"id": document.id}))
                scanner.count_tags(document.tags_and_labels, 1)
                continue
            result.unreadable += not document.readable
            findings[:0] = scanner.examine(document)
            if findings and is_recent(document, options.idle):
                findings = [excused(finding) for finding in findings]
            result.finding_log.extend(findings)
        scanner.count_sets()
        result.left_out_paths = _by_reason(reader.left_out())
        of_the_bank = list(bank.conclude()) if bank else []
        drifted = list(drift(contract, read_subjects(reader, governed(contract))))
    covered = {name: each.documents for name, each in result.coverage.items()}
    filters = deployment.config.recall
    hiding = strict_filter_findings(result.registry, filters, result.checked, covered)
    result.finding_log.extend([*of_the_bank, *hiding, *drifted])
    result.repairable |= any(each.code == "dependant-outdated-tag" for each in of_the_bank)
    result.drifted = any(each.code.endswith("-drift") for each in drifted)
    return result


def _by_reason(left_out: Iterable[LeftOut]) -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {}
    for each in left_out:
        paths.setdefault(each.reason, []).append(each.path)
    return paths


class _Scanner:
    """Checks one store's documents in turn, and adds their counts to a result."""

    def __init__(self, result: AuditResult, target: Target) -> None:
        self._result = result
        self._registry = result.registry
        self._target = target if isinstance(target, PathTarget) else None
        self._file = self._target and self._target.is_one_file and display_path(self._target.path)
        self._sets: Counter[tuple[str, ...]] = Counter()
        self._drafts_left = _MOST_DRAFTS
        self._prior = Prior(now=datetime.now(UTC))

    def examine(self, document: Document) -> list[Finding]:
        result, target = self._result, self._target
        self._sets[document.tags_and_labels] += 1
        result.unscoped.update(unscoped_names(self._registry, document))
        if len(self._sets) > _MOST_SETS:
            self.count_sets()
        file = self._file or (display_path(target.path / document.id) if target else None)
        findings = findings_for(self._registry, document, file)
        findings = [with_ways_on(self._registry, each) for each in findings]
        if findings and document.reachable and self._drafts_left and not result.sweepable:
            self._look_for_remedy(document)
        return findings

    def count_sets(self) -> None:
        for tags, count in self._sets.items():
            self.count_tags(tags, count)
            readings = map(self._registry.read, tags)
            known = {r.namespace for r in readings if r.replacement or not r.defect}
            for namespace in filter(None, known):
                self._result.coverage[namespace.name].documents += count
        self._sets.clear()

    def count_tags(self, tags: Iterable[str], count: int) -> None:
        distinct = frozenset(tags)
        self._result.set_hashes.add(hash(distinct))
        for tag in distinct:
            self._result.tags[tag] += count

    def _look_for_remedy(self, document: Document) -> None:
        result, draft = self._result, TagEditor(self._registry, document, self._prior)
        self._drafts_left -= 1
        result.repairable |= set(draft.tags) != set(document.tags)
        gaps = open_namespaces(self._registry, [*draft.all_tags, *document.labels])
        result.sweepable |= document.has_text and bool(gaps)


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
    idle: timedelta | None = None,
    record: Path | str | None = None,
) -> AuditResult:
    """Check every document's tags against the registry. Nothing in the store is written.

    Args:
        deployment: The folder with the registry.
        target: A store, a glob of banks or a name in tagctl.toml. By default, `default_target`.
        all_targets: Audit every target in tagctl.toml, in place of `target`.
        baseline: A file of known findings, which are left out.
        write_baseline: Save every finding there as known.
        min_coverage: For some namespaces, the percentage of documents that each target must have.
        facts: Check the tags of a bank's facts, directives and mental models too.
        allow_empty: Accept a target with no documents, or with only skipped ones.
        idle: Report errors as warnings on the documents that were touched within this time.
        record: A file to which a dated line of counts is added, unless a target fails.
    """
    floors = _floors(deployment.registry, min_coverage or {})
    if baseline is not None and write_baseline is not None:
        raise InputError("--write-baseline accepts every finding, so it cannot go with --baseline.")
    if all_targets and (target or not deployment.config.targets):
        raise InputError("--all takes no target: it audits those that tagctl.toml names, if any.")
    known = set() if baseline is None else load_baseline(deployment.root / baseline)
    out = write_baseline and output_path(deployment, write_baseline, "baseline", is_baseline)
    recorder = None
    if record is not None:
        audited = None if all_targets else deployment.target_or_glob(target)
        recorder = Recorder(deployment, record, audited, out or None)
    options = _Options(facts, allow_empty, idle, needs_times=not all_targets)
    if all_targets:
        result = _audit_all(deployment, options)
    else:
        result = _audit_target(deployment, target, options)
        if facts and not result.has_facts:
            raise InputError(
                f"--facts: {result.target} keeps no facts, so there are none to check."
            )
    # A baseline that lacked a target would fail on all of that target's old findings.
    if out and not result.failures:
        save_baseline(out, result.finding_log)
        result.wrote_baseline, known = out, load_baseline(out)
    if known:
        _subtract(known, result)
    for label, part in result.parts.items():
        result.finding_log.extend(_low_coverage(part, floors, label))
    if not (result.parts or all_targets):
        result.finding_log.extend(_low_coverage(result, floors, None))
    if idle:
        result.recent = sum(bool(each.in_use) for each in result.finding_log)
    if recorder:
        _record(result, recorder)
    return result


def _audit_all(deployment: Deployment, options: _Options) -> AuditResult:
    result = for_each(
        {name: name for name in deployment.config.targets},
        lambda name: _audit_target(deployment, name, options),
        _blank(deployment, "every target in tagctl.toml"),
    )
    if len(result.without_times) == len(deployment.config.targets):
        raise InputError("--idle: no target in tagctl.toml records when documents change.")
    return result


def _audit_target(deployment: Deployment, target: str | None, options: _Options) -> AuditResult:
    selection = Selection.of(deployment, deployment.target_or_glob(target))
    for_one = replace(options, allow_empty=options.allow_empty or selection.is_glob)
    whole = for_each_target(
        selection,
        lambda one: _scan(deployment, one, for_one),
        _blank(deployment, str(selection.target)),
    )
    selection.require_documents(whole, options.allow_empty)
    if whole.checked == whole.unreadable and not (whole.failures or options.allow_empty):
        state = "skipped or unreadable" if whole.unreadable else "skipped"
        raise InputError(
            f"every document in {selection.target} is {state}, so nothing was checked. "
            "If that is expected, pass --allow-empty."
        )
    whole.is_glob = selection.is_glob
    whole.parts = dict(sorted(whole.parts.items()))
    return whole


def _record(result: AuditResult, recorder: Recorder) -> None:
    # Counts that lacked a target would look like progress.
    if not result.failures:
        recorder.add(_counts(result, recorder.store))
        result.recorded = recorder.path
    result.history = recorder.history


def _counts(result: AuditResult, store: str) -> AuditCounts:
    severities = result.finding_log.severities
    return AuditCounts(
        kind="audit",
        date=datetime.now(UTC).replace(microsecond=0),
        target=result.target,
        store=store,
        documents=result.documents,
        untagged=result.untagged,
        skipped=len(result.skipped),
        unreadable=result.unreadable,
        errors=severities["error"],
        warnings=severities["warning"],
        baselined=result.baselined,
        recent=result.recent,
        tag_sets=result.tag_sets,
        coverage={name: each.documents for name, each in result.coverage.items()},
    )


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


def _low_coverage(
    part: AuditResult, floors: Mapping[str, float], label: str | None
) -> Iterator[Finding]:
    for name in (name for name, floor in floors.items() if part.percent(name) < floor):
        have = f"{part.coverage[name].documents:,} of {part.checked:,} documents"
        message = f"{name} is on {have}, below the minimum of {floors[name]:g}%"
        yield Finding("low-coverage", "error", message, namespace=name, target=label)


def _subtract(known: set[Identity], result: AuditResult) -> None:
    if not (result.parts or result.failures) and BANKS_PATH in result.target:
        # A glob's baseline serves each of its banks too.
        own = ("", unquote(result.target.rpartition("/")[2]))
        known = {("", *each[1:]) for each in known if each[0] in own}
    new, fixed = FindingLog(), {each for each in known if each[0] not in result.failures}
    for finding in result.finding_log:
        if (which := identity(finding)) in known:
            fixed.discard(which)
        else:
            new.extend([finding])
    result.baselined, result.fixed = len(result.finding_log) - len(new), len(fixed)
    result.finding_log = new
