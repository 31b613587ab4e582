"""The `report.html` that every release carries."""

import heapq
from array import array
from collections import Counter

from hldata.pages import render_page
from hldata.pages.charts import degradation_charts, ranking
from hldata.release.info import Info
from hldata.release.schema import Sample
from hldata.release.summary import Summary

_SAMPLES, _PROBLEMS = 8, 200


class ReleasePage:
    """Keeps what the page needs of the samples as they pass."""

    def __init__(self) -> None:
        self._glare, self._blur, self._grades = array("f"), array("f"), Counter[str]()
        self._shown: list[Sample] = []

    def add(self, sample: Sample) -> None:
        self._glare.append(sample.glare_area or 0)
        self._blur.append(sample.blur_radius or 0)
        self._grades[sample.grade or "unknown"] += 1
        self._shown = heapq.nsmallest(_SAMPLES, [*self._shown, sample], key=lambda each: each.id)

    def render(self, info: Info, summary: Summary) -> str:
        counts = {
            "Kinds": summary.kinds,
            "Splits": summary.splits,
            "Targets": summary.references,
            "Grades": self._grades,
            "Files": summary.files,
            "Reasons": summary.reasons,
        }
        plots = {title: ranking(each) for title, each in counts.items()} | degradation_charts(self._glare, self._blur)
        problems = summary.problems[:_PROBLEMS]
        return render_page(
            "release.html", info=info, summary=summary, plots=plots, samples=self._shown, problems=problems
        )
