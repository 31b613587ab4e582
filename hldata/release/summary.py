"""What a command that writes a release reports."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from hldata.release.schema import FileRecord


@dataclass
class Summary:
    """`path` is None after a dry run. `problems` are the files that need the user's attention.

    `unchanged` says that there was nothing to do, and the figures are the last run's.
    """

    path: Path | None
    scenes: int = 0
    subjects: int = 0
    samples: int = 0
    kinds: Counter[str] = field(default_factory=Counter)
    splits: Counter[str] = field(default_factory=Counter)
    references: Counter[str] = field(default_factory=Counter)
    files: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    problems: list[FileRecord] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unchanged: bool = False

    def count_withdrawn(self, files: int) -> None:
        """Files of withdrawn subjects are counted, but never named."""
        if files:
            self.files["skipped"] += files
            self.reasons["withdrawn"] += files

    def note_empty_test(self, share: float) -> None:
        if share and self.samples and not self.splits["test"]:
            self.notes.append("No subject fell in the test split. Add subjects, or change --split or --seed.")
