"""The unit of ingest's work: one group of shots, from working copies to written pairs."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from hldata.capture.grouping import Group
from hldata.capture.memo import Memo
from hldata.capture.pairing import Paired, Pairer, record
from hldata.capture.scene import find_scenes
from hldata.capture.shots import Shot
from hldata.capture.takes import Bench
from hldata.release.decisions import Decision
from hldata.release.images import ROLES, ImageStore
from hldata.release.workspace import Workspace
from hldata.settings import IngestSettings

_NO_BEARING_ON_PIXELS = {"split", "seed", "licence"}


@dataclass(frozen=True)
class Job:
    group: Group
    decisions: dict[str, Decision]


@dataclass(frozen=True)
class _Worker:
    workspace: Workspace
    settings: IngestSettings
    images: ImageStore

    def __call__(self, job: Job) -> list[Paired]:
        bench = Bench(self.workspace, self.settings, job.decisions)
        struck = [shot for shot in job.group.shots if bench.decision(shot).verdict == "reject"]
        shots = [shot for shot in job.group.shots if shot not in struck]
        paired = [Paired(struck[0], [], [])] if not shots else []
        for scene in find_scenes(bench, shots, declared=job.group.declared) if shots else ():
            paired.append(Pairer(scene, bench, self.images).pair())
        paired[0].files.extend(record(shot, "rejected", "by_decision") for shot in struck)
        return paired


def plan_jobs(groups: list[Group], decisions: dict[str, Decision]) -> list[Job]:
    """The groups with shots moved as decided, each with the decisions on its shots."""
    home = {shot.id: n for n, group in enumerate(groups) for shot in group.shots}
    members: defaultdict[int, list[Shot]] = defaultdict(list)
    for shot in (shot for group in groups for shot in group.shots):
        followed = [shot.id]
        while (joins := decisions.get(followed[-1], Decision()).joins) in home and joins not in followed:
            followed.append(joins)
        # Shots that are moved to each other all go to one of them.
        members[home[min(followed[followed.index(joins) :]) if joins in followed else followed[-1]]].append(shot)
    return [
        Job(
            Group(shots, groups[n].declared),
            {s.id: decisions[s.id] for s in shots if s.id in decisions},
        )
        for n, shots in sorted(members.items())
    ]


def run_jobs(jobs: list[Job], memo: Memo, settings: IngestSettings, images: ImageStore, release: Path) -> list[Paired]:
    """The scenes of all jobs. A job is done again only if it changed, or something it wrote is gone from `release`."""

    def is_stored(scenes: list[Paired]) -> bool:
        names = (getattr(sample, role) for scene in scenes for sample in scene.samples for role in ROLES)
        portraits = (memo.workspace.find(scene.portrait.stored("view.npy")) for scene in scenes)
        return all((release / name).exists() for name in names if name) and all(portraits)

    worker, shaping = _Worker(memo.workspace, settings, images), settings.model_dump(exclude=_NO_BEARING_ON_PIXELS)
    found = memo.map(worker, jobs, list[Paired], lambda job: (job, shaping), "Pairing", valid=is_stored)
    return [scene for scenes in found for scene in scenes]
