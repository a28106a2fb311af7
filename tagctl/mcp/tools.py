"""The tools. An agent reads each one's docstring as its description."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from tagctl.bank.recall_tests import filter_for
from tagctl.deployment.deployment import Deployment
from tagctl.engine.fanout import Selection
from tagctl.engine.privacy.screen import Screen, open_screen
from tagctl.errors import InputError
from tagctl.findings import Finding, errors_in
from tagctl.mcp import results
from tagctl.mcp.bounds import MOST_ITEMS, with_text
from tagctl.mcp.results import Problem
from tagctl.mcp.vocabulary import vocabulary_of
from tagctl.ops.agent_ingest import agent_ingest
from tagctl.ops.agent_recall import agent_recall
from tagctl.ops.audit import audit
from tagctl.ops.check import check
from tagctl.ops.find import find
from tagctl.ops.inspect import inspect
from tagctl.policy.typed_tags import refused_to_agents
from tagctl.targets import Target

Tags = Annotated[tuple[str, ...], Field(max_length=100)]
Offset = Annotated[int, Field(ge=0)]


class Tools:
    """The tools for one deployment, target and pinned filter, none of which a call can choose."""

    def __init__(
        self, deployment: Deployment, target: str | None, pinned: str | None = None
    ) -> None:
        self._root, self._registry_path = deployment.root, deployment.registry_path
        self._registry = deployment.registry
        self._target = target
        self._pinned = pinned
        if pinned is not None:
            filter_for(pinned, deployment.config.recall)
        if target is not None:
            deployment.resolve(target)  # Only to raise now, while the operator is looking.

    def deployment(self) -> Deployment:
        """The deployment as its files stand now, so that an edit holds from the next call."""
        deployment = Deployment(self._root, self._registry_path)
        # Caches hold on to every registry that they see, so an unchanged one is used again.
        if deployment.registry.digest == self._registry.digest:
            deployment.registry = self._registry
        self._registry = deployment.registry
        return deployment

    def vocabulary(self, namespace: str = "") -> results.Vocabulary:
        """List the tags that you may give, what each means, and the limits on them.

        Name a `namespace` to get only that one.
        """
        return vocabulary_of(self.deployment().registry, namespace or None)

    def check_tags(self, tags: Tags) -> results.Checked:
        """Say whether you could give these tags to one document, and how to mend them.

        A missing required namespace is only a warning here. `ingest` refuses it, unless the
        front matter or a rule fills it.
        """
        deployment = self.deployment()
        checked = check(deployment, tags)
        findings = [*refused_to_agents(deployment.registry, tags), *checked.findings]
        return results.Checked(
            ok=not errors_in(findings), tags=checked.tags, findings=_problems(findings)
        )

    def recall(
        self, query: str, tags: Tags = (), limit: Annotated[int, Field(ge=1, le=50)] = 10
    ) -> results.Recalled:
        """Search your memory, within a project or whatever else `tags` name.

        A tag keeps out memories that have another value in its namespace, and lets through those
        that have none. Hidden memories, such as superseded ones, are left out.
        """
        deployment, target = self._with_target()
        found = agent_recall(deployment, target, query, tags, self._pinned, limit)
        return results.Recalled.model_validate(found)

    def find_documents(
        self,
        tags: Tags = (),
        exclude: Tags = (),
        any_tag: bool = False,
        limit: Annotated[int, Field(ge=1, le=MOST_ITEMS)] = 50,
        offset: Offset = 0,
    ) -> results.Found:
        """List the ids and tags of the documents that have all of `tags` and none of `exclude`.

        Both take globs, such as `project:*`. With `any_tag`, one of `tags` is enough. `offset`
        skips that many matches.
        """
        if not (tags or exclude):
            raise InputError("give at least one tag in `tags` or `exclude`.")
        deployment, target = self._with_target()
        found = find(
            deployment,
            [target],
            tags=[tag for tag in tags if not tag.startswith("!")],
            exclude=[*exclude, *(tag[1:] for tag in tags if tag.startswith("!"))],
            any_tag=any_tag,
            allow_empty=True,
            hide_private=True,
            enough=offset + limit,
        )
        if found.failures and not found.documents:
            raise next(iter(found.failures.values()))
        unread = [
            Finding("unread-bank", "warning", f"{name} was not searched: {error}")
            for name, error in found.failures.items()
        ]
        total, shown = len(found.matches), found.matches[offset : offset + limit]
        has_more = offset + limit < total
        return results.Found(
            documents=found.documents,
            private=found.private,
            total=total,
            matches=list(map(results.Match.model_validate, shown)),
            warnings=_problems([*unread, *found.warnings]),
            cut=[f"matches: there are {total:,}. Use `offset` for the rest"] if has_more else [],
        )

    def inspect_document(self, id: str, offset: Offset = 0) -> results.Inspected:
        """Show one document: its text, who set each tag, and what is wrong with them.

        Nothing is shown of a private document. A long text comes in pieces: call again with
        `next_offset` as `offset`, until it is null.
        """
        deployment, target = self._with_target()
        with open_screen(deployment, {"": deployment.target(target)}) as screen:
            if screen.hides("", id):
                return results.Inspected(private=True)
            seen = inspect(deployment, target, id) if not screen.lacks("", id) else None
        if seen is None:  # The usual error suggests the nearest id, which may be private.
            raise InputError(f'there is no document "{id}". `find_documents` lists ids.')
        if seen.private:
            return results.Inspected(private=True)
        result = results.Inspected(
            id=seen.id,
            private=seen.private,
            skipped=seen.skip is not None,
            tags=list(map(results.TagOrigin.model_validate, seen.tags)),
            decided=seen.decided,
            facts=[results.Fact.model_validate(each) for each in seen.facts if each.labels],
            findings=_problems(seen.findings),
            history=list(map(results.Event.model_validate, reversed(seen.history))),
        )
        if seen.text is None:
            return result
        return with_text(result, seen.text, offset)

    def audit_summary(self) -> results.Audited:
        """Check every document's tags against the registry, and count what is wrong."""
        deployment, target = self._with_target()
        with open_screen(deployment, _stores(deployment, target), count=True) as screen:
            found = audit(deployment, target, allow_empty=True)
            causes, cut = _causes(found.finding_log, screen)
        failures = screen.failures(found.failures)
        if failures and not found.documents:
            raise next(iter(failures.values()))
        if found.documents == found.unreadable:
            raise InputError("the store has no documents that can be read, so nothing was checked.")
        return results.Audited(
            documents=found.documents,
            private=len(screen.private),
            untagged=found.untagged,
            skipped=len(found.skipped),
            left_out=found.left_out,
            errors=found.finding_log.severities["error"],
            warnings=found.finding_log.severities["warning"],
            failures=[f"{name}: {error}" for name, error in failures.items()],
            coverage=[
                results.Coverage(
                    namespace=name, required=each.required, percent=round(found.percent(name), 2)
                )
                for name, each in found.coverage.items()
            ],
            findings=causes,
            cut=cut,
        )

    def ingest(
        self,
        content: Annotated[str, Field(description="The page's whole text, and not a path.")],
        title: Annotated[str, Field(description="The id is made from it.")] = "",
        tags: Tags = (),
        id: Annotated[str, Field(description="The id exactly, if not the title's.")] = "",
        replace: Annotated[bool, Field(description="Overwrite the page of this id.")] = False,
    ) -> results.Ingested:
        """Store a page in memory with its tags, and read it back. Give a `title` or an `id`.

        The tags in its YAML front matter count too. A page that exists is left alone unless
        `replace` is true, and a private one always is. What a person has decided of a page's
        tags stays. It is safe to repeat a call.
        """
        deployment, target = self._with_target()
        with open_screen(deployment, {"": deployment.target(target)}):
            pass  # A misspelt glob would let the agent replace a private page.
        stored = agent_ingest(
            deployment,
            target,
            content,
            title=title or None,
            id=id or None,
            tags=tags,
            replace=replace,
        )
        draft, warnings = stored.draft, list(stored.warnings)
        if caution := stored.receipt.caution:
            warnings.append(Finding("caution", "warning", caution))
        return results.Ingested(
            id=draft.id,
            action=draft.action,
            tags=list(draft.tags),
            removed=list(draft.change.remove),
            run=stored.receipt.run,
            warnings=_problems(warnings),
        )

    def _with_target(self) -> tuple[Deployment, str]:
        deployment = self.deployment()
        target = self._target or deployment.config.default_target
        if target is None:
            raise InputError(
                "this server has no target, so only vocabulary and check_tags work. "
                "The operator can name one, as in `tagctl mcp TARGET`."
            )
        return deployment, target


