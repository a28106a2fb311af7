"""What people have put on record about a bank, as the guard finds it in taxonomy/."""

from pathlib import Path

from tagctl.state.skips import Skips, load_skips
from tagctl.targets import BankTarget, storage_name


def skips_of(root: Path, bank: str) -> Skips:
    """Read the skips of a bank. It blocks, so keep it off the server's event loop."""
    paths = _files_of(root, "skips", bank)
    return Skips(skip for path in paths for skip in load_skips(path).values())


def _files_of(root: Path, folder: str, bank: str) -> list[Path]:
    """Return the bank's files under any address: a server does not know how tagctl reaches it."""
    label, _, digest = storage_name(BankTarget("", bank), root).rpartition("-")
    return sorted((root / "taxonomy" / folder).glob(f"{label}-{'?' * len(digest)}.jsonl"))
