"""The head and shoulders of nobody: a relief with skin, hair and cloth on it, under one lamp.

Lengths are in half widths of the head, from the point between the eyes, with y downwards.
"""

import cv2
import numpy as np

from hldata.imaging import Array, Light, Pixels
from hldata.imaging.colour import to_linear, to_srgb
from hldata.imaging.view import smooth
from hldata.synthesis.noise import smooth_noise, white_noise
from hldata.synthesis.surfaces.colours import HAIRS, SKINS, Colour, dark, ground_colour, one_of

_SIZE, _UNIT = (120, 150), 30.0
"""Of the picture and of a half width of the head, in pixels. A card's photograph is no sharper."""
_ACROSS = (np.arange(_SIZE[0], dtype=np.float32)[None] - _SIZE[0] / 2) / _UNIT
_DOWN = np.arange(_SIZE[1], dtype=np.float32)[:, None] / _UNIT - 2.05
_FEATURES = np.array(
    [
        # x (mirrored), y, width, height, rise
        (0.42, -0.02, 0.27, 0.17, -0.16),  # Eye socket
        (0.42, 0.02, 0.17, 0.10, 0.08),  # Eyeball
        (0.38, -0.27, 0.35, 0.11, 0.05),  # Brow
        (0.55, 0.42, 0.27, 0.24, 0.09),  # Cheekbone
        (0.00, 0.27, 0.11, 0.30, 0.15),  # Bridge of the nose
        (0.00, 0.53, 0.13, 0.12, 0.17),  # Its tip
        (0.17, 0.58, 0.08, 0.08, 0.09),  # Its wing
        (0.00, 0.84, 0.30, 0.11, 0.09),  # Upper lip
        (0.00, 1.02, 0.24, 0.07, 0.09),  # Lower lip
        (0.40, 0.92, 0.09, 0.16, -0.03),  # Corner of the mouth
        (0.00, 1.32, 0.30, 0.16, 0.12),  # Chin
    ],
    np.float32,
)


def _light(colour: Colour) -> Array:
    return to_linear(np.array([[colour]], np.uint8))[0, 0]


def _spot(x: Array, y: Array, width: float, height: float) -> Array:
    return np.exp(-np.square(x / width)) * np.exp(-np.square(y / height))


def _inside(distance: Array, softness: float) -> Array:
    """From 1 where `distance` is below 1, to 0 where it is above."""
    return np.clip((1 - distance) / softness + 0.5, 0, 1)


def _cover(below: Light, above: Array, amount: Array) -> Light:
    amount = np.broadcast_to(np.clip(amount, 0, 1), below.shape[:2]).astype(np.float32)
    above = above if above.ndim == 3 else np.tile(above, (*below.shape[:2], 1))
    return cv2.blendLinear(below, above.astype(np.float32), 1 - amount, amount)


