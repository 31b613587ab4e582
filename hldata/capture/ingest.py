"""The `ingest` command."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from hldata.capture.grouping import group_shots
from hldata.capture.jobs import plan_jobs, run_jobs
from hldata.capture.memo import Memo
from hldata.capture.pairing import Paired
from hldata.capture.scan.inventory import Inventory, described, take_inventory
from hldata.capture.scan.reading import is_part_of
from hldata.capture.scan.scanner import SEEN
from hldata.capture.shots import Shot
from hldata.capture.subjects import name_scenes, name_subjects
from hldata.errors import HldataError
from hldata.files import PathArg, as_path, as_paths
from hldata.imaging.geometry import Frame
from hldata.parallel import Workers
from hldata.receipts import stamp
from hldata.release import losses
from hldata.release.decisions import Decisions
from hldata.release.identity import split_of
from hldata.release.info import Source
from hldata.release.ledger import photos_of, read_ledger
from hldata.release.losses import Fate, refuse_losses
from hldata.release.schema import MANIFEST, FileRecord
from hldata.release.sheet import Sheet
from hldata.release.store import Store, changing, rehearsing
from hldata.release.summary import Summary
from hldata.settings import IngestSettings
from hldata.sources.walk import File, natural_key, walk_all


def ingest(sources: PathArg | Iterable[PathArg], out: PathArg, **options: Any) -> Summary:
    """Turn folders of photos into a release of aligned, tone-matched pairs in `out`, or add them to the one there.

    `options` are the fields of `IngestSettings`; those left out keep the release's values. Raises `HldataError` for
    unusable input; a bad file is only recorded, in `files.parquet` and in the summary's `problems`.
    """
    asked = IngestSettings.over({}, options)
    folders, root = as_paths(sources), as_path(out)
    if asked.dry_run and asked.scheduler:
        raise HldataError("--dry-run works in a temporary folder, which a cluster can't see. Leave out --scheduler.")
    with (rehearsing if asked.dry_run else changing)(root, "ingest", folders) as store:
        settings = IngestSettings.over(store.info.remembered, options)
        files = walk_all(folders, may_be_empty=store.earlier is not None)  # A wiped card will do to apply decisions.
        given = stamp((f"{file.source}/{file.name}", file.path) for file in files)
        receipt = store.receipt(settings.model_dump(), settings.force, given)
        if unchanged := store.already_done(receipt):
            return unchanged
        _ingest(files, root, store, settings)
        store.record_done(receipt)
    return replace(store.summary, path=None) if settings.dry_run else store.summary


def _ingest(files: list[File], root: Path, store: Store, settings: IngestSettings) -> None:
    frame, sheet = Frame.of(settings), Sheet(root)
    ledger = read_ledger(store.earlier) if store.earlier is not None else []
    changed = settings.changed_flags(store.info.settings)
    guarded = _released(store, changed, settings)
    refuse_losses(guarded, lambda row: _forecast(row, settings), f"This {changed}")
    with Workers(settings.workers, settings.scheduler) as workers:
        inventory = take_inventory(files, ledger, store, frame, workers, follow_turns=settings.force)
        if not inventory.photos and store.earlier is None:
            raise HldataError(_nothing_usable(inventory))
        # A row that was written before today's run means the names of that time.
        decisions = Decisions(sheet, store.info, [*inventory.records, *ledger])
        decided = decisions.by_id
        for photo in inventory.photos:
            if photo.id in decided and decided[photo.id].joins:  # It takes its new scene's ids, and brings none.
                photo.scene_id = photo.subject_id = None
        memo = Memo(store.work, workers)
        shots = [Shot.of(photo, frame) for photo in inventory.photos]
        jobs = plan_jobs(group_shots(shots, memo), decided) if shots else []
        scenes = run_jobs(jobs, memo, settings, store.images, root)
        rows = _add_rows(scenes, inventory, memo, store, settings)
    decisions.check_in_effect(photos_of(rows), "The row can't take effect, so take it out or change it.")
    refuse_losses([row for row in guarded if row["id"] not in decisions.rejected], store.fate_of, f"This {changed}")
    store.info.bindings = decisions.bindings()
    _describe(inventory, store, settings)
    if changed:
        store.summary.notes.append(f"The whole release now follows today's {changed}.")
    copies = {shot.key for shot in (*shots, *(scene.portrait for scene in scenes))}
    store.commit(
        keep=lambda name: name == SEEN or name in memo.used or is_part_of(name, copies),
        sheet=None if sheet.exists else sheet,
    )


def _released(store: Store, changed: str, settings: IngestSettings) -> list[dict[str, Any]]:
    """The samples that must survive today's change of settings."""
    if store.earlier is None or not changed or settings.force:
        return []
    return list(store.earlier.rows(MANIFEST, losses.COLUMNS))


def _forecast(row: dict[str, Any], settings: IngestSettings) -> Fate:
    """What the settings do to a released sample, as far as that is known before any photo is judged."""
    split = split_of(row["subject_id"], settings.shares, settings.seed)
    return Fate(split, has_target=settings.fuse or row["reference_kind"] != "fused")


def _add_rows(
    scenes: list[Paired], inventory: Inventory, memo: Memo, store: Store, settings: IngestSettings
) -> list[FileRecord]:
    """Name the scenes and subjects, and add all rows. Returns the ledger's."""
    photos = {photo.id: photo for photo in inventory.photos}
    members = [[photos[str(file.photo_id)] for file in scene.files] for scene in scenes]
    scene_ids = name_scenes(members)
    subject_ids = name_subjects(members, [scene.portrait for scene in scenes], memo)
    rows = list(inventory.others)
    for scene, its_photos, scene_id, subject_id in zip(scenes, members, scene_ids, subject_ids, strict=True):
        for photo, outcome in zip(its_photos, scene.files, strict=True):
            photo.scene_id, photo.subject_id = scene_id, subject_id
            rows.append(described(outcome, photo))
        split = split_of(subject_id, settings.shares, settings.seed)
        for sample in scene.samples:
            placed = replace(sample, scene_id=scene_id, subject_id=subject_id, split=split)
            store.add([replace(placed, source=photos[sample.id].source, source_file=photos[sample.id].name)])
    store.add(files=sorted(rows, key=lambda file: natural_key(file.source_file)))
    return rows


def _describe(inventory: Inventory, store: Store, settings: IngestSettings) -> None:
    store.info.licence = settings.licence
    store.info.settings = settings.recorded()
    store.info.sources = [Source(name=name) for name in sorted({photo.source for photo in inventory.photos})]
    if not store.summary.samples:
        store.summary.notes.append("No shot could be kept, so the release is empty.")
    store.summary.note_empty_test(settings.shares[2])


def _nothing_usable(inventory: Inventory) -> str:
    if bad := next((file for file in inventory.others if file.status == "rejected"), None):
        return f"None of the photos can be used. For example, {bad.source_file}: {bad.message}"
    return "There are no photos. Name a folder with JPEG, HEIC, PNG, TIFF or raw files."
