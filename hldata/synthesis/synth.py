"""The `synth` command."""

import heapq
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hldata.errors import HldataError
from hldata.parallel import Workers
from hldata.release.decisions import Sheet
from hldata.release.folder import PathArg, as_paths
from hldata.release.identity import stable_id
from hldata.release.schema import FileRecord
from hldata.release.summary import Summary
from hldata.release.writer import ReleaseWriter, check_destination, write_release
from hldata.settings import SynthSettings
from hldata.sources.dataset import Dataset, Item
from hldata.sources.detect import find_dataset
from hldata.sources.rerun import Rerun
from hldata.sources.walk import folder_of, printable, walk
from hldata.synthesis.scene import SceneMaker, crashed, ledger_rows
from hldata.synthesis.surfaces.lettering import load_lettering

_DRAWN_SCENES = 100
_BATCH = 16
_HELD_OUT_FIRST = {"test": 0, "val": 1, "train": 2, None: 2}


def synth(source: PathArg | None = None, out: PathArg | None = None, **options: Any) -> Summary:
    """Write a release of highlight, blur and highlight-with-blur pairs to `out`.

    `source` is a paired dataset, a folder of clean images or a release; without it, text surfaces are drawn.
    `options` are the fields of `SynthSettings`. Raises `HldataError` for unusable input.
    """
    settings = SynthSettings.parse(options)
    if out is None:
        raise HldataError("Name the folder to write, with out=.")
    (out,), sources = as_paths(out), as_paths([] if source is None else source)
    earlier = check_destination(out, sources, "synth")
    layout_file = [Path(settings.layout)] if settings.layout and Path(settings.layout).is_file() else []
    read = [*sources, *layout_file, *(path for path in (settings.fonts, settings.words) if path and path.exists())]
    rerun = Rerun(out, (file for path in read for file in walk(path)), settings)
    if earlier and (unchanged := rerun.earlier()):
        return unchanged
    dataset = find_dataset(sources[0], settings.layout) if sources else None
    _check_options(settings, dataset)
    load_lettering(settings.fonts, settings.words, rerun.given)
    paired = bool(dataset and dataset.paired)
    settings = settings.model_copy(
        update={"blur": settings.blur or ("gaussian" if paired or settings.sigma else "camera")}
    )
    name = dataset.name or printable(folder_of(sources[0]).name) if dataset else "drawn"
    marks = _marks(dataset)
    if earlier and not marks & set(earlier["sources"][0]["marks"]):
        other = earlier["sources"][0]["name"]
        raise HldataError(
            f"--out {out} is a release of another source, {other}, which would be lost. Name another folder."
        )

    with write_release(out, sources, "synth") as writer, Workers(settings.workers, settings.scheduler) as workers:
        paths = {key: path.absolute() for key in ("fonts", "words") if (path := getattr(settings, key))}
        carve_val, left_out = bool(dataset and dataset.carve_val), writer.withdrawn | _rejected(out)
        maker = SceneMaker(settings.model_copy(update=paths), writer.images, name, left_out, carve_val, rerun.given)
        if dataset:
            _convert(dataset, maker, workers, writer)
        else:
            for samples, _ in workers.map(maker.drawn, range(settings.count or _DRAWN_SCENES), "Drawing", batch=_BATCH):
                writer.add(samples)
        if not writer.summary.samples and writer.summary.problems:
            first = writer.summary.problems[0]
            raise HldataError(
                f"No image in {sources[0]} can be used. For example, {first.source_file}: {first.message}"
            )
        described: dict[str, Any] = {
            "name": name,
            "layout": dataset and dataset.layout,
            "terms": dataset and dataset.terms,
        }
        described |= {"marks": sorted(marks)}
        writer.info |= {"licence": settings.licence, "sources": [described], "settings": _recorded(settings)}
    writer.summary.note_empty_test(settings.shares[2])
    rerun.record(writer.summary)
    if earlier and earlier["settings"] != writer.info["settings"]:
        writer.summary.notes.append("It replaces the release that was there, which had other settings.")
    return writer.summary


