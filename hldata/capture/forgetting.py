"""Take subjects out of what ingest keeps inside a release."""

from collections.abc import Set

from hldata.capture.inventory import INVENTORY, Entry
from hldata.capture.workspace import Workspace


def entries_of(workspace: Workspace, subjects: Set[str]) -> list[Entry]:
    """The subjects' files: used or rejected, and their duplicates."""
    entries = workspace.load(INVENTORY, list[Entry]) or []
    checksums = {entry.checksum for entry in entries if entry.subject_id in subjects}
    return [entry for entry in entries if entry.checksum and entry.checksum in checksums]


def forget(workspace: Workspace, gone: list[Entry]) -> None:
    """Delete their working copies and remembered results, and last their entries, so that this can be repeated."""
    checksums = {str(entry.checksum) for entry in gone}
    kept = [entry for entry in workspace.load(INVENTORY, list[Entry]) or [] if entry.checksum not in checksums]
    stored = {entry.shot.stored("words.npy") for entry in kept if entry.shot}
    stored |= {name for entry in kept if entry.shot for name in entry.shot.stored_parts}
    workspace.keep_only("copies", stored)
    for path in (workspace.folder / "memo").glob("*"):
        text = path.read_text(encoding="utf-8", errors="replace")
        if any(checksum in text for checksum in checksums):
            path.unlink()
    workspace.save(INVENTORY, list[Entry], kept)
