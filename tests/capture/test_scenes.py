"""What ingest makes of a scene."""

import cv2
import numpy as np
import pytest

import hldata
from helpers import blob, card, linear, save, shoot, srgb, surface
from hldata.checks.pairs import measure_pair
from hldata.imaging.metrics import psnr
from hldata.synthesis.shoot import simulate_shoot

LEFT, RIGHT, TOP, BOTTOM = (0.3, 0.5), (0.7, 0.5), (0.5, 0.28), (0.5, 0.75)


def ingest(tmp_path, shots, **options):
    for name, pixels in shots.items():
        save(tmp_path / "photos" / f"{name}.jpg", pixels)
    hldata.ingest(tmp_path / "photos", tmp_path / "out", **options)
    return hldata.open(tmp_path / "out")


def outcomes(release):
    """By file: the kind of a sample, `reference`, or the reason for rejection."""
    files = release.files.set_index("source_file")
    found = files["reason"].where(files["status"] == "rejected", files["status"]).to_dict()
    found |= release.samples.set_index("source_file")["kind"].fillna("unknown").to_dict()
    return {name.rsplit(".", 1)[0]: outcome for name, outcome in found.items()}


def scenes(release):
    return sorted(
        sorted(name.rsplit(".", 1)[0] for name in names)
        for _, names in release.files.groupby("scene_id")["source_file"]
    )


def with_finger(image, colour):
    covered = cv2.ellipse(np.zeros(image.shape[:2]), ((130, 330), (420, 90), 20), 1, -1)
    covered = cv2.GaussianBlur(covered, (0, 0), 4)[..., None]
    return (image * (1 - covered) + covered * colour).astype(np.uint8)


def test_a_simulated_shoot(tmp_path):
    truth = simulate_shoot(tmp_path / "photos", 4, seed=1)
    release = ingest(tmp_path, {})
    assert outcomes(release) == {name[:-4]: what.replace("clean", "reference") for name, (_, what) in truth.items()}
    assert [len(scene) for scene in scenes(release)] == [6] * 4
    for images in release:
        flaws = measure_pair(images.input, images.target)
        assert images.input.shape == (352, 512, 3) and flaws.shift < 0.15 and flaws.tone < 1.2


@pytest.mark.parametrize("folder", ["", "card/"])
def test_each_fault_has_its_reason(tmp_path, folder):
    shots = {
        "highlight": shoot(card(), glare=LEFT, gain=0.8, move=(1, 0.5)),
        "subject_moved": shoot(card(shift=(12, 7)), glare=TOP),
        "reference": shoot(card()),
        "shake": shoot(card(), shake=11),
        "blur": shoot(card(), defocus=4, gain=1.1),
        "occluded": with_finger(shoot(card(), glare=RIGHT), (190, 135, 110)),
        "highlight_blur": shoot(card(), glare=BOTTOM, defocus=3),
        "washed_out": shoot(card(), glare=(0.48, 0.52, 0.24, 6)),
        "no_degradation": shoot(card(), gain=0.6, move=(-1, 1)),
    }
    release = ingest(tmp_path, {f"{folder}{n}": pixels for n, pixels in enumerate(shots.values())})
    assert outcomes(release) == {f"{folder}{n}": what for n, what in enumerate(shots)}
    blur = release.samples.set_index("kind").loc["blur"]
    assert (blur["blur_radius"], blur["grade"], blur["glare_area"]) == (
        pytest.approx(4 * 512 / 768, abs=0.3),
        "moderate",
        0,
    )
    hldata.ingest(tmp_path / "photos", tmp_path / "out", keep_shake=True)
    assert outcomes(hldata.open(tmp_path / "out"))[f"{folder}3"] == "blur"


@pytest.mark.parametrize("colour", [(90, 58, 42), (235, 190, 165), (30, 30, 35)])
def test_any_hand_or_glove_is_seen(tmp_path, colour):
    shots = {"1": shoot(card()), "2": shoot(card(), glare=TOP), "3": with_finger(shoot(card(), glare=RIGHT), colour)}
    assert outcomes(ingest(tmp_path, shots)) == {"1": "reference", "2": "highlight", "3": "occluded"}


def test_white_paper_is_not_glare_and_a_shadow_is_not_a_hand(tmp_path):
    white = card(paper=(255, 255, 255))
    shadow = srgb(linear(white) * (1 - 0.6 * blob(white.shape, 0.7, 0.7)))
    shots = {"1": shoot(shadow, glare=LEFT, gain=0.7), "2": shoot(white)}
    assert outcomes(ingest(tmp_path, shots)) == {"1": "highlight", "2": "reference"}


