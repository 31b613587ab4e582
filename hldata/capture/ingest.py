"""The `ingest` command."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from hldata.capture.decisions import read_decisions
from hldata.capture.grouping import group_shots
from hldata.capture.inventory import INVENTORY, Entry, Inventory
from hldata.capture.jobs import plan_jobs, run_jobs
from hldata.capture.pairing import Paired
from hldata.capture.subjects import name_scenes, name_subjects
from hldata.capture.workspace import Memo, Workspace
from hldata.errors import HldataError
from hldata.imaging.geometry import Frame
from hldata.parallel import Workers
from hldata.release.decisions import DECISIONS, Sheet
from hldata.release.folder import WORK, PathArg, as_paths
from hldata.release.identity import split_of
from hldata.release.reader import Release
from hldata.release.schema import LEDGER
from hldata.release.summary import Summary
from hldata.release.writer import ReleaseWriter, check_destination, write_release
from hldata.settings import IngestSettings
from hldata.sources.rerun import Rerun
from hldata.sources.walk import File, natural_key, walk_all


def ingest(sources: PathArg | Iterable[PathArg], out: PathArg, **options: Any) -> Summary:
    """Turn folders of photos into a release of aligned, tone-matched pairs in `out`, or add them to the one there.

    `options` are the fields of `IngestSettings`. Raises `HldataError` for unusable input; a bad file is only
    recorded, in `files.parquet` and in the summary's `problems`.
    """
    settings, folders, (root,) = IngestSettings.parse(options), as_paths(sources), as_paths(out)
    earlier = check_destination(root, folders, "ingest")
    files = walk_all(folders, may_be_empty=earlier is not None)  # A wiped card will do to apply decisions.
    if settings.dry_run and settings.scheduler:
        raise HldataError("--dry-run works in a temporary folder, which a cluster can't see. Leave out --scheduler.")
    if settings.dry_run:
        with tempfile.TemporaryDirectory() as scratch, write_release(Path(scratch, "release"), [], "ingest") as writer:
            _ingest(files, root, Workspace(writer.work, root.absolute() / WORK), writer, settings, earlier)
        _note_changes(writer, earlier)
        return replace(writer.summary, path=None)
    rerun = Rerun(root, files, settings)
    if earlier and (unchanged := rerun.earlier()):
        return unchanged
    with write_release(root, folders, "ingest") as writer:
        _ingest(files, root, Workspace(writer.work), writer, settings, earlier)
    rerun.record(writer.summary)
    _note_changes(writer, earlier)
    return writer.summary


def _earlier_entries(root: Path, workspace: Workspace, files: list[File], released: bool) -> list[Entry]:
    entries = workspace.load(INVENTORY, list[Entry])
    if entries is None and released:
        ledger, given = Release(root).table(LEDGER).to_pylist(), {file.name for file in files}
        if lost := [row["source_file"] for row in ledger if row["scene_id"] and row["source_file"] not in given]:
            raise HldataError(
                f"{root} has lost its working folder, {WORK}, so scenes such as that of {lost[0]} could not be kept. "
                "Give all of its sources again, or name another --out."
            )
    return entries or []


def _write_rows(
    scenes: list[Paired], entries: list[Entry], memo: Memo, writer: ReleaseWriter, settings: IngestSettings
) -> list[Entry]:
    """Name the scenes and subjects, and add all rows. Returns the entries with their new ids."""
    by_name = {entry.name: entry for entry in entries}
    members = [[by_name[file.source_file] for file in scene.files] for scene in scenes]
    subject_ids = name_subjects(members, [scene.portrait for scene in scenes], memo)
    records = [entry.record for entry in entries if entry.record]
    for scene, scene_id, subject_id in zip(scenes, name_scenes(members), subject_ids, strict=True):
        ids: dict[str, Any] = {"scene_id": scene_id, "subject_id": subject_id}
        split = split_of(subject_id, settings.shares, settings.seed)
        writer.add(
            replace(row, split=split, source=by_name[str(row.source_file)].source, **ids) for row in scene.samples
        )
        records += [replace(file, scene_id=scene_id) for file in scene.files]
        by_name |= {file.source_file: replace(by_name[file.source_file], **ids) for file in scene.files}
    writer.add(files=sorted(records, key=lambda file: natural_key(file.source_file)))
    return list(by_name.values())


def _describe(
    entries: list[Entry], writer: ReleaseWriter, settings: IngestSettings, earlier: dict[str, Any] | None
) -> None:
    names, recorded = sorted({entry.source for entry in entries if entry.shot}), settings.model_dump(mode="json")
    writer.info |= {
        "licence": settings.licence or (earlier["licence"] if earlier else None),
        "sources": [{"name": name, "layout": None, "terms": None} for name in names],
        "settings": recorded,
    }
    if not writer.summary.samples:
        writer.summary.notes.append("No shot could be kept, so the release is empty.")
    writer.summary.note_empty_test(settings.shares[2])


def _note_changes(writer: ReleaseWriter, earlier: dict[str, Any] | None) -> None:
    today = writer.info["settings"]
    if changed := [
        name for name in today if earlier and name != "licence" and earlier["settings"].get(name) != today[name]
    ]:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in changed)
        writer.summary.notes.append(f"The whole release now follows today's {flags}.")


def _nothing_usable(entries: list[Entry]) -> str:
    records = (entry.record for entry in entries if entry.record)
    if bad := next((file for file in records if file.status == "rejected" or file.reason == "withdrawn"), None):
        return f"None of the photos can be used. For example, {bad.source_file}: {bad.message}"
    return "There are no photos. Name a folder with JPEG, HEIC, PNG, TIFF or raw files."


def _ingest(
    files: list[File],
    root: Path,
    workspace: Workspace,
    writer: ReleaseWriter,
    settings: IngestSettings,
    earlier: dict[str, Any] | None,
) -> None:
    known = _earlier_entries(root, workspace, files, bool(earlier))
    withdrawn = frozenset(earlier.get("withdrawn", ()) if earlier else ())
    with Workers(settings.workers, settings.scheduler) as workers:
        memo = Memo(workspace, workers)
        entries = Inventory(workspace, Frame.of(settings), workers, known, withdrawn).update(files)
        shots = [entry.shot for entry in entries if entry.shot]
        if not shots:
            raise HldataError(_nothing_usable(entries))
        decisions = read_decisions(root, entries)
        scenes = run_jobs(plan_jobs(group_shots(shots, memo), decisions), memo, settings, writer.images, root)
        entries = _write_rows(scenes, entries, memo, writer, settings)
    _describe(entries, writer, settings, earlier)
    workspace.save(INVENTORY, list[Entry], entries)
    workspace.keep_only("memo", memo.used)
    stored = [*shots, *(scene.portrait for scene in scenes)]
    workspace.keep_only("copies", {name for shot in stored for name in (*shot.stored_parts, shot.stored("words.npy"))})
    if not settings.dry_run and not (root / DECISIONS).exists():
        Sheet(root).save()
