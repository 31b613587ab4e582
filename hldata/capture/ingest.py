"""The `ingest` command."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hldata.capture.decisions import DECISIONS, HEADER, Decision, read_decisions
from hldata.capture.grouping import Group, group_shots
from hldata.capture.inventory import INVENTORY, Entry, Inventory
from hldata.capture.pairing import Paired, Pairer, record
from hldata.capture.scene import SceneFinder
from hldata.capture.subjects import name_scenes, name_subjects
from hldata.capture.workspace import Memo, Workspace
from hldata.errors import HldataError
from hldata.imaging.geometry import Frame
from hldata.parallel import Workers
from hldata.release.folder import WORK, PathArg, as_paths
from hldata.release.identity import split_of
from hldata.release.images import ROLES, ImageStore
from hldata.release.reader import Release
from hldata.release.schema import LEDGER
from hldata.release.summary import Summary
from hldata.release.writer import ReleaseWriter, check_destination, write_release
from hldata.settings import IngestSettings
from hldata.sources.walk import File, natural_key, walk_all

Job = tuple[Group, dict[str, Decision]]
_NO_BEARING_ON_PIXELS = {"split", "seed", "licence"}


def ingest(sources: PathArg | Iterable[PathArg], out: PathArg, **options: Any) -> Summary:
    """Turn folders of photos into a release of aligned, tone-matched pairs in `out`, or add them to the one there.

    `options` are the fields of `IngestSettings`. Raises `HldataError` for unusable input; a bad file is only
    recorded, in `files.parquet` and in the summary's `problems`.
    """
    settings, folders, (root,) = IngestSettings.parse(options), as_paths(sources), as_paths(out)
    files = walk_all(folders)
    earlier = check_destination(root, folders, "ingest")
    if settings.dry_run:
        with tempfile.TemporaryDirectory() as scratch, write_release(Path(scratch, "release"), [], "ingest") as writer:
            _ingest(files, root, Workspace(writer.work, root / WORK), writer, settings, earlier)
        return replace(writer.summary, path=None)
    with write_release(root, folders, "ingest") as writer:
        _ingest(files, root, Workspace(writer.work), writer, settings, earlier)
    return writer.summary


@dataclass(frozen=True)
class _SceneMaker:
    workspace: Workspace
    settings: IngestSettings
    images: ImageStore

    def __call__(self, job: Job) -> list[Paired]:
        group, decisions = job
        struck = [shot for shot in group.shots if decisions.get(shot.checksum, Decision()).verdict == "reject"]
        shots = [shot for shot in group.shots if shot not in struck]
        scenes = SceneFinder(self.workspace, self.settings, decisions, group.declared).scenes(shots) if shots else []
        paired = [Pairer(scene, self.settings, decisions, self.images).pair() for scene in scenes] or [
            Paired(struck[0], [], [])
        ]
        paired[0].files.extend(record(shot, "rejected", "by_decision") for shot in struck)
        return paired


def _jobs(groups: list[Group], decisions: dict[str, Decision]) -> list[Job]:
    """The groups with shots moved as decided, each with the decisions on its shots."""
    home = {shot.checksum: n for n, group in enumerate(groups) for shot in group.shots}
    members: list[list] = [[] for _ in groups]
    for shot in (shot for group in groups for shot in group.shots):
        followed = [shot.checksum]
        while (joins := decisions.get(followed[-1], Decision()).joins) in home and joins not in followed:
            followed.append(joins)
        members[home[min(followed) if joins in followed else followed[-1]]].append(shot)
    return [
        (
            Group(shots, group.declared),
            {shot.checksum: decisions[shot.checksum] for shot in shots if shot.checksum in decisions},
        )
        for group, shots in zip(groups, members, strict=True)
        if shots
    ]


def _earlier_entries(root: Path, workspace: Workspace, files: list[File], released: bool) -> list[Entry]:
    entries = workspace.load(INVENTORY, list[Entry])
    if entries is None and released:
        ledger, given = Release(root).table(LEDGER).to_pylist(), {file.name for file in files}
        if lost := [row["source_file"] for row in ledger if row["scene_id"] and row["source_file"] not in given]:
            raise HldataError(
                f"{root} has lost its working folder, {WORK}, so scenes such as that of {lost[0]} could not be kept. "
                "Give all of its sources again, or name another --out."
            )
    return entries or []


def _ingest(
    files: list[File],
    root: Path,
    workspace: Workspace,
    writer: ReleaseWriter,
    settings: IngestSettings,
    earlier: dict[str, Any] | None,
) -> None:
    with Workers(settings.workers) as workers:
        memo = Memo(workspace, workers)
        inventory = Inventory(
            workspace, Frame.of(settings), workers, _earlier_entries(root, workspace, files, bool(earlier))
        )
        entries = inventory.update(files)
        shots = [entry.shot for entry in entries if entry.shot]
        if not shots:
            bad = next(entry.record for entry in entries if entry.record and entry.record.status == "rejected")
            raise HldataError(f"None of the photos can be used. For example, {bad.source_file}: {bad.message}")
        jobs = _jobs(group_shots(shots, memo), read_decisions(root / DECISIONS, entries))
        shaping = settings.model_dump(exclude=_NO_BEARING_ON_PIXELS)

        def is_stored(scenes: list[Paired]) -> bool:
            names = (getattr(sample, role) for scene in scenes for sample in scene.samples for role in ROLES)
            portraits = (workspace.find(scene.portrait.stored("view.npy")) for scene in scenes)
            return all((root / name).exists() for name in names if name) and all(portraits)

        maker = _SceneMaker(workspace, settings, writer.images)
        found = memo.map(maker, jobs, list[Paired], lambda job: (job, shaping), "Pairing", valid=is_stored)
        scenes = [scene for some in found for scene in some]
        portraits = [scene.portrait for scene in scenes]
        by_name = {entry.name: entry for entry in entries}
        members = [[by_name[file.source_file] for file in scene.files] for scene in scenes]
        ids = zip(name_scenes(members), name_subjects(members, portraits, memo), strict=True)

    records = [entry.record for entry in entries if entry.record]
    for scene, (scene_id, subject_id) in zip(scenes, ids, strict=True):
        named: Any = {"scene_id": scene_id, "subject_id": subject_id}
        split = split_of(subject_id, settings.shares, settings.seed)
        writer.add(
            replace(each, split=split, source=by_name[str(each.source_file)].source, **named) for each in scene.samples
        )
        records += [replace(file, scene_id=scene_id) for file in scene.files]
        by_name |= {file.source_file: replace(by_name[file.source_file], **named) for file in scene.files}
    writer.add(files=sorted(records, key=lambda file: natural_key(file.source_file)))
    sources = [
        {"name": name, "layout": None, "terms": None}
        for name in sorted({entry.source for entry in entries if entry.shot})
    ]
    licence = settings.licence or (earlier["licence"] if earlier else None)
    writer.info = {"licence": licence, "sources": sources, "settings": settings.model_dump(mode="json")}
    if changed := [
        name
        for name, value in writer.info["settings"].items()
        if earlier and earlier["settings"].get(name) != value and name != "licence"
    ]:
        writer.summary.notes.append(
            f"The whole release now follows today's --{', --'.join(changed).replace('_', '-')}."
        )
    workspace.save(INVENTORY, list[Entry], list(by_name.values()))
    workspace.keep_only("memo", memo.used)
    workspace.keep_only(
        "copies", {name for shot in shots + portraits for name in (*shot.stored_parts, shot.stored("words.npy"))}
    )
    if not settings.dry_run and not (root / DECISIONS).exists():
        (root / DECISIONS).write_text(HEADER, encoding="utf-8")
