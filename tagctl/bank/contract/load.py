"""Find and read the bank contract, with a finding for each fault and each misnamed file."""

import math
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from ruamel.yaml.nodes import Node

from tagctl.bank.contract.model import LABEL_WARNING, Contract
from tagctl.bank.contract.settings import NotBlank, check_config
from tagctl.bank.labels import exportable, label_groups
from tagctl.errors import InputError, did_you_mean
from tagctl.findings import Finding, Severity, errors_in
from tagctl.registry.load import first_of, read_yaml
from tagctl.registry.model import Defect, Registry, ResolvedTag
from tagctl.registry.selectors import why_likely_typo, why_unmatched
from tagctl.registry.source import Dialect, KeyPath, Source, Unparsable, line_at, parse_yaml
from tagctl.registry.validate import valid_entries
from tagctl.util.files import display_path
from tagctl.util.patterns import field_name
from tagctl.util.validation import located, must_be
from tagctl.util.yaml_scalars import parse_number

CONTRACT_PATH = Path("taxonomy/bank_contract.yaml")
# The keys, at any depth of `config`, whose lists are of tags or globs.
_TAG_LISTS = ("default_observation_scopes", "observation_scopes", "scope", "scopes", "tags")


def _as_list(given: Any) -> Any:
    if isinstance(given, str):
        return [given]
    if not isinstance(given, list):
        raise ValueError("must be a list or text.")
    return given


_Texts = Annotated[list[str], BeforeValidator(_as_list)]
# The server keeps it in a 32-bit column.
_Priority = Annotated[
    int,
    Field(ge=-(2**31), le=2**31 - 1),
    must_be("a whole number from -2147483648 to 2147483647"),
]


class _Spec(BaseModel):
    """A part of the file. It is only checked: a Contract holds just the keys that were written."""

    model_config = ConfigDict(strict=True, extra="forbid", defer_build=True)


class _ContractSpec(_Spec):
    """The top level of the file."""

    version: Annotated[int, Field(ge=1), must_be("a whole number, 1 or more")] = 1
    banks: _Texts = ["*"]
    config: dict[str, Any] | None = None
    newer_keys: _Texts | None = None
    directives: list[Any] | None = None
    entity_labels: Annotated[dict[str, Any] | bool, must_be("a mapping, true or false")] = False


class _DirectiveSpec(_Spec):
    """One entry of `directives`."""

    name: NotBlank
    content: NotBlank
    priority: _Priority = 0
    is_active: bool = True
    tags: _Texts = []


class _LabelExportSpec(_Spec):
    """The top-level `entity_labels`: which of the registry's namespaces to export, and how."""

    namespaces: _Texts = []
    tag: bool = False


def load_contract(path: Path, registry: Registry) -> Contract:
    """Read the contract, or raise InputError at its first error. No file is an empty contract."""
    if not is_present(path):
        return Contract()
    # A rename outdates a scope's tag, and must not stop the plan that carries it out.
    contract, findings = inspect_contract(path, registry, check_scopes=False)
    if errors := errors_in(findings):
        raise first_of(errors)
    return contract


def is_present(path: Path) -> bool:
    """Whether there is a contract file. A broken link counts, as one that cannot be read."""
    return path.exists() or path.is_symlink()


def inspect_contract(
    path: Path, registry: Registry | None, *, check_scopes: bool = True
) -> tuple[Contract, list[Finding]]:
    """Read the contract and return it with its findings. It is good only if none is an error.

    With no registry, its tags go unchecked.
    """
    source = Source(display_path(path), dialect=ContractDialect())
    try:
        data = parse_yaml(read_yaml(path), source)
    except Unparsable as error:
        return Contract(), [error.finding(source.file)]
    if not _check_format(data, source):
        return Contract(), source.sorted_findings
    contract = _build(data, registry, source)
    if registry and check_scopes:
        # A setting of the wrong shape has been reported, and its texts may be no tags.
        faulty = {finding.line for finding in errors_in(source.findings)}
        for tag, place in _tags_in(contract.config, ("config",)):
            if source.line_of(place) not in faulty:
                _check_tag(registry, tag, place, source)
    return contract, source.sorted_findings


def _check_format(data: Any, source: Source) -> bool:
    """Return whether this is a contract that this tagctl can read, and report it if not."""
    if not isinstance(data, dict):
        message = 'a bank contract is a mapping that starts with "version: 1".'
        source.report("invalid-value", (), message)
        return False
    if type(data.get("version")) is int and data["version"] > 1:
        source.report_invalid(("version",), "is newer than this tagctl reads. Upgrade tagctl.")
        return False
    return True


