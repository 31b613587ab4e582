"""Write a scene's images: one window for all of them, each resampled once from its working copy."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hldata.capture.fusion import fuse
from hldata.capture.judge import ADVICE
from hldata.capture.legibility import LEGIBLE, letter_height
from hldata.capture.scene import Scene
from hldata.capture.shots import Picture, Shot
from hldata.capture.takes import Bench, Take
from hldata.errors import UnusableImageError
from hldata.imaging import Pixels, Size, Warp, size_of
from hldata.imaging.geometry import Box, Frame, Window, interest_map, pull, resample, rescaling, shared_box, translation
from hldata.imaging.glare import glare_mask
from hldata.imaging.view import view_size
from hldata.release.images import ImageStore, clipped_share, share
from hldata.release.schema import FileRecord, Kind, Sample, Status, grade_of, kind_of

_TRIM = 1.03  # Trimming the unshared border may enlarge a picture that barely fits by this much.
_LEAST_SCALE = 0.8
_LEAST_SHARED = 0.4


@dataclass(frozen=True)
class Paired:
    """A scene's rows, still without their scene, subject and split. `portrait` has its cleanest view."""

    portrait: Shot
    samples: list[Sample]
    files: list[FileRecord]


def record(shot: Shot, status: Status, reason: str | None = None, message: str | None = None) -> FileRecord:
    message = message or ADVICE.get(reason or "")
    return FileRecord(source_file=shot.name, photo_id=shot.id, status=status, reason=reason, message=message)


