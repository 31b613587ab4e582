"""A camera: blur, clipping, sensor noise, tone curve and JPEG, in that order, in linear light."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import cv2
import numpy as np

from hldata.imaging import Array, Light, Pixels
from hldata.imaging.blur import disc_kernel, motion_kernel, shake_kernel
from hldata.imaging.colour import to_linear, to_srgb
from hldata.synthesis.noise import log_uniform, white_noise

_SHOULDERS = (0.0, 0.5, 1.0, 2.0)
_MOST_CONTRAST_LOST = 0.25
"""To the shoulder, at the paper's brightness. A camera exposes paper below its shoulder, so a white page had none."""


@dataclass(frozen=True)
class Blur:
    """Every shape spreads light as far, by variance, as a Gaussian of `sigma` pixels."""

    shape: Literal["gaussian", "defocus", "motion", "shake"]
    sigma: float
    angle: float = 0.0
    seed: int = 0

    @property
    def radius(self) -> float:
        return 2 * self.sigma

    def kernel(self) -> Array:
        if self.shape == "defocus":
            return disc_kernel(self.radius)
        return (
            motion_kernel(self.radius, self.angle) if self.shape == "motion" else shake_kernel(self.radius, self.seed)
        )


@dataclass(frozen=True)
class Sensor:
    """`shoulder` is how much the tone curve compresses highlights. Noise is a deviation in linear light, at white
    for `shot_noise` and at black for `read_noise`."""

    shoulder: float = 0.0
    shot_noise: float = 0.0
    read_noise: float = 0.0
    jpeg_quality: int | None = None
    seed: int = 0

    def scene_light(self, image: Pixels) -> Light:
        """The light that this camera would have recorded as `image`."""
        return cv2.LUT(image, _inverse_curve(self.shoulder))

    def record(self, light: Light) -> Pixels:
        light = np.clip(light, 0, 1, out=light)
        if self.shot_noise or self.read_noise:
            deviation = np.sqrt(cv2.addWeighted(light, self.shot_noise**2, light, 0, self.read_noise**2))
            cv2.accumulateProduct(deviation, white_noise(np.random.default_rng(self.seed), light.shape), light)
        if self.shoulder:
            light = cv2.divide(light, cv2.addWeighted(light, self.shoulder, light, 0, 1), scale=1 + self.shoulder)
        image = to_srgb(light)
        if self.jpeg_quality is None:
            return image
        # A release is a reduction of a larger photo, so chroma keeps its full resolution.
        full_chroma = (cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
        options = (cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality, *full_chroma)
        _, data = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)
        return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB))


@cache
def _inverse_curve(shoulder: float) -> Array:
    shown = to_linear(np.arange(256, dtype=np.uint8)[None])
    return shown / (1 + shoulder * (1 - shown))


def paper_light(luma: Light) -> float:
    """How bright a picture's ground is, between its letters."""
    return float(np.quantile(luma[::8, ::8], 0.9))


def draw_blur(rng: np.random.Generator, sigmas: tuple[float, float], *, gaussian: bool) -> Blur:
    sigma = rng.uniform(*sigmas)
    if gaussian:
        return Blur("gaussian", sigma)
    shape = rng.choice(["defocus", "motion", "shake"], p=[0.6, 0.2, 0.2]).item()
    return Blur(shape, sigma, rng.uniform(0, math.pi), int(rng.integers(2**31)))


def draw_sensor(rng: np.random.Generator, paper: float) -> Sensor:
    """`paper` is the picture's `paper_light`."""
    shoulders = [each for each in _SHOULDERS if paper * each / (1 + each) <= _MOST_CONTRAST_LOST]
    shot_noise = log_uniform(rng, 0.001, 0.012)
    return Sensor(
        shoulder=float(rng.choice(shoulders)),
        shot_noise=shot_noise,
        read_noise=shot_noise * rng.uniform(0.01, 0.06),
        jpeg_quality=int(rng.integers(92, 101)),
        seed=int(rng.integers(2**31)),
    )