def _build(data: dict[str, Any], registry: Registry | None, source: Source) -> Contract:
    _check_storable(data, (), source)
    if "banks" in data and data["banks"] is None:
        source.report_invalid(
            ("banks",), 'is empty. Write [] for no bank, or ["*"] for every bank.'
        )
        del data["banks"]
    sections = valid_entries(_ContractSpec, data, (), source)
    config, lines = _read_config(sections, registry, source)
    directives, starts = _read_directives(sections.get("directives") or [], registry, source)
    lines |= {("directive", name): line for name, line in starts.items()}
    return Contract(config, directives, source.file, lines, _read_banks(sections, source))


def _check_storable(value: Any, path: KeyPath, source: Source) -> None:
    """Report what YAML can say, but JSON or PostgreSQL cannot hold."""
    if isinstance(value, dict):
        for key, part in value.items():
            _check_storable(key, (*path, key), source)
            _check_storable(part, (*path, key), source)
    elif isinstance(value, list):
        for index, part in enumerate(value):
            _check_storable(part, (*path, index), source)
    elif isinstance(value, float) and not math.isfinite(value):
        source.report_invalid(path, "must be a finite number.")
    elif isinstance(value, str) and "\0" in value:
        source.report_invalid(path, "the server cannot store a NUL character. Remove it.")


def _texts_with_paths(given: list[Any] | str, path: KeyPath) -> dict[str, KeyPath]:
    """Map each text of a list, or one text alone, to its place in the file."""
    if isinstance(given, str):
        return {given: path}
    return {item: (*path, index) for index, item in enumerate(given) if isinstance(item, str)}


def _read_banks(sections: dict[str, Any], source: Source) -> tuple[str, ...]:
    globs = _texts_with_paths(sections.get("banks", "*"), ("banks",))
    for glob, path in globs.items():
        if not glob.strip() or "://" in glob or glob.startswith("hindsight:"):
            problem = "must be a bank's name or a glob on it, not a URL or a target."
            source.report_invalid(path, problem)
    return tuple(globs)


def _read_config(
    sections: dict[str, Any], registry: Registry | None, source: Source
) -> tuple[dict[str, Any], dict[tuple[str, str], int]]:
    """Return the settings, with any labels exported from the registry, and the line of each."""
    config = sections.get("config") or {}
    newer_keys = _texts_with_paths(sections.get("newer_keys") or [], ("newer_keys",))
    check_config(config, {field_name(key) for key in newer_keys}, source)
    lines = {("config", key): source.line_of(("config", key)) for key in config}
    if sections.get("entity_labels", False) is not False:
        if line := lines.get(("config", "entity_labels")):
            message = f"entity_labels is also given under config, on line {line}. Keep one."
            source.report("bad-label-export", ("entity_labels",), message)
        config["entity_labels"] = _export_labels(sections["entity_labels"], registry, source)
        lines["config", "entity_labels"] = source.line_of(("entity_labels",))
    return config, lines


def _export_labels(
    given: Any, registry: Registry | None, source: Source
) -> list[dict[str, Any]] | None:
    """Return the registry's namespaces as entity labels, or None if it cannot give them."""
    path = ("entity_labels",)
    options = valid_entries(_LabelExportSpec, {} if given is True else given, path, source)
    tag = options.get("tag", False)
    if tag:
        source.report("labels-tag-facts", (*path, "tag"), LABEL_WARNING, "warning")
    if options.get("namespaces") == []:
        message = "entity_labels: namespaces is empty. Name some, or leave it out for the default."
        source.report("bad-label-export", (*path, "namespaces"), message)
        return None
    if registry is None:
        return None
    names = _texts_with_paths(options.get("namespaces", []), (*path, "namespaces"))
    any_refused = False
    for name, place in names.items():
        try:
            exportable(registry, name)
        except InputError as error:
            source.report("bad-label-export", place, f"entity_labels: {error}")
            any_refused = True
    if any_refused:
        return None
    try:
        return label_groups(registry, list(names), tag=tag)
    except InputError as error:
        source.report("bad-label-export", path, f"entity_labels: {error}")
        return None


def _read_directives(
    entries: list[Any], registry: Registry | None, source: Source
) -> tuple[dict[str, dict[str, Any]], dict[str, int]]:
    """Return each directive's fields, and its line, by name."""
    directives: dict[str, dict[str, Any]] = {}
    lines: dict[str, int] = {}
    for index, entry in enumerate(entries):
        path = ("directives", index)
        directive = valid_entries(_DirectiveSpec, entry, path, source)
        if "tags" in directive:
            tags = _texts_with_paths(directive["tags"], (*path, "tags"))
            directive["tags"] = sorted(tags)
            if registry:
                for tag, place in tags.items():
                    _check_tag(registry, tag, place, source)
        if not (isinstance(entry, dict) and isinstance(entry.get("name"), str)):
            continue
        name = directive.pop("name", entry["name"])
        if name in directives:
            message = f'directive "{name}" is already given on line {lines[name]}. Rename one.'
            source.report("duplicate-directive", (*path, "name"), message)
        else:
            directives[name], lines[name] = directive, source.line_of(path)
    return directives, lines


