"""Paths as GitHub wants them in findings: from the root of the repository."""

from collections.abc import Callable
from functools import cache
from pathlib import Path


def from_repository_root(registry_file: str) -> Callable[[str], Path]:
    """For the repository that holds the registry. A file outside it keeps its path."""
    folders = Path(registry_file).resolve().parents
    root = next((folder for folder in folders if (folder / ".git").exists()), None)

    @cache
    def path_of(file: str) -> Path:
        path = Path(file).resolve()
        return path.relative_to(root) if root and path.is_relative_to(root) else Path(file)

    return path_of
