"""A training run's page."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from hldata.baseline.corpus import read, spread, trusted
from hldata.imaging import Pixels
from hldata.imaging.metrics import psnr
from hldata.pages import render_page
from hldata.report.embedding import line_plot, picture


def _choose_cases(scored: pd.DataFrame | None, training: pd.DataFrame) -> dict[str, pd.DataFrame]:
    if scored is None:
        return {"Training pairs, since none are held out": spread(training, 3)}
    counted = trusted(scored) if len(trusted(scored)) else scored
    ranked = counted.loc[(counted["psnr_input"] - counted["psnr_output"]).sort_values().index]
    each = min(2, len(ranked) // 3)
    if not each:
        return {"Held-out pairs": ranked}
    middle = (len(ranked) - each) // 2
    cases = {
        "Best cases": ranked[:each],
        "Typical cases": ranked[middle : middle + each],
        "Worst cases": ranked[-each:],
    }
    return cases | (
        {"Against fused targets": spread(scored.drop(counted.index), 2)} if len(counted) < len(scored) else {}
    )


def _plots(training: dict[str, Any]) -> dict[str, str]:
    losses, validation, plots = pd.DataFrame(training["losses"]), pd.DataFrame(training["validation"]), {}
    if len(losses):
        terms = {name: losses.set_index("step")[name].dropna() for name in losses.columns.drop("step")}
        lines = {name: (list(term.index), list(term)) for name, term in terms.items()}
        plots["Losses"] = line_plot(lines, "step", "loss", log=True)
    if len(validation):
        plots["Validation"] = line_plot(
            {"val": (list(validation["step"]), list(validation["psnr"]))}, "step", "PSNR, dB"
        )
    return plots


def run_page(
    metrics: dict[str, Any], scored: pd.DataFrame | None, training: pd.DataFrame, restore: Callable[[Pixels], Pixels]
) -> str:
    def case(row: Any) -> dict[str, Any]:
        shot, target = read(row["input"]), read(row["target"])
        output = restore(shot)
        panels = {f"Before, {psnr(shot, target):.1f} dB": shot, f"After, {psnr(output, target):.1f} dB": output}
        return row | {"panels": {label: picture(image) for label, image in (panels | {"Target": target}).items()}}

    cases = {title: list(map(case, rows.to_dict("records"))) for title, rows in _choose_cases(scored, training).items()}
    return render_page("run.html", **metrics, cases=cases, plots=_plots(metrics["training"]))
