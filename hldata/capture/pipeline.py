"""From photos to rows: link > group > register > compare > decide > cut. Only what has changed is worked out."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from hldata.capture.cut.pairs import Cut
from hldata.capture.jobs import Job, run_jobs
from hldata.capture.link.scenes import Group, group_frames
from hldata.capture.link.subjects import Linked, link_subjects
from hldata.capture.memo import Memo
from hldata.capture.naming import Found, Naming, name_scenes
from hldata.capture.released import Released
from hldata.capture.scan.photos import Photo
from hldata.capture.shots import Shot, forget_loaded
from hldata.imaging.geometry import Frame
from hldata.release.decisions import NEW_SCENE, Decision, destination
from hldata.release.images import ImageStore
from hldata.release.schema import FileRecord
from hldata.settings import IngestSettings


@dataclass(frozen=True)
class Pipeline:
    """With `judges_all`, stored verdicts don't count, as after a change of thresholds."""

    photos: dict[str, Photo]
    released: Released
    decisions: Mapping[str, Decision]
    settings: IngestSettings
    memo: Memo
    images: ImageStore
    judges_all: bool

    def run(self) -> tuple[list[Cut], Naming]:
        forget_loaded()
        frame = Frame.of(self.settings)
        shots = {key: Shot.of(photo, frame) for key, photo in self.photos.items()}
        placed = {key: shot for key, shot in shots.items() if self._stays_in_its_scene(key)}
        new = [shot for key, shot in shots.items() if key not in placed]
        groups = group_frames(new, self.released.groups(placed), self.memo)
        while True:
            linked = self._moved(link_subjects(groups, placed.keys(), frame, self.memo))
            made = self._cut(linked)
            parted = self._told_apart(groups, linked, made)
            if len(parted) == len(groups):
                break
            groups = parted  # Each look-alike may be a subject that was seen elsewhere.
        cuts, found = [], []
        for link, its_cuts in zip(linked, made, strict=True):
            for number, cut in enumerate(its_cuts):
                is_look_alike = number > 0 and not link.group.is_hand_held  # It shares only the split.
                photos = [self.photos[str(file.photo_id)] for file in cut.files]
                cuts.append(cut)
                subject = (link.subject, photos[0].id if is_look_alike else "")
                same = [each for photo in photos if (each := self.decisions.get(photo.id, Decision()).same_subject)]
                found.append(Found(photos, subject, link.split_group, same))
        return cuts, name_scenes(found, self._bringing_ids(), self.settings)

    def _told_apart(self, groups: list[Group], linked: list[Linked], made: list[list[Cut]]) -> list[Group]:
        """The groups, split where pairing has found look-alikes in them."""
        scene_numbers = {
            file.photo_id: number
            for link, cuts in zip(linked, made, strict=True)
            for number, cut in enumerate(cuts)
            for file in cut.files
            if not (link.group.is_hand_held or self.decisions.get(str(file.photo_id), Decision()).joins)
        }
        return [
            part for group in groups for part in group.split([scene_numbers.get(shot.id, 0) for shot in group.shots])
        ]

    def _stays_in_its_scene(self, photo_id: str) -> bool:
        file, decision = self.released.files.get(photo_id), self.decisions.get(photo_id, Decision())
        is_moved_back = file is not None and "move" in (file.decided or "") and not decision.joins
        return file is not None and not is_moved_back and not self.settings.rejudge

    def _bringing_ids(self) -> dict[str, FileRecord]:
        """A photo that is moved to another scene, or back, takes that scene's ids and brings none.

        One that is said to show the same subject brings them, so that the two subjects are joined for good.
        """

        def is_guest(key: str, file: FileRecord) -> bool:
            decision = self.decisions.get(key, Decision())
            if not decision.joins:
                return "move" in (file.decided or "") and "same_subject" not in (file.decided or "")
            return not (decision.joins.startswith(NEW_SCENE) or decision.same_subject)

        files = {key: file for key, file in self.released.files.items() if not is_guest(key, file)}
        hosts = {file.scene_id for file in files.values()}
        return files | {key: file for key, file in self.released.files.items() if self._is_left_alone(key, file, hosts)}

    def _is_left_alone(self, key: str, file: FileRecord, hosts: set[str | None]) -> bool:
        """Whether all the photos of a scene name each other, so that no other brings its ids."""
        host = self.released.files.get(self.decisions.get(key, Decision()).joins or "")
        return file.scene_id not in hosts and host is not None and host.scene_id == file.scene_id

    def _moved(self, linked: list[Linked]) -> list[Linked]:
        """With shots in the scenes that `decisions.csv` names. A new scene is of the subject that it is split from."""
        homes: dict[str, Linked] = {shot.id: link for link in linked for shot in link.group.shots}
        members: defaultdict[object, list[Shot]] = defaultdict(list)
        hosts: dict[object, Linked] = {}
        for shot in (shot for link in linked for shot in link.group.shots):
            last = destination(shot.id, self.decisions)
            key = last if last.startswith(NEW_SCENE) else id(homes[last])
            split_off = Group([], is_declared=True, is_hand_held=homes[shot.id].group.is_hand_held)
            hosts.setdefault(key, homes.get(last, replace(homes[shot.id], group=split_off)))
            members[key].append(shot)
        return [replace(host, group=replace(host.group, shots=members[key])) for key, host in hosts.items()]

    def _cut(self, linked: list[Linked]) -> list[list[Cut]]:
        def stored(group: Group) -> Cut | None:
            photos = [self.photos[shot.id] for shot in group.shots]
            return None if self.judges_all else self.released.unchanged(photos, self.decisions)

        def job(group: Group) -> Job:
            decisions = {shot.id: self.decisions[shot.id] for shot in group.shots if shot.id in self.decisions}
            return Job(group, decisions, self.released.reference_in(group))

        known = [stored(link.group) for link in linked]
        jobs = [job(link.group) for link, cut in zip(linked, known, strict=True) if cut is None]
        made = iter(run_jobs(jobs, self.memo, self.settings, self.images))
        return [[cut] if cut else list(map(self._with_first_reasons, next(made))) for cut in known]

    def _with_first_reasons(self, cut: Cut) -> Cut:
        def row(file: FileRecord) -> FileRecord:
            was_released = file.reason == "by_decision" and file.photo_id in self.released.files
            return replace(self.released.rejection(str(file.photo_id)), setup=file.setup) if was_released else file

        return replace(cut, files=list(map(row, cut.files)))
