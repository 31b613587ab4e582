"""A source's pairs get the kind that they show, and its look-alikes one split."""

from collections import Counter

import cv2
import numpy as np
import pytest

import hldata
from helpers import SMALL, card, poster, save, shoot
from hldata.parallel import Workers
from hldata.sources.dataset import Item
from hldata.sources.walk import walk
from hldata.synthesis.groups import Glimpse, Pictured, clean_image, split_groups
from hldata.synthesis.own_pictures import share_out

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


def test_blur_of_a_part_and_a_bare_shift_are_not_glare(tmp_path):
    sharp = poster(0, SIZE)
    inputs = {"object": sharp.copy(), "depth": sharp.copy(), "shift": shoot(sharp, move=(2, 0))}
    inputs["object"][80:200, 100:220] = cv2.blur(sharp, (15, 1))[80:200, 100:220]
    inputs["depth"][:, 230:] = shoot(sharp, defocus=4)[:, 230:]
    inputs["glint"] = shoot(sharp, move=(2, 0), glare=(0.5, 0.5, 0.03))
    for name, image in inputs.items():
        save(tmp_path / f"set/sharp/{name}.png", sharp)
        save(tmp_path / f"set/blur/{name}.png", image)
    hldata.synth(tmp_path / "set", tmp_path / "out", size="native")
    release = hldata.open(tmp_path / "out")
    own = {
        row.source_file[5:-4]: row.kind
        for row in release.samples.itertuples()
        if np.array_equal(release[row.id].input, inputs[row.source_file[5:-4]])
    }
    assert own == {"object": "blur", "depth": "blur", "glint": "highlight"}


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


def groups_in(folder):
    pictured = [Pictured(Item(file), file.name, Glimpse.of(clean_image(Item(file)))) for file in walk(folder)]
    with Workers(1, None) as workers:
        return Counter(split_groups(pictured, workers).values())


def test_a_clip_is_known_though_something_passes_through_it(tmp_path):
    for n in range(4):
        frame = shoot(poster(0, (512, 384)), move=(6 * n, 0), zoom=1.2, gain=1 + n / 30, seed=n)
        save(tmp_path / f"{n}.jpg", cv2.circle(frame, (100 + 30 * n, 200), 35, (220, 170, 140), -1))
    assert groups_in(tmp_path) == {"0.jpg": 4}


def test_other_cards_in_one_place_on_one_desk_are_no_clip(tmp_path):
    desk = cv2.resize(card(size=(512, 384))[:, :56], (512, 384))
    for n in range(3):
        frame = desk.copy()
        frame[130:250, 170:340] = card(n, size=(220, 165), paper=(205, 200 - 60 * n, 185))[25:145, 25:195]
        save(tmp_path / f"{n}.png", frame)
    assert not groups_in(tmp_path)


def test_clips_of_dense_pages_are_known_and_told_apart(tmp_path):
    rng = np.random.default_rng(0)
    for clip, pitch in enumerate((16, 16, 25)):
        page = np.full((450, 600, 3), 235, np.uint8)
        for y in range(10, 450, pitch):
            words = ("".join(rng.choice(list("abcdefghiklmnoprstu"), rng.integers(2, 9))) for _ in range(25))
            cv2.putText(page, " ".join(words), (0, y), 0, pitch / 40, (20, 20, 20), 1, cv2.LINE_AA)
        for n in range(3):
            save(tmp_path / f"{clip}_{n}.jpg", page[9 * n :, 21 * n :][:384, :512])
    assert groups_in(tmp_path) == {"0_0.jpg": 3, "1_0.jpg": 3, "2_0.jpg": 3}


def test_near_copies_of_own_pictures_go_to_one_split(tmp_path):
    for n in range(4):
        picture = poster(n, (512, 384))
        save(tmp_path / f"whole/{n}.png", picture)
        save(tmp_path / f"small/{n}.jpg", cv2.resize(picture, SIZE, interpolation=cv2.INTER_AREA), quality=70)
        save(tmp_path / f"trimmed/{n}.png", picture[14:-6, 20:-6])
    with Workers(1, None) as workers:
        shared = share_out(tmp_path, (0.5, 0.25, 0.25), workers)
    copies = {split: list(Counter(path.stem for path in paths).values()) for split, paths in shared.items()}
    assert copies == {"train": [3, 3], "val": [3], "test": [3]}


def test_a_subject_keeps_its_id_and_split_at_another_size(tmp_path):
    save(tmp_path / "set/1.jpg", card(size=(2048, 1536)))
    frames = [{"size": "96x64"}, {}, {"size": "640x480"}, {"size": "700x100", "fit": "pad"}]
    for n, frame in enumerate(frames):
        hldata.synth(tmp_path / "set", tmp_path / str(n), severity="mild", **frame)
    assert (
        len({tuple(hldata.open(tmp_path / str(n)).samples.loc[0, ["id", "subject_id", "split"]]) for n in range(4)})
        == 1
    )


def test_synth_refuses_a_blur_that_a_deblurring_set_would_not_get(tmp_path):
    save(tmp_path / "set/sharp/1.png", poster(0))
    save(tmp_path / "set/blur/1.png", shoot(poster(0), defocus=3))
    with pytest.raises(hldata.HldataError, match="--variants"):
        hldata.synth(tmp_path / "set", tmp_path / "out", size="native", sigma=2)
    assert hldata.synth(tmp_path / "set", tmp_path / "out", size="native", sigma=2, variants=2).samples == 2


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
