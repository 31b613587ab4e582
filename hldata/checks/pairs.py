"""Measure a pair's flaws from its pixels alone."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from hldata.imaging import Array, Pixels, Size, size_of
from hldata.imaging.colour import CLIPPED, darkest, grey, to_linear, to_srgb
from hldata.imaging.compare import FLAT_MATCH, Comparison
from hldata.imaging.geometry import halve, project, rescaling, travel
from hldata.imaging.glare import GLARE_LIFT, GLARE_PEAK, glare_mask
from hldata.imaging.register import LEAST_MATCH, Registrar, Registration
from hldata.imaging.view import TILE, View, band_pass, smooth

MOST_SHIFT, MOST_TONE = 0.5, 3.0
"""Of a sound pair, in pixels and in levels."""

MOST_SHARPER, MOST_BRIGHTER = 0.15, 0.02
"""Of a sound pair: the share of the print that is sharper in the input, and of the frame that is darker there."""

_MOST_STRAY_INK, _WORD = 40, (96, 32)
"""Pixels that only the input has inked, in a box of a word's size. One camera gave up to 6, another name from 46."""
_LARGE_PLACE, _BOLD_DETAIL, _LEAST_TRACE = 0.08, 6.0, 0.04
"""Of the frame; in levels; and of the print's contrast. Real glare left from 0.1, and another subject 0.01."""
_RIM = 0.06
"""Of each side. There a hand-held pair may show the desk."""
_LEAST_MATCH = 0.3
_SURE_MATCH = 0.6
"""From here on, no other fit is sought."""
_PLAIN_SHIFT = 3.0
"""In pixels. Unless the print agrees crisply, glare and relief can move a fit by one or two."""
_LEAST_CLEAR = 0.2
"""Of the frame, free of glare and its fringe, for a tone to be measured. Less is only the darkest of the misfit."""
_GLARE_FRINGE = 8
"""In pixels."""
_BOLD_STROKE = 30
"""In levels."""
_LEAST_PRINT = 0.02
_MISFIT_STROKE = np.ones((7, 7), np.uint8)
"""Anything thinner that is brighter in the target is the edge of print, and no glare."""


@dataclass(frozen=True)
class PairFlaws:
    """`related` is None for a blank target. The figures are None where they can't be told."""

    related: bool | None
    shift: float | None = None
    """Mean misalignment, in pixels."""
    tone: float | None = None
    """Median difference of tone outside the glare, in levels."""
    blur_radius: float | None = None
    glare: Pixels | None = None
    """A mask, at the size at which the two were compared."""
    sharper_share: float | None = None
    """Of the print, where the input is sharper than the target."""
    brighter_share: float | None = None
    """Of the frame, where the target is clearly brighter than the input, as with glare of its own."""

    @property
    def faults(self) -> list[str]:
        found = {
            "mismatched": self.related is False,
            "misaligned": (self.shift or 0) > MOST_SHIFT,
            "soft_target": (self.sharper_share or 0) > MOST_SHARPER,
            "brighter_target": (self.brighter_share or 0) > MOST_BRIGHTER,
            "tone": (self.tone or 0) > MOST_TONE,
        }
        return [fault for fault, is_found in found.items() if is_found]

    @property
    def is_measured(self) -> bool:
        return self.shift is not None or self.tone is not None


def _tone_difference(comparison: Comparison) -> float | None:
    """Blur keeps the local mean of light if a lens made it, and of levels if a program did. The nearer counts."""
    pair = (comparison.shot, comparison.registration.fixed.pixels)
    clear = (comparison.lift < GLARE_LIFT / 2) & comparison.inside
    where = cv2.erode(clear.astype(np.uint8), None, iterations=_GLARE_FRINGE)
    if where.mean() < _LEAST_CLEAR:
        return None
    in_levels = [smooth(image, 5.0) for image in pair]
    in_light = [to_srgb(smooth(to_linear(image), 5.0)) for image in pair]
    differences = (cv2.absdiff(*means)[::4, ::4][where[::4, ::4] > 0].mean(axis=-1) for means in (in_levels, in_light))
    return min(float(np.median(each)) for each in differences)


def _brighter_share(comparison: Comparison) -> float:
    """The target must be the brighter both as it is and under the input's tone, since that fit can fail too."""
    as_it_is = cv2.subtract(*(smooth(grey(image), 1.0) for image in (comparison.blurred, comparison.shot)))
    excess = cv2.morphologyEx(comparison.excess, cv2.MORPH_OPEN, _MISFIT_STROKE)
    return float(np.mean((excess >= GLARE_PEAK) & (as_it_is >= GLARE_LIFT)))


def _makes_a_word(ink: Array) -> bool:
    down, across = (round(_RIM * side) for side in ink.shape)
    inner = ink[down:-down, across:-across].astype(np.float32)
    return bool(
        cv2.boxFilter(inner, -1, _WORD, normalize=False, borderType=cv2.BORDER_CONSTANT).max() > _MOST_STRAY_INK
    )


