"""What a release already holds. A released scene stays as it is, unless something that it rests on has changed."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from hldata.capture.cut.pairs import Cut
from hldata.capture.decide.verdict import ADVICE
from hldata.capture.link.scenes import Group
from hldata.capture.scan.names import is_filed_as_reference, is_named_reference
from hldata.capture.scan.photos import Photo
from hldata.capture.shots import Shot
from hldata.release.decisions import Decision
from hldata.release.images import ROLES
from hldata.release.ledger import photos_of
from hldata.release.reader import Release
from hldata.release.schema import MANIFEST, FileRecord, Sample
from hldata.release.sheet import geometry


@dataclass(frozen=True)
class Released:
    """Rows by the photo's id."""

    release: Release | None
    files: dict[str, FileRecord]
    samples: dict[str, Sample]
    scenes: dict[str, list[str]]

    @classmethod
    def of(cls, release: Release | None, ledger: list[FileRecord]) -> "Released":
        files, scenes = photos_of(ledger), defaultdict(list)
        for photo_id, file in files.items():
            scenes[str(file.scene_id)].append(photo_id)
        rows = release.rows(MANIFEST) if release is not None else ()
        return cls(release, files, {row["id"]: Sample.of(row) for row in rows}, dict(scenes))

    def groups(self, shots: Mapping[str, Shot]) -> list[Group]:
        """Of those of its photos that are among `shots`, the reference first and the rejected last."""
        groups = []
        for members in self.scenes.values():
            files = [self.files[each] for each in members if each in shots]
            files.sort(key=lambda file: ("reference", "input", "rejected").index(file.status))
            setups = {file.setup for file in files}
            if its_shots := [shots[str(file.photo_id)] for file in files]:
                groups.append(Group(its_shots, is_declared="folder" in setups, is_hand_held="hand_held" in setups))
        return groups

    def reference_in(self, group: Group) -> Shot | None:
        return next(
            (shot for shot in group.shots if shot.id in self.files and self.files[shot.id].status == "reference"), None
        )

    def _has_changed(self, photo: Photo, decision: Decision | None, *, is_fused: bool) -> bool:
        file, verdict, sample = self.files[photo.id], decision and decision.verdict, self.samples.get(photo.id)
        was = (file.decided or "").split() or ["reject"] * (file.reason == "by_decision")
        windows = [word for word in was if word[0].isdigit()]
        images = [getattr(sample, role) for role in ROLES] if sample and self.release is not None else []
        is_newly_named = any(
            rule(photo.name) > rule(file.source_file) for rule in (is_named_reference, is_filed_as_reference)
        )
        changes = {
            "pixels": bool(file.checksums and file.checksums[0] != photo.checksums[0]),
            "images": not all(self.release.locate(name).exists() for name in images if name),  # type: ignore[union-attr]
            "name": is_newly_named and file.status != "reference",
            "taken back": any(word not in (verdict, "move", "same_subject", *windows) for word in was)
            and verdict != "reject",
            "window": windows != ([geometry(decision.window)] if decision and decision.window else []),
            "rejected": verdict == "reject" and (file.status == "reference" or (is_fused and sample is not None)),
            "accepted": verdict == "accept" and file.status == "rejected",
            "chosen": verdict == "reference" and file.status != "reference" and "reference" not in was,
        }
        return any(changes.values())

    def unchanged(self, photos: list[Photo], decisions: Mapping[str, Decision]) -> Cut | None:
        """The stored rows of the scene that has just these photos. None if it must be judged again.

        Rejecting an input takes only its own sample away.
        """
        ids = [photo.id for photo in photos]
        if ids[0] not in self.files or sorted(ids) != sorted(self.scenes[str(self.files[ids[0]].scene_id)]):
            return None
        is_fused = any(self.samples[each].reference_kind == "fused" for each in ids if each in self.samples)
        if any(self._has_changed(photo, decisions.get(photo.id), is_fused=is_fused) for photo in photos):
            return None
        rejected = {each for each in ids if decisions.get(each, Decision()).verdict == "reject"}
        samples = [self.samples[each] for each in ids if each in self.samples and each not in rejected]
        return Cut(samples, [self.rejection(each) if each in rejected else self.files[each] for each in ids])

    def rejection(self, photo_id: str) -> FileRecord:
        """A rejection keeps its first reason."""
        file = self.files[photo_id]
        return (
            file
            if file.status == "rejected"
            else replace(file, status="rejected", reason="by_decision", message=ADVICE["by_decision"])
        )
