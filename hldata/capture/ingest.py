"""The `ingest` command."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from hldata.capture.changes import changes
from hldata.capture.cut.pairs import Cut
from hldata.capture.memo import Memo
from hldata.capture.naming import Naming
from hldata.capture.pipeline import Pipeline
from hldata.capture.released import Released
from hldata.capture.scan.inventory import Inventory, described, take_inventory
from hldata.capture.scan.reading import copy_key, is_part_of
from hldata.capture.scan.scanner import SEEN
from hldata.errors import HldataError
from hldata.files import PathArg, as_path, as_paths
from hldata.imaging.geometry import Frame
from hldata.parallel import Workers
from hldata.receipts import stamp
from hldata.release import losses
from hldata.release.decisions import Decision, Decisions, applied
from hldata.release.identity import split_of
from hldata.release.info import Source
from hldata.release.ledger import photos_of, read_ledger
from hldata.release.losses import Fate, refuse_losses
from hldata.release.scene_sheet import SceneSheet
from hldata.release.schema import MANIFEST, FileRecord, Sample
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
    is_rehearsal = asked.dry_run or (asked.rejudge and not asked.force)
    if is_rehearsal and asked.scheduler:
        raise HldataError("A dry run works in a temporary folder, which a cluster can't see. Leave out --scheduler.")
    with (rehearsing if is_rehearsal else changing)(root, "ingest", folders) as store:
        settings = IngestSettings.over(store.info.remembered, options)
        files = walk_all(folders, may_be_empty=store.earlier is not None)  # A wiped card will do to apply decisions.
        given = stamp((f"{file.source}/{file.name}", file.path) for file in files)
        receipt = store.receipt(settings.model_dump(), settings.force, settings.rejudge, given)
        if unchanged := store.already_done(receipt):
            return unchanged
        _ingest(files, root, store, settings)
        store.record_done(receipt)
    return replace(store.summary, path=None) if is_rehearsal else store.summary


def _ingest(files: list[File], root: Path, store: Store, settings: IngestSettings) -> None:
    frame, sheet = Frame.of(settings), Sheet(root)
    ledger = _ledger(store, settings)
    changed = settings.changed_flags(store.info.settings)
    guarded = _guarded(store, changed, settings)
    released = Released.of(store.earlier, ledger)
    refuse_losses(guarded, lambda row: _forecast(released.files[row["id"]], row, settings), f"This {changed}")
    with Workers(settings.workers, settings.scheduler) as workers:
        inventory = take_inventory(files, ledger, store, frame, workers, follow_turns=settings.force)
        if not inventory.photos and store.earlier is None:
            raise HldataError(_nothing_usable(inventory))
        # A row that was written before today's run means the names of that time.
        decisions = Decisions(sheet, store.info, [*inventory.records, *ledger])
        photos, memo = {photo.id: photo for photo in inventory.photos}, Memo(store.work, workers)
        judges_all = settings.rejudge or settings.reshapes(store.info.settings)
        cuts, naming = Pipeline(photos, released, decisions.by_id, settings, memo, store.images, judges_all).run()
    rows = photos_of(_add_rows(cuts, naming, inventory, decisions.by_id, store))
    decisions.check_in_effect(rows, "The row can't take effect, so take it out or change it.")
    store.info.merged = {old: naming.merged.get(new, new) for old, new in store.info.merged.items()} | naming.merged
    store.follow_scene_sheet()
    rows = {key: replace(file, split=store.pins.get(str(file.subject_id), file.split)) for key, file in rows.items()}
    refuse_losses([row for row in guarded if row["id"] not in decisions.rejected], store.fate_of, f"This {changed}")
    store.info.bindings = decisions.bindings()
    _describe(inventory, store, settings)
    store.summary.notes += naming.notes(store.pins)
    store.summary.notes += [f"The whole release now follows today's {changed}."] * bool(changed)
    if settings.rejudge:
        store.summary.notes += changes(released.files, rows) or ["No verdict, scene or split changes."]
        store.summary.notes += (
            [] if settings.force else ["Add --force to judge the release again, and cut its pairs anew."]
        )
    copies = {copy_key(photo.checksums[0], frame) for photo in inventory.photos}
    new_sheets = [each for each in (sheet, SceneSheet(root)) if not each.exists]
    store.commit(keep=lambda name: name == SEEN or is_part_of(name, copies), sheets=new_sheets)


def _ledger(store: Store, settings: IngestSettings) -> list[FileRecord]:
    """With each photo's split, unless the splits are to be drawn anew. hldata 0.2 drew them from the subject's id."""
    if store.earlier is None:
        return []
    is_redrawn = (store.info.settings["split"], store.info.settings["seed"]) != (settings.split, settings.seed)

    def with_split(file: FileRecord) -> FileRecord:
        if not file.subject_id or (file.split and not is_redrawn):
            return file
        return replace(file, split=split_of(file.split_group or file.subject_id, settings.shares, settings.seed))

    return list(map(with_split, read_ledger(store.earlier)))


def _guarded(store: Store, changed: str, settings: IngestSettings) -> list[dict[str, Any]]:
    """The samples that must survive today's change of settings."""
    if store.earlier is None or not changed or settings.force:
        return []
    return list(store.earlier.rows(MANIFEST, losses.COLUMNS))


def _forecast(file: FileRecord, row: dict[str, Any], settings: IngestSettings) -> Fate:
    """What the settings do to a released sample, as far as that is known before any photo is judged."""
    assert file.split
    return Fate(file.split, has_target=settings.fuse or row["reference_kind"] != "fused")


def _add_rows(
    cuts: list[Cut], naming: Naming, inventory: Inventory, decisions: Mapping[str, Decision], store: Store
) -> list[FileRecord]:
    """In the order in which the photos were first named, so that no later change reorders them. Returns the ledger."""
    photos, rows, samples = {photo.id: photo for photo in inventory.photos}, list(inventory.others), dict[str, Sample]()
    for cut, place in zip(cuts, naming.places, strict=True):
        for file in cut.files:
            photo = photos[str(file.photo_id)]
            rows.append(replace(described(file, photo), decided=applied(decisions.get(photo.id)), **vars(place)))
        samples |= {sample.id: replace(sample, **vars(place)) for sample in cut.samples}
    released = (photo for photo in inventory.photos if photo.id in samples)
    store.add(replace(samples[photo.id], source=photo.source, source_file=photo.name) for photo in released)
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
