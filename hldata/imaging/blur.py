"""Blur kernels, and convolution with them. Every kernel sums to 1 and has its centroid at its centre."""

import math

import cv2
import numpy as np

from hldata.imaging import Array, Pixels

_PATH_POINTS = 256
_DIRECT_AREA, _DIRECT_TAPS = 129, 260


def gaussian_blur(image: Pixels, sigma: float) -> Pixels:
    """A plain Gaussian on the 8-bit values, with SciPy's reach and border."""
    taps = cv2.getGaussianKernel(2 * int(4 * sigma + 0.5) + 1, sigma, cv2.CV_32F)
    return cv2.sepFilter2D(image, -1, taps, taps, borderType=cv2.BORDER_REFLECT)


def disc_kernel(radius: float) -> Array:
    """Defocus: a disc with an antialiased rim."""
    reach = math.ceil(radius - 0.5) if radius > 0.5 else 0
    disc = np.clip(radius + 0.5 - np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]), 0, 1)
    return (disc / disc.sum()).astype(np.float32)


def path_kernel(points: Array) -> Array:
    """The trace of n x 2 equally timed positions. Sharing each among four pixels keeps the centroid exact."""
    points = points - points.mean(axis=0)
    reach = math.floor(np.abs(points).max()) + 1
    shares = np.maximum(1 - np.abs(points[..., None] - np.arange(-reach, reach + 1)), 0)
    return (shares[:, 1].T @ shares[:, 0] / len(points)).astype(np.float32)


def _spread_to(points: Array, radius: float) -> Array:
    """Scale a path until it spreads light as far, by variance, as a disc of `radius`."""
    return points * radius / math.sqrt(2 * points.var(axis=0).sum())


def motion_kernel(radius: float, angle: float) -> Array:
    """A straight line at `angle` radians, 2.45 times `radius` long."""
    return path_kernel(_spread_to(np.outer(np.arange(_PATH_POINTS), [math.cos(angle), math.sin(angle)]), radius))


def shake_kernel(radius: float, seed: int) -> Array:
    """A hand's tremor: a drift plus a few slow oscillations."""
    rng = np.random.default_rng(seed)
    time = np.linspace(0, 1, _PATH_POINTS)[:, None, None]
    cycles = rng.uniform(0.3, 2.2, (4, 1))
    sway = rng.normal(size=(4, 2)) / cycles * np.sin(2 * np.pi * (cycles * time + rng.random((4, 2))))
    return path_kernel(_spread_to(sway.sum(axis=1) + 2.5 * rng.normal(size=2) * time[:, 0], radius))


def convolve(image: Array, kernel: Array) -> Array:
    """With mirrored borders. A kernel of few taps is applied in pieces, which OpenCV does not send through its FFT."""
    kernel, reach = kernel[::-1, ::-1], len(kernel) // 2
    if kernel.size <= _DIRECT_AREA or np.count_nonzero(kernel) > _DIRECT_TAPS:
        return cv2.filter2D(image, -1, kernel, borderType=cv2.BORDER_REFLECT)
    padded, rows = (
        cv2.copyMakeBorder(image, reach, reach, 0, 0, cv2.BORDER_REFLECT),
        max(1, _DIRECT_AREA // len(kernel)),
    )
    total = None
    for top in range(0, len(kernel), rows):
        if (piece := kernel[top : top + rows]).any():
            band = padded[top : top + len(image) + len(piece) - 1]
            part = cv2.filter2D(band, cv2.CV_32F, piece, anchor=(reach, 0), borderType=cv2.BORDER_REFLECT)[: len(image)]
            total = part if total is None else cv2.add(total, part, total)
    return cv2.convertScaleAbs(total) if image.dtype == np.uint8 else np.asarray(total)
