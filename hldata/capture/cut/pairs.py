"""Cut a scene's pairs, each input resampled once from its working copy; check them; and write those that pass."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

import cv2
import numpy as np

from hldata.capture import limits
from hldata.capture.compare.measure import Measured
from hldata.capture.cut.fusion import fuse
from hldata.capture.cut.window import Framer
from hldata.capture.decide.verdict import ADVICE, fault_of_pair, kind_in
from hldata.capture.scene import Scene, SceneFinder
from hldata.capture.shots import Shot, load_copy
from hldata.checks.pairs import measure_pair
from hldata.errors import UnusableImageError
from hldata.imaging import Array, Pixels, Warp, size_of
from hldata.imaging.compare import Comparison
from hldata.imaging.geometry import Frame, Window, local_stretch, project, pull_bent, resize, translation
from hldata.imaging.glare import glare_mask, sharpened_mask
from hldata.imaging.legibility import letter_height
from hldata.imaging.register import Placement, Registrar
from hldata.imaging.tone import Tone
from hldata.imaging.view import View, view_size
from hldata.release.images import ImageStore, clipped_share, share
from hldata.release.schema import FileRecord, Sample, Status, grade_of, kind_of


@dataclass(frozen=True)
class Cut:
    """A scene's rows, still without their scene, subject and split."""

    samples: list[Sample]
    files: list[FileRecord]


@dataclass(frozen=True)
class _Images:
    """Of the window's content. An unlabelled shot has no target, and a lone one no mask either."""

    to_source: Warp
    input: Pixels
    target: Pixels | None
    mask: Pixels | None
    tone: Tone | None = None
    reference: Pixels | None = None
    """The target, before it was given `tone`."""

    def retoned(self) -> "_Images":
        """With the tone fitted again in the window alone, which matters where glare leaves little to fit to."""
        assert self.reference is not None
        comparison = Comparison(Registrar(View(self.reference)).in_place(View(self.input)))
        tone = Tone.from_json(comparison.tone.to_json())
        mask = glare_mask(resize(comparison.lift, size_of(self.input)))
        return replace(self, target=tone.apply(self.reference), mask=mask, tone=tone)


def outcome(shot: Shot, status: Status, reason: str | None = None, message: str | None = None) -> FileRecord:
    message = message or ADVICE.get(reason or "")
    return FileRecord(source_file=shot.name, photo_id=shot.id, status=status, reason=reason, message=message)


