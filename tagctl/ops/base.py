"""The earlier registry that `lint --base` compares with: another file, or this one at a git ref."""

import subprocess
from pathlib import Path

from tagctl.errors import InputError
from tagctl.files import decode, plain_line_ends
from tagctl.ops.deployment import Deployment
from tagctl.registry.load import MAX_BYTES, Inspection, inspect_file, inspect_text


def inspect_base(deployment: Deployment, base: str) -> Inspection | None:
    """None when the ref exists and the registry is new since."""
    if (deployment.root / base).is_file():
        inspection = inspect_file(deployment.root / base)
        if not inspection.whole:
            inspection.registry()  # Raises, with the place.
        return inspection
    path = deployment.registry_path.resolve()
    commit = _git(path.parent, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
    if commit is None:
        raise InputError(
            f'--base: "{base}" is neither a file nor a commit of the repository that holds the '
            "registry. In CI, fetch it first: a shallow clone lacks other branches."
        )
    content = _git(path.parent, "cat-file", "blob", f"{commit.decode().strip()}:./{path.name}")
    if content is None:
        return None
    name = f"{base}:{path.name}"
    if len(content) > MAX_BYTES:
        raise InputError(f"--base: {name} is over the size limit of a registry.")
    return inspect_text(plain_line_ends(decode(content, name)), name)


def _git(folder: Path, *arguments: str) -> bytes | None:
    try:
        result = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    except FileNotFoundError:
        raise InputError("--base names no file, and git is not installed to look it up.") from None
    return result.stdout if result.returncode == 0 else None
