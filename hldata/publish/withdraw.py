"""The `withdraw` command."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import Any

from hldata.capture.scan.reading import Reading, copy_key, exposure_mark, is_part_of, stored_reading
from hldata.errors import HldataError
from hldata.files import PathArg, as_paths
from hldata.imaging.fingerprint import FingerprintIndex
from hldata.imaging.geometry import Frame
from hldata.release.identity import stable_id
from hldata.release.ledger import photos_of, read_ledger
from hldata.release.names import Names, loosely, names_of
from hldata.release.reader import Release
from hldata.release.scene_names import EVERYTHING, SceneNames
from hldata.release.scene_sheet import SceneSheet
from hldata.release.schema import MANIFEST, FileRecord, Sample
from hldata.release.selection import decisions_of
from hldata.release.store import Store, changing
from hldata.release.summary import Summary
from hldata.release.withdrawals import companions
from hldata.release.workspace import DamageError
from hldata.settings import FrameSettings, WithdrawSettings
from hldata.synthesis.synth import PATHS

_IDS = ["id", "scene_id", "subject_id", "input", "target"]


class _Withdrawal:
    """The change to one release."""

    def __init__(self, store: Store) -> None:
        assert store.earlier is not None
        self.store, self.release = store, store.earlier
        self.files, self.frame = read_ledger(self.release), Frame.of(FrameSettings.over(store.info.settings, {}))
        self.photos = photos_of(self.files) if self.release.header.maker == "ingest" else {}
        self.named = list(self._named())
        self._names, self._decisions = Names(self.named), decisions_of(self.release)
        self._scene_sheet = SceneSheet(self.release.path)
        for sheet in (self._decisions.sheet, self._scene_sheet):
            sheet.rows()  # A sheet that can't be read stops the command before any release is changed.
        if any(not photo.checksums for photo in self.photos.values()) and any(store.work.folder.glob("copies/*")):
            raise HldataError(
                f"{store.work.folder} has lost its inventory.json, which says whose its working copies are. "
                "Ingest all the sources again, and then withdraw."
            )

    def _subject_of(self, file: FileRecord) -> str | None:
        return self.photos.get(file.photo_id or "", file).subject_id

    def _named(self) -> Iterator[tuple[str, str]]:
        """Every name and id that leads to a subject, with that subject."""
        for row in self.release.rows(MANIFEST, _IDS):
            yield from ((row[column], row["subject_id"]) for column in _IDS if row[column])
        yield from self.store.info.merged.items()
        for file in self.files:
            if subject := self._subject_of(file):
                names = (*names_of(file), file.photo_id, file.scene_id, subject)
                yield from ((name, subject) for name in names if name)

    def subjects_called(self, typed: str) -> dict[str, str]:
        """Each with the words that tell it from the others."""
        withdrawn = self.store.withdrawn
        gone = withdrawn.subjects_called(typed) | ({loosely(typed)} if loosely(typed) in withdrawn else set())
        return dict.fromkeys(gone, "one that is withdrawn already") | self._names.fitting(typed)

    def _reading(self, file: FileRecord) -> Reading | None:
        with suppress(DamageError):
            return stored_reading(self.store.work, self.frame, file.checksums[0]) if file.checksums else None
        return None

    def pictures_of(self, subjects: set[str]) -> list[str]:
        """Their fingerprints. hldata 0.2 stored none, but its working copies give them."""
        files = [file for file in self.files if file.subject_id in subjects]
        readings = (self._reading(file) for file in files if not file.fingerprint)
        return [each.fingerprint for each in (*files, *readings) if each and each.fingerprint]

    def subjects_showing(self, pictures: FingerprintIndex) -> set[str]:
        return {str(file.subject_id) for file in self.files if file.fingerprint and pictures.matches(file.fingerprint)}

    def _remember(self, subjects: set[str], gone: list[FileRecord], pictures: list[str]) -> None:
        """Keep the hashes by which a later ingest or synth knows the files again."""
        own = [file for file in gone if file.subject_id]
        ids = [file.photo_id for file in own if file.photo_id]
        checksums = [checksum for file in own for checksum in file.checksums or ()]
        is_blind = not any(file.fingerprint or file.checksums for file in own)
        marks = [
            *subjects,
            *ids,
            *map(stable_id, checksums),
            *(stable_id(file.source_file) for file in own if is_blind),
        ]
        exposures = (exposure_mark(file.source_file, reading) for file in own if (reading := self._reading(file)))
        withdrawn = self.store.withdrawn.with_marks([*marks, *filter(None, exposures)]).with_pictures(pictures)
        sidecars = [file.source_file for file in gone if not self._subject_of(file)]
        withdrawn = withdrawn.with_names(min(subjects), sidecars)
        for subject in subjects:
            withdrawn = withdrawn.with_names(subject, [name for name, owner in self.named if owner == subject])
        self.store.withdrawn = withdrawn

    def _needed_work(self, staying: list[FileRecord]) -> Callable[[str], bool]:
        """Remembered results hold names and measurements, so they all go."""
        keys = {copy_key(file.checksums[0], self.frame) for file in staying if file.checksums}
        return lambda name: name == PATHS or is_part_of(name, keys)

    def _forget_facts(self, subjects: set[str]) -> None:
        """A row of `scenes.csv` that is about nothing else goes, since it may hold the subject's name or text."""
        names, info = SceneNames.of(self.release), self.store.info
        gone = {scene for scene, subject in names.subjects.items() if subject in subjects}
        for row in self._scene_sheet.rows():
            meaning = names.clear_meaning(*row.names[0])
            if meaning and meaning.ranks and meaning.ranks.keys() <= gone and row.names[0][1] != EVERYTHING:
                self._scene_sheet.drop(row)
        staying = {key: (rank, sorted(set(scenes) - gone)) for key, (rank, scenes) in info.scene_bindings.items()}
        info.scene_bindings = {
            key: bound for key, bound in staying.items() if bound[1] or bound == info.scene_bindings[key]
        }

    def _forget_sources(self, subjects: set[str], staying: list[FileRecord]) -> None:
        """A folder of photos may be named after a subject that has gone."""
        info, rows = self.store.info, self.release.rows(MANIFEST, ["subject_id", "source"])
        names = {row["source"] for row in rows if row["subject_id"] not in subjects} | {file.source for file in staying}
        info.sources = [source for source in info.sources if source.name in names or info.maker == "synth"]

    def remove(self, subjects: set[str], pictures: list[str]) -> Summary:
        store, release = self.store, self.release
        names = {file.source_file for file in self.files if self._subject_of(file) in subjects}
        used = {file.source_file for file in self.files if self._subject_of(file)} - names
        names |= companions((file.source_file for file in self.files if not self._subject_of(file)), names, used)
        staying = [file for file in self.files if file.source_file not in names]
        store.add(Sample.of(row) for row in release.rows(MANIFEST) if row["subject_id"] not in subjects)
        store.add(files=staying)
        self._remember(subjects, [file for file in self.files if file.source_file in names], pictures)
        ids = {name for name, subject in self.named if subject in subjects}
        store.info.bindings = self._decisions.forget(ids)
        self._forget_facts(subjects)
        self._forget_sources(subjects, staying)
        sheets = [sheet for sheet in (self._decisions.sheet, self._scene_sheet) if not sheet.is_blank]
        store.commit(keep=self._needed_work(staying), sheets=sheets)
        count = release.header.samples - store.summary.samples
        store.summary.notes.append(f"Withdrew {count} samples of subject {', '.join(sorted(subjects))}.")
        return store.summary


