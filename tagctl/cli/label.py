"""`tagctl label`: a question for each gap in a typical document."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from tagctl.cli import options
from tagctl.cli.context import Command, print_json
from tagctl.cli.options import Format
from tagctl.errors import InputError

if TYPE_CHECKING:
    from tagctl.ops.label import Labelling
    from tagctl.report.label import Cards
    from tagctl.report.screen import Card

_LISTED_IN_JSON = 50


def label(
    context: typer.Context,
    target: options.TargetArgument = None,
    count: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after this many documents.")
    ] = None,
    namespace: options.NamespaceOption = None,
    ids: options.IdOption = None,
    tags: options.TagOption = None,
    precision: options.PrecisionOption = None,
    embeddings: options.EmbeddingsOption = None,
    registry: options.RegistryOption = None,
    format: options.FormatOption = Format.TEXT,
) -> None:
    """Tag typical documents by hand, to teach the learner.

    Each answer is saved at once, and the next plan writes it. With --format json it only lists the
    questions.

    Examples:
        tagctl label main --namespace scope --count 50
    """
    from tagctl.cli.interview import converse
    from tagctl.ops.label import label
    from tagctl.policy.selector import Selector
    from tagctl.report import label as view

    command = Command(context, format, registry, target)
    deployment = command.deployment()
    flags = {"precision": precision, "embeddings": embeddings}
    with ExitStack() as stack:
        with command.progress() as progress:
            opened = label(
                deployment,
                target,
                count=count or (_LISTED_IN_JSON if format is Format.JSON else None),
                namespaces=namespace or (),
                selector=Selector(tuple(ids or ()), tuple(tags or ())),
                settings=deployment.config.classifier.overridden(flags),
                progress=progress,
            )
            session = stack.enter_context(opened)
        if format is Format.JSON:
            print_json(view.as_json(session))
            return
        out = command.terminal()
        converse(out, _Questions(session, view.Cards(session)))
        view.print_summary(out, session, target or deployment.config.default_target)


class _Questions:
    """`label`'s questions, as an `Interview`."""

    def __init__(self, session: "Labelling", cards: "Cards") -> None:
        self._session = session
        self._cards = cards
        self._at = 0

    def card(self) -> "Card | None":
        if self._at == len(self._session.questions):
            return None
        return self._cards.of(self._at)

    def answer(self, values: Sequence[str] | None) -> str:
        from tagctl.report.screen import saved

        question = self._session.questions[self._at]
        self._session.answer(question, values or ())
        self._at += 1
        return saved(question.namespace, values or (), question.document)

    def press(self, key: str) -> str:
        from tagctl.cli.interview import SKIP

        if key != SKIP:
            raise InputError(f"{key} is for `review`. Give a value, or press n if none fits.")
        self._at += 1
        return "Skipped."

    def undo(self) -> bool:
        if not self._at:
            return False
        self._at -= 1
        self._session.undo(self._session.questions[self._at])
        return True
