"""The `synth` command."""

import heapq
from collections.abc import Iterator, Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hldata.errors import HldataError
from hldata.files import PathArg, as_path
from hldata.imaging.fingerprint import FingerprintIndex
from hldata.imaging.geometry import Frame
from hldata.outputs import made_from
from hldata.parallel import Workers
from hldata.receipts import stamp
from hldata.release import losses
from hldata.release.decisions import Decisions
from hldata.release.identity import split_of, stable_id
from hldata.release.info import Source
from hldata.release.ledger import read_ledger
from hldata.release.lineage import Lineage
from hldata.release.losses import Fate, refuse_losses
from hldata.release.reader import Release
from hldata.release.schema import MANIFEST, FileRecord
from hldata.release.selection import Selection
from hldata.release.sheet import Sheet
from hldata.release.store import Store, changing
from hldata.release.summary import Summary
from hldata.release.withdrawals import companions
from hldata.settings import SynthSettings
from hldata.sources.dataset import Dataset, Item
from hldata.sources.detect import find_dataset
from hldata.sources.walk import folder_of, printable, walk
from hldata.synthesis.degrade import KINDS
from hldata.synthesis.earlier import known_scenes, recognise, remembered, with_earlier_ids
from hldata.synthesis.kept import KeptScenes
from hldata.synthesis.own_pictures import share_out
from hldata.synthesis.scene import Made, SceneMaker, crashed, drawn_ids, scene_id_of
from hldata.synthesis.splits import placed
from hldata.synthesis.surfaces.lettering import load_lettering

PATHS = "paths.json"
"""In the working folder: where the files lie of which `release.json` has only the names."""

_DRAWN_SCENES = 100
_BATCH = 16


def synth(source: PathArg | None = None, out: PathArg | None = None, **options: Any) -> Summary:
    """Write a release of highlight, blur and highlight-with-blur pairs to `out`.

    `source` is a paired dataset, a folder of clean images or a release; without it, text surfaces are drawn.
    `options` are the fields of `SynthSettings`; those left out keep the release's values. Raises `HldataError` for
    unusable input.
    """
    given = SynthSettings.over({}, options)
    if out is None:
        raise HldataError("Name the folder to write, with out=.")
    sources = [] if source is None else [as_path(source)]
    pictures = [as_path(options["pictures"])] if options.get("pictures") else []
    with changing(as_path(out), "synth", [*sources, *pictures]) as store:
        settings = SynthSettings.over(store.info.remembered | (store.work.load(PATHS, dict[str, str]) or {}), options)
        paths = _paths(settings)
        read = (file for path in (*sources, *paths.values()) if path.exists() for file in walk(path))
        edition = stamp((f"{file.source}/{file.name}", file.path) for file in read)
        if unchanged := store.already_done(store.receipt(settings.recorded(), edition)):
            return unchanged
        with Workers(settings.workers, settings.scheduler) as workers:
            job = _Job.planned(next(iter(sources), None), settings, store, workers)
            _check_options(given, job.settings, job.dataset)
            receipt = store.receipt(job.settings.recorded(), edition)
            job.make(edition)
            _check_blur_was_used(given, job)
        store.work.save(PATHS, dict[str, str], {name: str(path) for name, path in paths.items()})
        store.commit(keep=PATHS.__eq__)
        store.record_done(receipt)
    return store.summary


def _paths(settings: SynthSettings) -> dict[str, Path]:
    layout = settings.layout if settings.layout and Path(settings.layout).is_file() else None
    given = {"layout": layout, "fonts": settings.fonts, "words": settings.words, "pictures": settings.pictures}
    return {name: as_path(path).absolute() for name, path in given.items() if path}