def _pictures_of(subjects: set[str], withdrawals: list[_Withdrawal]) -> list[str]:
    return [picture for each in withdrawals for picture in each.pictures_of(subjects)]


def _with_copies(subject: str, withdrawals: list[_Withdrawal]) -> set[str]:
    """A copy of a source's picture, or that picture at another size, is the same subject under another id."""
    pictures = FingerprintIndex(_pictures_of({subject}, withdrawals))
    subjects = {subject}.union(*(each.subjects_showing(pictures) for each in withdrawals))
    return subjects | {old for each in withdrawals for old, new in each.store.info.merged.items() if new in subjects}


def _subjects_called(typed: str, withdrawals: list[_Withdrawal]) -> set[str]:
    fits = {subject: name for each in withdrawals for subject, name in each.subjects_called(typed.strip()).items()}
    if not fits:
        raise HldataError(
            f"{typed!r} is no subject, scene, sample or file of these releases. "
            "Give a subject_id, as the manifest and the review page show it."
        )
    subjects = _with_copies(next(iter(fits)), withdrawals)
    is_repeated = all(subject in each.store.withdrawn for subject in fits for each in withdrawals)
    if not (fits.keys() <= subjects or is_repeated):
        rivals = " and ".join(f"{name} (subject {subject})" for subject, name in fits.items())
        raise HldataError(f"{typed!r} fits {rivals}. Give the subject's id.")
    return subjects


def withdraw(releases: PathArg | Iterable[PathArg], **options: Any) -> list[Summary]:
    """Remove subjects, and all that was derived from them, from each of `releases`, and keep them out.

    `options` are the fields of `WithdrawSettings`. Sources are not touched. Export again afterwards.
    """
    settings, opened = WithdrawSettings.parse(options), [Release(path) for path in as_paths(releases)]
    if not opened:
        raise HldataError("No release was given. Name those that hold the subject.")
    with ExitStack() as locks:
        stores = [locks.enter_context(changing(release.path, release.header.command)) for release in opened]
        withdrawals = list(map(_Withdrawal, stores))
        subjects = {subject for typed in settings.subject for subject in _subjects_called(typed, withdrawals)}
        pictures = _pictures_of(subjects, withdrawals)
        summaries = [withdrawal.remove(subjects, pictures) for withdrawal in withdrawals]
    summaries[-1].notes.append("Export again to replace any exports. Networks trained before still hold what they saw.")
    return summaries
