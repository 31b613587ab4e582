"""Pictures and plots as data URLs, so that a page stands alone."""

import base64
import io

from matplotlib.figure import Figure

from hldata.imaging import Pixels, size_of
from hldata.imaging.geometry import resize
from hldata.imaging.png import encode_png

_WIDEST = 768


def _data_url(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def picture(image: Pixels) -> str:
    if (scale := _WIDEST / max(size_of(image))) < 1:
        image = resize(image, (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))))
    return _data_url("png", encode_png(image))


def line_plot(
    lines: dict[str, tuple[list[float], list[float]]], x_label: str, y_label: str, *, log: bool = False
) -> str:
    figure = Figure((5.6, 3.0), layout="constrained")
    axes = figure.subplots()
    for name, (x, y) in lines.items():
        axes.plot(x, y, label=name, linewidth=1.4, marker="o" if len(x) < 30 else None, markersize=3.5)
    axes.set(xlabel=x_label, ylabel=y_label, yscale="log" if log else "linear")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    if len(lines) > 1:
        axes.legend(frameon=False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return _data_url("svg+xml", buffer.getvalue())
