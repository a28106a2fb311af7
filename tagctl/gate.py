"""The gate: the only source of a Permit, without which no Writer can be built.

The gate file is parsed, never run, and anything unexpected in it keeps it closed.
"""

import ast
import threading
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import final

from tagctl.errors import InputError, Refused
from tagctl.targets import BankTarget, Target, is_target, parse_target
from tagctl.util.files import MEGABYTE, display_path, read_text
from tagctl.util.patterns import glob_matches

GATE_PATH = Path("taxonomy/apply_gate.py")
_SETTINGS = (
    "APPLY_ENABLED",
    "APPLY_TARGETS",
    "APPROVED_PLANS",
    "GUARD_BANKS",
    "ALLOW_IRREVERSIBLE",
)
_SEAL = object()
# Neither the warning filters nor, before Python 3.12, the parser is safe between threads.
_PARSING = threading.Lock()


@final
@dataclass(frozen=True)
class Permit:
    """Proof that the gate allowed writes to one target when it was last read."""

    root: Path
    target: Target
    plan_digest: str | None
    _seal: object
    _judged: object = None
    """The gate's text at the time, with what it was asked."""

    def __post_init__(self) -> None:
        if self._seal is not _SEAL:
            raise TypeError("a Permit comes only from request_permit()")

    def renew(self) -> None:
        """Read the gate again, so that closing it stops a run."""
        with suppress(OSError, InputError):
            text = read_text(self._gate_path, MEGABYTE)
            if self._judged == (text, self.target, self.plan_digest):
                return
        request_permit(self.root, self.target, self.plan_digest)

    @cached_property
    def _gate_path(self) -> Path:
        return self.root / GATE_PATH


def request_permit(root: Path, target: Target, plan_digest: str | None) -> Permit:
    """Return a Permit for a target and plan, or raise Refused if the gate does not allow them.

    A command with `--apply` has no plan digest.
    """
    gate = _GateFile(root)
    gate.require_enabled()
    gate.require_target(target)
    gate.require_plan(plan_digest)
    return Permit(root, target, plan_digest, _SEAL, (gate.text, target, plan_digest))


def require_open(root: Path, plan_digest: str | None) -> None:
    """Raise Refused unless the gate is open and allows this plan, whatever the target.

    It is the early check for a set of banks. Each of them still needs its own Permit.
    """
    gate = _GateFile(root)
    gate.require_enabled()
    gate.require_plan(plan_digest)


def named_targets(root: Path) -> list[str]:
    """Return the entries of APPLY_TARGETS, open gate or not. An unreadable gate has none."""
    try:
        return _GateFile(root).strings("APPLY_TARGETS") or []
    except Refused:
        return []


def guarded_banks(root: Path) -> list[str]:
    """Return the globs in GUARD_BANKS, whether or not APPLY_ENABLED is True. Raises Refused."""
    gate = _GateFile(root)
    gate.require_literals()
    return gate.strings("GUARD_BANKS") or []


def is_guarded(root: Path, target: Target) -> bool:
    """Return whether GUARD_BANKS names a target. The guard takes an unreadable gate for closed."""
    if not isinstance(target, BankTarget):
        return False
    try:
        return any(glob_matches(glob, target.bank) for glob in guarded_banks(root))
    except Refused:
        return False


def allows_irreversible(root: Path) -> bool:
    """Return whether the gate has ALLOW_IRREVERSIBLE = True. An unreadable gate has not."""
    try:
        return _GateFile(root).flag("ALLOW_IRREVERSIBLE")
    except Refused:
        return False


