"""How one aligned picture is blurred against another, from their cross-spectrum outside the glare."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from hldata.imaging import Array, Light, size_of
from hldata.imaging.blur import disc_kernel
from hldata.imaging.view import smooth

_SIDE = 64
_RADII = np.concatenate([[0.0], np.geomspace(0.6, 24, 56)])
_LAGS = np.fft.fftfreq(_SIDE, 1 / _SIDE).astype(int)
_TAPER = np.outer(*[np.cos(np.pi * _LAGS / _SIDE) ** 2] * 2)
_FREQUENCY = np.hypot(*np.meshgrid(*[np.fft.fftfreq(_SIDE)] * 2))
_BAND = (_FREQUENCY > 0.01) & (_FREQUENCY < 0.3)
"""In cycles a pixel: above shading, and below noise."""
_RING = np.rint(_FREQUENCY[_BAND] * _SIDE * 2).astype(int)
_LEAST_POWER_RADIUS = 0.6
"""Of the radius that the transfer gives, which the loss of power must confirm."""
_NOISE_POWER = 0.02
"""Of the mean power. It steadies the kernel where the picture has little detail."""
_LEAST_TAP = 0.06
"""Of the kernel's peak. Less is noise."""


@dataclass(frozen=True)
class BlurFit:
    """`radius` is the best-fitting disc's, in pixels. `streak` is the share of the effect that no round kernel has."""

    radius: float
    streak: float
    kernel: Array
    """Free in shape, and not centred: it also holds what is left of the shift."""

    def spread(self) -> float:
        """The radius of the disc with the free kernel's variance."""
        moments = cv2.moments(self.kernel)
        return float(np.sqrt(2 * (moments["mu20"] + moments["mu02"])))


@cache
def _disc_responses() -> Array:
    kernels = [np.pad(disc, (_SIDE - len(disc) + 1) // 2)[:_SIDE, :_SIDE] for disc in map(disc_kernel, _RADII)]
    return np.fft.fft2(np.fft.ifftshift(kernels, axes=(1, 2))).real[:, _BAND]


def _spectrum(a: Array, b: Array) -> Array:
    """The smooth cross-spectrum of two transformed pictures."""
    lags = cv2.idft(cv2.mulSpectrums(a, b, 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
    return np.fft.fft2(lags[np.ix_(_LAGS, _LAGS)] * _TAPER)


def _best_radius(responses: Array, weights: Array, observed: Array) -> float:
    explained = (responses @ (weights * observed)) / np.sqrt(responses**2 @ weights + 1e-30)
    return float(_RADII[np.argmax(explained)])


def estimate_blur(sharp: Light, shot: Light, trust: Array) -> BlurFit:
    """Fit the kernel that turns `sharp` into `shot`. `trust` is a coarse map of where they can be compared."""
    weights = cv2.resize(np.pad(trust[1:-1, 1:-1], 1).astype(np.float32), size_of(sharp))
    before, after = (cv2.dft((luma - smooth(luma, 2.0)) * weights) for luma in (sharp, shot))
    power, shot_power = (np.abs(_spectrum(each, each)) + 1e-20 for each in (before, after))
    cross = _spectrum(after, before)
    transfer, say = (cross / power)[_BAND], np.sqrt(power[_BAND]) / _FREQUENCY[_BAND]
    # Detail that merely differs, such as glitter, also weakens the transfer. Only blur takes its power away.
    radius = _best_radius(_disc_responses(), say, transfer.real)
    by_power = _best_radius(np.abs(_disc_responses()), say, np.sqrt(shot_power / power)[_BAND])
    ring_means = np.bincount(_RING, say * transfer.real) / (np.bincount(_RING, say) + 1e-30)
    streak = say @ np.abs(transfer - ring_means[_RING]) ** 2 / (say @ np.abs(transfer) ** 2 + 1e-30)
    kernel = np.fft.fftshift(np.fft.ifft2(cross / (power + _NOISE_POWER * power.mean())).real)[1:, 1:]
    kernel = np.where(kernel > _LEAST_TAP * kernel.max(), kernel, 0)
    reach = int(np.abs(np.argwhere(kernel) - _SIDE // 2 + 1).max(initial=0))
    kernel = kernel[_SIDE // 2 - 1 - reach : _SIDE // 2 + reach, _SIDE // 2 - 1 - reach : _SIDE // 2 + reach]
    return BlurFit(
        radius if by_power > _LEAST_POWER_RADIUS * radius else by_power, float(streak), kernel / (kernel.sum() + 1e-30)
    )
