"""Several releases as one dataset, for `subset`, `merge` and `export`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path
from typing import Any

from hldata.errors import HldataError
from hldata.files import printable
from hldata.parallel import Workers
from hldata.release import filters
from hldata.release.info import Origin, Source
from hldata.release.leaks import find_links, refuse_leaks, shown_in, with_sketches
from hldata.release.lineage import Lineage
from hldata.release.reader import Release
from hldata.release.selection import Selection

_CHECKSUMS = ["input_sha256", "target_sha256"]


def release_names(paths: Sequence[Path]) -> list[str]:
    """Each folder's name, with as many of the folders above it as tell it from the others."""
    parts = [path.resolve().parts[1:] for path in paths]

    def name(own: tuple[str, ...]) -> str:
        depth = 1
        while any(other[-depth:] == own[-depth:] for other in parts if other != own):
            depth += 1
        return printable("/".join(own[-depth:]))

    return list(map(name, parts))


def check_alike(one: dict[str, Any], other: dict[str, Any]) -> None:
    """Two releases' `filters.flat` rows of one sample must agree, or else the order of the releases would decide."""
    for column in sorted({*one, *other} - {"release"}):
        if filters.text_of(one.get(column)) != filters.text_of(other.get(column)):
            raise HldataError(
                f"{one['release']} and {other['release']} both hold the sample {one['id']}, but differ in its column "
                f"{column}. Leave one out or, if one was made from the other, make it again."
            )


class Collection:
    """`parts` are the releases' selections by name. `rows` are the samples in use, as `filters.flat` rows.

    A sample that two releases hold counts once. What one has withdrawn or rejected is taken from none.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        where: Sequence[str] = (),
        *,
        also_rejected: Set[str] = frozenset(),
        withdrawn: Set[str] = frozenset(),
    ) -> None:
        if not paths:
            raise HldataError("No release was given. Name a folder written by hldata ingest or synth.")
        self.releases = list(map(Release, paths))
        for release in self.releases:
            release.check_tables()
        selections = (Selection(release, also_rejected=also_rejected) for release in self.releases)
        self.parts = dict(zip(release_names(paths), selections, strict=True))
        withdrawn = withdrawn | {mark for release in self.releases for mark in release.header.withdrawn}
        rejected = {sample for part in self.parts.values() for sample in part.rejected_pictures()}
        offered = [
            filters.flat(row) | {"release": name}
            for name, part in self.parts.items()
            for row in part.rows([*filters.COLUMNS, "facts", *_CHECKSUMS])
            if row["subject_id"] not in withdrawn and (row["id"], row["input_sha256"]) not in rejected
        ]
        checksums = [tuple(map(row.pop, _CHECKSUMS)) for row in offered]
        wanted = zip(offered, checksums, filters.matching(offered, where), strict=True)
        self.rows = self._distinct((row, pixels) for row, pixels, is_wanted in wanted if is_wanted)

    @staticmethod
    def _distinct(offered: Iterable[tuple[dict[str, Any], object]]) -> list[dict[str, Any]]:
        firsts: dict[str, tuple[dict[str, Any], object]] = {}
        for row, pixels in offered:
            first, first_pixels = firsts.setdefault(row["id"], (row, pixels))
            one, other = first["release"], row["release"]
            if first is not row and one == other:
                raise HldataError(f"The manifest of {one} has faulty ids. Run hldata verify, and mend it.")
            if first["split"] != row["split"]:
                places = f"{first['split']} of {one} and in {row['split']} of {other}"
                raise HldataError(f"The subject {row['subject_id']} is in {places}. Pin it to one in scenes.csv.")
            if first_pixels != pixels:
                raise HldataError(
                    f"{one} and {other} have different pictures under the id {row['id']}, since they were made from "
                    "the same scenes. Leave one out; or draw them with different --seed, or use --variants."
                )
            check_alike(first, row)
        return [row for row, _ in firsts.values()]

    def keep(self, ids: Set[str]) -> None:
        self.rows = [row for row in self.rows if row["id"] in ids]

    def _ids_in(self, name: str) -> set[str]:
        return {row["id"] for row in self.rows if row["release"] == name}

    def samples(
        self, columns: list[str] | None = None, ids: Set[str] | None = None
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        """The manifests' rows that are in use, or those with these `ids`, each with its release's name."""
        for name, part in self.parts.items():
            if wanted := self._ids_in(name) if ids is None else self._ids_in(name) & ids:
                yield from ((name, row) for row in part.rows(columns, wanted))

    def is_source_of(self, rows: list[dict[str, Any]], names: Set[str]) -> bool:
        """Whether rows with `lineage.COLUMNS` were taken from any of the releases. They came from those `names`."""
        return any(Lineage(part.release).is_source_of(rows, by_name=name in names) for name, part in self.parts.items())

    @property
    def licence(self) -> str | None:
        """The one that all the releases have, if they do."""
        licences = {release.header.licence for release in self.releases}
        return licences.pop() if len(licences) == 1 else None

    def sources(self) -> list[Source]:
        """Of the samples in use. Among several releases, each source is also bound by its own release's licence."""
        used, sources = {(row["release"], row["source"]) for row in self.rows}, list[Source]()
        for name, part in self.parts.items():
            for source in (source for source in part.sources() if (name, source.name) in used):
                licence = source.licence or (part.release.header.licence if len(self.parts) > 1 else None)
                if (bound := source.model_copy(update={"licence": licence})) not in sources:
                    sources.append(bound)
        return sources

    def origins(self) -> list[Origin]:
        taken = Counter(row["release"] for row in self.rows)
        return [part.origin(name, taken[name]) for name, part in self.parts.items()]

    def refuse_leaks(self) -> None:
        shown = []
        for name, part in self.parts.items():
            unused = {row["id"] for row in part.rows(["id"])} - self._ids_in(name)
            shown += shown_in(part.release, part.rejected | unused)
        advice = "Pin both to one split in scenes.csv, or withdraw one; hldata verify lists every leak."
        with Workers() as workers:
            refuse_leaks(find_links(with_sketches(shown, workers), workers), advice)

    def check_none_withdrawn(self) -> None:
        for release in self.releases:
            release.check_none_withdrawn()
