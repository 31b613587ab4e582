"""One scene of a synthetic release, as a pure function of its item and the settings."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from hldata.errors import UnusableImageError
from hldata.imaging import Array, Pixels, Size, Warp
from hldata.imaging.fingerprint import FingerprintIndex, fingerprint
from hldata.imaging.geometry import Frame, Window, project, translation
from hldata.imaging.near_duplicates import sketch
from hldata.imaging.read import CRASHED, read_image
from hldata.release.identity import item_rng, split_of, stable_id
from hldata.release.images import ImageStore
from hldata.release.schema import FileRecord, Sample, Split, Word
from hldata.release.withdrawals import Withdrawals
from hldata.settings import SynthSettings
from hldata.sources.dataset import Item
from hldata.sources.load import STANDARD_FRAME, Loaded, load_item
from hldata.synthesis.groups import Glimpse
from hldata.synthesis.labels import labelled
from hldata.synthesis.pairs import Fitted, fit_as_is, fit_repaired
from hldata.synthesis.samples import SampleWriter
from hldata.synthesis.surfaces.lettering import load_lettering
from hldata.synthesis.surfaces.stage import draw_surface

_NO_GLARE = "Its input shows neither glare nor measurable blur in the frame, so only its target is blurred."
_SMALL_TEXT = "Its letters are so small that the blur erases the words."


@dataclass(frozen=True)
class Looks:
    """How an item is known again, at any size. `subject_id` is a new subject's; the fingerprints are by its files."""

    subject_id: str
    main: str
    target: str
    glimpse: Glimpse
    subject_id_of_0_2: str
    """hldata 0.2 made it from the pixels as they were decoded for the release's own frame."""

    @classmethod
    def of(cls, item: Item, loaded: Loaded, frame: Frame) -> "Looks":
        subject_id = earlier_id = _pixel_id(loaded.target)
        may_be_reduced = min(frame.scale(loaded.size), STANDARD_FRAME.scale(loaded.size)) < 0.5
        if may_be_reduced and frame != STANDARD_FRAME and not item.strip:
            loaded = load_item(replace(item, mask=None), STANDARD_FRAME)
            subject_id = _pixel_id(loaded.target)
        target = fingerprint(loaded.target)
        main = target if loaded.input is None else fingerprint(loaded.input)
        return cls(subject_id, main, target, Glimpse.of(loaded.target), earlier_id)


def _pixel_id(image: Pixels) -> str:
    return hashlib.sha256(np.ascontiguousarray(image).data).hexdigest()[:16]


@dataclass(frozen=True)
class Made:
    """A scene's rows. A source's samples are given their split later, by the sketches too."""

    samples: list[Sample] = field(default_factory=list)
    files: list[FileRecord] = field(default_factory=list)
    sketch: Array | None = None
    """Of the released target."""
    glimpse: Glimpse | None = None
    """Of the clean image before it was cropped."""
    erased: int = 0
    """Samples whose blur leaves nothing of the words."""
    has_added_blur: bool = False
    """To a source's picture."""
    is_withdrawn: bool = False
    withdrawn_pictures: tuple[str, ...] = ()
    """Fingerprints that a withdrawal of hldata 0.2 did not have."""


def scene_id_of(subject_id: str | None, name: str) -> str:
    return stable_id("scene", subject_id, name)


def drawn_ids(seed: int, number: int) -> tuple[str, str]:
    """Of a drawn scene, and of its subject."""
    subject_id = stable_id("drawn", seed, number)
    return stable_id("scene", subject_id), subject_id


def ledger_rows(item: Item, reason: str, message: str) -> list[FileRecord]:
    """The rows of an item that gives no scene."""
    return [FileRecord(source_file=file.name, status="rejected", reason=reason, message=message) for file in item.files]


def _scene_rows(item: Item, looks: Looks, scene_id: str, subject_id: str) -> list[FileRecord]:
    """The first is the row of the input, or else of the only file."""
    main, *others = item.files
    row = partial(FileRecord, scene_id=scene_id, subject_id=subject_id)
    return [
        row(source_file=main.name, status="input", photo_id=item.sample_id, fingerprint=looks.main),
        *(
            row(source_file=file.name, status="reference", fingerprint=looks.target if file is item.target else None)
            for file in others
        ),
    ]