class Pairer:
    """Works in the pixels of the leader's original."""

    def __init__(self, scene: Scene, bench: Bench, images: ImageStore) -> None:
        self.scene, self.bench, self.settings, self.images = scene, bench, bench.settings, images
        self.frame, self.view = Frame.of(bench.settings), scene.leader.view
        self.to_view = rescaling(self.view.size, scene.leader.size)
        self.labelled = scene.clean or (bench.settings.fuse and bool(scene.fused))

    def _to_source(self, take: Take) -> Warp:
        return rescaling(take.shot.size, view_size(take.shot.size)) @ take.warp @ self.to_view

    def _kind(self, take: Take) -> Kind | None:
        return kind_of(
            glare=take.glare_area >= self.settings.min_glare, blur=take.blur_radius >= self.settings.min_blur
        )

    def _fault(self, take: Take) -> str | None:
        accepted = self.bench.decision(take.shot).verdict == "accept"
        return take.fault or ("no_degradation" if self.labelled and not self._kind(take) and not accepted else None)

    def _shared(self, takes: list[Take]) -> Box:
        return shared_box(self.scene.leader.size, [(self._to_source(take), take.shot.size) for take in takes])

    def _fitting(self, takes: list[Take]) -> list[Take]:
        """Leave out the most offset shots until enough of the frame is common to the rest."""

        def sides(some: list[Take]) -> Size:
            left, top, right, bottom = self._shared(some)
            return max(1, right - left), max(1, bottom - top)

        takes, whole = sorted(takes, key=lambda take: -np.prod(sides([take]))), np.prod(self.scene.leader.size)
        while takes and (
            np.prod(sides(takes)) < _LEAST_SHARED * whole
            or (self.frame.fit == "crop" and self.frame.scale(sides(takes)) > _TRIM)
        ):
            takes.pop()
        return takes

    def _cut(self, take: Take, window: Window) -> Pixels:
        copy = Picture(self.scene.leader.workspace, take.shot).copy
        return resample(
            copy, rescaling(size_of(copy), take.shot.size) @ self._to_source(take) @ window.warp, window.content
        )

    def _reference(self, takes: list[Take], window: Window) -> Pixels:
        if self.scene.clean:
            copy = self.scene.leader.copy
            return resample(copy, rescaling(size_of(copy), self.scene.leader.size) @ window.warp, window.content)
        tones = [(take, self.scene.fused[take.shot]) for take in takes if take.shot in self.scene.fused]
        to_view = self.to_view @ window.warp
        return fuse(
            [tone.within(self.view.size, to_view, window.content).undo(self._cut(take, window)) for take, tone in tones]
        )

    def _has_small_text(self, window: Window) -> bool:
        leader = self.scene.leader
        if self.frame.size is None or not (height := letter_height(leader.copy)):
            return False
        return height * leader.size[1] / len(leader.copy) / window.warp[1, 1] < LEGIBLE

    def _mask(self, lift: Pixels, window: Window) -> Pixels:
        return window.pad(glare_mask(pull(lift, self.to_view @ window.warp, window.content)))

    def _labels(self, take: Take, window: Window, image: Pixels, reference: Pixels | None) -> dict[str, Any]:
        """The columns that come from comparing a shot, with its target and mask if there is a reference."""
        if take.tone is None or take.lift is None:
            return {"kind": None}
        name, to_view = take.shot.id, self.to_view @ window.warp
        tone = take.tone.within(self.view.size, to_view, window.content)
        mask = self._mask(take.lift, window)
        area = share(mask) if take.glare_area >= self.settings.min_glare else 0.0
        radius = take.blur_radius / float(to_view[0, 0]) if take.blur_radius >= self.settings.min_blur else 0.0
        kind = kind_of(glare=area > 0, blur=radius > 0)
        columns: dict[str, Any] = {"kind": kind, "glare_area": area, "blur_radius": radius, "match": take.match}
        columns |= {"grade": kind and grade_of(area, radius), "tone": tone.to_json()}
        if reference is None:
            return columns
        target = window.pad(tone.apply(reference))
        columns |= self.images.put("target", name, target)
        columns |= self.images.put("mask", name, mask) if area else self.images.put_empty_mask(window.size)
        origin = "captured" if self.scene.clean else "fused"
        return columns | {"clipped_share": clipped_share(image, target), "reference_kind": origin}

    def _sample(self, take: Take, window: Window, reference: Pixels | None) -> Sample:
        name, image = take.shot.id, window.pad(self._cut(take, window))
        warp = self._to_source(take) @ window.warp @ translation(*-np.array(window.margin))
        columns = self.images.put("input", name, image) | self._labels(take, window, image, reference)
        columns |= {"source_file": take.shot.name, "warp": (warp / warp[2, 2]).round(10).ravel().tolist()}
        return Sample(id=name, scene_id="", subject_id="", split="train", source="", **columns)

    def _window(self, takes: list[Take], shared: Box) -> Window:
        glare = np.zeros(self.view.size[::-1], np.float32)
        for take in takes:
            if take.lift is not None and take.glare_area:  # Each shot's glare has an equal say, however small.
                glare += glare_mask(take.lift) / np.float32(take.glare_area)
        return self.frame.window(self.scene.leader.size, interest_map(self.view.pixels, glare), shared)

    def _shows_fault(self, take: Take, window: Window) -> bool:
        """Whether what spoils a shot is still there inside the window."""
        if not self.labelled or take.lift is None or take.blur_radius >= self.settings.min_blur or not self._kind(take):
            return True
        return bool(self._mask(take.lift, window).any())

    def _is_enlarged(self, take: Take, window: Window) -> bool:
        """Whether a shot has far fewer pixels than its scene's leader gives the window."""
        warp = self._to_source(take) @ window.warp
        return self.frame.fit != "stretch" and bool(abs(np.linalg.det(warp[:2, :2] / warp[2, 2])) < _LEAST_SCALE**2)

    def _portrait(self) -> Shot:
        """The leader, or a stand-in whose view is the fusion, in which no glare hides the words."""
        leader = self.scene.leader
        if self.scene.fused_view is None:
            return leader.shot
        portrait = replace(leader.shot, key=hashlib.sha256(self.scene.fused_view.pixels.data).hexdigest()[:16])
        leader.workspace.save_array(portrait.stored("view.npy"), self.scene.fused_view.pixels)
        return portrait

    def pair(self) -> Paired:
        scene, leader = self.scene, self.scene.leader.shot
        try:
            self.frame.check(scene.leader.size)
        except UnusableImageError as error:
            shots = dict.fromkeys([leader, *(take.shot for take in scene.takes)])
            return Paired(self._portrait(), [], [record(shot, "rejected", error.reason, str(error)) for shot in shots])
        sound = [take for take in scene.takes if not self._fault(take)]
        fitting = self._fitting([take for take in scene.takes if take in sound or take.shot in scene.fused])
        self.labelled &= scene.clean or sum(take.shot in scene.fused for take in fitting) > 1
        window = self._window(fitting, self._shared(fitting))
        reasons = {take: self._fault(take) or (None if take in fitting else "unaligned") for take in scene.takes}
        reasons |= {
            take: "no_glare" for take, why in reasons.items() if not why and not self._shows_fault(take, window)
        }
        reasons |= {take: "too_small" for take, why in reasons.items() if not why and self._is_enlarged(take, window)}
        kept = [take for take, why in reasons.items() if not why]
        files = [record(take.shot, "rejected", why) for take, why in reasons.items() if why]
        remarks = ["small_text"] if kept and self._has_small_text(window) else []
        if not kept or not self.labelled:
            remarks.insert(0, "no_reference" if len(kept) > 1 else "no_partner")
        remark = (remarks[0], " ".join(map(ADVICE.__getitem__, remarks))) if remarks else (None, None)
        files += [record(take.shot, "input", *remark if not scene.clean and take is kept[0] else ()) for take in kept]
        files += [record(leader, "reference", *remark)] if scene.clean else []
        reference = self._reference(fitting, window) if self.labelled and kept else None
        return Paired(self._portrait(), [self._sample(take, window, reference) for take in kept], files)
