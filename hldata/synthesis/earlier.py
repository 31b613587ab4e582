"""Know a source again: find the items from which a release's scenes were made, whatever they are called now."""

from dataclasses import dataclass, replace
from functools import partial

from hldata.errors import UnusableImageError
from hldata.imaging.fingerprint import FingerprintIndex
from hldata.imaging.geometry import Frame
from hldata.parallel import Workers
from hldata.release.ledger import stand_in_subject
from hldata.release.schema import FileRecord
from hldata.sources.dataset import Item
from hldata.sources.load import load_item
from hldata.synthesis.scene import Looks, scene_id_of


def _looks(frame: Frame, item: Item) -> Looks | None:
    try:
        return Looks.of(item, load_item(item, frame), frame)
    except UnusableImageError:
        return None


@dataclass
class _Search:
    """`scenes` are the ledger's rows for the scenes' own files. `found` gains one for each item that is recognised."""

    scenes: list[FileRecord]
    found: dict[str, FileRecord]

    def __post_init__(self) -> None:
        self._pictured = [scene for scene in self.scenes if scene.fingerprint]
        self._index = FingerprintIndex([str(scene.fingerprint) for scene in self._pictured])
        self._of_0_2 = {scene.scene_id: scene for scene in self.scenes if not scene.fingerprint}
        self._subjects_of_0_2 = {scene.subject_id: scene for scene in self._of_0_2.values()}
        self._emptied = [each for each in self._of_0_2.values() if each.subject_id == stand_in_subject(each.scene_id)]

    def _candidates(self, item: Item, looks: Looks) -> list[tuple[float, FileRecord]]:
        """With their errors. hldata 0.2 kept no fingerprints, but made its ids from the clean image's pixels."""
        scenes = [(match.error, self._pictured[match.number]) for match in self._index.matches(looks.main)]
        subject = looks.subject_id_of_0_2
        if scene := self._of_0_2.get(scene_id_of(subject, item.name)):
            return [*scenes, (0, replace(scene, subject_id=subject))]
        renamed = [self._subjects_of_0_2[subject]] if subject in self._subjects_of_0_2 else []
        renamed += [scene for scene in self._emptied if scene.scene_id == scene_id_of(subject, scene.source_file)]
        return scenes + [(0, replace(scene, subject_id=subject)) for scene in renamed]

    def match(self, seen: list[tuple[Item, Looks | None]]) -> None:
        """The nearest go first, and among equals an item that has kept its name."""
        pairs = [
            (error > 0, item.name != scene.source_file, error, item.name, scene)
            for item, looks in seen
            if looks and item.name not in self.found
            for error, scene in self._candidates(item, looks)
        ]
        taken = {scene.scene_id for scene in self.found.values()}
        for *_, name, scene in sorted(pairs, key=lambda pair: pair[:-1]):
            if name not in self.found and scene.scene_id not in taken:
                self.found[name] = scene
                taken.add(scene.scene_id)


def _in_release(items: list[Item], scenes: list[FileRecord]) -> dict[str, FileRecord]:
    """A release's samples are known by their ids; to hldata 0.2, by their files."""
    known = {scene.photo_id or scene.source_file: scene for scene in scenes}
    return {item.name: scene for item in items if (scene := known.get(item.sample_id or "") or known.get(item.name))}


def recognise(items: list[Item], scenes: list[FileRecord], frame: Frame, workers: Workers) -> dict[str, FileRecord]:
    """By an item's name, the row of the scene that was made from it. `frame` is the release's own."""
    if any(item.sample_id for item in items):
        return _in_release(items, scenes)
    search, names = _Search(scenes, {}), {scene.source_file for scene in scenes}
    seen: list[tuple[Item, Looks | None]] = []
    for has_known_name in (True, False):  # The rest of a large source is read only if something was renamed.
        if len(search.found) < len(scenes):
            some = [item for item in items if (item.name in names) == has_known_name]
            seen += zip(some, workers.map(partial(_looks, frame), some, "Recognising", batch=16), strict=True)
            search.found.clear()
            search.match(seen)
    return search.found


def with_earlier_ids(items: list[Item], found: dict[str, FileRecord]) -> list[Item]:
    """A recognised item keeps its scene and subject, and a new one takes the subject of its clean image."""
    subjects = {item.target.name: found[item.name].subject_id for item in items if item.name in found}
    return [
        replace(
            item,
            scene_id=found[item.name].scene_id if item.name in found else None,
            subject_id=item.subject_id or subjects.get(item.target.name),
        )
        for item in items
    ]


def known_scenes(ledger: list[FileRecord]) -> list[FileRecord]:
    """The rows of the scenes' own files, whether or not the last run used them."""
    return [file for file in ledger if file.scene_id and file.status in ("input", "skipped")]


def remembered(scenes: list[FileRecord], today: list[FileRecord]) -> list[FileRecord]:
    """Rows for the scenes that today's ledger lacks, so that one which returns has its ids and decisions again."""
    made, names = {file.scene_id for file in today}, {file.source_file for file in today}
    rows = []
    for scene in (scene for scene in scenes if scene.scene_id not in made):
        name = scene.source_file
        while name in names:
            name = f"earlier/{name}"
        names.add(name)
        rows.append(
            replace(scene, source_file=name, status="skipped", reason="absent", message="Used in an earlier run.")
        )
    return rows