class _GateFile:
    """The settings in the gate file as it is now. Each check raises Refused, naming the line."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._path = root / GATE_PATH
        self._values: dict[str, ast.expr] = {}
        module = self._parse()
        statements = module.body
        if ast.get_docstring(module) is not None:
            statements = statements[1:]
        for statement in statements:
            self._read_assignment(statement)
        self.strings("GUARD_BANKS")
        self.flag("ALLOW_IRREVERSIBLE")

    def require_literals(self) -> None:
        """Refuse unless each setting that is there has a value of its kind."""
        self.flag("APPLY_ENABLED")
        self.strings("APPLY_TARGETS")
        self.strings("APPROVED_PLANS")

    def require_enabled(self) -> None:
        """Refuse unless APPLY_ENABLED is the literal True."""
        node = self._values.get("APPLY_ENABLED")
        if node is None:
            raise self._refusal(None, "APPLY_ENABLED must be the literal True or False.")
        if not self.flag("APPLY_ENABLED"):
            raise self._refusal(node, "the gate is closed. To write, set APPLY_ENABLED = True.")

    def flag(self, name: str) -> bool:
        """Return a setting that is True or False. One that the gate does not set is False."""
        match self._values.get(name):
            case ast.Constant(value=True):
                return True
            case None | ast.Constant(value=False):
                return False
            case other:
                raise self._refusal(other, f"{name} must be the literal True or False.")

    def require_target(self, target: Target) -> None:
        """Refuse if APPLY_TARGETS is set and no entry of it allows this target."""
        entries = self.strings("APPLY_TARGETS")
        if entries is None:
            return
        # Every entry is judged, so that a bad one is refused wherever it stands in the list.
        allowed = [self._entry_allows(entry, target) for entry in entries]
        if not any(allowed):
            reason = f'APPLY_TARGETS does not allow this target. To write, add "{target}".'
            raise self._refusal(self._values["APPLY_TARGETS"], reason)

    def require_plan(self, digest: str | None) -> None:
        """Refuse if APPROVED_PLANS is set and does not list this digest."""
        approved = self.strings("APPROVED_PLANS")
        if approved is None or digest in [entry.lower() for entry in approved]:
            return
        if digest is None:
            reason = "APPROVED_PLANS rules out --apply. Make a plan, approve it, then apply it."
        else:
            reason = f'APPROVED_PLANS does not list this plan. Read it, then add "{digest}".'
        raise self._refusal(self._values["APPROVED_PLANS"], reason)

    def _parse(self) -> ast.Module:
        try:
            self.text = read_text(self._path, MEGABYTE)
            return _parsed(self.text)
        except FileNotFoundError:
            raise self._refusal(
                None, "there is no gate. `tagctl init` makes a closed one."
            ) from None
        except InputError as error:
            raise Refused(str(error)) from None
        except SyntaxError as error:
            raise self._refusal(error, f"the gate is not valid Python: {error.msg}.") from None
        except (OSError, ValueError, RecursionError, MemoryError) as error:
            raise self._refusal(None, f"the gate cannot be read: {error}.") from None

    def _read_assignment(self, statement: ast.stmt) -> None:
        """Keep the value that a statement gives to a setting. Refuse any other statement."""
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in _SETTINGS:
                pass
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value) if (
                name in _SETTINGS and _is_plain_annotation(statement.annotation)
            ):
                pass
            case _:
                reason = (
                    f"the gate may only assign literals to {', '.join(_SETTINGS)}. Remove this."
                )
                raise self._refusal(statement, reason)
        if name in self._values:
            raise self._refusal(statement, f"{name} is assigned twice. Keep one.")
        self._values[name] = value

    def strings(self, name: str) -> list[str] | None:
        """Return a setting's list of strings, or None if the gate does not set it."""
        node = self._values.get(name)
        if node is None:
            return None
        if isinstance(node, ast.List | ast.Tuple):
            items = [item.value if isinstance(item, ast.Constant) else None for item in node.elts]
            strings = [item for item in items if isinstance(item, str)]
            if len(strings) == len(items):
                return strings
        raise self._refusal(node, f"{name} must be a literal list of strings.")

    def _entry_allows(self, entry: str, target: Target) -> bool:
        """Return whether an entry of APPLY_TARGETS matches the target. Refuse a bad entry."""
        node = self._values["APPLY_TARGETS"]
        is_spelt_out = is_target(entry) and not entry.strip().lower().startswith("hindsight:")
        if entry != "*" and not is_spelt_out:
            reason = (
                "APPLY_TARGETS names a bank by its URL and files as KIND:PATH, so that no "
                f'variable or setting can choose the store. This target is "{target}".'
            )
            raise self._refusal(node, reason)
        try:
            allowed = parse_target(entry, self._root)
        except (InputError, ValueError) as error:
            if "*" in entry:
                return glob_matches(entry, str(target))
            raise self._refusal(node, f"APPLY_TARGETS: {error}") from None
        if isinstance(allowed, BankTarget) and isinstance(target, BankTarget):
            same_server = glob_matches(allowed.server, target.server)
            return same_server and glob_matches(allowed.bank, target.bank)
        return glob_matches(str(allowed), str(target))

    def _refusal(self, where: ast.stmt | ast.expr | SyntaxError | None, reason: str) -> Refused:
        line = f":{where.lineno}" if where and where.lineno else ""
        return Refused(f"{display_path(self._path)}{line}: {reason}")


@lru_cache(maxsize=1)  # A run over many banks asks for each.
def _parsed(text: str) -> ast.Module:
    with _PARSING, warnings.catch_warnings(action="ignore"):
        module = ast.parse(text)
        # Python would obey a coding line, and must see what the gate does.
        if ast.dump(ast.parse(text.encode())) != ast.dump(module):
            raise ValueError("its coding line changes its meaning. Remove that line")
    return module


def _is_plain_annotation(annotation: ast.expr) -> bool:
    """Return whether an annotation only names types. Any other expression would be code."""
    names = ast.Name | ast.Attribute | ast.Constant | ast.Load
    joints = ast.Subscript | ast.Tuple | ast.List | ast.BinOp | ast.BitOr
    return all(isinstance(node, names | joints) for node in ast.walk(annotation))
