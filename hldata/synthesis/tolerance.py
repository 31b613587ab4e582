"""How much blur a print can bear. The figures were measured with OCR, on photographs and on drawn surfaces."""

from hldata.imaging import Size
from hldata.imaging.legibility import Print

_SIGMA_PER_HEIGHT = 0.138
"""Of the x-height: the blur that costs about two words in five."""
_ILLEGIBLE, _ROBUST = 4.0, 6.2
"""X-heights in pixels. Between them the pixels themselves use up the margin, which falls to nothing."""
_SPREAD = (0.72, 1.32)
"""Against that blur: from one that costs few words to one that costs most, but leaves their traces."""
_DRAWN_MARGIN = 1.2
"""Drawn letters are whole, crisp and wide, and bear this much more blur than photographed ones."""
_ERASING = 2.2
"""Against that blur. Beyond it hardly a word can be read."""
_LEAST_HARMFUL, _LEAST_SIGMA = 0.29, 0.27
"""In pixels: the blur for print that has no margin left, and the lightest whose disc reaches beyond its own pixel."""
_USUAL_HEIGHT, _MOST_HEIGHT = 0.01, 0.04
"""Of the frame's longer side: the x-height assumed where no print is found, and the greatest that a blur follows."""


def _harmful_sigma(x_height: float) -> float:
    height_to_spare = min(x_height, _ROBUST * (x_height - _ILLEGIBLE) / (_ROBUST - _ILLEGIBLE))
    return max(_SIGMA_PER_HEIGHT * height_to_spare, _LEAST_HARMFUL)


def sigmas_for(printed: Print, size: Size, *, is_drawn: bool) -> tuple[float, float]:
    """The range of blur, in pixels, that harms this print without erasing it."""
    sigma = _harmful_sigma(min(printed.x_height or _USUAL_HEIGHT * max(size), _MOST_HEIGHT * max(size)))
    sigma *= _DRAWN_MARGIN if is_drawn else 1
    return max(_SPREAD[0] * sigma, _LEAST_SIGMA), _SPREAD[1] * sigma


def erases(sigma: float, printed: Print) -> bool:
    return printed.x_height is not None and sigma > _ERASING * _harmful_sigma(printed.x_height)
