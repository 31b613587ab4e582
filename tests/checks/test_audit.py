import cv2
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, stats

import hldata
from helpers import card, contents, save, shoot
from hldata.checks.pairs import measure_pair


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    """Pairs with known flaws, and their audit."""
    root = tmp_path_factory.mktemp("audit")
    flaws = {
        "train/sound": (0, {}),
        "train/=shifted": (1, {"move": (2, 0)}),
        "train/dim": (2, {"gain": 0.8}),
        "train/soft": (3, {"defocus": 4}),
        "test/<img onerror=x>": (4, {}),
        "test/leak": (0, {"seed": 1}),
    }
    for name, (seed, flaw) in flaws.items():
        split, stem = name.split("/")
        save(
            root / "data" / split / "input" / f"{stem}.png",
            shoot(card(seed), glare=(0.5, 0.5, 0.1 + seed / 50), **flaw),
        )
        save(root / "data" / split / "target" / f"{stem}.png", card(seed))
    before = contents(root / "data")
    summary = hldata.audit(root / "data", root / "audit")
    assert contents(root / "data") == before
    pairs = pd.read_csv(root / "audit" / "pairs.csv")
    return root, summary, pairs.set_index(pairs["input"].str.extract(r"([^/]*)\.png")[0])


def test_each_flaw_is_measured(flawed):
    _, summary, pairs = flawed
    assert pairs["shift"]["=shifted"] == pytest.approx(2, abs=0.1)
    assert pairs["shift"].drop("=shifted").max() < 0.15
    assert pairs["tone"]["dim"] > 8 > 1.5 > pairs["tone"].drop("dim").max()
    assert pairs["blur_radius"]["soft"] == pytest.approx(4, abs=0.6)
    assert pairs["glare_area"]["sound"] < pairs["glare_area"]["<img onerror=x>"]
    assert pairs["leaks_with"].dropna().to_dict() == {"sound": "test/input/leak.png", "leak": "train/input/sound.png"}
    assert (summary["misalignment_px"]["over_limit"], summary["tone_levels"]["over_limit"], summary["leaks"]) == (
        1,
        1,
        2,
    )


def test_the_dark_channel_table_equals_scipys(flawed):
    root, summary, pairs = flawed
    shots = [hldata.imaging.read.read_image(root / "data" / name) for name in pairs["input"]]
    darks = [ndimage.minimum_filter(shot.min(axis=2), 15) / 255 for shot in shots]
    brights = [np.rint(shot @ (0.299, 0.587, 0.114)) > 0.9 * 255 for shot in shots]
    inside, outside = (
        [dark[bright == side].mean() for dark, bright in zip(darks, brights, strict=True)] for side in (1, 0)
    )
    table = summary["dark_channel"]["by_intensity"]
    assert (table["highlight"]["mean"], table["other"]["mean"]) == pytest.approx(
        (np.mean(inside), np.mean(outside)), 1e-3
    )
    assert table["p"] == pytest.approx(stats.ttest_rel(inside, outside).pvalue, 0.05)
    spread = np.mean(
        [np.mean((dark[~bright] - np.mean(outside)) ** 2) for dark, bright in zip(darks, brights, strict=True)]
    )
    assert table["other"]["variance"] == pytest.approx(spread, 1e-3)


def test_repair_mends_what_the_audit_found(flawed, tmp_path):
    hldata.synth(flawed[0] / "data", tmp_path / "repaired", repair=True)
    summary = hldata.audit(tmp_path / "repaired", tmp_path / "audit")
    assert (summary["misalignment_px"]["over_limit"], summary["tone_levels"]["over_limit"], summary["leaks"]) == (
        0,
        0,
        0,
    )


def test_names_stay_text_and_repeats_are_found(tmp_path):
    for stem in ("=1+1", "<img onerror=x>"):
        save(tmp_path / "data" / f"{stem}.png", shoot(card(), glare=(0.5, 0.5)))
        save(tmp_path / "data" / f"{stem}_gt.png", card())
    (tmp_path / "data" / "cut.png").write_bytes(b"\x89PNG")
    save(tmp_path / "data" / "cut_gt.png", card())
    summary = hldata.audit(tmp_path / "data", tmp_path / "audit")
    assert (summary["duplicates"], summary["same_targets"], summary["unreadable"]) == (1, 2, 1)
    assert "<img onerror" not in (tmp_path / "audit" / "report.html").read_text()
    cells = pd.read_csv(tmp_path / "audit" / "pairs.csv").to_numpy().ravel()
    assert "'=1+1.png" in cells
    assert not any(str(cell).startswith("=") for cell in cells)


@pytest.mark.parametrize("offset", [0, 2])
def test_a_blur_of_levels_is_no_misalignment(offset):
    rows, columns = np.indices((256, 256))
    grain = 1 + 0.45 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(256, 256)), 1)
    target = (((np.hypot(columns - 128, rows - 128) < 50) * grain)[..., None] * (70, 60, 20)).astype(np.uint8)
    shot = np.roll(ndimage.gaussian_filter(target.astype(float), (2.2, 2.2, 0)).round().astype(np.uint8), offset, 1)
    assert measure_pair(shot, target).shift == pytest.approx(offset, abs=0.25)


@pytest.mark.parametrize("sigma", [1.2, 2, 3])
def test_a_blur_of_levels_is_no_other_print(sigma):
    target = np.full((352, 512, 3), 245, np.uint8)
    for line in range(5):
        cv2.putText(target, "QUAYSIDE MARKET 48", (30, 60 + 60 * line), 0, 1.3, (10, 10, 10), 4, cv2.LINE_AA)
    assert measure_pair(cv2.GaussianBlur(target, (0, 0), sigma), target).related
