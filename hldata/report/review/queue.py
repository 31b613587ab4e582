"""What there is to review in a release, least certain first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from hldata.capture.inventory import INVENTORY, Entry
from hldata.capture.workspace import Workspace
from hldata.imaging import Pixels
from hldata.release.folder import WORK
from hldata.release.images import ROLES
from hldata.release.reader import Release
from hldata.release.schema import LEDGER, MANIFEST

_FACTS = ("glare_area", "blur_radius", "clipped_share", "match")
_COLUMNS = ["id", "scene_id", "subject_id", "split", "kind", "grade", "reference_kind", "source_file", *ROLES, *_FACTS]
_REJECTION_DOUBT = {"subject_moved": 0.7, "occluded": 0.7, "shake": 0.6, "washed_out": 0.55, "no_degradation": 0.5}
"""How likely each reason that can be overruled is to be wrong, on the scale of `_doubt`."""


@dataclass(frozen=True)
class Case:
    """`facts` go to the page. Only a case that has an input can be decided."""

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


def _samples(release: Release, ledger: dict[str, dict[str, Any]]) -> Iterator[Case]:
    for row in release.rows(MANIFEST, _COLUMNS):
        images: dict[str, Any] = {role: partial(release.image, name) for role in ROLES if (name := row.pop(role))}
        doubt, why = _doubt(row | {"target": "target" in images})
        file = ledger.get(row["source_file"], {})
        facts = row | {"status": "input", "why": why, "reason": file.get("reason"), "message": file.get("message")}
        yield Case(release.review_name(row), doubt, facts, images)


def _other_files(release: Release, ledger: dict[str, dict[str, Any]]) -> Iterator[Case]:
    """Rejected shots beside their scene's reference, and the references, from ingest's working copies."""
    workspace = Workspace(release.path / WORK)
    entries = {entry.name: entry for entry in workspace.load(INVENTORY, list[Entry]) or []}
    views = {name: entry.shot.stored("view.npy") for name, entry in entries.items() if entry.shot}
    references = {file["scene_id"]: name for name, file in ledger.items() if file["status"] == "reference"}
    for name, file in ledger.items():
        if file["status"] == "rejected" or (file["status"] == "reference" and name in views):
            reference = references.get(file["scene_id"])
            shown = {"input": name, "target": reference if reference != name and name in views else None}
            images: dict[str, Any] = {
                role: partial(workspace.load_array, views[each]) for role, each in shown.items() if each in views
            }
            doubt = _REJECTION_DOUBT.get(file["reason"], 0.01) if file["status"] == "rejected" else 0
            subject = {"subject_id": entries[name].subject_id if name in entries else None}
            yield Case(name, doubt, file | subject, images)


def load_cases(release: Release) -> list[Case]:
    ledger = {row["source_file"]: row for row in release.rows(LEDGER)}
    return sorted([*_samples(release, ledger), *_other_files(release, ledger)], key=lambda case: -case.doubt)
