import os
import shutil

import loky
import pytest

import hldata
from helpers import SMALL, camera_card, card, save, shoot, surface

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    """Small jobs finish before a pool has started. Tests of the pool ask for their workers."""
    monkeypatch.setattr(loky, "cpu_count", lambda: 1)


@pytest.fixture(autouse=True)
def no_search_for_personal_data(request, monkeypatch):
    """OCR takes a second a picture, so only the tests of that search have the extra."""
    if request.path.name != "test_personal_data.py":
        monkeypatch.setattr("hldata.publish.personal_data.is_installed", lambda: False)


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    out = tmp_path_factory.mktemp("shared") / "drawn"
    hldata.synth(out=out, count=16, size="256x176", split="0.4,0.1,0.5", workers=1)
    return hldata.open(out)


@pytest.fixture(scope="session")
def _captured(tmp_path_factory):
    """Two labelled scenes, one with names that are markup and a formula, and an unlabelled one."""
    root = tmp_path_factory.mktemp("captured")
    shots = {
        "club/1.jpg": shoot(card(1)),
        "club/<img onerror=alert(1) src=x>.jpg": shoot(card(1), glare=(0.4, 0.5), seed=1),
        "club/shaken.jpg": shoot(card(1), shake=15, seed=2),
        "=1+1.jpg": shoot(surface(3, (768, 576)), glare=(0.6, 0.4), gain=0.6, seed=3),
        "secret-name.jpg": shoot(surface(3, (768, 576)), gain=0.6, seed=4),
        "lone/only.jpg": shoot(surface(8, (768, 576)), glare=(0.5, 0.5)),
    }
    for name, pixels in shots.items():
        save(root / "photos" / name, pixels)
    shutil.copy(root / "photos" / "club" / "1.jpg", root / "photos" / "club" / "1 copy.jpg")
    hldata.ingest(root / "photos", root / "release", workers=1, split="1,0,0", licence="CC-BY-4.0")
    return root


@pytest.fixture
def captured(_captured, tmp_path):
    """A copy to change. Its sources are in `photos` beside it."""
    return hldata.open(shutil.copytree(_captured, tmp_path / "captured") / "release")


@pytest.fixture(scope="session")
def _cards(tmp_path_factory):
    """Tiny and quick to change: two subjects in `DCIM/indoor` and one in `DCIM/outdoor`, of two pairs each."""
    root = tmp_path_factory.mktemp("cards")
    camera_card(root / "DCIM" / "indoor", 1)
    camera_card(root / "DCIM" / "outdoor", 2, 1)
    hldata.ingest(root / "DCIM", root / "cards", workers=1, split="1,0,0", **SMALL)
    hldata.synth(out=root / "drawn", count=4, split="0.5,0,0.5", licence="CC0-1.0", workers=1, **SMALL)
    return root


@pytest.fixture
def cards(_cards, tmp_path, monkeypatch):
    """Work in a folder that has `DCIM`, its release `cards`, and the synthetic release `drawn`."""
    monkeypatch.chdir(shutil.copytree(_cards, tmp_path / "work"))


@pytest.fixture
def drawn_copy(drawn, tmp_path):
    return hldata.open(shutil.copytree(drawn.path, tmp_path / "drawn"))
