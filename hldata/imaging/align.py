"""Sub-pixel alignment that glare and defocus can't fool.

Band-passed detail is compared tile by tile. Each tile has a gain of its own, and a say in proportion to how well
it fits, so that glare, shadows and fingers fall silent. One homography is solved from all the tiles.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import cv2
import numpy as np

from hldata.imaging import Array, Size, Warp, size_of
from hldata.imaging.bend import Bend
from hldata.imaging.geometry import corners, project, pull, pull_bent, quarter_turns, translation, travel, zoom
from hldata.imaging.view import TILE, View, levelled, smooth, texture

CONVINCING = 0.8
"""A match from which no other start is tried."""
PRINTED = 0.3
"""The texture from which a tile has print."""
_CRISP_TILE, _CRISP_SHARE = 0.9, 0.2
_STIFFNESS = np.array([1, 1, 0.3, 1, 1, 0.3, 10, 10])  # Holds still what the picture leaves open.
TILE_LEVEL = TILE.bit_length() - 1
_LEAST_MISFIT = 0.02
"""Of a tile's variance. It bounds the say of a tile that fits perfectly."""
_SETTLED_WARP, _SETTLED_BEND = 0.06, 0.15
"""In pixels of a level: a step below this, at the corners or anywhere, is the last."""
_REACH = 0.375
"""Of the frame: a searched shift counts for less the larger it is, and for nothing from here."""
_MIDDLE_WIDTH = 0.6
"""Of the frame: where the centre weight has fallen to a third."""
_LEAST_INTACT = 0.1
"""The say of a tile that only one view clips."""
_LEAST_DAMPING, _DAMPING = 0.02, 1e-4
"""Of a step: alone, and as a share of the evidence."""
_MOST_AREA_CHANGE = 5

# Other starts.
_WORTHWHILE_GAIN, _RIVAL_GAIN = 0.03, 0.08
"""In match: what a start from the coarse level, and a fit from elsewhere, must gain."""
_PRICE_PER_PIXEL, _MOST_PRICE, _SOLID_MATCH = 0.02, 0.1, 0.6
"""In match: what a move must gain for its length, unless the match is solid."""
_SAME_START = 2.0
"""In pixels."""
_LEAST_OVERLAP = 0.4
"""Of the print."""

# Features of a view.
_CLEAR_RATIO = 0.8
"""A match counts if the second nearest descriptor is further by this factor."""
_SIMILARITY_POINTS, _HOMOGRAPHY_POINTS = 6, 15
"""The least that are trusted to fix each."""
_SIMILARITY_SLACK, _TILT_SLACK, _HOMOGRAPHY_SLACK = 5.0, 20.0, 2.0
"""In pixels: from a similarity, for a point to agree, and to be explained by a tilt; and from a homography."""


@dataclass(frozen=True)
class Alignment:
    """`warp` takes the fixed view's pixels to the moving one's. The maps have one value per tile."""

    warp: Warp
    correlation: Array
    fixed_energy: Array
    moving_energy: Array
    texture: Array
    """How much print the fixed view has here; little where one view is clipped, none outside the other's frame."""
    inside: Array

    @cached_property
    def match(self) -> float:
        """The mean correlation of printed tiles: near 1 for a sound pair, near 0 for strangers."""
        return float((self.texture * self.correlation).sum() / (self.texture.sum() + 1e-9))

    @cached_property
    def central(self) -> float:
        """The match in the middle of the frame, where the subject is and the desk is not."""
        weights = self.texture * centre_weights(size_of(self.texture))
        return float((weights * self.correlation).sum() / (weights.sum() + 1e-9))

    def share_above(self, correlation: float) -> float:
        """Of the print."""
        return float(self.texture[self.correlation > correlation].sum() / (self.texture.sum() + 1e-9))

    @cached_property
    def crisp(self) -> bool:
        """Whether a good part of the frame agrees as closely as only the same print does."""
        return self.share_above(_CRISP_TILE) > _CRISP_SHARE

    @property
    def say(self) -> Array:
        """How much each tile tells of where the picture lies."""
        return self.texture * np.maximum(self.correlation, 0) ** 2 + 1e-9

    @property
    def gain(self) -> Array:
        """How much of the fixed view's detail the moving one shows."""
        return self.correlation * np.sqrt(self.moving_energy / self.fixed_energy)


