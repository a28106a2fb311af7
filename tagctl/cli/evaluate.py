"""`tagctl eval`."""

from typing import Annotated

import typer
from typer import Option

from tagctl.cli import options
from tagctl.cli.context import Command, Exit, complain, fail_for
from tagctl.cli.options import Format


def evaluate(
    context: typer.Context,
    target: options.TargetArgument = None,
    model: Annotated[
        list[str] | None, Option(metavar="NAME", help='A chat model or "builtin". Repeatable.')
    ] = None,
    batch_size: Annotated[
        list[int] | None, Option(help="Documents in a request. Repeatable.")
    ] = None,
    min_precision: Annotated[
        float | None, Option(min=0, max=1, help="Exit 1 if any namespace scores below this.")
    ] = None,
    base_url: options.BaseUrlOption = None,
    namespace: options.NamespaceOption = None,
    limit: Annotated[int | None, Option(min=1, help="Score at most this many documents.")] = None,
    concurrency: options.ConcurrencyOption = None,
    requests_per_minute: options.RateOption = None,
    retries: options.RetriesOption = None,
    precision: options.PrecisionOption = None,
    embeddings: options.EmbeddingsOption = None,
    max_calls: options.MaxCallsOption = None,
    max_tokens: options.MaxTokensOption = None,
    max_cost: options.MaxCostOption = None,
    registry: options.RegistryOption = None,
    format: options.FormatOption = Format.TEXT,
) -> None:
    """Hide the existing tags, classify, and score. Writes nothing."""
    from tagctl.config import BUILTIN_MODEL
    from tagctl.ops.evaluate import evaluate
    from tagctl.report import evaluate as view

    command = Command(context, format, registry, target)
    deployment = command.deployment()
    flags = {"base_url": base_url, "gateway_url": base_url, "embeddings": embeddings}
    tuning = {
        "concurrency": concurrency,
        "retries": retries,
        "precision": precision,
        "requests_per_minute": requests_per_minute,
    }
    budget = {"max_calls": max_calls, "max_tokens": max_tokens, "max_cost": max_cost}
    base = deployment.config.classifier
    usual = base.overridden(flags | tuning | budget)
    contenders = [
        base.overridden({**flags, **tuning, **budget, "model": name, "batch_size": size})
        for name in dict.fromkeys(model or [usual.model])
        for size in (batch_size if batch_size and name != BUILTIN_MODEL else [usual.batch_size])
    ]
    with command.progress() as progress:
        result = evaluate(
            deployment,
            target,
            contenders=contenders,
            namespaces=namespace or (),
            limit=limit,
            progress=progress,
        )
    command.report(result, view.as_json, view.print_text)
    fail_for({view.label(trial): trial.stopped for trial in result.trials if trial.stopped})
    short = [] if min_precision is None else list(result.below(min_precision))
    for trial, name in short:
        complain(f"{view.label(trial)} does not reach --min-precision {min_precision} in {name}.")
    if short:
        raise typer.Exit(Exit.FINDINGS)
