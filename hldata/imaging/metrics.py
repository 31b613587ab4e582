"""PSNR on 8-bit RGB, and SSIM as Wang et al. define it."""

import math

import cv2
import numpy as np

from hldata.imaging import Array, Pixels

PSNR_CEILING = 100.0
SSIM_BORDER = 5


def psnr(image: Pixels, target: Pixels, where: Array | None = None) -> float:
    """In dB, over the pixels `where` if given. Equal images score `PSNR_CEILING`; no pixels score NaN."""
    count = image.size if where is None else 3 * np.count_nonzero(where)
    if not count:
        return math.nan
    error = cv2.norm(image, target, cv2.NORM_L2SQR, None if where is None else where.astype(np.uint8)) / count
    return min(PSNR_CEILING, 10 * math.log10(255**2 / error)) if error else PSNR_CEILING


def ssim_map(image: Pixels, target: Pixels) -> Array:
    """The channels' mean similarity under a Gaussian window of sigma 1.5, less `SSIM_BORDER`. Its mean is the SSIM."""

    def local_mean(values: Array) -> Array:
        edge = SSIM_BORDER
        return cv2.GaussianBlur(values, (2 * edge + 1,) * 2, 1.5)[edge:-edge, edge:-edge]

    def one_channel(x: Array, y: Array) -> Array:
        mean_x, mean_y = local_mean(x), local_mean(y)
        product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
        covariance, variances = local_mean(x * y) - product, local_mean(x * x + y * y) - squares
        c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
        return (2 * product + c1) * (2 * covariance + c2) / ((squares + c1) * (variances + c2))

    return np.mean([one_channel(image[..., c].astype(float), target[..., c].astype(float)) for c in range(3)], axis=0)