@lru_cache(maxsize=8)
def _tile_geometry(size: Size) -> tuple[Array, Array, Warp]:
    """The tiles' centres; how each moves with the 8 parameters; and the warp to the parameters' coordinates."""
    xs, ys = (np.arange(side // TILE) * TILE + (TILE - 1) / 2 for side in size)
    centres = np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2)
    to_unit = np.diag([2 / max(size), 2 / max(size), 1]) @ translation(-size[0] / 2, -size[1] / 2)
    x, y = project(to_unit, centres).T
    one, zero = np.ones_like(x), np.zeros_like(x)
    motion = np.array([[x, y, one, zero, zero, zero, -x * x, -x * y], [zero, zero, zero, x, y, one, -x * y, -y * y]])
    return centres, np.ascontiguousarray(motion.transpose(0, 2, 1)), to_unit


@lru_cache(maxsize=8)
def centre_weights(size: Size) -> Array:
    across, down = (np.exp(-((np.linspace(-1, 1, side) / _MIDDLE_WIDTH) ** 4)) for side in size)
    return np.outer(down, across)


def at_level(warp: Warp, level: int) -> Warp:
    return zoom(0.5**level, 0.5**level) @ warp @ zoom(2**level, 2**level)


def turns_of(warp: Warp) -> int:
    """The nearest whole number of quarter turns in a warp."""
    return round(np.arctan2(warp[1, 0], warp[0, 0]) / (np.pi / 2)) % 4


class Template:
    """The fixed side of an alignment at one level. `band` replaces the view's own, to match a blur."""

    def __init__(self, view: View, level: int, band: Array | None = None) -> None:
        self.view, self.level = view, level
        self.band = view.band(level) if band is None else band
        self.energy = self._mean(self.band, self.band) + 1e-12
        self.texture = texture(self.energy, view.brightness.ravel())

    def _mean(self, a: Array, b: Array) -> Array:
        return self.view.tiles(a * b).ravel().astype(float)

    @cached_property
    def _slopes(self) -> tuple[list[Array], list[Array], list[Array]]:
        """The gradients; their part along the band itself; and their moments once that part is taken out."""
        per_pixel = 1 / (2 << self.level)
        dx, dy = (cv2.Sobel(self.band, -1, x, 1 - x, ksize=1, scale=per_pixel) for x in (1, 0))
        along = [self._mean(slope, self.band) for slope in (dx, dy)]
        pairs = ((0, 0), (0, 1), (1, 1))
        moments = [self._mean((dx, dy)[i], (dx, dy)[j]) - along[i] * along[j] / self.energy for i, j in pairs]
        return [dx, dy], along, moments

    def _look(self, moving: View, warp: Warp, bend: Bend | None = None) -> tuple[Array, Alignment]:
        shifts = bend.shifts(size_of(self.band)) / 2**self.level if bend else None
        warped = pull_bent(moving.band(self.level), at_level(warp, self.level), shifts, size_of(self.band))
        landing = project(warp, _tile_geometry(self.view.size)[0])
        inside = ((landing > TILE / 4) & (landing < np.array(moving.size) - TILE / 4)).all(axis=1)
        energy = self._mean(warped, warped) + 1e-12
        correlation = self._mean(warped, self.band) / np.sqrt(energy * self.energy) * inside
        clipped = pull(moving.clipped, at_level(warp, TILE_LEVEL), self.view.grid)
        intact = np.clip(1 - 2 * np.abs(clipped - self.view.clipped), _LEAST_INTACT, 1).ravel()
        weight = self.texture * inside * intact
        maps = (values.reshape(self.view.grid[::-1]) for values in (correlation, self.energy, energy, weight, inside))
        return warped, Alignment(warp, *maps)

    def measure(self, moving: View, warp: Warp, bend: Bend | None = None) -> Alignment:
        return self._look(moving, warp, bend)[1]

    def _equations(self, warped: Array, seen: Alignment, where: Array | None) -> tuple[list[Array], list[Array]]:
        """Each tile's normal equations for its own shift: the moments xx, xy and yy, and the pulls in x and y."""
        slopes, along, moments = self._slopes
        gain, fit = np.maximum(seen.gain.ravel(), 0), np.maximum(seen.correlation.ravel(), 0)
        trust = seen.texture.ravel() * fit**2 / (seen.moving_energy.ravel() * (_LEAST_MISFIT + 1 - fit**2))
        trust = trust if where is None else trust * where.ravel()
        pulls = [trust * gain * (self._mean(s, warped) - gain * a) for s, a in zip(slopes, along, strict=True)]
        return [trust * gain**2 * moment for moment in moments], pulls

    def bend(self, moving: View, warp: Warp, start: Bend, where: Array | None, steps: int) -> tuple[Bend, Alignment]:
        """Fit what `warp` leaves, until a step is negligible at this level."""
        bend = start
        for _ in range(steps):
            warped, seen = self._look(moving, warp, bend)
            before, bend = bend, bend.improved(self.view.grid, *self._equations(warped, seen, where))
            step = np.abs(bend.shifts(self.view.grid) - before.shifts(self.view.grid)).max()
            if step < _SETTLED_BEND * 2**self.level:
                break
        return bend, seen

    def refine(self, moving: View, warp: Warp, where: Array | None = None, steps: int = 8) -> Alignment:
        """Gauss-Newton from `warp`, on the tiles `where`, until a step is negligible at this level."""
        _, motion, to_unit = _tile_geometry(self.view.size)
        for _ in range(steps):
            warped, seen = self._look(moving, warp)
            (xx, xy, yy), pulls = self._equations(warped, seen, where)
            normal = motion[0].T @ (xx[:, None] * motion[0] + xy[:, None] * motion[1])
            normal += motion[1].T @ (xy[:, None] * motion[0] + yy[:, None] * motion[1])
            damping = np.diag(_STIFFNESS * (_LEAST_DAMPING + _DAMPING * np.trace(normal)))
            step = np.linalg.solve(normal + damping, motion[0].T @ pulls[0] + motion[1].T @ pulls[1])
            update = np.linalg.inv(to_unit) @ (np.eye(3) - np.append(step, 0).reshape(3, 3) * to_unit[0, 0]) @ to_unit
            warp = warp @ update
            warp = warp / warp[2, 2]
            if travel(update, self.view.size) < _SETTLED_WARP * 2**self.level:
                break
        return replace(seen, warp=warp)


def is_plausible(warp: Warp, size: Size) -> bool:
    """Whether a camera could have made this warp: not mirrored, folded or far zoomed."""
    outline = project(warp, corners(size)).astype(np.float32)
    area = cv2.contourArea(outline, oriented=True) / (size[0] * size[1]) if np.isfinite(outline).all() else 0
    return 1 / _MOST_AREA_CHANGE < area < _MOST_AREA_CHANGE and cv2.isContourConvex(outline)


def best_shift(fixed: Array, moving: Array) -> tuple[int, int]:
    """The bounded whole-pixel shift at which two equal-sized maps correlate best; near ties go to the smallest."""
    surface = cv2.idft(cv2.mulSpectrums(cv2.dft(moving), cv2.dft(fixed), 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT)
    dy, dx = (np.fft.fftfreq(side).astype(np.float32) for side in surface.shape)
    preference = np.maximum(1 - np.hypot(dx, dy[:, None]) / _REACH, 0)
    row, column = np.unravel_index(np.argmax(smooth(surface, 0.5) * preference), surface.shape)
    return round(dx[column] * len(dx)), round(dy[row] * len(dy))


def match_features(fixed: View, moving: View, most: int = 2) -> list[Warp]:
    """The homographies that SIFT points agree on: a subject and its desk may each have their own."""
    (points_a, words_a), (points_b, words_b) = fixed.features, moving.features
    if min(len(points_a), len(points_b)) < _SIMILARITY_POINTS:
        return []
    distances = (words_b**2).sum(1) - 2 * words_a @ words_b.T + (words_a**2).sum(1)[:, None]
    best, second = np.partition(distances, 1, axis=1)[:, :2].T
    clear = (best < _CLEAR_RATIO**2 * second) & (distances.argmin(0)[distances.argmin(1)] == np.arange(len(best)))
    source, dest = points_a[clear], points_b[distances.argmin(1)[clear]]
    warps: list[Warp] = []
    while len(source) >= _SIMILARITY_POINTS and len(warps) < most:
        similarity, agree = cv2.estimateAffinePartial2D(
            source, dest, ransacReprojThreshold=_SIMILARITY_SLACK, maxIters=500
        )
        if similarity is None or agree.sum() < _SIMILARITY_POINTS:
            break
        warp = np.vstack([similarity, [0, 0, 1]])
        if agree.sum() >= _HOMOGRAPHY_POINTS:
            near = np.linalg.norm(project(warp, source) - dest, axis=1) < _TILT_SLACK
            tilted, _ = cv2.findHomography(source[near], dest[near], cv2.RANSAC, _HOMOGRAPHY_SLACK, maxIters=300)
            warp = tilted if tilted is not None and is_plausible(tilted, fixed.size) else warp
        warps.append(warp)
        rest = (np.linalg.norm(project(warp, source) - dest, axis=1) > 2 * _HOMOGRAPHY_SLACK) & (agree.ravel() == 0)
        source, dest = source[rest], dest[rest]
    return [warp for warp in warps if is_plausible(warp, fixed.size)]


class Aligner:
    """Aligns views to one fixed view, roughly: to a tenth of a pixel or so."""

    def __init__(self, fixed: View) -> None:
        self.fixed, self.coarse, self.medium = fixed, Template(fixed, 2), Template(fixed, 1)

    def from_start(self, moving: View, start: Warp) -> Alignment:
        """Refine `start`, by way of the coarse level unless that level leads astray."""
        first = self.medium.measure(moving, start)
        if first.match < CONVINCING:
            rough = self.coarse.refine(moving, start, steps=5).warp
            gain = self.medium.measure(moving, rough).match - first.match if is_plausible(rough, self.fixed.size) else 0
            if gain > _WORTHWHILE_GAIN:
                start = rough
        found = self.medium.refine(moving, start, steps=5)
        if not is_plausible(found.warp, self.fixed.size):
            return first
        # Weak evidence can be followed anywhere, so there a move must pay for itself.
        price = min(_PRICE_PER_PIXEL * travel(np.linalg.inv(first.warp) @ found.warp, self.fixed.size), _MOST_PRICE)
        return found if found.match > min(first.match + price, _SOLID_MATCH) else first

    def standstill(self, moving: View, turns: int = 0) -> Warp:
        """The warp if nothing moved, and `moving` needs `turns` quarter turns to stand like the fixed view."""
        upright = moving.size[::-1] if turns % 2 else moving.size
        return quarter_turns(moving.size, turns) @ translation(*(np.array(upright) - self.fixed.size) / 2)

    def nearby(self, moving: View, turns: int = 0) -> Alignment:
        """The best alignment from a standstill or a shift. Look at its `match`: there may be no good one."""
        centred = self.standstill(moving, turns)
        best = self.from_start(moving, centred)
        if best.match < CONVINCING:
            still = pull(moving.band(1), at_level(centred, 1), size_of(self.medium.band))
            shift = translation(*2 * np.array(best_shift(levelled(self.medium.band), levelled(still))))
            best = self._better(best, moving, centred @ shift)
        return best

    def anywhere(self, moving: View, best: Alignment) -> Alignment:
        """Improve on `best` by matching features, which finds any rotation and zoom."""
        for start in match_features(self.fixed, moving):
            best = self._better(best, moving, start)
        return best

    def _better(self, best: Alignment, moving: View, start: Warp) -> Alignment:
        if travel(np.linalg.inv(best.warp) @ start, self.fixed.size) < _SAME_START:
            return best
        found = self.from_start(moving, start)
        overlap = found.texture.sum() / (self.medium.texture.sum() + 1e-9)
        gain = (found.match - best.match + found.central - best.central) / 2
        return found if overlap > _LEAST_OVERLAP and gain > _RIVAL_GAIN else best
