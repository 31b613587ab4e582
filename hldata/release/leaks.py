"""The one rule for "these two must share a split".

They must if they have the same subject or split group, come from the same photo, or show the same or a near-identical
picture.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from hldata.errors import HldataError, UnusableImageError
from hldata.imaging import Array, Pixels
from hldata.imaging.fingerprint import FingerprintIndex
from hldata.imaging.near_duplicates import candidate_pairs, nearly_identical, sketch
from hldata.imaging.read import read_image
from hldata.parallel import Workers
from hldata.release.facts import Facts
from hldata.release.reader import Release
from hldata.release.schema import LEDGER, MANIFEST

_COLUMNS = ["id", "scene_id", "subject_id", "split_group", "split", "input", "target", "input_sha256", "target_sha256"]


@dataclass(frozen=True, slots=True, eq=False)
class Shown:
    """A picture that shows a subject: a target, or the input of an unlabelled sample."""

    split: str
    subject: str
    picture: Any
    """What loads it: by default a path."""
    origin: str = ""
    """The release, or whatever else holds it."""
    photo: str | None = None
    checksum: str | None = None
    fingerprint: str | None = None
    """Of the source's picture, which is the same however that was cropped."""
    sketch: Array | None = None
    """Without one, it is not compared as a picture."""
    group: str | None = None


@dataclass(frozen=True)
class Link:
    """Two that must share a split. If they don't, it is a leak."""

    first: Shown
    second: Shown
    by: Literal["subject", "group", "photo", "checksum", "source", "picture"]

    def __str__(self) -> str:
        first, second = self.first, self.second
        places = f"{first.split} of {first.origin} and in {second.split} of {second.origin}"
        if self.by in ("subject", "group", "photo"):
            return f"The {self.by} {getattr(first, self.by)} is in {places}."
        how = {"checksum": "the same", "source": "made from the same picture"}.get(self.by, "all but identical")
        return f"{first.picture} and {second.picture} are {how}, so one picture is in {places}."


def shown_in(release: Release, rejected: Set[str]) -> list[Shown]:
    """What a release's samples show, but for the `rejected`. They have no sketches yet."""
    shown, is_captured, pins = {}, release.header.maker == "ingest", Facts.of(release).pins
    files = [file for file in release.rows(LEDGER, ["scene_id", "photo_id", "fingerprint"]) if file["fingerprint"]]
    fingerprints = {file[key]: file["fingerprint"] for file in files for key in ("scene_id", "photo_id") if file[key]}
    for row in (row for row in release.rows(MANIFEST, _COLUMNS) if row["id"] not in rejected):
        row["split"] = pins.get(row["subject_id"], row["split"])
        role = "target" if row["target"] else "input"
        photo = row["id"] if is_captured or (release.header.maker == "merge" and row["id"] in fingerprints) else None
        if (key := (row["split"], row["subject_id"], row[role], photo)) not in shown:
            path, checksum = release.locate(row[role]), row[f"{role}_sha256"]
            shown[key] = Shown(
                row["split"],
                row["subject_id"],
                path,
                str(release.path),
                photo,
                checksum,
                fingerprints.get(photo or row["scene_id"]),
                group=row["split_group"] or row["subject_id"],
            )
    return list(shown.values())


def _sketch_of(path: Path) -> Array | None:
    try:
        return sketch(read_image(path))
    except UnusableImageError:
        return None


def with_sketches(shown: Sequence[Shown], workers: Workers) -> list[Shown]:
    """Read the pictures from their paths. Within one split nothing can leak, so then none is read."""
    if len({each.split for each in shown}) < 2:
        return list(shown)
    sketches = workers.map(_sketch_of, [each.picture for each in shown], "Looking for leaks", batch=256)
    return [replace(each, sketch=found) for each, found in zip(shown, sketches, strict=True)]


def _sharing(shown: Sequence[Shown], by: Any, side: Callable[[Shown], Hashable]) -> Iterator[Link]:
    """For each value of the attribute `by`, a link from its first side to each other side that has it."""
    sides: dict[str, dict[Hashable, Shown]] = {}
    for each in shown:
        if value := getattr(each, by):
            sides.setdefault(value, {}).setdefault(side(each), each)
    for first, *others in (list(found.values()) for found in sides.values()):
        for other in others:
            if by == "subject" or first.subject != other.subject:  # Or else the subject's link says it all.
                yield Link(first, other, by)


def _from_one_source(shown: Sequence[Shown]) -> Iterator[Link]:
    known = [each for each in shown if each.fingerprint]
    splits = sorted({each.split for each in known})
    for number, split in enumerate(splits[1:], 1):
        earlier = [each for each in known if each.split in splits[:number]]
        index = FingerprintIndex([str(each.fingerprint) for each in earlier])
        for each in (each for each in known if each.split == split):
            for match in index.matches(str(each.fingerprint))[:1]:
                yield Link(earlier[match.number], each, "source")


def _confirm(load: Callable[[Any], Pixels], pictures: tuple[Any, Any]) -> bool:
    return nearly_identical(*map(load, pictures))


def find_links(
    shown: Sequence[Shown], workers: Workers, load: Callable[[Any], Pixels] = read_image, *, within: bool = False
) -> list[Link]:
    """The links between splits, which are leaks; with `within`, also those between subjects of one split."""

    def side(each: Shown) -> Hashable:
        return (each.split, each.subject) if within else each.split

    links = [link for by in ("subject", "group", "photo", "checksum") for link in _sharing(shown, by, side)]
    distinct = list({(each.checksum or each, each.split): each for each in shown if each.sketch is not None}.values())
    sketches: list[Any] = [each.sketch for each in distinct]
    numbers = candidate_pairs(sketches, [each.split for each in distinct], within=within)
    pairs = [(distinct[a], distinct[b]) for a, b in numbers]
    pairs = [(a, b) for a, b in pairs if a.subject != b.subject and not (a.checksum and a.checksum == b.checksum)]
    pictures = [(a.picture, b.picture) for a, b in pairs]
    confirmed = workers.map(partial(_confirm, load), pictures, "Comparing look-alikes", batch=16)
    links += [Link(a, b, "picture") for (a, b), same in zip(pairs, confirmed, strict=True) if same]
    said = {frozenset((link.first.subject, link.second.subject)) for link in links}
    return links + [
        link for link in _from_one_source(shown) if frozenset((link.first.subject, link.second.subject)) not in said
    ]


def refuse_leaks(links: Iterable[Link], advice: str) -> None:
    for link in links:
        raise HldataError(f"{link} {advice}")
