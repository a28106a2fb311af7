"""The commands that ask a classifier: sweep and eval."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Annotated

import typer
from typer import Option

from tagctl.cli import options
from tagctl.cli.context import Command, Exit, complain, fail_for, finish_run
from tagctl.cli.options import Format
from tagctl.errors import InputError

DedicatedAgentOption = Annotated[
    bool, Option("--dedicated-agent", help="The OpenClaw agent in --model has no tools.")
]


def sweep(
    context: typer.Context,
    target: options.TargetArgument = None,
    out: options.OutOption = None,
    apply: Annotated[
        bool, Option("--apply", help="Write each batch as it is classified. Needs an open gate.")
    ] = False,
    model: Annotated[
        str | None,
        Option(metavar="NAME", help='A chat model, "llm-task" (OpenClaw) or "builtin" (default).'),
    ] = None,
    base_url: options.BaseUrlOption = None,
    api_key_env: options.ApiKeyEnvOption = None,
    dedicated_agent: DedicatedAgentOption = False,
    namespace: options.NamespaceOption = None,
    ids: options.IdOption = None,
    tags: options.TagOption = None,
    sample: Annotated[
        int | None, Option(metavar="N", help="Take N documents at random, the same on each run.")
    ] = None,
    recheck: Annotated[
        bool, Option("--recheck", help="Ask about the values that are there in --namespace.")
    ] = False,
    changed: Annotated[
        bool, Option("--changed", help="Recheck only texts that changed since they were tagged.")
    ] = False,
    batch_size: Annotated[
        int | None, Option(metavar="N", help="Documents in a request (default 10).")
    ] = None,
    concurrency: options.ConcurrencyOption = None,
    requests_per_minute: options.RateOption = None,
    limit: Annotated[
        int | None, Option(min=0, metavar="N", help="Take at most this many documents.")
    ] = None,
    retries: options.RetriesOption = None,
    precision: options.PrecisionOption = None,
    embeddings: options.EmbeddingsOption = None,
    local_first: Annotated[
        bool, Option("--local-first", help="Ask the model only what the learner is unsure of.")
    ] = False,
    explain: Annotated[bool, Option("--explain", help="Quote the words behind each tag.")] = False,
    max_calls: options.MaxCallsOption = None,
    max_tokens: options.MaxTokensOption = None,
    max_cost: options.MaxCostOption = None,
    estimate: Annotated[
        bool, Option("--estimate", help="Print what it would cost, and call no model.")
    ] = False,
    show_prompt: Annotated[
        bool, Option("--show-prompt", help="Print what a model would be sent, and send nothing.")
    ] = False,
    redo: options.RedoOption = False,
    recall: options.RecallOption = None,
    idle: options.IdleOption = None,
    allow_deferred: options.AllowDeferredOption = False,
    max_removals: options.MaxRemovalsOption = None,
    max_backlog: options.MaxBacklogOption = None,
    quiet: Annotated[
        bool, Option("--quiet", help="With --apply, print only what was written or went wrong.")
    ] = False,
    allow_empty: options.AllowEmptyOption = False,
    registry: options.RegistryOption = None,
    format: options.FormatOption = Format.TEXT,
) -> None:
    """Classify what is missing, then make a plan.

    It writes the store only with --apply. It is safe to kill and run again.

    Examples:
        tagctl sweep main
        tagctl sweep main --model llama3.1 --base-url http://localhost:11434/v1
        tagctl sweep main --apply --quiet
        tagctl sweep main --recheck --namespace scope --tag scope:global
    """
    from tagctl.engine.progress import SILENT
    from tagctl.ops.sweep import sweep
    from tagctl.report import sweep as view

    command = Command(context, format, registry, target)
    deployment = command.deployment()
    flags = {"model": model, "batch_size": batch_size, "dedicated_agent": dedicated_agent or None}
    tuning = {
        "concurrency": concurrency,
        "retries": retries,
        "precision": precision,
        "requests_per_minute": requests_per_minute,
    }
    address = _server_flags(base_url, api_key_env)
    ways = {
        "embeddings": embeddings,
        "local_first": local_first or None,
        "explain": explain or None,
    }
    budget = {"max_calls": max_calls, "max_tokens": max_tokens, "max_cost": max_cost}
    settings = deployment.config.classifier.overridden(
        {**flags, **tuning, **address, **ways, **budget}
    )
    if estimate or show_prompt:
        from tagctl.ops.preview import preview
        from tagctl.report import cost

        server = settings.server
        planned = preview(
            deployment,
            target,
            settings,
            with_requests=not estimate,
            namespaces=namespace or (),
            ids=ids or (),
            tags=tags or (),
            sample=sample,
            recheck=recheck,
            changed=changed,
            limit=limit,
            allow_empty=allow_empty,
        )
        planned.usage.server = server
        command.report(planned, cost.print_estimate if estimate else cost.print_prompts)
        fail_for(planned.failures)
        return
    if base_url and not model:
        _require_chat_model(settings.model)
    limits = {"idle": idle, "max_removals": max_removals, "max_backlog": max_backlog}
    with nullcontext(SILENT) if quiet else command.progress() as progress:
        result = sweep(
            deployment,
            target,
            settings=settings,
            namespaces=namespace or (),
            ids=ids or (),
            tags=tags or (),
            sample=sample,
            recheck=recheck,
            changed=changed,
            limit=limit,
            apply=apply,
            limits=deployment.config.limits.overridden(limits),
            redo=redo,
            recall=options.recall_filters(recall),
            out=out,
            allow_empty=allow_empty,
            progress=progress,
        )
    command.report(result, view.print_news if quiet and result.went_well else view.print_text)
    # An agent is at work in a guarded bank, and the next sweep takes what it was busy with.
    finish_run(result, bool(result.errors), allow_deferred or result.is_guarded)


def evaluate(
    context: typer.Context,
    target: options.TargetArgument = None,
    model: Annotated[
        list[str] | None, Option(metavar="NAME", help='A chat model or "builtin". Repeatable.')
    ] = None,
    batch_size: Annotated[
        list[int] | None, Option(metavar="N", help="Documents in a request. Repeatable.")
    ] = None,
    min_precision: Annotated[
        float | None,
        Option(min=0, max=1, metavar="SHARE", help="Exit 1 if any namespace scores below this."),
    ] = None,
    base_url: options.BaseUrlOption = None,
    api_key_env: options.ApiKeyEnvOption = None,
    dedicated_agent: DedicatedAgentOption = False,
    namespace: options.NamespaceOption = None,
    ids: options.IdOption = None,
    tags: options.TagOption = None,
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="Score at most this many documents.")
    ] = None,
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
    """Score a classifier against the tags that are there.

    It hides those tags, classifies, and writes nothing. It needs tagged documents.

    Examples:
        tagctl eval main --namespace scope --min-precision 0.85
    """
    from tagctl.config import BUILTIN_MODEL
    from tagctl.ops.evaluate import evaluate
    from tagctl.report import evaluate as view

    command = Command(context, format, registry, target)
    deployment = command.deployment()
    flags = {
        **_server_flags(base_url, api_key_env, model or ()),
        "dedicated_agent": dedicated_agent or None,
        "embeddings": embeddings,
    }
    tuning = {
        "concurrency": concurrency,
        "retries": retries,
        "precision": precision,
        "requests_per_minute": requests_per_minute,
    }
    budget = {"max_calls": max_calls, "max_tokens": max_tokens, "max_cost": max_cost}
    base = deployment.config.classifier
    usual = base.overridden(flags | tuning | budget)
    if base_url and not model:
        _require_chat_model(usual.model)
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
            ids=ids or (),
            tags=tags or (),
            limit=limit,
            progress=progress,
        )
    command.report(result, view.print_text)
    fail_for({view.label(trial): trial.stopped for trial in result.trials if trial.stopped})
    short = [] if min_precision is None else list(result.below(min_precision))
    for trial, name in short:
        complain(f"{view.label(trial)} does not reach --min-precision {min_precision} in {name}.")
    if short:
        raise typer.Exit(Exit.FINDINGS)


def _server_flags(
    base_url: str | None, api_key_env: str | None, models: Sequence[str] = ()
) -> dict[str, object]:
    """The settings that --base-url and --api-key-env stand for.

    They name one server, so where a chat model is among the `models`, that is not the gateway.
    """
    from tagctl.config import BUILTIN_MODEL, is_gateway_model

    chat: dict[str, object] = {"base_url": base_url, "api_key_env": api_key_env}
    if any(name != BUILTIN_MODEL and not is_gateway_model(name) for name in models):
        return chat
    return chat | {"gateway_url": base_url, "gateway_token_env": api_key_env}


def _require_chat_model(configured: str) -> None:
    from tagctl.config import BUILTIN_MODEL

    if configured == BUILTIN_MODEL:
        raise InputError("--base-url needs --model: name the model that the server should run.")