def _is_replaced(comparison: Comparison) -> bool:
    """Whether bold print leaves no trace in a large, brighter place. Short of clipping, glare always leaves some."""
    core = cv2.erode(glare_mask(comparison.lift), None, iterations=_GLARE_FRINGE) > 0
    core &= cv2.dilate(darkest(comparison.shot), None, iterations=3) < CLIPPED - 10
    if core.mean() < _LARGE_PLACE:
        return False
    found, wanted = (
        band_pass(halve(grey(each).astype(np.float32)))[core[::2, ::2]]
        for each in (comparison.shot, comparison.expected)
    )
    return bool(wanted.std() > _BOLD_DETAIL and abs(found @ wanted) < _LEAST_TRACE * (wanted @ wanted))


def _shift(registration: Registration, size: Size) -> float:
    """The mean over the print that fits, since the warp says nothing of the rest."""
    fixed, fine = registration.fixed, registration.fine
    centres = fixed.tile_centres
    bent = centres + (registration.bend.shifts(fixed.grid).reshape(-1, 2) if registration.bend else 0)
    moves = (project(registration.warp, bent) - centres) * np.diag(rescaling(size, fixed.size))[:2]
    return float(np.average(np.linalg.norm(moves, axis=1), weights=fine.say.ravel()))


def _in_levels(shot: Pixels, target: Pixels) -> Registration:
    """A blur of levels, as a program makes, moves edges when they are seen in light. This takes levels for light."""
    fixed, moving = (View(to_srgb(image / np.float32(255))) for image in (target, shot))
    return Registrar(fixed)(moving)


def _has_other_words(comparison: Comparison, shot: Pixels, target: Pixels) -> bool:
    if not _makes_a_word(comparison.stray_ink):
        return False
    if not comparison.registration.blur.radius:
        return True
    pair = comparison.registration
    return _makes_a_word(Comparison(_in_levels(shot, target).fit.between(pair.fixed, pair.moving)).stray_ink)


def _misalignment(registration: Registration, shot: Pixels, target: Pixels) -> float | None:
    if registration.shaken:  # A shake's own path hides where the picture lies.
        return None
    shift = _shift(registration, size_of(target))
    if shift > MOST_SHIFT / 2 and registration.blur.radius:
        again = _in_levels(shot, target)
        shift = min(shift, _shift(again, size_of(target))) if again.match > _SURE_MATCH else shift
    is_sure = registration.fine.crisp and not registration.by_relief
    if shift > MOST_SHIFT and registration.match < FLAT_MATCH:
        # Under another lamp, relief swaps its light and dark sides, which looks like a shift. Its strength stays put.
        relief = Registrar(registration.fixed).relief_in_place(registration.moving)
        if relief.match > _SURE_MATCH:
            shift = min(shift, _shift(replace(registration, fine=relief, bend=None), size_of(target)))
            is_sure &= relief.match < registration.match
    return shift if is_sure or (shift > _PLAIN_SHIFT and registration.match > _LEAST_MATCH) else None


def _registration(clean: View, shot: View) -> Registration:
    """A pair is meant to lie in place, so a fit from further away must be clearly better."""
    registrar = Registrar(clean)
    near = registrar.aligner.from_start(shot, np.eye(3))
    if near.match > _SURE_MATCH:
        return registrar.finish(shot, near)
    rough, by_relief = registrar.rough(shot)
    is_near = travel(rough.warp, clean.size) < TILE
    if is_near or rough.match > max(_SURE_MATCH, near.match + _LEAST_MATCH):
        return registrar.finish(shot, rough, by_relief)
    return registrar.finish(shot, near)


def _is_same_subject(registration: Registration) -> bool | None:
    """Pages that are set in the same lines share their relief, and so does a surface under another lamp. But only
    another subject has strokes that are darker than the target, or lacks all of the target's bold print."""
    if registration.match > _LEAST_MATCH and not registration.by_relief:
        return True
    shot, target = (smooth(grey(view.pixels), 0.8) for view in (registration.moving, registration.fixed))
    if np.mean(cv2.subtract(cv2.erode(target, None), shot) > _BOLD_STROKE) > MOST_BRIGHTER:
        return False
    if registration.match > LEAST_MATCH:
        return True
    return False if np.mean(cv2.morphologyEx(target, cv2.MORPH_GRADIENT, None) > _BOLD_STROKE) > MOST_BRIGHTER else None


def measure_pair(shot: Pixels, target: Pixels) -> PairFlaws:
    clean = View(target)
    registration = _registration(clean, View(shot))
    if max(registration.fine.texture.mean(), registration.rough.texture.mean()) < _LEAST_PRINT:
        return PairFlaws(None)
    if not (related := _is_same_subject(registration)):
        return PairFlaws(related)
    comparison, radius = Comparison(registration), registration.blur.radius
    sharper_share, brighter_share = comparison.sharper_share, _brighter_share(comparison)
    # A shake's kernel is too rough for single strokes to be compared through it.
    is_ink_explained = registration.shaken or sharper_share > MOST_SHARPER or brighter_share > MOST_BRIGHTER
    has_other_words = not is_ink_explained and _has_other_words(comparison, shot, target)
    return PairFlaws(
        related=not (has_other_words or _is_replaced(comparison)),
        shift=_misalignment(registration, shot, target),
        tone=_tone_difference(comparison),
        blur_radius=radius * target.shape[1] / clean.size[0] if radius >= 1 else 0.0,
        glare=glare_mask(comparison.lift),
        sharper_share=sharper_share,
        brighter_share=brighter_share,
    )
