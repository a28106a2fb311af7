"""Hand one store's records to another name.

Each step is one rename or removal, and none is needed twice, so a killed move can be run again.
"""

import shutil
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from tagctl.errors import Incomplete, InputError
from tagctl.state.cursor import load_cursor
from tagctl.state.database import Database
from tagctl.state.folder import StateFolder
from tagctl.state.records import Records, has_lines
from tagctl.state.sightings import append_sightings, load_sightings
from tagctl.util.files import display_path, remove_drafts, write_atomically
from tagctl.util.jsonlines import LineFile, actual_key


def require_no_clash(old: Records, new: Records) -> None:
    """Raise InputError if a transfer would lose something that either side has."""
    sources, destinations = [*old.files, old.folder.path], [*new.files, new.folder.path]
    for source, destination in zip(sources, destinations, strict=True):
        if source.exists() and source.resolve() == destination.resolve():
            raise InputError(
                f"{display_path(source)} and {display_path(destination)} are one, through a link. "
                "Remove the link, then run again."
            )
    for source, destination in zip(old.files, new.files, strict=True):
        if has_lines(source) and has_lines(destination):
            _merged(source, destination)
    load_cursor(old.folder.cursor_path)  # Only to raise if it is corrupt.
    if new.move_marker.exists():
        raise InputError(f"a move away from {new.name} was cut short. Run that one again first.")
    load_sightings(old.folder.sightings_path)  # Likewise.
    taken = {each.name for each in new.folder.kept() if each != new.folder.sightings_path}
    if both := [each.name for each in old.folder.kept() if each.name in taken]:
        raise InputError(
            f"both {display_path(old.folder.path)} and {display_path(new.folder.path)} hold "
            f"{' and '.join(both)}, and two histories cannot be joined. Move one of the folders "
            "out of state/, then run again. Its runs can then no longer be verified or reverted."
        )


def transfer(old: Records, new: Records, address: str) -> list[tuple[Path, Path]]:
    """Move what `old` keeps to `new`, and return each path with its new one.

    Call this under both locks, and `clear_away` after it. `address` is the new one.
    """
    require_no_clash(old, new)
    if old.folder.kept() not in ([], [old.move_marker]):
        # Before anything is in it, since the old folder may have been closed to others.
        shutil.copymode(old.folder.path, new.folder.path)
    _fold_in_log(old.folder)
    old.move_marker.touch()
    moved = []
    for source, destination in zip(old.files, new.files, strict=True):
        if has_lines(source):
            _move_file(source, destination)
            moved.append((source, destination))
    if _move_state(old, new.folder, address):
        moved.append((old.folder.path, new.folder.path))
    return moved


def clear_away(old: Records) -> None:
    """Remove the blank files and the emptied folder that a transfer leaves. It takes the lock."""
    with old.folder.lock():
        if old.kept() not in ([], [old.move_marker]):
            raise Incomplete(f"another run has added to {old.name} since it was moved. Run again.")
        for path in old.files:
            path.unlink(missing_ok=True)
        # The cursor first, since one without its database reads as damage.
        old.folder.cursor_path.unlink(missing_ok=True)
        for path in sorted(old.folder.path.iterdir(), key=lambda each: each == old.move_marker):
            if path.name != "lock":
                path.unlink()
    with suppress(OSError):  # An empty folder that stays does no harm.
        (old.folder.path / "lock").unlink(missing_ok=True)
        old.folder.path.rmdir()


def _move_file(source: Path, destination: Path) -> None:
    if not has_lines(destination):
        source.replace(destination)
        return
    remove_drafts(destination)
    # Nobody may read the joined file who could not read both.
    destination.chmod(destination.stat().st_mode & source.stat().st_mode & 0o7777)
    write_atomically(destination, _merged(source, destination))
    source.unlink()


def _merged(source: Path, destination: Path) -> bytes:
    """Both files' lines, each in its order. A document in both must have the same lines in both."""
    old, new = _lines(source), _lines(destination)
    old_rows, new_rows = _by_id(old), _by_id(new)
    for id, rows in old_rows.items():
        if new_rows.get(id, rows) != rows:
            raise InputError(
                f'{display_path(source)} and {display_path(destination)} differ about "{id}". '
                "Keep its lines in one of them, then run again."
            )
    lines = [raw for raw, _ in new] + [raw for raw, row in old if _id(row) not in new_rows]
    return b"".join(raw.rstrip(b"\r\n") + b"\n" for raw in lines)


def _lines(path: Path) -> list[tuple[bytes, dict[str, Any]]]:
    with path.open("rb") as stream:
        return [(line.raw, row) for line, row in LineFile(stream, path).rows()]


def _by_id(lines: list[tuple[bytes, dict[str, Any]]]) -> dict[str, list[dict[str, Any]]]:
    rows = defaultdict(list)
    for _, row in lines:
        rows[_id(row)].append(row)
    return rows


def _id(row: dict[str, Any]) -> str:
    return str(row.get(actual_key(row, "id"), ""))


def _fold_in_log(folder: StateFolder) -> None:
    """Make state.db whole: after a kill, its latest commits are only in the write-ahead log."""
    log = folder.path / "state.db-wal"
    if folder.database_path.exists() and log.exists() and log.stat().st_size:
        with closing(Database(folder.database_path)) as database:
            ((is_busy, *_),) = database.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        if is_busy:
            place = display_path(folder.database_path)
            raise Incomplete(f"another program is reading {place}. Run again when it has finished.")


def _move_state(old: Records, new: StateFolder, address: str) -> bool:
    """Entry by entry, since renaming a folder would take its lock from under a waiting run."""
    entries = [each for each in old.folder.kept() if each != old.move_marker]
    if old.folder.database_path in entries:
        for ending in ("wal", "shm"):  # They belong to the empty database that is replaced.
            (new.path / f"state.db-{ending}").unlink(missing_ok=True)
    for entry in entries:
        if entry == old.folder.sightings_path:  # An audit may have begun one at the new address.
            append_sightings(new, load_sightings(entry))
            entry.unlink()
        else:
            entry.replace(new.path / entry.name)
    cursor = load_cursor(old.folder.cursor_path)
    if cursor and not old.folder.database_path.exists() and new.database_path.exists():
        text = cursor.model_copy(update={"target": address}).model_dump_json(indent=2)
        write_atomically(old.folder.cursor_path, f"{text}\n".encode())
        old.folder.cursor_path.replace(new.cursor_path)
    return bool(entries)
