"""The `verify` command."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hldata.checks.integrity import Finding, Inspection, compare_checksums
from hldata.errors import HldataError
from hldata.files import PathArg, as_paths
from hldata.parallel import Workers
from hldata.release.info import INFO, read_info
from hldata.release.leaks import Link, find_links
from hldata.release.reader import Release
from hldata.release.schema import MANIFEST, PAGE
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


def _leak(link: Link) -> Finding:
    shown = link.second
    picture = shown.picture.relative_to(shown.origin).as_posix()
    culprit = {"subject": shown.subject, "group": shown.group, "photo": shown.photo}.get(link.by) or picture
    advice = "Pin both to one split in scenes.csv, withdraw one, or make the releases with one --seed and --split."
    return Finding(shown.origin, "leak", culprit, f"{link} {advice}")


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
        if read_info(path) is None and (path / MANIFEST).exists():
            findings.append(Finding(str(path), "unreadable", INFO, "The file is missing or damaged. Copy it again."))
        else:
            opened.append(Release(path))
    with Workers(settings.workers) as workers:
        inspections = [Inspection(release, workers) for release in opened]
        findings += [finding for inspection in inspections for finding in inspection.findings]
        if settings.checksums and not findings:
            findings += [finding for release in opened for finding in compare_checksums(release, settings.checksums)]
        findings += map(_leak, find_links([each for inspection in inspections for each in inspection.shown], workers))
    return Verification(not findings, len(paths), sum(inspection.files for inspection in inspections), findings)


def refuse_unsound(releases: list[Path]) -> None:
    """Raise for whatever `verify` finds, except in files that hold no data."""
    harmful = [each for each in verify(releases).findings if each.problem != "stray" and each.culprit != PAGE]
    if harmful:
        first, more = harmful[0], f" hldata verify lists all {len(harmful)} problems." * (len(harmful) > 1)
        raise HldataError(f"{first.release}: {first.problem}: {first.culprit}. {first.message}{more}")
