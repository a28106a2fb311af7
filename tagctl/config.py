"""Load tagctl.toml: targets, the classifier, limits and recall filters. It holds no secret."""

import os
import re
import tomllib
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    model_validator,
)

from tagctl.credentials import GATEWAY_PORT_VARIABLE, MODEL_URL_VARIABLE, left_behind
from tagctl.errors import InputError
from tagctl.targets import ProgramName, clean_url
from tagctl.util.files import MEGABYTE, UnreadableFile, read_text
from tagctl.util.invisible import invisible_in_toml
from tagctl.util.patterns import field_name, fold
from tagctl.util.times import DURATION_HINT, parse_duration
from tagctl.util.validation import Error, explain, located, must_be, what_is_wrong

BUILTIN_MODEL = "builtin"
DEFAULT_PRECISION = 0.9


def _parse_duration(given: Any) -> Any:
    if isinstance(given, timedelta):
        return given
    if (duration := parse_duration(str(given))) is None:
        raise ValueError(DURATION_HINT)
    return duration


def _fold_text(given: Any) -> Any:
    return fold(given) if isinstance(given, str) else given


def _check_header_names(headers: dict[str, str]) -> dict[str, str]:
    if not all(re.fullmatch(r"[\w-]+", name, re.ASCII) for name in headers):
        raise ValueError("a header's name has only letters, digits and hyphens")
    return headers


def _check_plain_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in _check_header_names(headers).items():
        if re.search(r"(?i)auth|key|token|secret|cookie|password", name):
            raise ValueError(
                f"keep secrets out of this file: name a variable for {name} in headers_env"
            )
        if not (value.isascii() and value.isprintable() and value == value.strip()):
            raise ValueError(f"{name} must be one line of plain ASCII, with no outer spaces")
    return headers