def crashed(item: Item) -> Made:
    return Made([], ledger_rows(item, "unreadable", CRASHED))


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
    rejected: frozenset[str]
    rejected_pictures: FingerprintIndex
    """Of the scenes that have a rejected sample, which a further copy would bring back."""
    withdrawn: Withdrawals
    taken: frozenset[str]
    """Ids that a new scene can't have."""
    edition: str
    pictures: dict[Split, tuple[Path, ...]]
    """The user's own, for drawn surfaces."""
    kept_surfaces: dict[str, Path]
    """By scene, those that hldata 0.2 drew."""

    def _kept(self, samples: list[Sample]) -> list[Sample]:
        return [sample for sample in samples if sample.id not in self.rejected]

    def drawn(self, number: int) -> Made:
        settings = self.settings
        scene_id, subject_id = drawn_ids(settings.seed, number)
        if subject_id in self.withdrawn:
            return Made(is_withdrawn=True)
        size = settings.dimensions or (512, 352)
        lettering = load_lettering(settings.fonts, settings.words, self.edition)
        split = split_of(subject_id, settings.shares, settings.seed)
        if kept := self.kept_surfaces.get(scene_id):
            surface, pixels = None, read_image(kept)
        else:
            rng = item_rng(settings.seed, "surface", number)
            surface = draw_surface(rng, size, lettering, self.pictures.get(split, ()))
            pixels = surface.pixels
        fitted = Fitted(Window(np.eye(3), size, size), pixels)
        columns = {
            "scene_id": scene_id,
            "subject_id": subject_id,
            "split": split,
            "source_file": None,
            "source": self.source,
            "reference_kind": "source",
            "words": surface.words if surface else None,
        }
        writer = SampleWriter(settings, self.images, fitted, columns, surface)
        return Made(self._kept(writer.rendered()), erased=len(writer.erased))

    def _unless_withdrawn(self, item: Item, looks: Looks) -> Made | None:
        withdrawn, pictures = self.withdrawn, (looks.main, looks.target)
        if item.scene_id:
            return None
        if (item.subject_id or looks.subject_id) in withdrawn or looks.subject_id_of_0_2 in withdrawn:
            unknown = tuple(picture for picture in pictures if not withdrawn.has_picture(picture))
            return Made(is_withdrawn=True, withdrawn_pictures=unknown)
        if withdrawn.has_only_name(item.name) or any(map(withdrawn.has_picture, pictures)):
            return Made(is_withdrawn=True)
        return None

    def sourced(self, item: Item) -> Made:
        settings, frame = self.settings, Frame.of(self.settings)
        try:
            loaded = load_item(item, frame)
            looks = Looks.of(item, loaded, frame)
            if nothing := self._unless_withdrawn(item, looks):
                return nothing
            if not item.scene_id and self.rejected_pictures.matches(looks.main):
                return Made([], ledger_rows(item, "by_decision", "It is a copy of a picture with rejected samples."))
            fitted = (fit_repaired if settings.repair else fit_as_is)(loaded, frame)
        except UnusableImageError as error:
            return Made([], ledger_rows(item, error.reason, str(error)))
        if not item.sample_id:  # A release has labelled its own.
            fitted = labelled(fitted, has_own_mask=loaded.mask is not None)
        assert fitted.warp is not None
        subject_id = item.subject_id or looks.subject_id
        scene_id = item.scene_id or scene_id_of(subject_id, item.name)
        while not item.scene_id and scene_id in self.taken:
            scene_id = stable_id(scene_id)
        warp = fitted.warp @ translation(*-np.array(fitted.window.margin))
        columns = {
            "scene_id": scene_id,
            "subject_id": subject_id,
            "split": "train",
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
        files = _scene_rows(item, looks, scene_id, subject_id)
        if loaded.input is not None and fitted.input is None:
            files[0] = replace(files[0], reason="no_glare", message=_NO_GLARE)
        elif writer.erased:
            files[0] = replace(files[0], reason="small_text", message=_SMALL_TEXT)
        return Made(samples, files, sketch(writer.target), looks.glimpse, len(writer.erased), writer.has_added_blur)
