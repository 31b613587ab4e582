"""Shots that share only their subject."""

import cv2
import numpy as np
import pytest

import hldata
from helpers import card, linear, save, shoot, srgb
from hldata.capture.cut.lines import text_lines
from hldata.checks.pairs import measure_pair

SUBJECT = card()[90:490, 90:680]
GLARE = (0.5, 0.5, 0.08)


def on_desk(subject, desk, corners):
    """`subject` with its corners at these places of a desk of one colour and some grain."""
    grain = cv2.GaussianBlur(np.random.default_rng(desk).normal(0, 50, (900, 1200)), (0, 0), 3)
    frame = np.clip(grain[..., None] + desk, 0, 255).astype(np.uint8)
    height, width = subject.shape[:2]
    own = np.float32([(0, 0), (width, 0), (width, height), (0, height)])
    warp = cv2.getPerspectiveTransform(own, np.float32(corners))
    return cv2.warpPerspective(subject, warp, (1200, 900), frame, cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT)


def upright():
    return on_desk(SUBJECT, (30, 140, 40), [(170, 160), (1040, 170), (1030, 750), (160, 740)])


def tilted():
    return on_desk(SUBJECT, (150, 30, 30), [(300, 90), (1080, 330), (900, 820), (130, 600)])


def ingest(tmp_path, shots, **options):
    for name, pixels in shots.items():
        save(tmp_path / "photos" / f"{name}.jpg", pixels, camera=name)
    hldata.ingest(tmp_path / "photos", tmp_path / "out", workers=1, **options)
    release = hldata.open(tmp_path / "out")
    return release, dict(zip(release.files["source_file"].str[:-4], release.files["status"], strict=True))


def test_shots_on_other_desks_make_a_pair_of_the_subject(tmp_path):
    release, statuses = ingest(tmp_path, {"1": shoot(upright()), "2": shoot(tilted(), glare=GLARE)})
    assert statuses == {"1": "reference", "2": "input"}
    assert set(release.files["setup"]) == {"hand_held"}
    pair = release[release.samples["id"][0]]
    assert measure_pair(pair.input, pair.target).shift < 0.3
    is_desk = pair.target[..., 1].astype(int) - pair.target[..., 0] > 60
    assert is_desk.mean() < 0.02 and pair.mask.any()


def test_another_cameras_colours_reach_the_target(tmp_path):
    mixed = srgb(linear(tilted()) @ np.array([[0.8, 0.15, 0.05], [0.1, 0.8, 0.1], [0.05, 0.25, 0.6]]).T)
    release, _ = ingest(tmp_path, {"1": shoot(upright()), "2": shoot(mixed, glare=GLARE)})
    pair = release[release.samples["id"][0]]
    is_banner = (pair.input[..., 2].astype(int) - pair.input[..., 0] > 30) & (pair.mask == 0)
    assert is_banner.mean() > 0.03
    red, _, blue = np.median(pair.target[is_banner], axis=0) - np.median(pair.input[is_banner], axis=0)
    assert abs(blue - red) < 10  # With a white balance alone, it is 29.


def test_small_artwork_serves_as_a_named_reference(tmp_path):
    artwork = cv2.resize(SUBJECT, (500, 339), interpolation=cv2.INTER_AREA)
    release, statuses = ingest(tmp_path, {"artwork_ref": artwork, "2": shoot(tilted(), glare=GLARE, defocus=2)})
    assert statuses == {"artwork_ref": "reference", "2": "input"}
    assert release.samples["target"].notna().all()


@pytest.mark.parametrize("flaw", [{"shake": 13}, {"glare": (0.35, 0.6, 0.04)}])
def test_a_flawed_shot_is_no_reference(tmp_path, flaw):
    release, _ = ingest(tmp_path, {"1": shoot(upright(), **flaw), "2": shoot(tilted(), glare=(0.6, 0.4, 0.15))})
    assert release.samples["target"].isna().all()


def test_lines_of_text_are_found_whole():
    page = np.full((384, 512, 3), 200, np.uint8)
    (width, height), _ = cv2.getTextSize("HARBOUR DUES", 0, 1.0, 2)
    cv2.putText(page, "HARBOUR DUES", (60, 120), 0, 1.0, (20, 20, 20), 2, cv2.LINE_AA)
    lines = text_lines(page)
    assert [*lines[:, :2].min(axis=0), *lines[:, 2:].max(axis=0)] == pytest.approx(
        [60, 120 - height, 60 + width, 120], abs=6
    )
