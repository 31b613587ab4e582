"""Detail relative to the contrast around it, by which faint print, or print under glare, looks like bold print."""

from torch import Tensor
from torch.nn import functional as F

_CELL, _CELLS = 4, 5  # A neighbourhood is 5x5 cells of 4 px: about two small letters.
_LEAST_CONTRAST = 0.02  # Five levels. Flat paper has only noise, which must not be raised to the strength of print.
_DARKEST = 0.05  # Keeps the division by the level steady on black.


def local_mean(x: Tensor) -> Tensor:
    cells = F.avg_pool2d(x, _CELL, ceil_mode=True)
    means = F.avg_pool2d(cells, _CELLS, 1, _CELLS // 2, count_include_pad=False)
    return F.interpolate(means, x.shape[2:], mode="bilinear")


def relative_detail(image: Tensor) -> tuple[Tensor, Tensor]:
    """The detail, with a deviation near 1, and the contrast that it was divided by, in the image's units.

    Blur mixes light and glare adds to it, so detail is taken in light, for which the square of the level stands in.
    """
    light = image.square()
    ground = local_mean(light)
    detail = (light - ground) / (2 * ground.mean(1, keepdim=True).sqrt() + _DARKEST)
    contrast = local_mean(detail.square().mean(1, keepdim=True)).sqrt() + _LEAST_CONTRAST
    return detail / contrast, contrast
