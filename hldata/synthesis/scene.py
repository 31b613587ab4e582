"""One scene of a synthetic release, as a pure function of its item and the settings."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from hldata.errors import UnusableImageError
from hldata.imaging import Size, Warp
from hldata.imaging.geometry import Frame, Window, project, translation
from hldata.imaging.read import CRASHED
from hldata.release.identity import item_rng, split_of, stable_id
from hldata.release.images import ImageStore
from hldata.release.schema import FileRecord, Sample, Word
from hldata.settings import SynthSettings
from hldata.sources.dataset import Item
from hldata.sources.load import load_item
from hldata.synthesis.pairs import Fitted, fit_as_is, fit_repaired
from hldata.synthesis.samples import SampleWriter
from hldata.synthesis.surfaces.lettering import load_lettering
from hldata.synthesis.surfaces.stage import draw_surface

Outcome = tuple[list[Sample], list[FileRecord]]


def ledger_rows(
    item: Item, scene_id: str | None, reason: str | None = None, message: str | None = None
) -> list[FileRecord]:
    """The rows of an item's files. Without a scene they are rejected; with one, `reason` remarks on the input."""
    main = item.input or item.target
    rows = []
    for file in item.files:
        told = file is main or not scene_id
        status: Any = "rejected" if not scene_id else "input" if file is main else "reference"
        remark = {"reason": reason, "message": message} if told else {}
        rows.append(FileRecord(source_file=file.name, scene_id=scene_id, status=status, **remark))
    return rows


def crashed(item: Item) -> Outcome:
    return [], ledger_rows(item, None, "unreadable", CRASHED)


def _moved_words(words: list[Word] | None, warp: Warp, size: Size) -> list[Word] | None:
    """The words that `warp` keeps whole, with their new boxes."""
    if words is None:
        return None
    boxes = (project(np.linalg.inv(warp), np.reshape(word.box, (2, 2)) - 0.5) + 0.5 for word in words)
    return [
        Word(word.text, box.round(1).ravel().tolist())
        for word, box in zip(words, boxes, strict=True)
        if box.min() > -0.01 and (box[1] < np.add(size, 0.01)).all()
    ]


@dataclass(frozen=True)
class SceneMaker:
    settings: SynthSettings
    images: ImageStore
    source: str
    left_out: frozenset[str]
    """The ids of rejected samples, and the marks of what is withdrawn."""
    carve_val: bool
    edition: str

    def _kept(self, samples: list[Sample]) -> list[Sample]:
        return [sample for sample in samples if sample.id not in self.left_out]

    def drawn(self, number: int) -> Outcome:
        settings = self.settings
        if (subject_id := stable_id("drawn", settings.seed, number)) in self.left_out:
            return [], []
        size = settings.dimensions or (512, 352)
        lettering = load_lettering(settings.fonts, settings.words, self.edition)
        surface = draw_surface(item_rng(settings.seed, "surface", number), size, lettering)
        fitted = Fitted(Window(np.eye(3), size, size), surface.pixels)
        columns = {
            "scene_id": stable_id("scene", subject_id),
            "subject_id": subject_id,
            "split": split_of(subject_id, settings.shares, settings.seed),
            "source_file": None,
            "source": self.source,
            "reference_kind": "source",
            "words": surface.words,
        }
        return self._kept(SampleWriter(settings, self.images, fitted, columns).rendered()), []

    def sourced(self, item: Item) -> Outcome:
        settings, frame = self.settings, Frame.of(self.settings)
        try:
            loaded = load_item(item, frame)
            fitted = (fit_repaired if settings.repair else fit_as_is)(loaded, frame)
        except UnusableImageError as error:
            return [], ledger_rows(item, None, error.reason, str(error))
        subject_id = item.subject_id or hashlib.sha256(np.ascontiguousarray(loaded.target).data).hexdigest()[:16]
        if not self.left_out.isdisjoint((subject_id, stable_id(item.name))):
            return [], [FileRecord.withdrawn(file.name) for file in item.files]
        train, val, _ = settings.shares
        split = item.split or split_of(subject_id, settings.shares, settings.seed)
        if self.carve_val and split == "train" and val:
            split = split_of(subject_id, [train, val, 0], settings.seed)
        assert fitted.warp is not None
        scene_id = stable_id("scene", subject_id, item.name)
        warp = fitted.warp @ translation(*-np.array(fitted.window.margin))
        columns = {
            "scene_id": scene_id,
            "subject_id": subject_id,
            "split": split,
            "source_file": item.name,
            "source": self.source,
            "reference_kind": item.reference_kind,
            "words": _moved_words(item.words, warp, fitted.window.size),
            "warp": warp.round(8).ravel().tolist(),
            "tone": fitted.tone.to_json() if fitted.tone else None,
            "match": fitted.match,
        }
        writer = SampleWriter(settings, self.images, fitted, columns)
        samples = self._kept(writer.rendered() if loaded.input is None else writer.blurred())
        if loaded.input is not None and fitted.input is None:
            return samples, ledger_rows(
                item, scene_id, "no_glare", "No glare lies in the frame, so it gives only blur."
            )
        return samples, ledger_rows(item, scene_id)
