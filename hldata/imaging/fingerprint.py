"""A perceptual hash that survives recompression, resizing and quarter turns, yet changes with a single word.

The picture is reduced to 8x8 tiles. Each gives its mean level and eight sums of its pixels under fixed random signs,
which is too little to draw the picture from. Releases store fingerprints, so this definition must never change.
"""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hldata.imaging import Array, Pixels
from hldata.imaging.colour import grey
from hldata.imaging.geometry import Frame, resize

_GRID, _TILE = 8, 16
_TURNS = 4
_AMPLE_SIDE = 384
"""In pixels. A smaller picture averages less of its compression away, and is allowed more error."""
_MOST_LEVELS = 7
"""Between the means of a tile. Recompression moves one by up to 2 levels, and a lost colour profile by 6."""
_MOST_ERROR = 0.25
"""Between the sums of a tile, against their size. JPEG at quality 30 gave up to 0.17, and one changed letter 0.48."""
_FLAT_TILE = 10
"""In levels. Added to the size of a tile's sums, so that noise in a flat tile counts for little."""
_LOOSE_LIKENESS = 0.9
"""The correlation of the tiles' means, which edits of tone leave above this."""
_LEAST_FRAME = Frame((512, 352))
"""A picture that is reduced further than for this frame has lost a pixel or two of its edge, which shifts its tiles."""


def _signs() -> Array:
    """Two patterns in all four turns, so that turning a picture only reorders its sums."""
    stream = hashlib.shake_128(b"hldata fingerprint").digest(2 * _TILE**2 // 8)
    patterns = 2.0 * np.unpackbits(np.frombuffer(stream, np.uint8)).reshape(2, _TILE, _TILE) - 1
    patterns -= patterns.mean(axis=(1, 2), keepdims=True)
    turned = [np.rot90(pattern, turns).ravel() for pattern in patterns for turns in range(_TURNS)]
    return np.array(turned, np.float32).T / _TILE


_SIGNS = _signs()


def fingerprint(image: Pixels) -> str:
    side = _GRID * _TILE
    levels = resize(resize(grey(image), (2 * side, 2 * side)).astype(np.float32), (side, side))
    tiles = levels.reshape(_GRID, _TILE, _GRID, _TILE).swapaxes(1, 2).reshape(_GRID**2, -1)
    shorter_side = min(*image.shape[:2], _AMPLE_SIDE)
    numbers = np.concatenate([[shorter_side // 4], tiles.mean(axis=1) - 128, (tiles @ _SIGNS).ravel()])
    return base64.b64encode(np.rint(numbers).clip(-128, 127).astype(np.int8)).decode()


@dataclass(frozen=True)
class Match:
    """The fingerprint `number` shows the picture that was asked for, once that is given `turns` quarter turns."""

    error: float
    number: int
    turns: int


class FingerprintIndex:
    def __init__(self, fingerprints: Sequence[str]) -> None:
        packed = b"".join(map(base64.b64decode, fingerprints))
        numbers = np.frombuffer(packed, np.int8).reshape(len(fingerprints), 1 + _GRID**2 * (1 + 2 * _TURNS))
        self._sides = 4.0 * numbers[:, 0].clip(1)
        self._means = numbers[:, 1 : 1 + _GRID**2].reshape(-1, _GRID, _GRID).astype(np.int16)
        self._sums = numbers[:, 1 + _GRID**2 :].reshape(-1, _GRID, _GRID, 2, _TURNS)
        # Sorted, the middle tiles are the same in every turn, and rule most pictures out at once.
        self._middles = np.sort(self._means[:, 3:5, 3:5].reshape(-1, 4)).T.copy()

    def matches(self, fingerprint: str) -> list[Match]:
        """Those that look the same, the nearest first."""
        asked = FingerprintIndex([fingerprint])
        near = np.flatnonzero((np.abs(self._middles - asked._middles) <= _MOST_LEVELS).all(axis=0))
        found: dict[int, Match] = {}
        for turns in range(_TURNS) if len(near) else ():
            means = np.rot90(asked._means[0], turns)
            sums = np.roll(np.rot90(asked._sums[0], turns), turns, axis=-1).astype(np.float32)
            alike = near[np.abs(self._means[near] - means).max(axis=(1, 2)) <= _MOST_LEVELS]
            others = self._sums[alike].astype(np.float32)
            size = _FLAT_TILE + np.maximum(_rms(sums), _rms(others))
            errors = (_rms(others - sums) / size).reshape(len(alike), _GRID**2)
            allowed = _MOST_ERROR * np.sqrt(_AMPLE_SIDE / np.minimum(self._sides[alike], asked._sides[0]))
            same = errors.max(axis=1) <= allowed
            for number, error in zip(alike[same].tolist(), errors[same].mean(axis=1).tolist(), strict=True):
                if number not in found or error < found[number].error:
                    found[number] = Match(error, number, turns)
        return sorted(found.values(), key=lambda match: match.error)

    def resembles(self, fingerprint: str) -> bool:
        """Whether one has roughly this layout, however it is toned, turned or mirrored. Look-alikes do too."""
        means = FingerprintIndex([fingerprint])._means[0]
        poses = np.array([np.rot90(side, turns) for side in (means, means.T) for turns in range(_TURNS)])
        return bool((_standardised(self._means) @ _standardised(poses).T > _LOOSE_LIKENESS).any())


def frame_for_fingerprint(frame: Frame) -> Frame:
    is_small = frame.size is not None and max(frame.size) < max(_LEAST_FRAME.size or ())
    return _LEAST_FRAME if is_small else frame


def _standardised(means: Array) -> Array:
    centred = (means - means.mean(axis=(1, 2), keepdims=True)).reshape(len(means), _GRID**2)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)


def _rms(sums: Array) -> Array:
    return np.sqrt(np.mean(sums**2, axis=(-2, -1)))