def _rejected(out: Path) -> set[str]:
    """The ids that `decisions.csv` rejects."""
    sheet, ids = Sheet(out), set()
    for row in sheet.rows():
        if not re.fullmatch(r"[0-9a-f]{16}", row.sample_id) or row.verdict not in ("accept", "reject"):
            raise sheet.error(row.line, "a synthetic release takes only a sample's id, with accept or reject.")
        ids |= {row.sample_id} if row.verdict == "reject" else set()
    return ids


def _marks(dataset: Dataset | None) -> set[str]:
    """Hashes of a few files' names and sizes, by which a source is known again after it has grown or been mended."""
    if dataset is None:
        return {"drawn"}
    files = heapq.nsmallest(8, (item.target for item in dataset.items), key=lambda file: stable_id(file.name))
    return {stable_id(file.name, file.path.stat().st_size) for file in files if file.path.exists()}


def _check_options(settings: SynthSettings, dataset: Dataset | None) -> None:
    """Refuse an option that this source gives no meaning to."""
    if dataset and (settings.fonts or settings.words):
        raise HldataError("--fonts and --words are for drawn surfaces. Leave them out, or leave out the source.")
    if not dataset and settings.layout:
        raise HldataError("--layout describes a source. Name the source folder too.")
    if settings.repair and not (dataset and dataset.paired):
        raise HldataError("--repair is for a source of pairs, and none were found. Leave it out, or give --layout.")
    if settings.severity and dataset and dataset.paired:
        raise HldataError("--severity is for rendered glare, and this source has its own. Leave it out.")


def _recorded(settings: SynthSettings) -> dict[str, Any]:
    """The settings, with only the names of any paths."""
    recorded = settings.model_dump(mode="json")
    return recorded | {key: Path(recorded[key]).name for key in ("layout", "fonts", "words") if recorded[key]}


def _choose(items: list[Item], settings: SynthSettings) -> list[Item]:
    """The subset for `count`, which only grows with it; held-out scenes first, so that leaks are seen."""
    drawn = heapq.nsmallest(settings.count or len(items), items, key=lambda item: stable_id(settings.seed, item.name))
    names = {item.name for item in drawn}
    return sorted((item for item in items if item.name in names), key=lambda item: _HELD_OUT_FIRST[item.split])


def _convert(dataset: Dataset, maker: SceneMaker, workers: Workers, writer: ReleaseWriter) -> None:
    items, notes = _choose(dataset.items, maker.settings), writer.summary.notes
    plural = "s" * (len(dataset.items) > 1)
    notes.append(
        f"Layout {dataset.layout}: {len(dataset.items)} {'pair' if dataset.paired else 'clean image'}{plural}."
    )
    if (maker.settings.count or 0) > len(items):
        notes.append(f"--count asks for more than that, so all {len(items)} are used. --variants gives more of each.")
    ledger: dict[str, FileRecord] = {}  # Several inputs can share a target, which still has one row.
    splits: dict[str, str] = {}
    made = workers.map(maker.sourced, items, "Making", batch=_BATCH, crashed=crashed)
    for item, (samples, files) in zip(items, made, strict=True):
        if samples and (first := splits.setdefault(samples[0].subject_id, samples[0].split)) != samples[0].split:
            message = f"Its clean image is also in {first}, so this {samples[0].split} copy is left out."
            samples, files = [], ledger_rows(item, None, "leak", message)
        writer.add(samples)
        ledger |= {file.source_file: file for file in files if file.scene_id or file.source_file not in ledger}
    writer.add(files=[*ledger.values(), *_not_drawn(dataset, set(ledger)), *dataset.unused])


def _not_drawn(dataset: Dataset, drawn: set[str]) -> Iterator[FileRecord]:
    for name in dict.fromkeys(file.name for item in dataset.items for file in item.files if file.name not in drawn):
        yield FileRecord(source_file=name, status="skipped", reason="not_drawn", message="Outside the --count subset.")
