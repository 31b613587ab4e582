"""The `withdraw` command."""

from collections.abc import Iterable
from typing import Any

from hldata.capture.forgetting import entries_of, forget
from hldata.capture.inventory import INVENTORY, Entry
from hldata.capture.workspace import Workspace
from hldata.errors import HldataError
from hldata.release.decisions import Names, Sheet
from hldata.release.folder import WORK, PathArg, as_paths, locked
from hldata.release.identity import stable_id
from hldata.release.reader import Release
from hldata.release.rejections import original_of
from hldata.release.schema import LEDGER, MANIFEST, FileRecord, Sample
from hldata.release.summary import Summary
from hldata.release.writer import write_release
from hldata.settings import WithdrawSettings
from hldata.sources.rerun import forget_last_run

_IDS = ["id", "scene_id", "subject_id", "source_file", "input", "target"]


def _subjects_by_name(release: Release) -> dict[str, str]:
    rows = list(release.rows(MANIFEST, _IDS))
    scenes = {row["scene_id"]: row["subject_id"] for row in rows}
    named = {row["source_file"]: scenes.get(row["scene_id"]) for row in release.rows(LEDGER)}
    named |= {row[column]: row["subject_id"] for row in rows for column in _IDS}
    for entry in Workspace(release.path / WORK).load(INVENTORY, list[Entry]) or []:
        named |= dict.fromkeys((entry.name, entry.subject_id), entry.subject_id) if entry.subject_id else {}
    named |= {mark: mark for mark in release.info.get("withdrawn", ())}
    return {name: subject for name, subject in named.items() if name and subject}


def _alias(name: str) -> str:
    """With a subject's id after it, this mark lets a name be given again once its file is forgotten."""
    return stable_id("alias", name.strip().casefold()) + ":"


def _find_subjects(releases: list[Release], given: list[str]) -> dict[str, str]:
    """The subject that each name means."""
    known = [(Names(named), named) for named in map(_subjects_by_name, releases)]
    marks, subjects = {mark for release in releases for mark in release.info.get("withdrawn", ())}, {}
    for name in given:
        found = {named[each] for names, named in known for each in names.matching(name.strip())}
        found = found or {mark.removeprefix(_alias(name)) for mark in marks if mark.startswith(_alias(name))}
        if len(found) != 1:
            problem = "could be several subjects" if found else "is no subject, scene, sample or file of these releases"
            raise HldataError(f"{name!r} {problem}. Give a subject_id, as the manifest and the review page show it.")
        subjects[name] = found.pop()
    return subjects


def _remove(release: Release, asked: dict[str, str]) -> Summary:
    subjects = set(asked.values())
    with write_release(release.path, [], release.info["command"]) as writer:
        release, workspace = Release(release.path), Workspace(writer.work)
        entries, rows = entries_of(workspace, subjects), list(release.rows(MANIFEST, [*_IDS, "source"]))
        gone = [row for row in rows if row["subject_id"] in subjects]
        scenes = {row["scene_id"] for row in gone} | {entry.scene_id for entry in entries if entry.scene_id}
        files = [FileRecord.of(row) for row in release.rows(LEDGER)]
        names = {entry.name for entry in entries} | {file.source_file for file in files if file.scene_id in scenes}
        names |= {file.source_file for file in files if original_of(file) in names}
        writer.add(Sample.of(row) for row in release.rows(MANIFEST) if row["subject_id"] not in subjects)
        writer.add(files=(file for file in files if file.source_file not in names))

        # By these marks, a later ingest or synth knows the files again.
        keys = [entry.checksum for entry in entries] + [row["source_file"] for row in gone if release.maker == "synth"]
        marks = writer.withdrawn | subjects | {stable_id(key) for key in keys if key}
        marks |= {_alias(name) + subject for name, subject in asked.items()}
        if release.maker == "ingest" and not entries:  # Without the working folder, only their names are known.
            marks |= {row["id"] for row in gone} | set(map(stable_id, names))
        writer.info |= {
            key: release.info[key] for key in ("licence", "sources", "settings", "subset") if key in release.info
        }
        if release.maker == "ingest":  # A folder may be named after its subject.
            left = {row["source"] for row in rows if row["subject_id"] not in subjects}
            writer.info["sources"] = [source for source in release.info["sources"] if source["name"] in left]
        writer.info["withdrawn"] = sorted(marks)
        if (sheet := Sheet(release.path)).path.exists():
            everything = [*(file.source_file for file in files), *(row["id"] for row in rows)]
            sheet.forget(Names({name: name for name in everything}), names | scenes | {row["id"] for row in gone})
            sheet.save()
    with locked(release.path):
        forget_last_run(release.path)
        if entries:
            forget(workspace, entries)
    writer.summary.notes.append(f"Withdrew {len(gone)} samples of subject {', '.join(sorted(subjects))}.")
    return writer.summary


def withdraw(releases: PathArg | Iterable[PathArg], **options: Any) -> list[Summary]:
    """Remove subjects, and all that was derived from them, from each of `releases`, and keep them out.

    `options` are the fields of `WithdrawSettings`. Sources are not touched. Export again afterwards.
    """
    settings, opened = WithdrawSettings.parse(options), [Release(path) for path in as_paths(releases)]
    if not opened:
        raise HldataError("No release was given. Name those that hold the subject.")
    for release in opened:
        release.check_tables()
    subjects = _find_subjects(opened, settings.subject)
    summaries = [_remove(release, subjects) for release in opened]
    summaries[-1].notes.append("Export again to replace any exports. Networks trained before still hold what they saw.")
    return summaries
