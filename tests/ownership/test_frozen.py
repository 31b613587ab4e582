"""What hldata 0.2 wrote opens, grows, resumes and restores."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import hldata
from helpers import camera_card, mentions, placed, poster, recompress, save
from hldata.imaging.metrics import psnr
from hldata.report.review.app import create_app

FROZEN = Path(__file__).parents[2] / "manifests" / "0.2"


@pytest.fixture
def old(tmp_path):
    """`captured` has card-a, less a withdrawn subject and a rejected IMG_0002.JPG, and card-b with the same names.

    `synthetic` has `clean`, less a withdrawn 1.jpg and a rejected sample. `run` was trained on it for 200 steps.
    `drawn` is one drawn surface with Gaussian blur.
    """
    return shutil.copytree(FROZEN, tmp_path / "old")


def test_releases_open_whole(old):
    for name, count in (("captured", 3), ("synthetic", 5)):
        release = hldata.open(old / name)
        assert len(list(release)) == len(release.dataset()) == count and hldata.verify(release.path)
        assert hldata.export(release.path, old / f"{name}-export", format="hf").samples == count
        assert hldata.subset(release.path, old / f"{name}-subset").samples == count
    client = create_app(hldata.open(old / "captured")).test_client()
    key = client.get("/status").json["key"]
    (scene,) = client.get(f"/{key}/found?where=decision=reject").json["scenes"]
    (card,) = client.get(f"/{key}/cards?scene={scene['id']}").json
    (shot,) = (shot for shot in card["shots"] if shot["verdict"])
    assert (shot["name"], set(shot["captions"])) == ("IMG_0002.JPG", {"shot", "other"})
    assert client.get(f"/{key}/pictures/{shot['id']}/difference").status_code == 200


def test_a_captured_release_is_added_to_without_its_sources(old):
    before = placed(old / "captured")
    camera_card(old / "new", 5, 1)
    assert hldata.ingest(old / "new", old / "captured").samples == 5
    assert before.items() < placed(old / "captured").items()
    assert hldata.open(old / "captured").info["licence"] == "CC0-1.0" and hldata.verify(old / "captured")


@pytest.mark.parametrize("working_folder", [True, False])
def test_a_withdrawal_gains_its_pictures_and_a_decision_holds(old, working_folder):
    before, cards = placed(old / "captured"), [old / "photos" / name for name in ("card-a", "card-b")]
    if not working_folder:
        shutil.rmtree(old / "captured" / ".hldata")
        with pytest.raises(hldata.HldataError, match="not among today's sources"):
            hldata.ingest(cards[1], old / "captured")
    hldata.ingest(cards, old / "captured")
    for path in list(old.glob("photos/card-*/*")):
        recompress(path)
    assert hldata.ingest(cards, old / "captured").reasons["withdrawn"] == 3
    assert placed(old / "captured") == before


def test_a_subject_is_withdrawn_by_its_picture(old):
    hldata.withdraw(old / "captured", subject="card-2/IMG_0001.JPG")
    for path in list(old.glob("photos/card-b/*")):
        recompress(path)
    assert hldata.ingest(old / "photos" / "card-b", old / "captured").samples == 1
    assert not mentions(old / "captured", "card-b")


def test_a_damaged_inventory_is_an_error(old):
    (old / "captured/.hldata/inventory.json").write_text("[{")
    with pytest.raises(hldata.HldataError, match=r"inventory\.json is damaged"):
        hldata.ingest(old / "photos" / "card-b", old / "captured")


def test_a_synthetic_release_grows_with_its_source(old):
    before, source = placed(old / "synthetic"), old / "photos" / "clean"
    save(source / "new.jpg", poster(1))
    (source / "0.jpg").rename(source / "renamed.jpg")
    hldata.synth(source, old / "synthetic")
    recompress(source / "1.jpg", source / "other.jpg")
    assert hldata.synth(source, old / "synthetic").samples == 8
    assert before.items() < placed(old / "synthetic").items() and not mentions(old / "synthetic", "1.jpg")


@pytest.mark.parametrize("name", ["synthetic", "drawn"])
def test_rendered_samples_replay_and_outlive_a_rerun(old, name):
    release = hldata.open(old / name)
    for sample_id, images in zip(release.samples["id"], release, strict=True):
        assert psnr(hldata.replay(release, sample_id), images.input) > 45  # Processors round differently.
    before = set(release.samples["input_sha256"])
    hldata.synth(old / "photos" / "clean" if name == "synthetic" else None, old / name, count=3)
    assert before <= set(hldata.open(old / name).samples["input_sha256"]) and hldata.verify(old / name)


@pytest.mark.parametrize("name", ["synthetic", "drawn"])
def test_further_variants_join_the_rendered_samples(old, name):
    before = hldata.open(old / name).samples
    hldata.synth(old / "photos" / "clean" if name == "synthetic" else None, old / name, variants=2)
    after = hldata.open(old / name).samples
    assert set(before["input_sha256"]) < set(after["input_sha256"]) and (after["variant"] == 1).any()
    assert set(before["target_sha256"]) == set(after["target_sha256"]) and hldata.verify(old / name)
    assert after["words"].isna().eq(name == "synthetic").all()


def test_a_run_restores_as_it_did(old):
    photo = old / "photos" / "card-a" / "IMG_0002.JPG"
    (written,) = hldata.restore(photo, old / "run", old / "out", device="cpu").written.values()
    now, then, untouched = (np.asarray(Image.open(path)) for path in (written, old / "restored.png", photo))
    assert psnr(now, then) > psnr(untouched, then) + 6  # Processors round differently.


def test_a_run_resumes_and_gains_its_record(old):
    assert "no record" in hldata.evaluate(old / "captured", run=old / "run", ocr="off")["notes"][-1]
    training = hldata.train_baseline(old / "synthetic", old / "run", steps=202, ocr="off", device="cpu")["training"]
    assert training["steps"] == 202 and training["losses"][0]["step"] < 200
    hldata.synth(old / "photos" / "clean", old / "test", split="0,0,1", size="96x64")
    with pytest.raises(hldata.HldataError, match="not held out"):
        hldata.evaluate(old / "test", run=old / "run", ocr="off")
