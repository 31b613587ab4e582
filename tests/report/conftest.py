import shutil

import pytest
from playwright.sync_api import sync_playwright

import hldata
from helpers import SMALL, poster, save, shoot


@pytest.fixture(scope="session")
def browser():
    if not (path := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def _muddled(tmp_path_factory):
    """A folder a subject, but `a/stray.jpg` shows the subject of `b`. The photos are gone, as from a wiped card."""
    root = tmp_path_factory.mktemp("muddled")
    glares = {"0": None, "1": (0.35, 0.45), "2": (0.65, 0.6)}
    shots = {
        f"{folder}/{name}.jpg": shoot(poster(subject), glare=glare, seed=10 * subject + int(name))
        for subject, folder in enumerate("abc")
        for name, glare in glares.items()
    }
    shots["a/3.jpg"] = shoot(poster(0), glare=(0.5, 0.3), seed=3)
    shots["a/stray.jpg"] = shoot(poster(1), glare=(0.5, 0.5), seed=4)
    shots["b/shaken.jpg"] = shoot(poster(1), shake=11, seed=5)
    for name, pixels in shots.items():
        save(root / "photos" / name, pixels)
    hldata.ingest(root / "photos", root / "release", workers=1, split="1,0,0", **SMALL)
    return root / "release"


@pytest.fixture
def muddled(_muddled, tmp_path):
    return shutil.copytree(_muddled, tmp_path / "muddled")
