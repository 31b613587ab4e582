"""Register one shot to another: find the warp and the blur between them, each with the help of the other."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import cv2
import numpy as np

from hldata.imaging import Array, Light, Size, Warp
from hldata.imaging.align import CONVINCING, TILE_LEVEL, Aligner, Alignment, Template, at_level, is_plausible, turns_of
from hldata.imaging.bend import Bend
from hldata.imaging.blur import convolve, disc_kernel
from hldata.imaging.geometry import pull, pull_bent, travel
from hldata.imaging.sharpness import BlurFit, estimate_blur
from hldata.imaging.view import TILE, View, band_pass

LEAST_MATCH = 0.18
"""Unrelated pictures stay below this at the best alignment that can be found for them."""
_PRINT_MATCH, _STEADY_MATCH = 0.6, 0.5
"""Above these, the print can be relied on, and a fit can be refined at full size."""
_UPENDED_DOUBT = 0.15
"""Taken off the match of a fit that needs a half turn, when it competes with relief that lies in place."""
_CLEAR_LEAD = 0.1
"""In match: what a turned fit, or one of the relief, must gain to be preferred."""
_LEAST_BEND, _DOUBLING_RADIUS = 0.08, 4
"""In pixels, on average. Flat pairs read up to half of this, and twice as much at that blur radius."""

_NO_BLUR = BlurFit(0.0, 0.0, np.ones((1, 1)))
_LEAST_RADIUS, _LEAST_SHAKE = 0.5, 0.7
"""Blur radii, in pixels. Resampling alone gives as much."""
_BETTER_TILES = 0.7
"""The quantile of the printed tiles' correlations that stands for a good fit."""
_BEST_TILES = 0.8
"""The quantile from which tiles are asked about sharpness."""
_TRUSTED_FIT = (0.6, 0.85)
"""Against that correlation: where a tile's say on the blur begins, and where it is full."""
_FAINT_ENERGY = 1e-4
_STREAK, _PLAIN_STREAK = 0.025, 0.14
"""For a shake with some blur, and with none. Defocus gave up to 0.009, and measured shakes from 0.03."""
_TILTED_STREAK = 0.1
"""Between two viewpoints, perspective stretches a round blur. Sound covers gave up to 0.07, and a shaken one 0.28."""
_SHAKEN_SHARPNESS, _PLAINLY_SOFTER = 0.92, 0.75
"""A shake leaves less fine detail than the first of these, and than the second unless its kernel explains the shot."""
_EXPLAINED_MATCH = 0.67
"""Through its kernel, a shake matched from 0.75, and relief under another lamp up to 0.59."""


@dataclass(frozen=True)
class Placement:
    """Of a window: `warp` cuts its input from the moving view, and pixel `x` of its target lies at `x + shifts`."""

    warp: Warp
    shifts: Array | None = None

    @property
    def back(self) -> Array | None:
        """The shifts that bend a target as its input is."""
        return None if self.shifts is None else -self.shifts


@dataclass(frozen=True, kw_only=True)
class Fit:
    """How a moving view lies on a fixed one. `rough` is measured at half size, `fine` at full size with the blur."""

    rough: Alignment
    fine: Alignment
    blur: BlurFit
    shaken: bool
    by_relief: bool
    bend: Bend | None = None

    @property
    def warp(self) -> Warp:
        return self.fine.warp

    @property
    def match(self) -> float:
        return max(self.rough.match, self.fine.match)

    def aligned(self, image: Array, size: Size, interpolation: int = cv2.INTER_LINEAR) -> Array:
        """Something of the moving view, in the frame of the fixed one, which has `size`."""
        return pull_bent(image, self.warp, self.bend.shifts(size) if self.bend else None, size, interpolation)

    def placement(self, to_view: Warp, size: Size) -> Placement:
        """Of a window of `size`, which `to_view` leads into the fixed view."""
        affine, shifts = self.bend.within(to_view, size) if self.bend else (np.eye(3), None)
        return Placement(self.warp @ to_view @ affine, shifts)

    def blurred(self, light: Light) -> Light:
        """Something of the fixed view, blurred as the moving one is."""
        if self.shaken:
            return convolve(light, _centred(self.blur.kernel))
        return convolve(light, disc_kernel(self.blur.radius)) if self.blur.radius > _LEAST_RADIUS else light

    def between(self, fixed: View, moving: View) -> "Registration":
        return Registration(fixed=fixed, moving=moving, **{each.name: getattr(self, each.name) for each in fields(Fit)})