def _lit(height: Array, lamp: Array) -> Array:
    """Diffuse light on a relief, with darker hollows."""
    slope_x, slope_y = (cv2.Sobel(height, -1, x, 1 - x, scale=_UNIT / 8) for x in (1, 0))
    facing = (lamp[2] - lamp[0] * slope_x - lamp[1] * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    hollow = np.clip(smooth(height, 4) - height, 0, 0.12)
    return (0.2 + 0.9 * np.maximum(facing, 0)) * (1 - 5 * hollow)


def _complexion(rng: np.random.Generator, x: Array, skin: Array, hair: Array) -> Light:
    """The face's own colours. `x` is the distance from its middle line."""
    y, flush = _DOWN, skin * np.array((0.85, 0.5, 0.52), np.float32)
    colours = (1 + smooth_noise(rng, _SIZE, (7, 7), 0.04))[..., None] * skin
    mouth = y - 0.93 + rng.uniform(-0.1, 0.5) * x**2
    lid, opening = y + 0.045 - 1.6 * (x - 0.42) ** 2, rng.uniform(0.045, 0.065)
    eye = _inside(np.hypot((x - 0.42) / 0.18, (y - 0.01) / opening), 0.5)
    layers = [
        (flush, 0.3 * _spot(x - 0.55, y - 0.5, 0.3, 0.3) + rng.uniform(0.6, 1.1) * _spot(x, mouth, 0.32, 0.11)),
        (hair, (rng.random() < 0.3) * rng.uniform(0.3, 0.8) * _spot(x, y - 1.4, 0.9, 0.4)),  # Stubble
        (0.5 * skin, 0.6 * _spot(x - 0.4, y + 0.02, 0.27, 0.16)),
        (np.full(3, 0.15 + 0.45 * skin[1]), eye),
        (0.04 * skin + 0.08 * hair, eye * _inside(np.hypot(x - 0.41, y) / 0.09, 0.4)),
        (0.06 * skin, _spot(x - 0.42, lid, 0.22, 0.03)),
        (0.15 * skin, 0.8 * _spot(x - 0.11, y - 0.64, 0.07, 0.03) + 0.9 * _spot(x, mouth, 0.36, 0.025)),
        (0.1 * skin + 0.15 * hair, _spot(x - 0.44, y + 0.27 - 0.6 * (x - 0.48) ** 2, 0.27, rng.uniform(0.04, 0.07))),
    ]
    for colour, amount in layers:
        colours = _cover(colours, colour, amount)
    return colours


def _strands(rng: np.random.Generator, parting: float) -> Array:
    """Noise that is drawn out along hairs, which fall from the parting."""
    across, down = _ACROSS - parting, _DOWN + 1.5
    course = np.arctan2(across, 0.3 + np.sqrt(np.maximum(down, 0))) + smooth_noise(rng, _SIZE, (25, 14), 0.04)
    noise = white_noise(rng, (16, 128)) + cv2.resize(white_noise(rng, (16, 24)), (128, 16))
    return cv2.remap(noise, 38 * course + 64, 1.3 * np.hypot(across, down), cv2.INTER_LINEAR)


def _shoulders(rng: np.random.Generator, skin: Array, lamp: Array, behind: Light) -> Light:
    x, y = _ACROSS, _DOWN
    neck_width = rng.uniform(0.6, 0.75) + 0.5 * np.maximum(y - 1.6, 0) ** 2
    under_chin = 1 - 0.75 * _spot(x + 0.5 * lamp[0], y - 1.4, 1.0, 0.5)
    neck = under_chin * np.clip(0.62 + 0.5 * lamp[0] * x - 0.35 * x**2, 0.15, 1)
    picture = _cover(behind, neck[..., None] * skin, _inside(np.abs(x) / neck_width, 0.08) * (y > 0.5))
    collar = 1.55 + 0.3 * np.abs(x) + rng.uniform(0.5, 1.1) * np.maximum(1 - (x / 0.7) ** 2, 0)
    folds = _lit(smooth_noise(rng, _SIZE, (13, 30), 0.09), lamp) * (1 + white_noise(rng, _SIZE[::-1], 0.08))
    cloth = _light(dark(rng) if rng.random() < 0.6 else ground_colour(rng, 0.5))
    return _cover(picture, folds[..., None] * cloth, _inside(collar - y + 1, 0.06))


def face(rng: np.random.Generator) -> Pixels:
    skin, hair = _light(one_of(rng, SKINS)), _light(one_of(rng, HAIRS))
    lamp = np.array([rng.uniform(-0.65, 0.65), rng.uniform(-0.6, -0.25), 0.75], np.float32)
    backdrop = _light(ground_colour(rng, 0.7)) * 0.7 + 0.03
    picture = (1 + smooth_noise(rng, _SIZE, (70, 70), 0.15))[..., None] * backdrop

    strands, length = _strands(rng, rng.normal(0, 0.3)), rng.choice([0.2, 0.3, 1.3, 2.4])
    volume = rng.uniform(1.06, 1.16) + 0.07 * length
    crown = np.hypot(_ACROSS / volume, np.minimum(_DOWN + 0.3, 0) / rng.uniform(1.25, 1.4))
    sheen = 0.35 + 0.9 * _spot(_ACROSS - lamp[0], _DOWN + 1.05, 0.8, 0.4)
    locks = (np.exp(0.3 * strands) * sheen)[..., None] * hair
    has_hair = _inside(crown + 0.012 * strands, 0.08) * _inside(_DOWN - length + 1 + 0.15 * strands, 0.4)
    picture = _shoulders(rng, skin, lamp, _cover(picture, locks, has_hair))

    jaw = 1 - rng.uniform(0.04, 0.13) * np.maximum(_DOWN, 0) ** 2
    outline = (np.square(_ACROSS / jaw) + np.abs(_DOWN / 1.52) ** 2.5).astype(np.float32)
    dome = np.sqrt(np.maximum(1 - outline, 0))
    x = np.abs(_ACROSS - rng.normal(0, 0.1) * dome)  # The head is turned a little.
    features = _FEATURES * rng.normal(1, (0.04, 0.02, 0.1, 0.1, 0.2), _FEATURES.shape).astype(np.float32)
    height = 0.8 * dome + sum(rise * _spot(x - at, _DOWN - y, wide, high) for at, y, wide, high, rise in features)
    shading = _lit(height, lamp)
    # Light spreads under skin, and red the furthest.
    glow = cv2.merge([smooth(shading, 1.3), smooth(shading, 0.7), shading])
    head = _complexion(rng, x, skin, hair) * glow + (0.02 * shading + 0.06 * shading**8)[..., None]
    ears = _inside(np.hypot((np.abs(_ACROSS) - 1) / 0.13, (_DOWN - 0.22) / 0.3), 0.3) * (length < 1)
    picture = _cover(picture, skin * np.array((0.45, 0.33, 0.3), np.float32), ears)
    picture = _cover(picture, head, _inside(outline, 0.12))

    brow = np.hypot(_ACROSS / 0.95 + rng.normal(0, 0.12) * _DOWN, np.minimum(_DOWN - 0.1, 0) / rng.uniform(0.85, 1.2))
    fringe = (1 - _inside(brow + 0.04 * strands, 0.16)) * has_hair
    picture = _cover(picture * (1 - 0.6 * smooth(fringe.astype(np.float32), 3))[..., None], locks, fringe)
    return to_srgb(smooth(picture, 0.5) * (1 + white_noise(rng, _SIZE[::-1], 0.03))[..., None])
