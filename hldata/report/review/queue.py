"""What there is to review in a release, least certain first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from hldata.capture.scan.reading import copy_key, part_name
from hldata.files import WORK
from hldata.imaging import Pixels
from hldata.imaging.geometry import Frame
from hldata.release.images import ROLES
from hldata.release.reader import Release
from hldata.release.schema import MANIFEST, FileRecord
from hldata.release.workspace import Workspace
from hldata.settings import FrameSettings

_FACTS = ("glare_area", "blur_radius", "clipped_share", "match")
_COLUMNS = ["id", "scene_id", "subject_id", "split", "kind", "grade", "reference_kind", "source_file", *ROLES, *_FACTS]
_FILE_FACTS = ("source_file", "scene_id", "subject_id", "status", "reason", "message")
_REJECTION_DOUBT = {
    "subject_moved": 0.7,
    "occluded": 0.7,
    "shake": 0.6,
    "washed_out": 0.55,
    "no_degradation": 0.5,
} | dict.fromkeys(("other_subject", "misaligned", "other_tone", "soft_target", "glare_in_target"), 0.6)
"""How likely each reason that can be overruled is to be wrong, on the scale of `_doubt`."""


@dataclass(frozen=True)
class Case:
    """`facts` go to the page. Only a case that has an input can be decided."""

    id: str
    name: str
    doubt: float
    facts: dict[str, Any]
    images: dict[str, Callable[[], Pixels]]


def _doubt(row: dict[str, Any]) -> tuple[float, str]:
    """From 0 to 1, how near a sample is to being wrong, and in what way."""
    glare, blur, clipped, match = (row[name] for name in _FACTS)
    doubts = [(0.02, "")]
    if match is not None:
        doubts.append((min(1, 1.5 * (1 - match)), "weak match"))
    if glare and not blur:
        doubts.append((0.8 - 40 * glare, "little glare"))
    if blur and not glare:
        doubts.append((1.1 - 0.4 * blur, "little blur"))
    doubts += [(2.5 * (clipped or 0), "much is clipped"), (1.5 * (glare or 0) - 0.5, "glare on most of it")]
    doubts += [
        (0.45 * (row["reference_kind"] == "fused"), "estimated target"),
        (0.3 * (not row["target"]), "no target"),
    ]
    doubt, why = max(doubts)
    return doubt, why if doubt >= 0.25 else ""


def _samples(release: Release, ledger: dict[str, FileRecord]) -> Iterator[Case]:
    for row in release.rows(MANIFEST, _COLUMNS):
        images: dict[str, Any] = {role: partial(release.image, name) for role in ROLES if (name := row.pop(role))}
        doubt, why = _doubt(row | {"target": "target" in images})
        file = ledger.get(row["source_file"])
        facts = row | {"status": "input", "why": why, "reason": file and file.reason, "message": file and file.message}
        name = row["source_file"] if release.header.maker == "ingest" else row["id"]
        yield Case(row["id"], name, doubt, facts, images)


def _other_files(release: Release, ledger: list[FileRecord]) -> Iterator[Case]:
    """Rejected shots beside their scene's reference, and the references, from ingest's working copies."""
    work, frame = Workspace(release.path / WORK), Frame.of(FrameSettings.over(release.header.settings, {}))
    references = {file.scene_id: file for file in ledger if file.status == "reference"}

    def view_of(file: FileRecord | None) -> Callable[[], Pixels] | None:
        name = part_name(copy_key(file.checksums[0], frame), "view.npy") if file and file.checksums else None
        return partial(work.load_array, name) if name and work.find(name) else None

    for file in ledger:
        own = view_of(file) if file.status in ("rejected", "reference") else None
        if own or file.status == "rejected":
            reference = view_of(references.get(file.scene_id)) if own and file.status == "rejected" else None
            images = {role: view for role, view in (("input", own), ("target", reference)) if view}
            doubt = _REJECTION_DOUBT.get(file.reason or "", 0.01) if file.status == "rejected" else 0
            facts = {name: getattr(file, name) for name in _FILE_FACTS}
            yield Case(file.photo_id or "", file.source_file, doubt, facts, images)


def load_cases(release: Release, ledger: list[FileRecord]) -> list[Case]:
    by_name = {file.source_file: file for file in ledger}
    return sorted([*_samples(release, by_name), *_other_files(release, ledger)], key=lambda case: -case.doubt)