def _check_extra_body(fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
    # The budget and the checks on a reply depend on these.
    reserved = {
        "model",
        "messages",
        "stream",
        "n",
        "max_tokens",
        "max_completion_tokens",
        "response_format",
    }
    if taken := reserved & fields.keys():
        raise ValueError(
            f"tagctl sets {min(taken)} itself. For the reply limit, use max_reply_tokens"
        )
    return fields


Duration = Annotated[timedelta, BeforeValidator(_parse_duration)]
# Upper case only, so that a key pasted here by mistake is refused before any message can quote it.
VariableName = Annotated[
    str,
    Field(pattern=r"^[A-Z_][A-Z0-9_]*$"),
    must_be("the upper-case name of an environment variable, never the secret"),
]
HeaderVariables = Annotated[dict[str, VariableName], AfterValidator(_check_header_names)]
Match = Literal["any", "all", "any_strict", "all_strict", "exact", "or_none"]
MemoryType = Literal["world", "experience", "observation"]


def _given(values: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in values.items() if value is not None}


class _Table(BaseModel):
    """A table of tagctl.toml."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _accept_any_key_case(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        folded = {field_name(key): value for key, value in table.items()}
        if len(folded) < len(table):
            raise ValueError("a key is given twice in different spellings")
        return folded

    def overridden(self, flags: Mapping[str, object]) -> Self:
        """Return a copy in which each flag that was given beats the file."""
        return self._with_values(_given(flags))

    def _with_values(self, values: Mapping[str, object]) -> Self:
        try:
            return self.model_validate({**self.model_dump(), **values})
        except ValidationError as error:
            first = error.errors()[0]
            flag = str(first["loc"][0]).replace("_", "-")
            raise InputError(f"--{flag}: {what_is_wrong(first)}") from None


class Price(_Table):
    """What a model charges for a million tokens, in any one currency."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class Privacy(_Table):
    """Globs for the documents that no classifier or agent may see."""

    ids: list[str] = []
    tags: list[str] = []
    precautions: list[str] = []
    """Those of the globs that are spelt as meant, whatever they nearly match."""

    @property
    def has_globs(self) -> bool:
        """Whether any document can be private."""
        return bool(self.ids or self.tags)


class ClassifierSettings(_Table):
    """The `[classifier]` table: which model to ask, how to reach it, and within what budget."""

    model: str = Field(default=BUILTIN_MODEL, min_length=1)
    base_url: str | None = None
    api_key_env: VariableName | None = None
    headers: Annotated[dict[str, str], AfterValidator(_check_plain_headers)] = {}
    headers_env: HeaderVariables = {}
    extra_body: Annotated[dict[str, JsonValue], AfterValidator(_check_extra_body)] = {}
    requests_per_minute: float | None = Field(default=None, gt=0)
    gateway_url: str | None = None
    gateway_token_env: VariableName | None = "OPENCLAW_GATEWAY_TOKEN"
    dedicated_agent: bool = False
    embeddings: str | None = None
    local_first: bool = False
    explain: bool = False
    max_calls: int | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, ge=0)
    max_cost: float | None = Field(default=None, ge=0)
    prices: dict[str, Price] = {}
    batch_size: int = Field(default=10, ge=1, le=500)
    concurrency: int = Field(default=8, ge=1, le=256)
    retries: int = Field(default=2, ge=0, le=20)
    precision: float = Field(default=DEFAULT_PRECISION, ge=0, lt=1)
    max_document_chars: int = Field(default=4_000, ge=200)
    max_batch_chars: int = Field(default=16_000, ge=200)
    max_reply_tokens: int = Field(default=4_096, ge=16)
    timeout_seconds: float = Field(default=300, gt=0, le=86_400)

    @property
    def uses_gateway(self) -> bool:
        """Whether the model is asked through an OpenClaw gateway's llm-task tool."""
        return is_gateway_model(self.model)

    @property
    def gateway(self) -> str:
        """The URL of OpenClaw's gateway, as it was given or by default."""
        port = os.environ.get(GATEWAY_PORT_VARIABLE) or 18789
        return self.gateway_url or f"http://127.0.0.1:{port}"

    @property
    def server(self) -> str | None:
        """The base URL that texts are sent to. None for the learner, or if no server is named."""
        if self.uses_gateway:
            return clean_url(self.gateway, "the gateway's URL").removesuffix("/v1")
        if self.model == BUILTIN_MODEL or not self.base_url:
            return None
        url = self.base_url.strip().removesuffix(self.query)
        return clean_url(url, "the model's base URL").removesuffix("/chat/completions")

    @property
    def query(self) -> str:
        """Azure's `?api-version=…` in `base_url`, or nothing. Any other query may hold a secret."""
        version = re.search(r"\?api-version=[\w.-]+$", (self.base_url or "").strip())
        return version[0] if version else ""

    def overridden(self, flags: Mapping[str, object]) -> Self:
        """Return a copy with the flags that were given, and the shell's model and server.

        Other programs share OPENAI_BASE_URL, so it counts only where the file names no server.
        A secret that belongs to the usual server does not follow a flag to another.
        """
        model = os.environ.get("TAGCTL_MODEL") or self.model
        base_url = self.base_url or os.environ.get(MODEL_URL_VARIABLE) or None
        usual = self._with_values({"model": model, "base_url": base_url})
        return usual._with_values(left_behind(usual, flags) | _given(flags))


def is_gateway_model(model: str) -> bool:
    """Return whether a model's name stands for an OpenClaw gateway's llm-task tool."""
    return model.partition("/")[0] == "llm-task"


class Limits(_Table):
    """The `[limits]` table: how many tags a run may remove, and when it waits for a busy store."""

    max_removals: int = Field(default=50, ge=0)
    idle: Duration | None = None
    max_backlog: int | None = Field(default=None, ge=0)
    max_wait: Duration = timedelta(minutes=30)


