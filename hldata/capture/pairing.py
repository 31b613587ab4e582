"""Write a scene's images: one window for all of them, each resampled once from its working copy."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hldata.capture.decisions import Decision
from hldata.capture.fusion import fuse
from hldata.capture.judge import ADVICE
from hldata.capture.legibility import LEGIBLE, letter_height
from hldata.capture.scene import Scene, Take
from hldata.capture.shots import Picture, Shot
from hldata.errors import UnusableImageError
from hldata.imaging import Pixels, Size, Warp, size_of
from hldata.imaging.geometry import Box, Frame, Window, interest_map, pull, resample, rescaling, shared_box, translation
from hldata.imaging.glare import glare_mask
from hldata.imaging.view import view_size
from hldata.release.identity import stable_id
from hldata.release.images import ImageStore, clipped_share, share
from hldata.release.schema import FileRecord, Sample, Status, grade_of, kind_of
from hldata.settings import IngestSettings

_TRIM = 1.03  # Trimming the unshared border may enlarge a picture that barely fits by this much.
_LEAST_SHARED = 0.4


@dataclass(frozen=True)
class Paired:
    """A scene's rows, still without their scene, subject and split. `portrait` has its cleanest view."""

    portrait: Shot
    samples: list[Sample]
    files: list[FileRecord]


def record(shot: Shot, status: Status, reason: str | None = None, message: str | None = None) -> FileRecord:
    return FileRecord(source_file=shot.name, status=status, reason=reason, message=message or ADVICE.get(reason or ""))


class Pairer:
    """Works in the pixels of the leader's original."""

    def __init__(
        self, scene: Scene, settings: IngestSettings, decisions: dict[str, Decision], images: ImageStore
    ) -> None:
        self.scene, self.settings, self.decisions, self.images = scene, settings, decisions, images
        self.frame, self.view = Frame.of(settings), scene.leader.view
        self.to_view = rescaling(self.view.size, scene.leader.size)
        self.labelled = scene.clean or (settings.fuse and bool(scene.fused))

    def _to_source(self, take: Take) -> Warp:
        return rescaling(take.shot.size, view_size(take.shot.size)) @ take.warp @ self.to_view

    def _kind(self, take: Take) -> Any:
        return kind_of(
            glare=take.glare_area >= self.settings.min_glare, blur=take.blur_radius >= self.settings.min_blur
        )

    def _fault(self, take: Take) -> str | None:
        accepted = self.decisions.get(take.shot.checksum, Decision()).verdict == "accept"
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
        copy = self.scene.leader.copy
        if self.frame.size is None or not (height := letter_height(copy)):
            return False
        return height * self.scene.leader.size[1] / len(copy) / window.warp[1, 1] < LEGIBLE

    def _sample(self, take: Take, window: Window, reference: Pixels | None) -> Sample:
        name, image = stable_id(take.shot.checksum), window.pad(self._cut(take, window))
        to_view = self.to_view @ window.warp
        warp = self._to_source(take) @ window.warp @ translation(*-np.array(window.margin))
        columns = self.images.put("input", name, image) | {"warp": (warp / warp[2, 2]).round(10).ravel().tolist()}
        if take.tone and take.lift is not None:
            tone, kind = take.tone.within(self.view.size, to_view, window.content), self._kind(take)
            mask = window.pad(glare_mask(pull(take.lift, to_view, window.content)))
            glare = share(mask) >= self.settings.min_glare / 2 and "highlight" in (kind or "")
            radius = take.blur_radius / float(to_view[0, 0]) if "blur" in (kind or "") else 0.0
            area = share(mask) if glare else 0.0
            columns |= {
                "kind": kind_of(glare=glare, blur=radius > 0) or kind,
                "tone": tone.to_json(),
                "match": take.match,
            }
            columns |= {"glare_area": area, "blur_radius": radius, "grade": grade_of(area, radius) if kind else None}
            columns["clipped_share"] = clipped_share(image, np.zeros_like(image))
            if reference is not None:
                target = window.pad(tone.apply(reference))
                columns |= self.images.put("target", name, target)
                columns |= (
                    self.images.put("mask", name, mask)
                    if "highlight" in (columns["kind"] or "")
                    else self.images.put_empty_mask(window.size)
                )
                columns |= {
                    "clipped_share": clipped_share(image, target),
                    "reference_kind": "captured" if self.scene.clean else "fused",
                }
        blank: Any = {"scene_id": "", "subject_id": "", "split": "train", "source": "", "kind": None}
        return Sample(id=name, source_file=take.shot.name, **blank | columns)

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
        kept = [take for take in sound if take in fitting]
        files = [
            record(take.shot, "rejected", self._fault(take) or "unaligned") for take in scene.takes if take not in kept
        ]
        if not kept:
            return Paired(self._portrait(), [], [record(leader, "reference", "no_partner")] * scene.clean + files)
        glare = sum(
            (glare_mask(take.lift) // 255 for take in kept if take.lift is not None),
            np.zeros(self.view.size[::-1], np.float32),
        )
        window = self.frame.window(scene.leader.size, interest_map(self.view.pixels, glare), self._shared(fitting))
        reference = self._reference(fitting, window) if self.labelled else None
        remark = "small_text" if self._has_small_text(window) else None
        if not self.labelled:
            remark = "no_partner" if len(kept) == 1 else "no_reference"
        files += [record(take.shot, "input", remark if not scene.clean and take is kept[0] else None) for take in kept]
        files += [record(leader, "reference", remark)] * scene.clean
        return Paired(self._portrait(), [self._sample(take, window, reference) for take in kept], files)
