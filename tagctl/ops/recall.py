"""`tagctl recall`: what an agent would get, what tags hide from it, and tests of both."""

from dataclasses import dataclass, field
from pathlib import Path

from tagctl.bank.recall_tests import TOP, add_test, filter_for
from tagctl.config import RecallFilter
from tagctl.deployment.deployment import Deployment
from tagctl.deployment.recall import RecallSettings
from tagctl.engine.explainer import Expected, Explainer, Hit
from tagctl.engine.recall import Recaller, failure_of, guard_warnings
from tagctl.engine.session import open_session
from tagctl.errors import InputError
from tagctl.findings import Finding
from tagctl.util.files import display_path


@dataclass
class RecallResult:
    """What one query finds, and what would have ranked as high but for its tags."""

    target: str
    query: str
    filter: RecallFilter | None
    results: list[Hit]
    hidden: list[Hit]
    expected: Expected | None = None
    saved: Path | None = None
    warnings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class TestOutcome:
    """How one recall test ended."""

    query: str
    passed: bool
    why: str | None
    line: int
    explain: tuple[str, ...]
    """The flags with which `tagctl recall` explains it."""


@dataclass
class TestsResult:
    """How a target's recall tests ended."""

    JSON_KEYS = "target file tests findings"

    target: str
    file: Path
    tests: list[TestOutcome]
    findings: list[Finding]
    """An error for each test that failed, and the warnings. None has a document's text."""
    name: str
    """The target as a command would name it."""


def recall(
    deployment: Deployment,
    target: str | None,
    query: str,
    *,
    filter: str | None = None,
    expect: str | None = None,
    top: int = TOP,
    save: bool = False,
) -> RecallResult:
    """Show what an agent would recall, and what its tags hide. The store is only read.

    Args:
        deployment: The folder with the registry.
        target: A bank, or a name in tagctl.toml. With None, `default_target`.
        query: What the agent asks.
        filter: The agent's filter as `--recall` takes it, or its name in tagctl.toml.
        expect: A document that should be recalled.
        top: How many results count.
        save: Add the query and `expect` to the recall tests.
    """
    if save and expect is None:
        raise InputError("--save needs --expect: name the document that the test must find.")
    if not any(map(str.isalnum, query)):
        raise InputError("the query has no word in it.")
    asked = filter_for(filter, deployment.config.recall) if filter else None
    resolved = deployment.target(target)
    with open_session(deployment, resolved, lock=False) as session:
        explainer = Explainer(session, asked, target)
        results = explainer.recaller.results(query, asked)
        candidates = explainer.recaller.candidates(query, asked)
        shown = [explainer.hit(each, rank) for rank, each in enumerate(results[:top], start=1)]
        hidden = explainer.hidden(results, candidates, top)
        result = RecallResult(str(resolved), query, asked, shown, hidden)
        if expect is not None:
            result.expected = explainer.expected(expect, results, candidates, top)
        result.warnings = explainer.unknown_tags()
        result.warnings += guard_warnings(deployment.root, session.reader, resolved)
    if save:
        given = {
            "query": query,
            "recall": filter,
            "finds": [expect],
            "top": top != TOP and str(top),
        }
        result.saved = _save(deployment, target, {k: v for k, v in given.items() if v})
    return result


def run_tests(deployment: Deployment, target: str | None = None) -> TestsResult:
    """Run a bank's tests in taxonomy/recall_tests.yaml. The store is only read.

    Args:
        deployment: The folder with the tests.
        target: A bank, or a name in tagctl.toml. By default, `default_target`.
    """
    settings, resolved = RecallSettings(deployment), deployment.target(target)
    tests = settings.tests_for(resolved)
    with open_session(deployment, resolved, lock=False) as session:
        recaller = Recaller(session.registry, session.reader, resolved)
        if not tests:
            raise InputError(
                f"{display_path(settings.path)} has no test for {resolved}, so nothing was "
                "checked. Add one with: tagctl recall TARGET QUERY --expect ID --save"
            )
        outcomes = recaller.run(tests, {document.id for document in session.documents()})
        warnings = guard_warnings(deployment.root, session.reader, resolved)
    found = [TestOutcome(t.query, why is None, why, t.line, t.flags) for t, why in outcomes]
    errors = [failure_of(t, why, settings.path) for t, why in outcomes if why]
    name = target or deployment.config.default_target or str(resolved)
    return TestsResult(str(resolved), settings.path, found, [*errors, *warnings], name)


def _save(deployment: Deployment, target: str | None, fields: dict[str, object]) -> Path:
    settings, resolved = RecallSettings(deployment), deployment.target(target)
    default = deployment.config.default_target
    is_another = default is not None and str(deployment.resolve(default)) != str(resolved)
    if is_another or len(deployment.config.targets) > 1:
        fields["target"] = target or default
    wanted = (fields["query"], fields.get("recall"), fields["finds"], fields.get("top", str(TOP)))
    if wanted not in [
        (t.query, t.spelling, t.finds, str(t.top)) for t in settings.tests_for(resolved)
    ]:
        add_test(settings.path, fields)
    return settings.path