def test_without_a_clean_shot_a_scene_is_unlabelled_or_fused(tmp_path):
    places = (LEFT, RIGHT, TOP, BOTTOM)
    shots = {f"card/{n}": shoot(card(), glare=place, gain=0.8 + n / 10, move=(n, -n)) for n, place in enumerate(places)}
    release = ingest(tmp_path, shots | {"card/4": shoot(card(), glare=TOP, shake=11), "lone": surface(2)})
    assert release.samples[["target", "mask", "reference_kind"]].isna().all(axis=None)
    assert outcomes(release) == dict.fromkeys(shots, "highlight") | {"card/4": "shake", "lone": "unknown"}
    by_name = release.samples.set_index("source_file")["id"]
    assert measure_pair(*(release[by_name[f"card/{n}.jpg"]].input for n in (0, 3))).shift < 0.1
    fused = ingest(tmp_path, {}, fuse=True)
    assert list(fused.samples["reference_kind"].fillna("none").sort_values()) == ["fused"] * 4 + ["none"]
    row = fused.samples.set_index("source_file").loc["card/2.jpg"]
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    truth = cv2.warpPerspective(shoot(card(), move=(2, -2)), row["warp"].reshape(3, 3), (512, 352), flags=flags)
    assert psnr(cv2.blur(fused[row["id"]].target, (5, 5)), cv2.blur(truth, (5, 5))) > 36


def test_a_name_settles_the_reference(tmp_path):
    shots = {"unclean": shoot(card()), "x_GT": shoot(card(), gain=0.5), "refined": shoot(card(), glare=TOP)}
    assert outcomes(ingest(tmp_path, shots)) == {
        "x_GT": "reference",
        "unclean": "no_degradation",
        "refined": "highlight",
    }


def test_a_stranger_in_a_scenes_folder_is_rejected(tmp_path):
    shots = {"a/1": shoot(card()), "a/2": shoot(card(), glare=TOP), "a/3": surface(2, (768, 576))}
    assert outcomes(ingest(tmp_path, shots))["a/3"] == "unaligned"


@pytest.mark.parametrize("colours", [{}, {"paper": (35, 35, 45), "ink": (225, 225, 225)}])
@pytest.mark.parametrize("order", [range(6), (4, 1, 3, 0, 5, 2)])
def test_cards_of_one_template_stay_apart(tmp_path, order, colours):
    shots = [
        shoot(card(seed, **colours), **spoilt) for seed in (1, 2) for spoilt in ({"glare": RIGHT}, {}, {"defocus": 3})
    ]
    release = ingest(tmp_path, {f"100APPLE/{n}": pixels for n, pixels in zip(order, shots, strict=True)})
    names = [f"100APPLE/{n}" for n in order]
    assert scenes(release) == sorted([sorted(names[:3]), sorted(names[3:])])
    assert release.samples["subject_id"].nunique() == 2


def test_a_subject_shot_again_is_recognised(tmp_path):
    subjects = [card(1), surface(5, (768, 576)), card(2), card(1, shift=(40, -30))]
    for n, (subject, glare) in enumerate((subject, glare) for subject in subjects for glare in (None, LEFT)):
        save(tmp_path / "photos" / f"IMG_{(9997 + n) % 9999:04}.JPG", shoot(subject, glare=glare), taken=10 * n)
    samples = ingest(tmp_path, {}).samples.set_index("source_file")
    first, again = samples.loc["IMG_9998.JPG"], samples.loc["IMG_0005.JPG"]
    assert (samples["scene_id"].nunique(), samples["subject_id"].nunique()) == (4, 3)
    assert first["subject_id"] == again["subject_id"]


@pytest.mark.parametrize(("tagged", "orientation"), [(0, 6), (1, 8), (0, 3)])
def test_one_shot_tagged_as_rotated_is_still_paired(tmp_path, tagged, orientation):
    for n, glare in enumerate((None, LEFT, RIGHT)):
        save(
            tmp_path / "photos" / f"{n}.jpg", shoot(card(), glare=glare), orientation=orientation if n == tagged else 1
        )
    release = ingest(tmp_path, {})
    assert outcomes(release) == {"0": "reference", "1": "highlight", "2": "highlight"}
    upright = cv2.resize(card(), (512, 384), interpolation=cv2.INTER_AREA)
    assert cv2.matchTemplate(upright, release[0].target[8:-8, 8:-8], cv2.TM_CCOEFF_NORMED).max() > 0.9