class Cutter:
    def __init__(self, scene: Scene, finder: SceneFinder, images: ImageStore, *, may_fuse: bool) -> None:
        self.scene, self.finder, self.settings, self.images = scene, finder, finder.settings, images
        self.framer = Framer(scene, Frame.of(finder.settings), finder.decisions)
        self.view_size = view_size(scene.base.size)
        self.is_labelled = scene.is_reference or (may_fuse and bool(scene.fused))

    def _is_accepted(self, shot: Measured) -> bool:
        return self.finder.is_accepted(shot.shot)

    def _fault(self, shot: Measured) -> str | None:
        is_plain = self.is_labelled and not kind_in(shot.numbers, self.settings) and not self._is_accepted(shot)
        return self.finder.fault(shot) or ("no_degradation" if is_plain else None)

    def _placement(self, shot: Measured, window: Window) -> Placement:
        """With a warp that leads into the upright original."""
        to_view = self.framer.to_view @ window.warp
        in_view = shot.fit.placement(to_view, window.content) if shot.fit else Placement(to_view)
        return replace(in_view, warp=shot.picture.from_view @ in_view.warp)

    def _fusion(self, shots: list[Measured], window: Window) -> Pixels:
        to_view, fused = self.framer.to_view @ window.warp, self.scene.fused

        def levelled(shot: Measured) -> Pixels:
            placement = self._placement(shot, window)
            flat = shot.picture.cut(placement.warp, window.content, placement.shifts)
            return fused[shot.shot].within(self.view_size, to_view, window.content).undo(flat)

        return fuse([levelled(shot) for shot in shots if shot.shot in fused])

    def _reference(self, whole: Pixels, back: Array | None, window: Window) -> Pixels:
        """Bent as its input is. `whole` is the reference's working copy, or else the fusion."""
        if self.scene.is_reference:
            base = self.scene.base
            return base.cut(base.from_view @ self.framer.to_view @ window.warp, window.content, back)
        return whole if back is None else pull_bent(whole, np.eye(3), back, window.content, cv2.INTER_LANCZOS4)

    def _blur_radius(self, shot: Measured, window: Window) -> float:
        radius = shot.numbers.blur_radius
        return radius / float((self.framer.to_view @ window.warp)[0, 0]) if radius >= self.settings.min_blur else 0.0

    def _cut(self, shot: Measured, window: Window, whole: Pixels | None) -> _Images:
        placement = self._placement(shot, window)
        image = shot.picture.cut(placement.warp, window.content)
        if shot.tone is None or shot.lift is None:
            return _Images(placement.warp, image, None, None)
        to_view, back = self.framer.to_view @ window.warp, placement.back
        has_glare = shot.numbers.glare_area >= self.settings.min_glare
        lift = pull_bent(shot.lift, to_view, back, window.content) if has_glare else np.zeros(image.shape[:2], np.uint8)
        tone = shot.tone.within(self.view_size, to_view, window.content)
        if whole is None:
            return _Images(placement.warp, image, None, glare_mask(lift), tone)
        reference = self._reference(whole, back, window)
        target, is_sharp = tone.apply(reference), not self._blur_radius(shot, window)
        mask = sharpened_mask(lift, image, target) if has_glare and is_sharp else glare_mask(lift)
        return _Images(placement.warp, image, target, mask, tone, reference)

    def _fault_once_cut(self, shot: Measured, window: Window, images: _Images) -> tuple[str | None, str | None]:
        """A reason to reject the shot, or else one to look at it."""
        stretch = local_stretch(images.to_source, np.array(window.content) / 2)
        is_enlarged = np.sqrt(abs(np.linalg.det(stretch))) < limits.LEAST_SCALE / (1 + limits.MOST_TRIM)
        if is_enlarged and self.settings.fit != "stretch":
            return "too_small", None
        if images.target is None or images.mask is None or self._is_accepted(shot):
            return None, None
        if not (images.mask.any() or self._blur_radius(shot, window)):
            return "no_glare", None
        flaws = measure_pair(images.input, images.target)
        if window.content != window.size and not flaws.faults:  # `audit` will see it with its border.
            padded = measure_pair(window.pad(images.input), window.pad(images.target))
            flaws = padded if padded.faults else flaws
        return fault_of_pair(flaws), None if flaws.is_measured else "unchecked"

    def _sample(self, shot: Measured, window: Window, images: _Images) -> Sample:
        name, image = shot.shot.id, window.pad(images.input)
        warp = images.to_source @ translation(*-np.array(window.margin))
        columns: dict[str, Any] = {"kind": None, "warp": (warp / warp[2, 2]).round(10).ravel().tolist()}
        columns |= self.images.put("input", name, image)
        if images.mask is not None and images.tone:
            mask, radius = window.pad(images.mask), self._blur_radius(shot, window)
            kind = kind_of(glare=bool(mask.any()), blur=radius > 0)
            columns |= {"kind": kind, "glare_area": share(mask), "blur_radius": radius, "match": shot.numbers.match}
            columns |= {"grade": kind and grade_of(share(mask), radius), "tone": images.tone.to_json()}
            if images.target is not None:
                target = window.pad(images.target)
                columns |= self.images.put("target", name, target) | {"clipped_share": clipped_share(image, target)}
                columns |= (
                    self.images.put("mask", name, mask) if mask.any() else self.images.put_empty_mask(window.size)
                )
                columns["reference_kind"] = "captured" if self.scene.is_reference else "fused"
        return Sample(
            id=name, scene_id="", subject_id="", split="train", source="", source_file=shot.shot.name, **columns
        )

    def _row(self, shot: Measured, status: Status, reason: str | None) -> FileRecord:
        numbers = {
            name: round(each, 4) if isinstance(each, float) else each for name, each in asdict(shot.numbers).items()
        }
        row = outcome(shot.shot, status, reason)
        region = self._region(shot, reason) if status == "rejected" else None
        return replace(row, measurements=json.dumps(numbers) if shot.fit else None, region=region)

    def _region(self, shot: Measured, reason: str | None) -> list[float]:
        """Where in the upright original the reason lies: all of it, unless a part is to blame."""
        where = shot.regions.get(reason or "")
        if where is None or not where.any():
            return [0, 0, *shot.shot.size]
        left, top, width, height = cv2.boundingRect(where.astype(np.uint8))
        box = (
            (np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (width, height) + (left, top))
            * self.view_size
            / size_of(where)
        )
        points = project(shot.picture.from_view @ shot.warp, box).clip(0, shot.shot.size).round()
        return [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()]

    def _has_small_text(self, window: Window, copy: Pixels) -> bool:
        base = self.scene.base
        if self.framer.frame.size is None or not (height := letter_height(copy)):
            return False
        stretch = local_stretch(base.from_view @ self.framer.to_view @ window.warp, np.array(window.content) / 2)
        return bool(
            height * base.shot.size[1] / len(copy) / np.sqrt(abs(np.linalg.det(stretch))) < limits.LEGIBLE_HEIGHT
        )

    def _remarked(self, row: FileRecord, kept: int, *, has_small_text: bool) -> FileRecord:
        """What is to be said of the scene goes into one of its rows."""
        remarks = [] if kept and self.is_labelled else ["no_reference" if kept > 1 else "no_partner"]
        remarks += ["small_text"] * has_small_text + ([row.reason] if row.reason else [])
        return replace(row, reason=remarks[0], message=" ".join(ADVICE[each] for each in remarks)) if remarks else row

    def cut(self) -> Cut:
        scene, base = self.scene, self.scene.base
        try:
            (self.framer.frame if base.part is None else Frame(None)).check(base.size)
        except UnusableImageError as error:
            everyone = dict.fromkeys([base.shot, *(each.shot for each in scene.shots)])
            return Cut([], [outcome(shot, "rejected", error.reason, str(error)) for shot in everyone])
        wanted = [shot for shot in scene.shots if not self._fault(shot) or shot.shot in scene.fused]
        fitting = self.framer.fitting(wanted, least=1 if scene.is_reference else 2)
        self.is_labelled &= scene.is_reference or sum(shot.shot in scene.fused for shot in fitting) > 1
        window, copy = self.framer.window(fitting), load_copy(base.work, base.shot)
        whole = None if not self.is_labelled else copy if scene.is_reference else self._fusion(fitting, window)
        samples, kept, rejected = [], [], []
        for shot in scene.shots:
            fault, doubt = self._fault(shot) or (None if shot in fitting else "off_frame"), None
            if not fault:
                fault, doubt = self._fault_once_cut(shot, window, images := self._cut(shot, window, whole))
            if fault == "other_tone":
                fault, doubt = self._fault_once_cut(shot, window, images := images.retoned())
            if fault:
                rejected.append(self._row(shot, "rejected", fault))
            else:
                samples.append(self._sample(shot, window, images))
                kept.append(self._row(shot, "input", doubt))
        rows = [outcome(base.shot, "reference")] * scene.is_reference + kept
        if rows:
            rows[0] = self._remarked(
                rows[0], len(kept), has_small_text=bool(kept) and self._has_small_text(window, copy)
            )
        return Cut(samples, rows + rejected)