@dataclass(frozen=True, kw_only=True)
class Registration(Fit):
    fixed: View
    moving: View

    @property
    def fit(self) -> Fit:
        """Without the views, which are large."""
        return Fit(**{each.name: getattr(self, each.name) for each in fields(Fit)})


def relative_sharpness(fixed: View, moving: View, found: Alignment) -> float:
    """The moving view's fine detail against the fixed one's, where they agree: there it is print, not grain."""
    fineness = pull(moving.fineness, at_level(found.warp, TILE_LEVEL), fixed.grid) - fixed.fineness
    fit = found.correlation * found.texture
    return float(np.exp(np.median(fineness[fit >= np.quantile(fit, _BEST_TILES)])))


def _fit_blur(fixed: View, moving: View, fit: Fit) -> BlurFit:
    """On the tiles that fit about as well as the better ones do, each with an equal say whatever its contrast."""
    found = fit.fine
    usual = np.quantile(found.correlation[found.texture >= found.texture.mean()], _BETTER_TILES)
    trust = np.interp(found.correlation / max(usual, LEAST_MATCH / 2), _TRUSTED_FIT, (0, 1)) * found.texture
    trust /= np.sqrt(np.maximum(found.fixed_energy, found.moving_energy) + _FAINT_ENERGY)
    return estimate_blur(fixed.lumas[0], fit.aligned(moving.lumas[0], fixed.size, cv2.INTER_CUBIC), trust)


def _may_be_shake(pair: Registration, least_streak: float) -> bool:
    """Relief under another lamp also gives a lopsided kernel, but takes little sharpness away."""
    is_blurred = pair.blur.radius > _LEAST_SHAKE
    if pair.blur.streak <= (least_streak if is_blurred else _PLAIN_STREAK):
        return False
    return relative_sharpness(pair.fixed, pair.moving, pair.rough) < _SHAKEN_SHARPNESS


def _centred(kernel: Array) -> Array:
    moments, reach = cv2.moments(kernel), len(kernel) // 2
    x, y = moments["m10"] - reach, moments["m01"] - reach
    margin = int(max(abs(x), abs(y))) + 1
    padded = np.pad(kernel, margin).astype(np.float32)
    return pull(padded, np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]), padded.shape)


def _likely_turns(fixed: View, moving: View) -> list[int]:
    """The quarter turns worth trying to stand `moving` like `fixed`. A phone lying flat guesses its orientation."""
    crosswise = (fixed.size[0] - fixed.size[1]) * (moving.size[0] - moving.size[1])
    possible = (0, 2) if crosswise > 0 else (1, 3) if crosswise < 0 else range(4)
    likeness = {turns: float(np.mean(fixed.sketch * np.rot90(moving.sketch, turns))) for turns in possible}
    best = max(likeness, key=likeness.__getitem__)
    return [best] if crosswise < 0 else [0, best] if best and likeness[best] > likeness[0] + _CLEAR_LEAD else [0]


