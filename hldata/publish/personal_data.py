"""Look for card numbers, e-mail addresses and phone numbers in the text of photographed subjects."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from hldata.baseline.ocr import Reader, is_installed
from hldata.parallel import progress
from hldata.publish.personal_text import personal_data_in
from hldata.release.collection import Collection
from hldata.release.facts import facts_in
from hldata.release.scene_sheet import CLEARED, PERSONAL_DATA, SCENES, TRANSCRIPT

NOT_SEARCHED = 'The photographs were not searched for personal data. That needs the ocr extra: pip install ".[ocr]"'
ADVICE = f"Withdraw each, or give it a row in {SCENES} with '{CLEARED}' in the column {PERSONAL_DATA}."


@dataclass(frozen=True)
class Exposed:
    """A subject, what its text `holds`, and a file that shows it. The text itself is not kept."""

    release: str
    subject: str
    file: str
    holds: list[str]

    def __str__(self) -> str:
        return f"{self.subject} ({self.file} in {self.release}) shows {' and '.join(self.holds)}"


@dataclass(frozen=True)
class Search:
    """`subjects` counts the photographed, and `cleared` those of them that `scenes.csv` clears."""

    subjects: int
    cleared: int
    has_read_pictures: bool
    exposed: list[Exposed]

    @property
    def is_incomplete(self) -> bool:
        return self.subjects > self.cleared and not self.has_read_pictures


def _is_photographed(row: dict[str, Any]) -> bool:
    return row["reference_kind"] != "source"


def search(collection: Collection) -> Search:
    """Reads each scene's target, or else all its shots, and its transcript. Without the extra, only transcripts."""
    subjects = {row["subject_id"] for row in collection.rows if _is_photographed(row)}
    cleared = subjects & {row["subject_id"] for row in collection.rows if row.get(PERSONAL_DATA) == CLEARED}
    columns = ["scene_id", "subject_id", "source_file", "input", "target", "facts"]
    pictures = {
        row["scene_id"] if row["target"] else row["id"]: (name, row)
        for name, row in collection.samples(columns)
        if row["subject_id"] in subjects and row["subject_id"] not in cleared
    }
    reader = Reader(thorough=True) if pictures and is_installed() else None
    kinds, places = defaultdict[str, set[str]](set), dict[str, tuple[str, str]]()
    with progress("Looking for personal data", len(pictures), hidden=not reader) as bar:
        for name, row in pictures.values():
            release, lines = collection.parts[name].release, facts_in(row["facts"]).get(TRANSCRIPT, "").splitlines()
            if reader:
                lines += reader.lines(release.image(row["target"] or row["input"]))
            if found := personal_data_in(lines):
                kinds[row["subject_id"]] |= found
                places.setdefault(row["subject_id"], (str(release.path), row["source_file"]))
            bar.update()
    exposed = [Exposed(release, subject, file, sorted(kinds[subject])) for subject, (release, file) in places.items()]
    return Search(len(subjects), len(cleared), is_installed(), exposed)
