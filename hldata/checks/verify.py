"""The `verify` command."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any

from hldata.checks.integrity import Finding, Inspection, Shown, compare_checksums
from hldata.checks.twins import find_twins
from hldata.errors import HldataError
from hldata.imaging.read import read_image
from hldata.parallel import Workers
from hldata.release.folder import WORK, PathArg, as_paths
from hldata.release.reader import Release, read_info
from hldata.release.schema import INFO, MANIFEST
from hldata.settings import VerifySettings


@dataclass
class Verification:
    """True if nothing was found."""

    ok: bool = True
    releases: int = 0
    images: int = 0
    findings: list[Finding] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.ok


def _crossing_subjects(inspections: list[Inspection]) -> Iterator[Finding]:
    homes: defaultdict[str, dict[str, Path]] = defaultdict(dict)
    for inspection in inspections:
        for subject, split in sorted(inspection.subjects):
            homes[subject].setdefault(split, inspection.release.path)
    for subject, places in homes.items():
        if len(places) > 1:
            where = " and in ".join(f"{split} of {path}" for split, path in places.items())
            advice = "Make the releases with the same --seed and --split, or withdraw it from one."
            yield Finding(str(next(iter(places.values()))), "leak", subject, f"The subject is in {where}. {advice}")


def _crossing_photos(inspections: list[Inspection]) -> Iterator[Finding]:
    for one, other in combinations(inspections, 2):
        for photo in sorted(one.photos.keys() & other.photos.keys()):
            (subject, split), (other_subject, other_split) = one.photos[photo], other.photos[photo]
            if split != other_split and subject != other_subject:
                message = (
                    f"This photo is in {split}, and in {other_split} of {other.release.path}. Withdraw it from one."
                )
                yield Finding(str(one.release.path), "leak", photo, message)


def _crossing_pictures(inspections: list[Inspection], workers: Workers) -> Iterator[Finding]:
    owned = [(inspection.release.path, shown) for inspection in inspections for shown in inspection.shown]

    def leak(first: tuple[Path, Shown], second: tuple[Path, Shown], how: str) -> Finding:
        (root, one), (_, other) = first, second
        message = f"It is in {one.split}, and {how} {other.path} in {other.split}. Withdraw one of the two subjects."
        return Finding(str(root), "leak", Path(one.path).relative_to(root).as_posix(), message)

    firsts: dict[str, tuple[Path, Shown]] = {}
    for each in owned:
        if (first := firsts.setdefault(each[1].checksum, each))[1].split != each[1].split:
            yield leak(each, first, "the same as")
    distinct = list(firsts.values())
    paths, splits = [Path(shown.path) for _, shown in distinct], [shown.split for _, shown in distinct]
    for a, b in find_twins(paths, [shown.sketch for _, shown in distinct], splits, read_image, workers):
        yield leak(distinct[b], distinct[a], "all but identical to")


def verify(releases: PathArg | Iterable[PathArg], **options: Any) -> Verification:
    """Check releases' files against their tables, and look for leaks between splits, within and between them.

    `options` are the fields of `VerifySettings`. Raises `HldataError` only for a folder that is no finished release,
    or is too new.
    """
    settings, paths = VerifySettings.parse(options), as_paths(releases)
    if not paths:
        raise HldataError("No release was given. Name a folder written by hldata ingest or synth.")
    findings, opened = [], []
    for path in paths:
        if read_info(path) is None and (path / MANIFEST).exists() and not (path / WORK / "staging").exists():
            findings.append(Finding(str(path), "unreadable", INFO, "The file is missing or damaged. Copy it again."))
        else:
            opened.append(Release(path))
    with Workers(settings.workers) as workers:
        inspections = [Inspection(release, workers) for release in opened]
        findings += [finding for inspection in inspections for finding in inspection.findings]
        if settings.checksums and not findings:
            findings += [finding for release in opened for finding in compare_checksums(release, settings.checksums)]
        findings += [
            *_crossing_subjects(inspections),
            *_crossing_photos(inspections),
            *_crossing_pictures(inspections, workers),
        ]
    return Verification(not findings, len(paths), sum(inspection.files for inspection in inspections), findings)
