"""Random textures."""

from statistics import NormalDist

import cv2
import numpy as np

from hldata.imaging import Array, Size

_NORMAL = np.array([NormalDist().inv_cdf((n + 0.5) / 256) for n in range(256)], np.float32)


def white_noise(rng: np.random.Generator, shape: tuple[int, ...], deviation: float = 1.0) -> Array:
    """Normal noise by table look-up, several times as fast as drawing it."""
    count = int(np.prod(shape))
    draws = rng.bit_generator.random_raw(count // 8 + 1).view(np.uint8)[:count]
    return cv2.LUT(draws.reshape(shape[0], -1), _NORMAL * np.float32(deviation)).reshape(shape)


def smooth_noise(rng: np.random.Generator, size: Size, cell: tuple[float, float], deviation: float = 1.0) -> Array:
    """Noise whose blobs are `cell` pixels wide and high."""
    shape = (round(size[1] / cell[1]) + 2, round(size[0] / cell[0]) + 2)
    interpolation = cv2.INTER_CUBIC if min(cell) > 3 else cv2.INTER_LINEAR
    return cv2.resize(white_noise(rng, shape, deviation), size, interpolation=interpolation)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