def _tags_in(value: Any, path: KeyPath) -> Iterator[tuple[str, KeyPath]]:
    """Yield each tag that a setting names, such as those of observation scopes, with its place."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _tags_in(part, (*path, key))
    elif isinstance(value, list):
        for index, part in enumerate(value):
            yield from _tags_in(part, (*path, index))
    elif isinstance(value, str) and isinstance(path[-1], int):
        keys = [step for step in path if isinstance(step, str)]
        if keys[-1] in _TAG_LISTS:
            yield value, path


def _check_tag(registry: Registry, tag: str, path: KeyPath, source: Source) -> None:
    """Check a tag alone: it selects memories, so a document's limits do not apply."""

    def report(code: str, problem: str, severity: Severity = "error") -> None:
        message, line = located(path[:2], problem), source.line_of(path)
        finding = Finding(code, severity, message, tag=tag, file=source.file, line=line)
        source.findings.append(finding)

    resolved = registry.read(tag)
    if "*" in tag and path[0] == "config":
        if problem := why_unmatched(registry, tag):
            report(str(resolved.defect or Defect.UNKNOWN_VALUE), problem)
    elif resolved.defect:
        report(str(resolved.defect), f'"{tag}" {_tag_problem(registry, resolved)}')
    elif problem := why_likely_typo(registry, tag):
        report("likely-typo", problem, "warning")


def _tag_problem(registry: Registry, resolved: ResolvedTag) -> str:
    if resolved.replacement:
        return f"should be {resolved.replacement}."
    if resolved.defect is Defect.DEPRECATED:
        return "is deprecated, with no replacement. Remove it."
    hint = did_you_mean(resolved.tag, registry.listed_tags()) or " Register it, or remove it."
    return f"is not a tag that the registry allows.{hint}"


_STANDARD_TAG_PREFIX = "tag:yaml.org,2002:"
_MAX_DIGITS = 400


class ContractDialect(Dialect):
    """How a contract's YAML is read: values keep their JSON types, since the server gets them."""

    def scalar(self, node: Node) -> Any:
        tag, text = str(node.tag), node.value
        if not tag.startswith(_STANDARD_TAG_PREFIX):
            message = "YAML tags mean nothing here. Put quotes around text that starts with !."
            raise Unparsable("syntax", message, line_at(node))
        match tag.removeprefix(_STANDARD_TAG_PREFIX):
            case "null":
                return None
            case "bool" if text.lower() in ("true", "false"):
                return text.lower() == "true"
            case "int" | "float" if len(text) <= _MAX_DIGITS:
                number = parse_number(text)
                return text if number is None else number
        # A block's last line break belongs to the file's layout, and no bank's setting has it.
        return text.rstrip() if getattr(node, "style", None) in ("|", ">") else text

    def holds_names(self, path: KeyPath) -> bool:
        # Inside a setting's value, the server gives the keys their meaning.
        return len(path) > 1 and path[0] == "config"

    def lists_names(self, path: KeyPath) -> bool:
        return False

    def keeps_nulls(self, path: KeyPath) -> bool:
        # Or `banks:` with every name commented out would cover every bank.
        return True


# Editors add .txt. Their backups, such as .bak and ~, are not meant to be read.
_EXTENSIONS = r"(\.(ya?ml|json5?|toml|txt))*"


def misnamed_contracts(contract: Path, root: Path, registry: Path) -> list[Path]:
    """List the files, beside the contract's path or in the root, that seem meant as it."""
    inside = contract.parent.iterdir() if contract.parent.is_dir() else ()
    found = [path for path in inside if _looks_like_a_contract(_stem(path))]
    # The root may be a whole repository, where other things are called contracts.
    found += [path for path in root.glob("[bB]*.[yY]*") if _stem(path) == "bankcontract"]
    own = [path for path in (contract, registry) if path.exists()]
    return sorted(path for path in found if path.is_file() and not any(map(path.samefile, own)))


def misnamed_finding(path: Path, contract: Path) -> Finding:
    """Make the lint error that says a file is ignored, and what it should be called."""
    right = display_path(contract)
    remedy = "Merge it into that file, and delete it." if contract.exists() else "Rename it."
    message = f"this file is ignored: a bank contract is read only from {right}. {remedy}"
    return Finding("misnamed-contract", "error", message, file=display_path(path), line=1)


def _stem(path: Path) -> str:
    """Return a name without separators or extensions, or "" for a file of another kind."""
    stem, _, extensions = path.name.lower().replace("bank.", "bank").partition(".")
    if extensions and not re.fullmatch(_EXTENSIONS, f".{extensions}"):
        return ""
    return re.sub(r"[-_ ]", "", stem)


def _looks_like_a_contract(stem: str) -> bool:
    ratio = SequenceMatcher(None, stem, "bankcontract").ratio()
    return stem in ("contract", "contracts") or ratio > 0.9
