"""A source's pairs get the kind that they show, and its look-alikes one split."""

import cv2
import numpy as np
import pytest

import hldata
from helpers import SMALL, card, poster, save, shoot

SIZE = (384, 288)


def test_a_pair_is_labelled_by_what_it_shows(tmp_path):
    glare = (0.5, 0.5)
    harms = {
        "glare": {"glare": glare},
        "defocus": {"defocus": 3},
        "shake": {"shake": 7, "move": (3, 2)},
        "both": {"glare": glare, "defocus": 3},
        "darker": {"gain": 0.7},
    }
    for n, (name, harm) in enumerate(harms.items()):
        save(tmp_path / f"set/sharp/{name}.png", poster(n, SIZE))
        save(tmp_path / f"set/blur/{name}.png", shoot(poster(n, SIZE), **harm))
    hldata.synth(tmp_path / "set", tmp_path / "out", size="native")
    release = hldata.open(tmp_path / "out")
    rows = release.samples.assign(name=release.samples["source_file"].str[5:-4])
    assert rows.groupby("name")["kind"].agg(" ".join).to_dict() == {
        "glare": "highlight blur highlight_blur",
        "defocus": "blur",
        "shake": "blur",
        "both": "highlight_blur blur",
        "darker": "blur",
    }
    own = rows.set_index("name").loc["defocus"]
    assert own["blur_radius"] == pytest.approx(3, abs=0.5) and own["glare_area"] == 0
    assert np.array_equal(release[own["id"]].input, shoot(poster(1, SIZE), defocus=3))
    assert all(np.array_equal(hldata.replay(release, each), release[each].input) for each in rows["id"])
    assert release.files.set_index("source_file")["reason"]["blur/darker.png"] == "no_glare"


def test_a_clips_frames_share_a_split_and_cards_of_one_template_do_not(tmp_path):
    for clip in range(2):
        for n in range(5):
            frame = shoot(
                poster(clip, (512, 384)), move=(14 * n - 28, 5 * n), turn=1.5 * n, zoom=1.3 + 0.02 * n, seed=n
            )
            save(tmp_path / f"set/clip{clip}_{n}.jpg", cv2.resize(frame, SIZE, interpolation=cv2.INTER_AREA))
    for n in range(4):
        save(tmp_path / f"set/cards_{n}.jpg", card(n, size=SIZE))
    hldata.synth(tmp_path / "set", tmp_path / "out", split="0.4,0.3,0.3", **SMALL)
    samples = hldata.open(tmp_path / "out").samples
    by_name = samples.groupby(samples["source_file"].str[:5])
    assert by_name["split_group"].nunique().to_dict() == {"cards": 0, "clip0": 1, "clip1": 1}
    assert by_name["split_group"].count()[["clip0", "clip1"]].eq(15).all()
    assert by_name["split"].nunique()[["clip0", "clip1"]].eq(1).all()
    assert hldata.verify(tmp_path / "out")


def test_a_subject_keeps_its_id_and_split_at_another_size(tmp_path):
    save(tmp_path / "set/1.jpg", card(size=(2048, 1536)))
    frames = [{"size": "96x64"}, {}, {"size": "640x480"}, {"size": "700x100", "fit": "pad"}]
    for n, frame in enumerate(frames):
        hldata.synth(tmp_path / "set", tmp_path / str(n), severity="mild", **frame)
    assert (
        len({tuple(hldata.open(tmp_path / str(n)).samples.loc[0, ["id", "subject_id", "split"]]) for n in range(4)})
        == 1
    )


@pytest.mark.parametrize("options", [{"fit": "pad"}, {"size": "native"}, {"layout": "sd1"}, {"repair": True}])
def test_synth_refuses_what_drawing_would_ignore(tmp_path, options):
    with pytest.raises(hldata.HldataError, match=f"--{next(iter(options))}"):
        hldata.synth(out=tmp_path / "out", count=1, **options)


def test_synth_refuses_to_split_a_source_that_has_its_splits(drawn, tmp_path):
    with pytest.raises(hldata.HldataError, match="splits of its own"):
        hldata.synth(drawn.path, tmp_path / "out", split="1,0,0")


@pytest.mark.parametrize(
    ("kind", "options"), [("blur", {"size": "96x64"}), ("blur", {"severity": "mild"}), ("highlight", {"sigma": 2})]
)
def test_degrade_refuses_what_it_would_ignore(kind, options):
    with pytest.raises(hldata.HldataError, match=next(iter(options))):
        hldata.Degrade(kind, **options)


def test_degrade_and_synth_mean_one_blur_by_sigma(tmp_path):
    save(tmp_path / "set/1.png", poster(0))
    hldata.synth(tmp_path / "set", tmp_path / "out", size="native", sigma=2)
    assert np.array_equal(hldata.Degrade("blur", sigma=2)(poster(0)), hldata.open(tmp_path / "out")[1].input)
