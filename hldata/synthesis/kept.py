"""hldata 0.2 rendered other pictures from the same seed. A release of it that grows keeps those that it has."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from hldata.files import checksum
from hldata.release.images import ROLES
from hldata.release.reader import Release
from hldata.release.schema import MANIFEST, Sample, Word
from hldata.synthesis.degrade import Degradation

_PICTURE_COLUMNS = [
    *ROLES,
    *(f"{role}_sha256" for role in ROLES),
    *("glare_area", "clipped_share", "blur_radius", "grade", "parameters", "words"),
]


def _has_glare_of_0_2(parameters: str | None) -> bool:
    drawn = Degradation.from_json(parameters or "{}")
    return drawn.highlight is not None and not drawn.follows_print


def _rendered_by_0_2(release: Release) -> dict[str, dict[str, Any]]:
    """By id, all rows of the scenes whose glare hldata 0.2 rendered. A source's own pairs are read anew."""
    rows = release.rows(MANIFEST, ["scene_id", "parameters"])
    scenes = {row["scene_id"] for row in rows if _has_glare_of_0_2(row["parameters"])}
    rows = release.rows(MANIFEST, ["id", "scene_id", "source_file", *_PICTURE_COLUMNS])
    return {row["id"]: row for row in rows if row["scene_id"] in scenes}


class KeptScenes:
    """`count` is how many scenes have been given their `earlier` pictures back."""

    def __init__(self, earlier: Release | None = None) -> None:
        self._earlier, self.count = earlier, 0
        self._rows = _rendered_by_0_2(earlier) if earlier is not None else {}

    def _is_whole(self, row: dict[str, Any]) -> bool:
        assert self._earlier is not None
        paths = {role: self._earlier.locate(row[role]) for role in ROLES}
        return all(path.exists() and checksum(path) == row[f"{role}_sha256"] for role, path in paths.items())

    @property
    def surfaces(self) -> dict[str, Path]:
        """By scene, the drawn targets. Today's seed would draw others, so further variants start from these."""
        if self._earlier is None:
            return {}
        drawn = [row for row in self._rows.values() if row["source_file"] is None]
        damaged = {row["scene_id"] for row in drawn if not self._is_whole(row)}
        return {row["scene_id"]: self._earlier.locate(row["target"]) for row in drawn if row["scene_id"] not in damaged}

    def _still_fits(self, sample: Sample) -> bool:
        row, is_drawn = self._rows[sample.id], sample.source_file is None
        return (is_drawn or row["target_sha256"] == sample.target_sha256) and self._is_whole(row)

    def _as_released(self, sample: Sample) -> Sample:
        row = self._rows[sample.id]
        words = row["words"] and [Word(**word) for word in row["words"]]
        columns: dict[str, Any] = row | {"words": words, "source_file": sample.source_file}
        return replace(sample, letter_height=None, print_under_glare=None, **columns)

    def over(self, samples: list[Sample]) -> list[Sample]:
        """One scene's new samples, with their earlier pictures if those are all there and show the same target."""
        known = [sample for sample in samples if sample.id in self._rows]
        if not known or not all(map(self._still_fits, known)):
            return samples
        self.count += 1
        words = self._as_released(known[0]).words
        return [
            self._as_released(sample) if sample.id in self._rows else replace(sample, words=words) for sample in samples
        ]
