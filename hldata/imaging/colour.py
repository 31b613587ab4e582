"""Between 8-bit sRGB and linear light."""

import cv2
import numpy as np

from hldata.imaging import Array, Light, Pixels

CLIPPED = 250
"""Levels from here up have lost their detail."""
BLACK = 0.002
"""Added to light, it keeps the logarithms of the darkest pixels steady."""
WHITE = 0.94
"""Light from here up may be clipped."""

_LEVELS = np.arange(256) / 255
_TO_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype(np.float32)
_STEPS = np.arange(1 << 16) / 65535
_TO_LEVEL = 255 * np.where(_STEPS <= 0.0031308, _STEPS * 12.92, 1.055 * _STEPS ** (1 / 2.4) - 0.055)
_TO_SRGB = np.rint(_TO_LEVEL).astype(np.uint8)


def to_linear(image: Pixels) -> Light:
    return cv2.LUT(image, _TO_LINEAR)


def to_srgb(light: Light) -> Pixels:
    """Clip, encode and round. Undoes `to_linear` exactly."""
    return _TO_SRGB.take(cv2.addWeighted(light, 65535, light, 0, 0, dtype=cv2.CV_16U)).reshape(light.shape)


def grey(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def darkest(image: Array) -> Array:
    """The least of the three channels."""
    red, green, blue = cv2.split(image)
    return cv2.min(cv2.min(red, green), blue)


def brightest(image: Array) -> Array:
    """The greatest of the three channels."""
    red, green, blue = cv2.split(image)
    return cv2.max(cv2.max(red, green), blue)


def dark_channel(image: Pixels, patch: int = 15) -> Pixels:
    """The least value over the three channels and a square patch."""
    return cv2.erode(darkest(image), np.ones((patch, patch), np.uint8))