def _problems(findings: Iterable[Finding]) -> list[Problem]:
    return list(map(Problem.model_validate, findings))


def _stores(deployment: Deployment, target: str) -> dict[str, Target]:
    """Return the target's stores, each under the name that its findings have, if any."""
    selection = Selection.of(deployment, deployment.target_or_glob(target))
    if selection.is_glob:
        return {bank.bank: bank for bank in selection.banks}
    return {"": selection.target}


def _causes(findings: Iterable[Finding], screen: Screen) -> tuple[list[results.Cause], list[str]]:
    """Group the findings that an agent may see by cause, and say what was cut."""
    groups: dict[tuple[str, str, str], list[tuple[str, str | None]]] = {}
    for finding in findings:
        subject = (finding.target or "", finding.document)
        if subject not in screen.private:
            groups.setdefault((finding.severity, finding.code, finding.message), []).append(subject)
    causes: list[results.Cause] = []
    for key in sorted(groups, key=lambda key: (key[0], -len(groups[key]))):
        if len(causes) == MOST_ITEMS:  # Each cause may cost some reads of texts.
            return causes, [f"findings: only the first {MOST_ITEMS:,} of {len(groups):,} items"]
        severity, code, message = key
        cause = results.Cause(code=code, severity=severity, message=message)
        for store, id in groups[key]:
            if id and len(cause.examples) < 3:
                if screen.hides(store, id):
                    continue
                cause.examples.append(id)
            cause.count += 1
        if cause.count:
            causes.append(cause)
    return causes, []
