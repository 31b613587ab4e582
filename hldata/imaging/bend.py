"""The smooth warp that is left after a homography. Lenses, stabilisers and pages bend a picture by about a pixel."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from hldata.imaging import Array, Size, Warp
from hldata.imaging.geometry import pull

_SPAN = 64
"""Pixels of a view between the spline's nodes."""
_STIFFNESS = 0.5
"""The price of a second difference of one pixel between nodes, against the evidence of a tile, which is about 10."""
_ANCHORING = 0.004
"""The price of moving a node by one pixel. It lets the bend die away where there is no print."""
_SAMPLED = 16
"""Pixels between the places at which a smooth bend is read."""


def _nodes(side: int) -> int:
    return max(1, round(side / _SPAN)) + 3


@lru_cache(maxsize=32)
def _basis(side: int, count: int) -> Array:
    """Cubic B-splines at the centres of `count` equal cells along a view's side."""
    positions = (np.arange(count) + 0.5) / count * (_nodes(side) - 3) + 1
    distance = np.abs(positions[:, None] - np.arange(_nodes(side)))
    return ((np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6).astype(np.float32)


@lru_cache(maxsize=8)
def _design(size: Size, grid: Size) -> tuple[Array, Array]:
    """How each tile moves with the nodes, and the price of bending them."""
    columns, rows = map(_nodes, size)

    def differences(count: int, order: int) -> Array:
        return np.diff(np.eye(count), order, axis=0)

    terms = [np.kron(differences(rows, down), differences(columns, 2 - down)) for down in (0, 1, 1, 2)]
    price = _STIFFNESS * sum(term.T @ term for term in terms) + _ANCHORING * np.eye(rows * columns)
    return np.kron(_basis(size[1], grid[1]), _basis(size[0], grid[0])).astype(float), price


@dataclass(frozen=True)
class Bend:
    """A pixel `x` of a view of `size` lies at `x + shift(x)` in the other shot, before the homography is applied."""

    size: Size
    nodes: Array
    """2 x rows x columns, in the view's pixels."""

    @classmethod
    def none(cls, size: Size) -> "Bend":
        return cls(size, np.zeros((2, _nodes(size[1]), _nodes(size[0])), np.float32))

    def shifts(self, size: Size) -> Array:
        """Height x width x 2, over the view reduced to `size`, but still in the view's own pixels."""
        down, across = _basis(self.size[1], size[1]), _basis(self.size[0], size[0])
        return cv2.merge([down @ axis @ across.T for axis in self.nodes])

    def within(self, to_view: Warp, size: Size) -> tuple[Warp, Array]:
        """For a window of `size` that `to_view` scales and shifts into the view: as much of the bend as an affine warp
        of the window can take, and the shifts that are left, in the window's pixels."""
        shifts = pull(self.shifts(self.size), to_view, size) / np.diag(to_view)[:2].astype(np.float32)
        places = np.dstack([*np.indices(size[::-1], np.float32)[::-1], np.ones(size[::-1], np.float32)])
        some = np.s_[::_SAMPLED, ::_SAMPLED]
        slopes = np.linalg.lstsq(places[some].reshape(-1, 3), shifts[some].reshape(-1, 2))[0]
        return np.eye(3) + np.vstack([slopes.T, np.zeros(3)]), shifts - places @ slopes

    def improved(self, grid: Size, moments: list[Array], pulls: list[Array]) -> "Bend":
        """One Gauss-Newton step, given each tile's normal equations: moments xx, xy and yy, and pulls x and y."""
        basis, price = _design(self.size, grid)
        xx, xy, yy = (basis.T @ (moment[:, None] * basis) for moment in moments)
        nodes = self.nodes.reshape(2, -1)
        slope = np.concatenate([basis.T @ pulled + price @ axis for pulled, axis in zip(pulls, nodes, strict=True)])
        step = np.linalg.solve(np.block([[xx + price, xy], [xy, yy + price]]), slope)
        return Bend(self.size, (self.nodes - step.reshape(self.nodes.shape)).astype(np.float32))
