"""The `report.html` that every release carries. It holds its pictures, so it can be sent alone."""

import heapq
from array import array
from collections import Counter
from contextlib import suppress
from pathlib import Path

from hldata.errors import UnusableImageError
from hldata.imaging.read import read_image
from hldata.pages import render_page
from hldata.pages.charts import degradation_charts, ranking
from hldata.release.display import jpeg_url, within
from hldata.release.images import ROLES
from hldata.release.info import Info
from hldata.release.readiness import readiness
from hldata.release.schema import Sample
from hldata.release.summary import Summary

_SAMPLES, _PROBLEMS = 8, 200


def _pictures(root: Path, sample: Sample) -> dict[str, str]:
    """By role. A dry run has written only the images that changed."""
    pictures: dict[str, str] = {}
    for role in (role for role in ROLES if getattr(sample, role)):
        with suppress(UnusableImageError):
            pictures[role] = jpeg_url(within(read_image(root / getattr(sample, role))))
    return pictures


class ReleasePage:
    """Keeps what the page needs of the samples as they pass."""

    def __init__(self) -> None:
        self._glare, self._blur, self._grades = array("f"), array("f"), Counter[str]()
        self._pairs, self._test_subjects = Counter[str](), set[str]()
        self._shown: list[Sample] = []

    def add(self, sample: Sample) -> None:
        self._glare.append(sample.glare_area or 0)
        self._blur.append(sample.blur_radius or 0)
        self._grades[sample.grade or "unknown"] += 1
        self._pairs[sample.split] += bool(sample.target)
        if sample.split == "test" and sample.reference_kind not in (None, "fused"):
            self._test_subjects.add(sample.subject_id)
        self._shown = heapq.nsmallest(_SAMPLES, [*self._shown, sample], key=lambda each: (not each.target, each.id))

    def render(self, info: Info, summary: Summary, root: Path) -> str:
        counts = {
            "Samples, by what spoils them": summary.kinds,
            "Samples, by split": summary.splits,
            "Samples, by where their target comes from": summary.references,
            "Samples, by severity": self._grades,
            "Files, by what became of them": summary.files,
            "Files, by the reason noted": summary.reasons,
        }
        plots = {title: ranking(each) for title, each in counts.items()}
        return render_page(
            "release.html",
            info=info,
            summary=summary,
            pairs=self._pairs.total(),
            checks=readiness(info, summary, self._pairs, len(self._test_subjects)),
            plots=plots | degradation_charts(self._glare, self._blur, "Samples"),
            samples=[(sample, _pictures(root, sample)) for sample in self._shown],
            problems=summary.problems[:_PROBLEMS],
        )