@dataclass
class _Job:
    """`released` are the earlier manifest's rows that must survive, unless `force` is given."""

    source: Path | None
    dataset: Dataset | None
    items: list[Item]
    settings: SynthSettings
    store: Store
    workers: Workers
    released: list[dict[str, Any]]
    scenes: list[FileRecord] = field(default_factory=list)
    kept: KeptScenes = field(default_factory=KeptScenes)
    erased: int = 0
    has_added_blur: bool = False

    @classmethod
    def planned(cls, source: Path | None, settings: SynthSettings, store: Store, workers: Workers) -> "_Job":
        earlier = store.earlier
        if earlier is not None:
            was_drawn = earlier.header.sources[0].layout is None
            made_from(store.root, source or "drawn surfaces", same=was_drawn == (source is None))
        dataset = find_dataset(source, settings.layout, may_be_empty=earlier is not None) if source else None
        settings = settings.model_copy(update={"blur": settings.blur_model(paired=bool(dataset and dataset.paired))})
        released = list(earlier.rows(MANIFEST, losses.COLUMNS)) if earlier is not None else []
        job = cls(source, dataset, dataset.items if dataset else [], settings, store, workers, released)
        if source and earlier is not None:
            job._know_source_again(source, earlier)
        job.items = _choose(job.items, settings, {scene.scene_id for scene in job.scenes if scene.status == "input"})
        return job

    def _know_source_again(self, source: Path, earlier: Release) -> None:
        self.scenes = scenes = known_scenes(read_ledger(earlier))
        found = recognise(self.items, scenes, Frame.of(SynthSettings.over(earlier.header.settings, {})), self.workers)
        self.items = with_earlier_ids(self.items, found)
        let_go = set()
        if self.dataset and self.dataset.release is not None:  # What the user has taken out there goes here too.
            lineage = Lineage(self.dataset.release)
            let_go = {scene.scene_id for scene in scenes if lineage.knows(scene.photo_id, scene.subject_id)}
            let_go -= {item.scene_id for item in self.items}
            names = {item.name for item in self.items}
            shares_images = any(scene.source_file in names for scene in scenes)
            has_same_name = earlier.header.sources[0].name == printable(folder_of(source).name)
            made_from(self.store.root, source, same=shares_images or has_same_name or not found)
            gone = {scene.scene_id for scene in scenes if lineage.has_withdrawn(scene.subject_id)}
            self.scenes = [scene for scene in scenes if scene.scene_id not in gone]
        if any(scene.fingerprint for scene in scenes):  # Or else it is of hldata 0.2, and guarded only against losses.
            made_from(self.store.root, source, same=bool(found or let_go))
        self.released = [row for row in self.released if row["scene_id"] not in let_go]

    def make(self, edition: str) -> None:
        settings, store, dataset = self.settings, self.store, self.dataset
        ids = (row["id"] for row in store.earlier.rows(MANIFEST, ["id"])) if store.earlier is not None else ()
        decisions = Decisions(Sheet(store.root), store.info, [], ids)
        rejected = frozenset(decisions.rejected)
        changed = settings.changed_flags(store.info.settings)
        cause = f"This {changed}" if changed else "What is missing or has changed in the source"
        guarded = [] if settings.force else [row for row in self.released if row["id"] not in rejected]
        self._refuse_foreseen_losses(guarded, cause)

        name = (dataset.name or printable(folder_of(self.source).name)) if dataset and self.source else "drawn"
        portable = settings.model_copy(update={key: path for key, path in _paths(settings).items() if key != "layout"})
        load_lettering(portable.fonts, portable.words, edition)
        self.kept = KeptScenes(None if self._redraws else store.earlier)
        maker = SceneMaker(
            portable,
            store.images,
            name,
            rejected,
            self._pictures_of(rejected),
            store.withdrawn,
            self._taken_ids(),
            edition,
            share_out(portable.pictures, settings.shares, self.workers) if portable.pictures else {},
            self.kept.surfaces,
        )
        if dataset:
            self._convert(dataset, maker)
        else:
            for scene in self.workers.map(maker.drawn, range(settings.count or _DRAWN_SCENES), "Drawing", batch=_BATCH):
                self._add(scene)
        store.follow_scene_sheet()
        refuse_losses(guarded, store.fate_of, cause)

        store.info.bindings = decisions.bindings()
        store.info.licence, store.info.settings = settings.licence, settings.recorded()
        store.info.sources = [
            Source(name=name, layout=dataset.layout, terms=dataset.terms) if dataset else Source(name=name)
        ]
        store.summary.note_empty_test(settings.shares[2])
        if self.kept.count:
            store.summary.notes.append(f"{self.kept.count} scenes that hldata 0.2 made keep their pictures.")
        elif changed:
            store.summary.notes.append(f"The whole release now follows today's {changed}.")
        if self.erased:
            store.summary.notes.append(
                f"small_text: the blur erases the words of {self.erased} samples. Give a smaller --sigma or a larger "
                "--size; or --blur camera without --sigma, which follows the letters."
            )

    @property
    def _redraws(self) -> bool:
        """Whether today's settings ask for other pictures than the release has."""
        stored = {name: value for name, value in self.store.info.settings.items() if name not in ("count", "variants")}
        is_new = self.settings.pictures and "pictures" not in stored
        return bool(is_new or self.settings.changed_flags(stored))

    def _add(self, scene: Made) -> None:
        self.store.add(self.kept.over(scene.samples))
        self.erased += scene.erased
        self.has_added_blur |= scene.has_added_blur

    def _pictures_of(self, rejected: Set[str]) -> FingerprintIndex:
        def has_rejected(scene: FileRecord) -> bool:
            variants = range(self.settings.variants)
            return any(stable_id(scene.scene_id, kind, variant) in rejected for kind in KINDS for variant in variants)

        return FingerprintIndex(
            [scene.fingerprint for scene in self.scenes if rejected and scene.fingerprint and has_rejected(scene)]
        )

    def _taken_ids(self) -> frozenset[str]:
        """Those of earlier scenes whose names have become free, and may now be a new item's."""
        in_place = {item.scene_id for item in self.items if item.scene_id == scene_id_of(item.subject_id, item.name)}
        return frozenset(
            str(scene.scene_id) for scene in self.scenes if scene.fingerprint and scene.scene_id not in in_place
        )

    @property
    def _splits_anew(self) -> bool:
        stored = self.store.info.settings
        return (stored.get("split"), stored.get("seed")) != (self.settings.split, self.settings.seed)

    def _refuse_foreseen_losses(self, guarded: list[dict[str, Any]], cause: str) -> None:
        """Before any image is made."""
        settings = self.settings
        pinned = {item.scene_id: item.split for item in self.items}
        if guarded and not self.dataset:
            pinned = {drawn_ids(settings.seed, number)[0]: None for number in range(settings.count or _DRAWN_SCENES)}

        def forecast(row: dict[str, Any]) -> Fate | None:
            if row["scene_id"] not in pinned or row["variant"] >= settings.variants:
                return None
            is_redrawn = self._splits_anew and not pinned[row["scene_id"]]
            return Fate(
                split_of(row["subject_id"], settings.shares, settings.seed) if is_redrawn else row["split"], True
            )

        refuse_losses(guarded, forecast, cause)

    def _convert(self, dataset: Dataset, maker: SceneMaker) -> None:
        store, items = self.store, self.items
        _describe(dataset, self.settings, store.summary.notes)
        made = list(self.workers.map(maker.sourced, items, "Making", batch=_BATCH, crashed=crashed))
        store.withdrawn = store.withdrawn.with_pictures(each for scene in made for each in scene.withdrawn_pictures)
        kept = {} if self._splits_anew else {row["subject_id"]: row["split"] for row in self.released}
        root = store.images.root
        made = placed(items, made, self.settings, kept, root, self.workers, carve_val=dataset.carve_val)
        inherited = self._inherit(dataset.release) if dataset.release is not None else {}
        for item, scene in zip(items, made, strict=True):
            samples = [replace(sample, **inherited.get(item.sample_id, {})) for sample in scene.samples]
            self._add(replace(scene, samples=samples))
        self._add_ledger(dataset, made)
        if store.earlier is None and not store.summary.samples and store.summary.problems:
            first = store.summary.problems[0]
            raise HldataError(
                f"No image in {self.source} can be used. For example, {first.source_file}: {first.message}"
            )
        if dataset.release is not None:
            dataset.release.check_none_withdrawn()

    def _inherit(self, release: Release) -> dict[str | None, dict[str, Any]]:
        """Record the release as the origin. Returns, by its samples' ids, the columns that they pass on."""
        usable = Selection(release)
        self.store.info.origins = [usable.origin(printable(release.path.resolve().name), len(self.items))]
        columns = ["facts", "split_group"]
        return {row["id"]: {name: row[name] for name in columns if row[name]} for row in usable.rows(columns)}

    def _add_ledger(self, dataset: Dataset, made: list[Made]) -> None:
        rows: dict[str, FileRecord] = {}  # Several inputs can share a target, which still has one row.
        for scene in made:
            rows |= {file.source_file: file for file in scene.files if file.scene_id or file.source_file not in rows}
        left_out = (item for item, scene in zip(self.items, made, strict=True) if scene.is_withdrawn)
        withdrawn = {file.name for item in left_out for file in item.files} - rows.keys()
        unread = [*_not_drawn(dataset, rows.keys() | withdrawn), *dataset.unused]
        names = [file.source_file for file in unread]
        withdrawn |= set(filter(self.store.withdrawn.subjects_called, names))
        staying = {file.name for item in dataset.items for file in item.files} - withdrawn
        withdrawn |= companions((file.source_file for file in dataset.unused), withdrawn, staying)
        files = [*rows.values(), *(file for file in unread if file.source_file not in withdrawn)]
        self.store.add(files=[*files, *remembered(self.scenes, files)])
        self.store.summary.count_withdrawn(len(withdrawn))


