"""The registry as people write it. A spec's docstring goes into the published JSON Schema."""

import json
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, WrapValidator

from tagctl.util.patterns import literal_pattern

SetBy = Literal["model", "rule", "external"]


def _as_list(given: Any) -> Any:
    if given is None:
        return []
    if isinstance(given, str):
        return [given]
    return given


def _lower(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


# tagctl reads every scalar as text, but an editor sees an unquoted 2026 or true as what YAML says.
_Scalar = str | float | bool
Strings = Annotated[
    list[str], BeforeValidator(_as_list, json_schema_input_type=list[_Scalar] | _Scalar)
]

Waivable = Literal[
    "nothing-to-offer", "missing-description", "near-duplicate", "mixed-separators",
    "max-tightened", "required-tightened", "alias-removed", "pattern-changed", "pattern-removed",
]  # fmt: skip


class Spec(BaseModel):
    """The base of every part of a registry file: frozen, and with no unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Named(Spec):
    """What namespaces and values have in common."""

    description: str = Field("", description="What it means. A model reads this.")
    aliases: Strings = Field([], description="Other spellings, which a plan repairs to this one.")
    deprecated: bool = Field(False, description="Report every use as an error.")
    replaced_by: str | None = Field(None, description="What a plan writes in its place.")


class ValueSpec(Named):
    """One allowed value of a namespace."""

    reserved: bool = Field(False, description="Only a person may give it: no model and no rule.")
    hidden: bool = Field(
        False, description="The guard leaves it out of recalls that do not name it."
    )


def _expand_values(given: Any) -> Any:
    """Turn the short forms of `values`, a list or names with descriptions, into the full one."""
    if isinstance(given, list) and all(isinstance(name, str) for name in given):
        return {name: {} for name in given}
    if isinstance(given, dict):
        return {
            name: {"description": spec or ""} if spec is None or isinstance(spec, str) else spec
            for name, spec in given.items()
        }
    return given


Values = Annotated[
    dict[str, ValueSpec],
    BeforeValidator(
        _expand_values, json_schema_input_type=list[_Scalar] | dict[str, ValueSpec | _Scalar | None]
    ),
]


class NamespaceSpec(Named):
    """The tags that share the part before the first colon."""

    set_by: Annotated[SetBy, BeforeValidator(_lower)] = Field(
        "rule",
        description="model: may be classified. rule: never a model. external: never written.",
    )
    keep: bool | None = Field(
        None,
        description="The guard carries its stored tags. True if a model or a rule gives them.",
    )
    required: bool = Field(False, description="Every document must have a value.")
    max: int | None = Field(None, ge=1, description="The most values that a document may have.")
    unclassified: str | None = Field(None, description='The value for "evaluated, none fits".')
    values: Values = Field({}, description="The known values.")
    pattern: str | None = Field(None, description="A regular expression for further whole values.")
    lint_ignore: Annotated[list[Waivable], BeforeValidator(_as_list)] = Field(
        [], description="Lint codes that are intended here."
    )


class ConstraintSpec(Spec):
    """Tags that need or forbid each other. Each part is a glob."""

    if_: str = Field(alias="if", description="Applies where this matches a tag.")
    requires: Strings = Field([], description="Each of these must match a tag too.")
    excludes: Strings = Field([], description="None of these may match another tag.")


class RuleSpec(Spec):
    """Tags that follow from what a document is, with no model."""

    when: dict[str, Strings] = Field(
        description="Globs on id, tag, text, metadata.KEY or front_matter.KEY, or older_than."
    )
    add: Strings = Field([], description="The tags to add.")
    set: Strings = Field([], description="Tags that replace their namespaces' other values.")
    copy_tags: Strings = Field([], description="Globs: add the front matter's tags that match.")

    @property
    def gives(self) -> list[str]:
        """The tags that it names, in `add` and in `set`."""
        return [*self.add, *self.set]


class BareSpec(Spec):
    """One allowed tag with no namespace."""

    aliases: Strings = Field(default=[], description="Other spellings, which a plan repairs.")


def _bare_entry(given: Any, _: object) -> dict[str, BareSpec] | str:
    """Validate an entry as the one form that it has. A union would report on both."""
    if isinstance(given, str):
        return given
    if not isinstance(given, dict):
        raise ValueError(
            "must be a pattern, or a tag with its aliases. Put quotes around a pattern"
        )
    named = {name: spec or {} for name, spec in given.items()}
    return TypeAdapter(dict[str, BareSpec]).validate_python(named)


Bare = Annotated[
    list[Annotated[dict[str, BareSpec] | str, WrapValidator(_bare_entry)]],
    BeforeValidator(
        _as_list, json_schema_input_type=list[dict[str, BareSpec | None] | _Scalar] | _Scalar
    ),
]


class RegistrySpec(Spec):
    """The tags that a tagctl deployment allows."""

    version: int = Field(1, ge=1, le=1, description="The version of this format.")
    namespaces: dict[str, NamespaceSpec]
    bare: Bare = Field(
        [], description="Allowed tags with no namespace: regular expressions, or tags with aliases."
    )
    constraints: list[ConstraintSpec] = []
    rules: list[RuleSpec] = []

    @property
    def bare_tags(self) -> dict[str, BareSpec]:
        """The entries of `bare` that name one tag, with its aliases."""
        entries = (entry for entry in self.bare if isinstance(entry, dict))
        return {tag: spec for entry in entries for tag, spec in entry.items()}

    @property
    def bare_patterns(self) -> list[str]:
        """Every entry of `bare` as a regular expression."""
        patterns = [entry for entry in self.bare if isinstance(entry, str)]
        return [*patterns, *map(literal_pattern, self.bare_tags)]


@cache
def schema_text() -> str:
    """Return the JSON Schema of a registry file, for editors."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema = dialect | RegistrySpec.model_json_schema() | {"title": "tagctl registry"}
    return json.dumps(schema, indent=2) + "\n"
