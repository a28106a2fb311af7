"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from tagctl.config import RecallFilter


class Format(StrEnum):
    """The output formats that every command has."""

    TEXT = "text"
    JSON = "json"


FORMAT = Option("--format", case_sensitive=False, help="Output format.")
FormatOption = Annotated[Format, FORMAT]
RegistryOption = Annotated[
    Path | None,
    Option("--registry", metavar="PATH", help="The registry, if not taxonomy/registry.yaml."),
]
TargetArgument = Annotated[
    str | None,
    Argument(
        metavar="[TARGET]",
        help="A bank's URL, hindsight:BANK (or a glob), jsonl:FILE, or a name from tagctl.toml.",
        show_default=False,
    ),
]
PlanArgument = Annotated[
    Path, Argument(metavar="PLAN", help="A plan file, or a target for its latest plan.")
]
OutOption = Annotated[
    Path | None,
    Option("--out", metavar="PLAN", help="Where to write the plan, if not in the state folder."),
]
AllowEmptyOption = Annotated[
    bool, Option("--allow-empty", help="Accept a store with no documents.")
]
RedoOption = Annotated[
    bool, Option("--redo", help="Propose again what was reverted or removed on request.")
]
RecallOption = Annotated[
    list[str] | None,
    Option(
        "--recall",
        metavar="[MATCH=]TAG,!TAG,…",
        help="Show what this recall filter gains and loses. Repeatable.",
    ),
]
IdleOption = Annotated[
    str | None,
    Option("--idle", metavar="TIME", help="Defer what another writer touched within, say, 24h."),
]
AllowDeferredOption = Annotated[
    bool, Option("--allow-deferred", help="Exit with 0 if deferred documents are all that is left.")
]
MaxRemovalsOption = Annotated[
    int | None,
    Option("--max-removals", metavar="N", help="How many documents may lose a tag (default 50)."),
]
MaxBacklogOption = Annotated[
    int | None,
    Option("--max-backlog", metavar="N", help="Wait while more facts await consolidation."),
]
BaseUrlOption = Annotated[
    str | None,
    Option("--base-url", metavar="URL", help="An OpenAI-compatible endpoint (OPENAI_BASE_URL)."),
]
ApiKeyEnvOption = Annotated[
    str | None,
    Option("--api-key-env", metavar="NAME", help="The variable that holds that server's key."),
]
NamespaceOption = Annotated[
    list[str] | None, Option("--namespace", metavar="NS", help="Only this namespace. Repeatable.")
]
IdOption = Annotated[
    list[str] | None,
    Option("--id", metavar="GLOB", help="Only documents with such an id. Repeatable: any will do."),
]
TagOption = Annotated[
    list[str] | None,
    Option(
        "--tag", metavar="GLOB", help="Only documents with such a tag. Repeatable: all must be."
    ),
]
ConcurrencyOption = Annotated[
    int | None, Option("--concurrency", metavar="N", help="Requests at once (default 8).")
]
RateOption = Annotated[
    float | None,
    Option("--requests-per-minute", metavar="N", help="Start no more requests than this."),
]
RetriesOption = Annotated[
    int | None, Option("--retries", metavar="N", help="Further tries after a failure (default 2).")
]
PrecisionOption = Annotated[
    float | None,
    Option(
        "--precision",
        metavar="SHARE",
        help="The learner's aim (default 0.9). At 0 it always guesses.",
    ),
]
EmbeddingsOption = Annotated[
    str | None,
    Option("--embeddings", metavar="NAME_OR_DIR", help="An ONNX sentence model for the learner."),
]
MaxCallsOption = Annotated[
    int | None, Option("--max-calls", metavar="N", help="Stop before more calls than this.")
]
MaxTokensOption = Annotated[
    int | None, Option("--max-tokens", metavar="N", help="Stop before more tokens than this.")
]
MaxCostOption = Annotated[
    float | None,
    Option("--max-cost", metavar="AMOUNT", help="Stop before it costs more than this."),
]


def recall_filters(given: list[str] | None) -> "dict[str, RecallFilter]":
    """Parse each `--recall [MATCH=]TAG,…` into a filter, keyed by the text as it was typed."""
    from tagctl.config import RecallFilter

    return {text: RecallFilter.parse(text) for text in given or ()}
