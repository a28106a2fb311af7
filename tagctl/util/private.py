"""Folders and files that only their owner can read, for what a deployment keeps in state/."""

import stat
from contextlib import suppress
from pathlib import Path


def make_private_folder(folder: Path) -> None:
    """Make a folder, or mend one that is there, so that neither other users nor git see into it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _close_to_others(folder, 0o700)
    ignore = folder / ".gitignore"
    # A run that was killed here leaves an empty one.
    if not ignore.exists() or not ignore.stat().st_size:
        ignore.write_text("*\n")


def make_private_file(path: Path) -> None:
    """Make an empty file that only its owner can read, or close one that is there to others."""
    if not path.exists():
        path.touch(mode=0o600)
    _close_to_others(path, 0o600)


def _close_to_others(path: Path, mode: int) -> None:
    """Replace a mode that admits every user, as a git clone's does. A narrower one was chosen."""
    # What a link points at may be shared with other programs.
    if path.stat().st_mode & stat.S_IRWXO and not path.is_symlink():
        with suppress(PermissionError):  # A mounted volume may be another user's.
            path.chmod(mode)
