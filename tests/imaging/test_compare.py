"""Apply a known motion, blur or tone, and recover it."""

import cv2
import numpy as np
import pytest

from helpers import blob, card, linear, shoot, srgb, surface
from hldata.imaging.compare import Comparison
from hldata.imaging.geometry import project
from hldata.imaging.register import LEAST_MATCH, Registrar
from hldata.imaging.tone import Tone
from hldata.imaging.view import View

CLEAN = card(size=(512, 384))
POINTS = np.array([[100, 80], [400, 80], [100, 300], [400, 300]], float)


def compare(shot, clean=CLEAN):
    return Comparison(Registrar(View(clean))(View(shot)))


@pytest.mark.parametrize(
    "spoilt", [{}, {"glare": (0.4, 0.5, 0.2, 2)}, {"defocus": 4}, {"glare": (0.6, 0.4), "defocus": 3}]
)
@pytest.mark.parametrize(("move", "turn", "zoom"), [((0.3, -1.2), 0.1, 1), ((25, -14), 1, 1), ((-30, 18), -7, 1.1)])
def test_alignment_is_sub_pixel(spoilt, move, turn, zoom):
    matrix = cv2.getRotationMatrix2D((256, 192), turn, zoom)
    truth = POINTS @ matrix[:, :2].T + matrix[:, 2] + move
    warp = compare(shoot(CLEAN, move=move, turn=turn, zoom=zoom, **spoilt)).registration.warp
    assert np.linalg.norm(project(warp, POINTS) - truth, axis=1).mean() < 0.1


def test_relief_is_aligned_though_its_shading_flips():
    rng = np.random.default_rng(0)
    height = cv2.GaussianBlur((rng.random((400, 530)) < 0.01) * 900.0, (0, 0), 1.0)
    slope = np.gradient(height, axis=1)
    lit = [np.clip(90 + sign * slope, 0, 255).astype(np.uint8)[..., None].repeat(3, 2) for sign in (1, -1)]
    registration = compare(lit[1][3:387, 2:514].copy(), lit[0][:384, :512].copy()).registration
    assert np.abs(project(registration.warp, POINTS) - (POINTS - (2, 3))).max() < 1


def test_strangers_do_not_match():
    assert compare(surface(3)).registration.match < 2 * LEAST_MATCH


@pytest.mark.parametrize("radius", [0, 2, 3, 6])
def test_defocus_is_measured_through_glare(radius):
    registration = compare(shoot(CLEAN, defocus=radius, glare=(0.4, 0.5))).registration
    assert registration.blur.radius == pytest.approx(radius, abs=0.4)
    assert not registration.shaken


@pytest.mark.parametrize("length", [5, 9, 17])
def test_shake_is_told_from_defocus(length):
    assert compare(shoot(CLEAN, shake=length, glare=(0.4, 0.5))).registration.shaken


def phone_curve(light):
    return light**1.15 * 1.8 / (1 + 0.9 * light)


ACROSS = np.linspace(-1, 1, 512)[:, None]
TONES = {
    "exposure": lambda light: light * (0.6, 0.65, 0.75),
    "clipping": lambda light: light * 1.9,
    "lamp": lambda light: light * (1 + 0.25 * ACROSS - 0.2 * ACROSS**2),
    "curve": phone_curve,
    "shadow": lambda light: light * (1 - 0.5 * blob(light.shape, 0.75, 0.7, 0.15)),
}


@pytest.mark.parametrize("name", TONES)
def test_tone_is_fitted_outside_the_glare(name):
    lit = TONES[name](linear(CLEAN))
    shot = srgb(lit + blob(lit.shape, 0.3, 0.45))
    comparison = compare(shot)
    assert np.abs(comparison.tone.apply(CLEAN) - srgb(lit).astype(float)).mean() < 1.2
    lift, mask = (shot - srgb(lit).astype(float)).max(axis=-1), comparison.lift >= 12
    assert mask[lift >= 30].mean() > (0.75 if name == "clipping" else 0.95)  # On white, only thin ink rises.
    assert mask[cv2.dilate(lift, np.ones((13, 13))) <= 3].mean() < 0.01


def test_an_umbrella_over_part_of_the_reference_is_not_glare():
    shade = 0.45 + 0.55 / (1 + np.exp(ACROSS * 20))
    comparison = compare(CLEAN, srgb(linear(CLEAN) * shade))
    assert comparison.glare_area < 0.03
    assert np.abs(comparison.expected - CLEAN.astype(float))[80:300, 80:430].mean() < 3


def test_a_stored_tone_can_be_undone():
    shot = srgb(TONES["lamp"](linear(CLEAN)) * 0.7)
    tone = Tone.from_json(compare(shot).tone.to_json())
    assert np.abs(tone.undo(shot) - CLEAN.astype(float)).mean() < 1


@pytest.mark.parametrize("gain", [1.9, 2.5])
def test_overexposure_is_not_glare(gain):
    assert compare(shoot(CLEAN, gain=gain, move=(0.4, 0.3))).glare_area == 0