def test_hand_held_shots_are_paired_without_an_invented_border(tmp_path):
    big = card(size=(1152, 864))
    shots = {
        "1": shoot(big),
        "2": shoot(big, glare=LEFT, move=(45, -30), turn=4),
        "3": shoot(big, defocus=6, move=(-35, 20), zoom=1.06),
    }
    release = ingest(tmp_path, shots)
    assert outcomes(release) == {"1": "reference", "2": "highlight", "3": "blur"}
    for warp, images in zip(release.samples["warp"], release, strict=True):
        outline = cv2.perspectiveTransform(np.float32([[[0, 0], [511, 0], [511, 351], [0, 351]]]), warp.reshape(3, 3))
        assert outline.min() >= -0.5 and (outline.max(axis=1) <= (1151.5, 863.5)).all()
        assert measure_pair(images.input, images.target).shift < 0.1


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({"size": "native"}, (574, 765)),
        ({"fit": "pad"}, (352, 512)),
        ({"fit": "stretch", "size": "300x300"}, (300, 300)),
    ],
)
def test_sizes_and_fits(tmp_path, options, shape):
    (images,) = ingest(tmp_path, {"1": shoot(card()), "2": shoot(card(), glare=LEFT, move=(3, 2))}, **options)
    assert images.input.shape[:2] == images.target.shape[:2] == images.mask.shape == shape
    assert (
        psnr(images.input, images.target, ~cv2.dilate(images.mask.astype(np.uint8), None, iterations=25).astype(bool))
        > 33
    )


def test_small_text_gets_a_warning(tmp_path):
    shots = {"1": shoot(card()), "2": shoot(card(), glare=LEFT)}
    assert ingest(tmp_path, shots).files["reason"].isna().all()
    assert "small_text" in set(ingest(tmp_path, {}, size="128x88").files["reason"])
    assert "too small to read" in ingest(tmp_path / "lone", {"1": shots["1"]}, size="128x88").files["message"][0]


@pytest.mark.parametrize("options", [{}, {"fuse": True}, {"size": "native"}])
def test_pictures_of_nothing_stop_nothing(tmp_path, options):
    rng, shape = np.random.default_rng(0), (400, 600, 3)
    pictures = [np.full(shape, level, np.uint8) for level in (0, 1, 128, 254, 255)]
    pictures += [rng.integers(0, 256, size, np.uint8) for size in (shape, shape, (33, 900, 3), (900, 40, 3))]
    pictures += [shoot(np.full(shape, 60, np.uint8), glare=place) for place in (LEFT, RIGHT)]
    shots = {f"{folder}{n}{'_gt' * (n == 2)}": pixels for folder in ("", "a/") for n, pixels in enumerate(pictures)}
    for name, pixels in shots.items():
        save(tmp_path / "photos" / f"{name}.jpg", pixels, comment=name)
    release = ingest(tmp_path, {}, **options)
    assert len(release.files) == len(shots)
    assert release.samples["match"].dropna().gt(0.18).all()


@pytest.mark.parametrize("paper", [(205, 200, 185), (170, 120, 90)])
def test_the_same_glare_twice_does_not_outvote_the_clean_shot(tmp_path, paper):
    clean = card(paper=paper)
    shots = {"1": shoot(clean), "2": shoot(clean, glare=LEFT), "3": shoot(clean, glare=LEFT, move=(2, 1), seed=1)}
    assert outcomes(ingest(tmp_path, shots)) == {"1": "reference", "2": "highlight", "3": "highlight"}


def test_a_folder_of_references_serves_the_folder_beside_it(tmp_path):
    shots = {"gt/a": shoot(card()), "input/a": shoot(card(), glare=LEFT), "input/b": shoot(card(), glare=TOP)}
    assert outcomes(ingest(tmp_path, shots)) == {"gt/a": "reference", "input/a": "highlight", "input/b": "highlight"}


def test_lone_photos_stay_lone(tmp_path):
    shots = {f"pile/{n}": surface(n) for n in range(12)}
    assert outcomes(ingest(tmp_path, shots, fuse=True)) == dict.fromkeys(shots, "unknown")


def test_a_small_copy_is_not_enlarged_to_its_scene(tmp_path):
    shots = {"1_gt": shoot(card()), "2": shoot(card(), glare=TOP), "3": shoot(card(size=(384, 288)), glare=LEFT)}
    assert outcomes(ingest(tmp_path, shots, size="native")) == {"1_gt": "reference", "2": "highlight", "3": "too_small"}


def test_a_clean_shot_of_the_moved_subject_does_not_lead(tmp_path):
    places = (LEFT, RIGHT, TOP)
    shots = {f"a/{n}": shoot(card(), glare=place) for n, place in enumerate(places)}
    found = outcomes(ingest(tmp_path, shots | {"a/3": shoot(card(shift=(12, 7)))}))
    assert found == dict.fromkeys(shots, "highlight") | {"a/3": "subject_moved"}
