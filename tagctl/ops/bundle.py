"""`tagctl guard bundle`: the guard and what it imports, as a folder for a server's PYTHONPATH."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import ruamel.yaml

import tagctl
from tagctl.deployment.deployment import Deployment
from tagctl.errors import InputError, Refused
from tagctl.gate import guarded_banks
from tagctl.registry.load import REGISTRY_PATH
from tagctl.util.files import display_path, resolve

_MARKER = "tagctl-guard.txt"
_PARTS = (
    *("guard/*.py", "markup/*.py", "policy/*.py", "reconcile/*.py", "registry/*.py"),
    *(
        "bank/__init__.py",
        "bank/filters.py",
        "bank/labels.py",
        "bank/probe.py",
        "state/__init__.py",
        "state/skips.py",
    ),
    "state/decisions.py",
    *(f"{name}.py" for name in ("__init__", "config", "errors", "findings", "gate", "targets")),
    *("credentials.py", "util/origins.py"),
    *(f"util/{name}.py" for name in ("__init__", "files", "patterns", "times", "validation")),
    *(f"util/{name}.py" for name in ("invisible", "jsonlines", "value_class")),
    *(f"util/{name}.py" for name in ("yaml_nodes", "yaml_scalars")),
)
_NO_COMMANDS = """\
import sys

print("error: the guard's bundle hides tagctl. Run: env -u PYTHONPATH tagctl", file=sys.stderr)
sys.exit(2)
"""
_PREFIX = "HINDSIGHT_API_OPERATION_VALIDATOR"


@dataclass(frozen=True)
class BundleResult:
    """The folder, and the variables that make a server load it."""

    directory: Path
    bytes: int
    settings: dict[str, str]
    banks: list[str]
    """The gate's GUARD_BANKS. With none, the guard only logs."""
    warnings: list[str]


def bundle(deployment: Deployment, directory: Path | str) -> BundleResult:
    """Write the guard into a folder, or bring an earlier bundle there up to date.

    Args:
        deployment: The folder whose registry and gate the guard is to read.
        directory: A new or empty folder, or an earlier bundle.
    """
    folder = resolve(deployment.root, directory)
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not (is_free or (folder / _MARKER).is_file()):
        raise InputError(
            f"{display_path(folder)} is neither empty nor an earlier bundle. Choose another folder."
        )
    deployment.make_state_for(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).write_text(f"tagctl {tagctl.__version__}, by `tagctl guard bundle`\n")
    for package in ("tagctl", "ruamel"):
        if (folder / package).exists():
            shutil.rmtree(folder / package)
    size = 0
    for source, name in _files():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        size += (folder / name).write_bytes(source.read_bytes())
    (folder / "tagctl/__main__.py").write_text(_NO_COMMANDS)
    settings = {
        "PYTHONPATH": str(folder),
        f"{_PREFIX}_EXTENSION": "tagctl.guard:Guard",
        f"{_PREFIX}_DEPLOYMENT": str(deployment.root),
    }
    return BundleResult(folder, size, settings, *_look_over(deployment))


def _files() -> Iterator[tuple[Path, Path]]:
    """Each file to copy, and its place in the bundle."""
    own, yaml = Path(tagctl.__file__).parent, Path(ruamel.yaml.__file__).parent
    for source in (path for part in _PARTS for path in own.glob(part)):
        yield source, "tagctl" / source.relative_to(own)
    for source in yaml.glob("*.py"):
        yield source, Path("ruamel/yaml", source.name)
    for file in distribution("ruamel.yaml").files or ():
        if file.name == "LICENSE":
            yield Path(file.locate()), Path("ruamel/yaml/LICENSE")


def _look_over(deployment: Deployment) -> tuple[list[str], list[str]]:
    """The banks that the guard would change, and what would keep it from working."""
    banks, warnings = [], []
    try:
        banks = guarded_banks(deployment.root)
    except Refused as error:
        warnings.append(f"the guard will only log: {error}")
    try:
        _ = Deployment(deployment.root).registry
    except InputError as error:
        warnings.append(f"the guard will change nothing until its registry loads: {error}")
    if deployment.registry_path != deployment.root / REGISTRY_PATH:
        warnings.append(f"the guard reads {REGISTRY_PATH.as_posix()}, whatever --registry says.")
    for glob in (glob for glob in banks if "://" in glob or glob.startswith("hindsight:")):
        warnings.append(f'GUARD_BANKS takes names, such as "default", so "{glob}" matches no bank.')
    return banks, warnings