def _check_options(given: SynthSettings, settings: SynthSettings, dataset: Dataset | None) -> None:
    """Refuse an option that this source gives no meaning to. `given` are today's, without the remembered ones."""
    asked = given.model_fields_set
    if not dataset and given.size == "native":
        raise HldataError("--size native keeps a source's size, and drawn surfaces have none. Give WIDTHxHEIGHT.")
    if "fit" in asked and not (dataset and settings.dimensions):
        raise HldataError("--fit is for a source that is brought to another --size. Leave it out.")
    if "split" in asked and dataset and dataset.has_all_splits:
        raise HldataError("--split can't apply, since this source has splits of its own, which are kept. Leave it out.")
    if dataset and (settings.fonts or settings.words or settings.pictures):
        raise HldataError("--fonts, --words and --pictures are for drawn surfaces. Leave them out, or the source.")
    if not dataset and settings.layout:
        raise HldataError("--layout describes a source. Name the source folder too.")
    if settings.repair and not (dataset and dataset.paired):
        raise HldataError("--repair is for a source of pairs, and none were found. Leave it out, or give --layout.")
    if settings.severity and dataset and dataset.paired:
        raise HldataError("--severity is for rendered glare, and this source has its own. Leave it out.")


def _check_blur_was_used(given: SynthSettings, job: _Job) -> None:
    """Only the pixels tell that a source is blurred already."""
    if (given.blur or given.sigma) and job.dataset and job.store.summary.samples and not job.has_added_blur:
        raise HldataError(
            "--blur and --sigma would do nothing, since every pair of this source is blurred already. "
            "Leave them out, or give --variants 2 to add a blur of each target."
        )


def _choose(items: list[Item], settings: SynthSettings, released: Set[str | None]) -> list[Item]:
    """The subset for `count`, which only grows with it. Released scenes come first, however the source has grown."""

    def turn(item: Item) -> tuple[bool, str]:
        return item.scene_id not in released, stable_id(settings.seed, item.name)

    names = {item.name for item in heapq.nsmallest(settings.count or len(items), items, key=turn)}
    return [item for item in items if item.name in names]


def _describe(dataset: Dataset, settings: SynthSettings, notes: list[str]) -> None:
    count, noun = len(dataset.items), "pair" if dataset.paired else "clean image"
    notes.append(f"Layout {dataset.layout}: {count} {noun}{'s' * (count > 1)}.")
    if dataset.note:
        notes.append(dataset.note)
    if (settings.count or 0) > count:
        notes.append(f"--count asks for more than that, so all {count} are used. --variants gives more of each.")


def _not_drawn(dataset: Dataset, drawn: Set[str]) -> Iterator[FileRecord]:
    for name in dict.fromkeys(file.name for item in dataset.items for file in item.files if file.name not in drawn):
        yield FileRecord(source_file=name, status="skipped", reason="not_drawn", message="Outside the --count subset.")
