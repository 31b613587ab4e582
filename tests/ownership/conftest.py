import shutil

import pytest

import hldata
from helpers import SMALL, camera_card


@pytest.fixture(scope="session")
def _ingested(tmp_path_factory):
    root = tmp_path_factory.mktemp("ingested")
    camera_card(root / "A", 1)
    hldata.ingest(root / "A", root / "r", workers=1, split="1,0,0", **SMALL)
    return root


@pytest.fixture
def card_a(_ingested, tmp_path):
    """Two subjects: IMG_0001 to IMG_0003, and IMG_0004 to IMG_0006. The first of each is clean."""
    return shutil.copytree(_ingested / "A", tmp_path / "A")


@pytest.fixture
def release(_ingested, card_a, tmp_path):
    """Of `card_a`, with four samples."""
    return shutil.copytree(_ingested / "r", tmp_path / "r")


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with the release `drawn`, and a `run` that was trained on all of it."""
    root = tmp_path_factory.mktemp("trained")
    hldata.synth(out=root / "drawn", count=3, split="1,0,0", workers=1, **SMALL)
    hldata.train_baseline(root / "drawn", root / "run", steps=2, ocr="off")
    return root