class RecallFilter(_Table):
    """What a recall that some agent makes asks of tags, and which kinds of memory it reads."""

    tags: list[str] = []
    match: Match = "any"
    """One of Hindsight's modes, or `or_none`: in each namespace, that value or none at all."""
    exclude: list[str] = []
    """Tags, or globs of tags, that a memory must lack."""
    types: list[MemoryType] = []
    """With none, it reads facts and observations alike."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `[MATCH=]TAG,!TAG,…`. Raises InputError."""
        mode, equals, listed = text.partition("=")
        if not equals or ":" in mode:  # An "=" after a colon is part of a tag.
            mode, listed = "any", text
        words = [word.strip() for word in listed.split(",") if word.strip("! ")]
        if not words or mode not in get_args(Match):
            modes = ", ".join(get_args(Match))
            raise InputError(
                f'--recall takes tags with commas, after one of {modes} and "=" if you like.'
            )
        tags = [word for word in words if not word.startswith("!")]
        exclude = [word[1:].strip() for word in words if word.startswith("!")]
        return cls.model_validate({"tags": tags, "match": mode, "exclude": exclude})

    def reads(self, type: str) -> bool:
        """Whether it reads this type of memory."""
        return not self.types or type in self.types

    @model_validator(mode="after")
    def _require_a_condition(self) -> Self:
        if not (self.tags or self.exclude or self.types):
            raise ValueError("give it tags, exclude or types")
        if negated := [tag for tag in self.tags if tag.startswith("!")]:
            raise ValueError(f'put "{negated[0][1:]}" under exclude, with no "!"')
        return self


class Keys(_Table):
    """The keys under which a JSONL target's rows have their parts."""

    id: str | None = Field(default=None, min_length=1)
    text: str | None = Field(default=None, min_length=1)
    tags: str | None = Field(default=None, min_length=1)


class NamedTarget(_Table):
    """An entry of `[targets]`: a store, how to read it, and the variables that hold its secrets."""

    target: str
    token_env: VariableName | None = None
    headers_env: HeaderVariables = {}
    program: Annotated[ProgramName | None, BeforeValidator(_fold_text)] = None
    keys: Keys | None = None

    @model_validator(mode="after")
    def _require_a_store_with_these_settings(self) -> Self:
        kind = self.target.strip().partition(":")[0].lower()
        if self.program and kind != "markdown":
            raise ValueError("only a markdown: target takes a program")
        if self.keys and kind != "jsonl":
            raise ValueError("only a jsonl: target takes keys")
        return self

    @model_validator(mode="before")
    @classmethod
    def _accept_plain_string(cls, entry: Any) -> Any:
        return {"target": entry} if isinstance(entry, str) else entry


class Config(_Table):
    """The whole of tagctl.toml."""

    version: Literal[1, "1"] = 1
    default_target: str | None = None
    targets: dict[str, NamedTarget] = {}
    classifier: ClassifierSettings = Field(default_factory=ClassifierSettings)
    limits: Limits = Field(default_factory=Limits)
    privacy: Privacy = Field(default_factory=Privacy)
    recall: dict[str, RecallFilter] = {}


def load_config(path: Path) -> Config:
    """Read and validate tagctl.toml. With no such file, every setting has its default."""
    if not path.exists():
        return Config()
    text = read_text(path, MEGABYTE)
    try:
        return Config.model_validate(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause = ", where ".join(filter(None, (str(error), invisible_in_toml(text, error))))
        raise UnreadableFile(path, f"this is not valid TOML: {cause}.") from None
    except ValidationError as error:
        raise UnreadableFile(path, " ".join(map(_explain, error.errors()))) from None


def _explain(error: Error) -> str:
    """Explain an error, with a remedy of its own for a misplaced key or a pasted secret."""
    if error["type"] == "extra_forbidden":
        key = error["loc"][-1]
        if len(error["loc"]) == 3 and error["loc"][0] == "targets" and key in Keys.model_fields:
            return located(error["loc"], f'write this as keys = {{ {key} = "KEY" }}.')
        if any(key in table.model_fields for table in _Table.__subclasses__()):
            return located(error["loc"], "this key belongs in another table.")
        if key in ("token", "api_key"):
            remedy = f"keep secrets out of this file, and name their variable in {key}_env."
            return located(error["loc"], remedy)
    return explain(error, Config)
