"""One scene of a synthetic release, as a pure function of its item and the settings."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hldata.errors import UnusableImageError
from hldata.imaging import Pixels
from hldata.imaging.geometry import Frame, Window, project, translation
from hldata.release.identity import item_rng, split_of, stable_id
from hldata.release.images import ImageStore, clipped_share, share
from hldata.release.schema import FileRecord, Kind, Sample, Word, grade_of
from hldata.settings import SynthSettings
from hldata.sources.dataset import Item
from hldata.sources.load import load_item
from hldata.synthesis.degrade import KINDS, Degradation, draw_degradation, draw_glare
from hldata.synthesis.pairs import Fitted, fit_as_is, fit_repaired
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


def _moved_words(words: list[Word] | None, warp: Any, size: tuple[int, int]) -> list[Word] | None:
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
    carve_val: bool = False

    def drawn(self, number: int) -> Outcome:
        settings = self.settings
        size = settings.dimensions or (512, 352)
        lettering = load_lettering(settings.fonts, settings.words)
        surface = draw_surface(item_rng(settings.seed, "surface", number), size, lettering)
        subject_id = stable_id("drawn", settings.seed, number)
        columns = {
            "scene_id": stable_id("scene", subject_id),
            "subject_id": subject_id,
            "split": split_of(subject_id, settings.shares, settings.seed),
            "source_file": None,
            "reference_kind": "source",
            "words": surface.words,
        }
        return list(self._samples(Fitted(Window(np.eye(3), size, size), surface.pixels), columns, render=True)), []

    def sourced(self, item: Item) -> Outcome:
        settings, frame = self.settings, Frame.of(self.settings)
        try:
            loaded = load_item(item, frame)
            fitted = (fit_repaired if settings.repair else fit_as_is)(loaded, frame)
        except UnusableImageError as error:
            return [], ledger_rows(item, None, error.reason, str(error))
        subject_id = item.subject_id or hashlib.sha256(np.ascontiguousarray(loaded.target).data).hexdigest()[:16]
        train, val, _ = settings.shares
        split = item.split or split_of(subject_id, settings.shares, settings.seed)
        if self.carve_val and split == "train" and val:
            split = split_of(subject_id, [train, val, 0], settings.seed)
        assert fitted.warp is not None
        scene_id, warp = (
            stable_id("scene", subject_id, item.name),
            fitted.warp @ translation(*-np.array(fitted.window.margin)),
        )
        columns = {
            "scene_id": scene_id,
            "subject_id": subject_id,
            "split": split,
            "source_file": item.name,
            "reference_kind": item.reference_kind,
            "words": _moved_words(item.words, warp, fitted.window.size),
            "warp": warp.round(8).ravel().tolist(),
            "tone": fitted.tone.to_json() if fitted.tone else None,
            "match": fitted.match,
        }
        samples = list(self._samples(fitted, columns, render=loaded.input is None))
        if loaded.input is not None and fitted.input is None:
            return samples, ledger_rows(
                item, scene_id, "no_glare", "No glare lies in the frame, so it gives only blur."
            )
        return samples, ledger_rows(item, scene_id)

    def _samples(self, fitted: Fitted, columns: dict[str, Any], *, render: bool) -> Iterator[Sample]:
        """Each variant's three kinds. A source's own highlight has no variants, so it is released once."""
        scene_id, window, settings = columns["scene_id"], fitted.window, self.settings
        clean = window.pad(fitted.target)
        target, no_mask = self.images.put("target", scene_id, clean), self.images.put_empty_mask(window.size)

        def put_mask(mask: Pixels) -> dict[str, Any]:
            padded = window.pad(mask)
            return self.images.put("mask", scene_id, padded) | {"glare_area": share(padded)}

        def sample(kind: Kind, variant: int, image: Pixels, mask: dict[str, Any], drawn: Degradation) -> Sample:
            image, radius = window.pad(image), drawn.blur.radius if drawn.blur else 0.0
            stored = self.images.put("input", scene_id, image)
            drawn = replace(drawn, base=drawn.base or stored["input"], content=window.content)
            return Sample(
                id=stable_id(scene_id, kind, variant),
                kind=kind,
                variant=variant,
                source=self.source,
                blur_radius=radius,
                clipped_share=clipped_share(image, clean),
                grade=grade_of(mask["glare_area"], radius),
                parameters=drawn.to_json(),
                **columns | target | mask | stored,
            )

        if fitted.input is not None and fitted.mask is not None:
            mask = put_mask(fitted.mask)
            yield (given := sample("highlight", 0, fitted.input, mask, Degradation()))
        for variant in range(settings.variants):
            rng, glare = item_rng(settings.seed, scene_id, variant), None
            if render:
                glare = draw_glare(rng, fitted.target, settings.severity)
                mask = put_mask(glare.mask)
            for kind in KINDS:
                if kind == "blur" or glare:
                    own = None if kind == "blur" else glare
                    drawn = replace(
                        draw_degradation(rng, settings, own, blurred=kind != "highlight"), base=target["target"]
                    )
                    yield sample(
                        kind,
                        variant,
                        drawn.apply(fitted.target, own),
                        mask if own else no_mask | {"glare_area": 0.0},
                        drawn,
                    )
                elif kind == "highlight_blur" and fitted.input is not None:
                    drawn = replace(draw_degradation(rng, settings, None, blurred=True), base=given.input)
                    yield sample(kind, variant, drawn.apply(fitted.input), mask, drawn)
