"""The unit of ingest's work: one group of shots, from working copies to written pairs."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hldata.capture.cut.pairs import Cut, Cutter, outcome
from hldata.capture.decide.verdict import GATE_REASONS
from hldata.capture.link.scenes import Group, capture_order
from hldata.capture.memo import Memo
from hldata.capture.scene import Scene, SceneFinder
from hldata.capture.shots import Shot
from hldata.errors import UnusableImageError
from hldata.imaging.geometry import Frame
from hldata.release.decisions import Decision
from hldata.release.images import ROLES, ImageStore
from hldata.release.schema import FileRecord
from hldata.release.workspace import Workspace
from hldata.settings import IngestSettings

_NO_BEARING_ON_PIXELS = {"split", "seed", "licence"}


@dataclass(frozen=True)
class Job:
    """`former_reference` stays one if all the other shots are rejected."""

    group: Group
    decisions: dict[str, Decision]
    former_reference: Shot | None = None


def _hand_held(finder: SceneFinder, shots: list[Shot], images: ImageStore) -> list[Cut]:
    """In doubt, make no pair: if none passes the last check, the scene is released unlabelled."""
    cuts = [Cutter(scene, finder, images, may_fuse=finder.settings.fuse).cut() for scene in finder.hand_held(shots)]
    if cuts[0].samples or not any(file.reason in GATE_REASONS for file in cuts[0].files):
        return cuts
    return [Cutter(scene, finder, images, may_fuse=False).cut() for scene in finder.hand_held(shots, may_label=False)]


def _kept_together(cuts: list[Cut], job: Job) -> list[Cut]:
    """A shot that a move puts in this scene stays in it, rejected, if it can't be laid onto the others."""
    tied = {each for key, decision in job.decisions.items() if decision.joins for each in (key, decision.joins)}
    scene, *lone = cuts
    apart = {cut.files[0].photo_id for cut in lone} & tied
    rejected = [outcome(shot, "rejected", "unaligned") for shot in job.group.shots if shot.id in apart]
    return [Cut(scene.samples, scene.files + rejected), *(cut for cut in lone if cut.files[0].photo_id not in apart)]


def _too_small(shots: list[Shot], frame: Frame) -> dict[Shot, FileRecord]:
    """A small named reference is read, but can only serve a scene that is cut to its subject."""
    rejected = {}
    for shot in shots:
        try:
            frame.check_either_way(shot.size)
        except UnusableImageError as error:
            rejected[shot] = outcome(shot, "rejected", error.reason, str(error))
    return rejected


def _run(work: Workspace, settings: IngestSettings, images: ImageStore, job: Job) -> list[Cut]:
    # Like a shot that has a decision, one that another is moved to is never set apart as a look-alike.
    hosts = {decision.joins: Decision() for decision in job.decisions.values() if decision.joins}
    finder = SceneFinder(work, settings, hosts | job.decisions)
    everyone = sorted(job.group.shots, key=capture_order)
    shots = [shot for shot in everyone if job.decisions.get(shot.id, Decision()).verdict != "reject"]
    too_small = {} if job.group.is_hand_held else _too_small(shots, Frame.of(settings))
    shots = [shot for shot in shots if shot not in too_small]
    if len(shots) > 1 and job.group.is_hand_held:
        cuts = _kept_together(_hand_held(finder, shots, images), job)
    elif shots:
        scenes = finder.tripod(shots, is_declared=job.group.is_declared)
        scenes = [Scene(scenes[0].base, True, [])] if shots == [job.former_reference] else scenes
        cuts = [Cutter(scene, finder, images, may_fuse=settings.fuse).cut() for scene in scenes]
    else:
        cuts = [Cut([], [])]
    cuts[0].files.extend(
        too_small.get(shot) or outcome(shot, "rejected", "by_decision") for shot in everyone if shot not in shots
    )
    setup = "hand_held" if job.group.is_hand_held else "folder" if job.group.is_declared else "tripod"
    return [Cut(cut.samples, [replace(file, setup=setup) for file in cut.files]) for cut in cuts]  # type: ignore[arg-type]


def run_jobs(jobs: list[Job], memo: Memo, settings: IngestSettings, images: ImageStore) -> list[list[Cut]]:
    """Each job's scenes. One that an interrupted run has finished is not done again."""

    def is_stored(cuts: list[Cut]) -> bool:
        names = (getattr(sample, role) for cut in cuts for sample in cut.samples for role in ROLES)
        return all(Path(images.root, name).exists() for name in names if name)

    shaping = settings.model_dump(exclude=_NO_BEARING_ON_PIXELS)
    work = partial(_run, memo.workspace, settings, images)
    return memo.map(work, jobs, list[Cut], lambda job: (job, shaping), "Pairing", valid=is_stored)