class Registrar:
    """Registers shots to one fixed view, which should be the sharper."""

    def __init__(self, fixed: View) -> None:
        self.fixed, self.aligner = fixed, Aligner(fixed)

    @cached_property
    def _relief(self) -> Aligner:
        return Aligner(self.fixed.relief)

    @cached_property
    def _sharp(self) -> Template:
        return Template(self.fixed, 0)

    def rough(self, moving: View) -> tuple[Alignment, bool]:
        """The best rough alignment, and whether it is the relief's rather than the print's."""

        def nearby(aligner: Aligner, view: View) -> Alignment:
            tries = (aligner.nearby(view, turns) for turns in _likely_turns(self.fixed, moving))
            return max(tries, key=lambda found: found.match - _CLEAR_LEAD * bool(turns_of(found.warp)))

        found = near = nearby(self.aligner, moving)
        if min(found.match, found.central) < _PRINT_MATCH:
            found = self.aligner.anywhere(moving, found)
        # A symmetric subject that is lit from its other side looks like itself upside down.
        is_upended = turns_of(found.warp) == 2 and not turns_of(near.warp)
        if found.match < _PRINT_MATCH + _UPENDED_DOUBT and (is_upended or not found.crisp):
            relief = nearby(self._relief, moving.relief)
            rival = found.match - _UPENDED_DOUBT * is_upended
            if relief.match > max(rival + (_CLEAR_LEAD if rival > _PRINT_MATCH else -_CLEAR_LEAD / 2), LEAST_MATCH):
                return relief, True
        return found, False

    def __call__(self, moving: View, start: Warp | None = None) -> Registration:
        if start is not None and (near := self.aligner.from_start(moving, start)).match > CONVINCING:
            return self.finish(moving, near)
        return self.finish(moving, *self.rough(moving))

    def relief_in_place(self, moving: View) -> Alignment:
        return self._relief.from_start(moving.relief, np.eye(3))

    def in_place(self, moving: View) -> Registration:
        """For a view that has been brought to within a few pixels, and may show the subject under much glare."""
        rough = self.aligner.medium.refine(moving, np.eye(3), steps=5)
        if travel(rough.warp, self.fixed.size) > TILE:
            rough = self.aligner.medium.measure(moving, np.eye(3))
        return self.finish(moving, rough, least_match=LEAST_MATCH, least_streak=_TILTED_STREAK)

    def finish(
        self,
        moving: View,
        rough: Alignment,
        by_relief: bool = False,
        where: Array | None = None,
        least_match: float = _STEADY_MATCH,
        least_streak: float = _STREAK,
    ) -> Registration:
        """Fit the blur. Then, from `least_match` up, refine the warp with it on the tiles `where`."""
        fixed, found = self.fixed, Fit(rough=rough, fine=rough, blur=_NO_BLUR, shaken=False, by_relief=by_relief)
        if rough.match > LEAST_MATCH and not by_relief:
            found = replace(found, blur=_fit_blur(fixed, moving, found))
        is_steady = rough.match > least_match and not by_relief

        def fitted(fit: Fit) -> Registration:
            return (self._refined(moving, fit, where) if is_steady else self._measured(moving, fit)).between(
                fixed, moving
            )

        refined = fitted(found)
        # A bend looks like shake until it is fitted, so the streak must show both before and after.
        if found.blur.streak <= _STREAK or not _may_be_shake(refined, least_streak):
            return refined
        blur = replace(found.blur, radius=max(found.blur.radius, found.blur.spread()))
        shaken = fitted(replace(found, blur=blur, shaken=True))
        is_plain = relative_sharpness(fixed, moving, rough) < _PLAINLY_SOFTER
        is_its_subject = shaken.fine.central > _STEADY_MATCH or shaken.fine.match > refined.fine.match
        return shaken if is_its_subject and (is_plain or shaken.match > _EXPLAINED_MATCH) else refined

    def _template(self, fit: Fit) -> Template:
        if fit.blur.radius <= _LEAST_RADIUS:
            return self._sharp
        return Template(self.fixed, 0, band_pass(fit.blurred(self.fixed.lumas[0])))

    def _measured(self, moving: View, fit: Fit) -> Fit:
        return replace(fit, fine=self._template(fit).measure(moving, fit.warp))

    def _refined(self, moving: View, fit: Fit, where: Array | None) -> Fit:
        template, size = self._template(fit), self.fixed.size
        fine = template.refine(moving, fit.warp, where, steps=4)
        has_strayed = fine.match <= _PRINT_MATCH and travel(np.linalg.inv(fit.warp) @ fine.warp, size) >= 1
        if has_strayed or not is_plausible(fine.warp, size):
            fine = template.measure(moving, fit.warp)
        flat = replace(fit, fine=fine)
        return flat if fit.shaken else self._bent(moving, flat, template, where)

    def _bent(self, moving: View, flat: Fit, template: Template, where: Array | None) -> Fit:
        """With the bend that the homography leaves, unless that is within the fit's own error."""
        bend = Bend.none(self.fixed.size)
        if flat.fine.match < CONVINCING:
            bend, _ = self.aligner.medium.bend(moving, flat.warp, bend, where, steps=3)
        bend, fine = template.bend(moving, flat.warp, bend, where, steps=4)
        lengths = np.linalg.norm(bend.shifts(self.fixed.grid), axis=-1)
        if np.average(lengths, weights=fine.say) < _LEAST_BEND * (1 + flat.blur.radius / _DOUBLING_RADIUS):
            return flat
        bent = replace(flat, bend=bend, fine=fine)
        return replace(bent, blur=_fit_blur(self.fixed, moving, bent))
