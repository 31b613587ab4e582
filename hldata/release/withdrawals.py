"""What a release remembers of withdrawn subjects, so that they stay out. It is all hashes."""

from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Self

from hldata.imaging.fingerprint import FingerprintIndex
from hldata.release.identity import stable_id
from hldata.release.info import Info
from hldata.release.names import loosely, spellings


def _name_hash(spelling: str) -> str:
    return stable_id("alias", spelling)


@dataclass(frozen=True)
class Withdrawals:
    """`marks` are ids, hashes of files' checksums, and hashes of names, each followed by a colon and its subject's id.

    A file of which hldata 0.2 knew nothing but its name is marked by the plain hash of that.
    """

    marks: frozenset[str] = frozenset()
    pictures: tuple[str, ...] = ()

    @classmethod
    def of(cls, info: Info) -> Self:
        return cls(frozenset(info.withdrawn), tuple(info.withdrawn_pictures))

    def __contains__(self, some_id: object) -> bool:
        return some_id in self.marks

    def has_file(self, checksum: str) -> bool:
        return stable_id(checksum) in self.marks

    def has_only_name(self, name: str) -> bool:
        return stable_id(name) in self.marks

    def has_picture(self, fingerprint: str) -> bool:
        return bool(self.pictures and self._index.matches(fingerprint))

    def resembles(self, fingerprint: str) -> bool:
        return self._index.resembles(fingerprint)

    def subjects_called(self, typed: str) -> set[str]:
        """The withdrawn subjects that a name or an id once meant."""
        return set(self._subjects_by_name.get(_name_hash(loosely(typed.removeprefix("'"))), ()))

    @cached_property
    def _index(self) -> FingerprintIndex:
        return FingerprintIndex(self.pictures)

    @cached_property
    def _subjects_by_name(self) -> dict[str, list[str]]:
        subjects = defaultdict(list)
        for mark in self.marks:
            name, colon, subject = mark.partition(":")
            if colon:
                subjects[name].append(subject)
        return subjects

    def with_marks(self, marks: Iterable[str]) -> Self:
        return type(self)(self.marks | set(marks), self.pictures)

    def with_names(self, subject: str, names: Iterable[str]) -> Self:
        return self.with_marks(f"{_name_hash(spelling)}:{subject}" for name in names for spelling in spellings(name))

    def with_pictures(self, fingerprints: Iterable[str]) -> Self:
        return type(self)(self.marks, tuple(sorted({*self.pictures, *fingerprints})))


def companions(others: Iterable[str], gone: Set[str], staying: Set[str]) -> set[str]:
    """Which of the `others`, files that are no photos, would name the photos that are `gone`.

    They are sidecars such as `IMG_1.JPG.xmp` and `._IMG_1.JPG`, and all in a folder that has no other photos.
    """

    def stem(name: str) -> tuple[PurePosixPath, str]:
        path = PurePosixPath(name.lower())
        return path.parent, path.name.removeprefix("._").partition(".")[0]

    def folders(names: Iterable[str]) -> set[PurePosixPath]:
        return {folder for name in names for folder in PurePosixPath(name).parents[:-1]}

    stems = set(map(stem, gone)) - set(map(stem, staying))
    emptied = folders(gone) - folders(staying)
    return {name for name in others if stem(name) in stems or folders([name]) & emptied}
