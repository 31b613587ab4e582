import json
import shutil
from collections import Counter

import cv2
import numpy as np
import pytest
from scipy import ndimage

import hldata
from helpers import card, contents, save, shoot, surface
from hldata.checks.pairs import measure_pair
from hldata.imaging.metrics import psnr
from hldata.synthesis.surfaces.lettering import _built_in


def strip(seed, glare=(0.5, 0.5), side=128):
    clean = surface(seed, (side, side))
    mask = np.zeros_like(clean)
    cv2.circle(mask, (int(glare[0] * side), int(glare[1] * side)), side // 12, (255, 255, 255), -1)
    return np.hstack([clean, cv2.add(clean, mask // 2), mask])


def synth(source, out, **options):
    hldata.synth(source, out, **{"size": "128x88"} | options)
    return hldata.open(out)


def test_strips_become_the_papers_three_kinds(tmp_path):
    panels = strip(0)
    save(tmp_path / "SD1/train/a/1.png", np.dstack([panels, np.full(panels.shape[:2], 200, np.uint8)]))
    release = synth(tmp_path / "SD1", tmp_path / "out", sigma=2)
    assert list(release.samples["kind"]) == ["highlight", "blur", "highlight_blur"]
    top = round(release.samples["warp"][0][5])
    clean, shiny, mask = np.hsplit(panels[top : top + 88], 3)
    for images, source in zip(release, (shiny, clean, shiny), strict=True):
        assert np.array_equal(images.target, clean)
        assert np.array_equal(images.mask, (mask[..., 0] > 127) & (source is shiny))
    assert np.array_equal(release[0].input, shiny)
    for n, source in ((1, clean), (2, shiny)):
        assert np.abs(release[n].input - ndimage.gaussian_filter(source.astype(float), (2, 2, 0))).max() <= 2
    assert release.info["sources"][0]["name"] == "SD1"


def test_held_out_split_is_kept_and_leaks_are_left_out(tmp_path):
    for n in range(14):
        save(tmp_path / f"set/train/{n}.png", strip(n))
    save(tmp_path / "set/val/0.png", strip(20))
    save(tmp_path / "set/val/1.png", strip(3, glare=(0.3, 0.5)))
    release = synth(tmp_path / "set", tmp_path / "out", split="0.6,0.3,0.1")
    splits = release.samples.groupby("source_file")["split"].first()
    assert set(splits[splits == "test"].index) == {"val/0.png", "val/1.png"}
    assert {"train", "val"} == set(splits.filter(like="train/"))
    left_out = release.files.query("status == 'rejected'")
    assert left_out.set_index("source_file")["reason"].to_dict() == {"train/3.png": "leak"}


def test_glare_outside_the_crop_is_not_a_highlight(tmp_path):
    panels = strip(0, glare=(9, 9))
    save(tmp_path / "set/none.png", panels)
    panels[-2:, 128:130] = panels[-2:, 256:258] = 255
    panels[:80, :128] = panels[:80, 128:256] = np.random.default_rng(0).integers(0, 255, (80, 128, 3))
    panels[80:-2, :256] = 90
    save(tmp_path / "set/edge.png", panels)
    release = synth(tmp_path / "set", tmp_path / "out", size="128x32", layout="sd1")
    for images, kind in zip(release, release.samples["kind"], strict=True):
        assert images.mask.any() == ("highlight" in kind)
    assert release.files.set_index("source_file")["reason"]["none.png"] == "no_glare"


def test_bad_items_are_named_and_do_not_stop_the_batch(tmp_path):
    for name, size in (
        ("input/1", 200),
        ("gt/1", 200),
        ("input/2", 200),
        ("gt/2", 240),
        ("input/3", 64),
        ("gt/3", 64),
        ("gt/4", 200),
    ):
        save(
            tmp_path / f"set/{name}.png", shoot(card(size=(size, size)), glare=(0.5, 0.5) if "input" in name else None)
        )
    (tmp_path / "set/input/4.png").write_bytes(b"broken")
    release = synth(tmp_path / "set", tmp_path / "out")
    files = release.files.set_index("source_file")
    assert [files["reason"].get(f"input/{n}.png") for n in (2, 3, 4)] == ["unequal_sizes", "too_small", "unreadable"]
    assert "is 200x200; expected 240x240" in files["message"]["input/2.png"]
    assert (len(files), len(release), release[0].mask[44, 64]) == (8, 3, True)
    save(tmp_path / "strips/1.png", card(size=(400, 128)))
    with pytest.raises(hldata.HldataError, match="400x128; expected three square panels, 384x128"):
        synth(tmp_path / "strips", tmp_path / "none", layout="sd1")
    assert not (tmp_path / "none").exists()


def test_repair_aligns_and_tone_matches(tmp_path):
    save(tmp_path / "set/a_gt.png", card())
    save(tmp_path / "set/a.png", shoot(card(), glare=(0.4, 0.5), gain=0.7, move=(3, -2)))
    as_is, repaired = (
        synth(tmp_path / "set", tmp_path / str(repair), size="512x352", repair=repair)[0] for repair in (False, True)
    )
    before, after = measure_pair(as_is.input, as_is.target), measure_pair(repaired.input, repaired.target)
    assert before.shift == pytest.approx(np.hypot(3, 2) * 512 / 768, abs=0.1) and before.tone > 10
    assert after.shift < 0.1 and after.tone < 1


def test_count_draws_a_recorded_subset_that_only_grows(tmp_path):
    for n in range(8):
        save(tmp_path / f"set/{n}.png", surface(n, (160, 120)))
    few, more = (synth(tmp_path / "set", tmp_path / str(count), count=count, variants=2) for count in (3, 5))
    assert (len(few), len(more)) == (18, 30)
    assert set(few.samples["input"]) < set(more.samples["input"])
    assert Counter(few.files["status"]) == {"input": 3, "skipped": 5}


def test_bytes_depend_on_the_seed_alone(tmp_path):
    for n in range(5):
        save(tmp_path / f"a/set/{n}.png", surface(n, (160, 120)))
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    one, two = (synth(tmp_path / name / "set", tmp_path / name / "out", workers=n) for n, name in ((1, "a"), (2, "b")))
    assert contents(one.path) == contents(two.path)
    assert str(tmp_path) not in json.dumps(one.info)
    assert set(synth(tmp_path / "a/set", tmp_path / "c", seed=1).samples["input"]).isdisjoint(one.samples["input"])


@pytest.mark.parametrize("options", [{}, {"blur": "gaussian"}, {"fit": "pad", "size": "300x100"}])
def test_every_row_replays(tmp_path, options):
    save(tmp_path / "clean/1.png", surface(1, (160, 120)))
    save(tmp_path / "strips/1.png", strip(1))
    for source in (tmp_path / "clean", tmp_path / "strips", *([] if "fit" in options else [None])):
        release = synth(source, tmp_path / f"out-{source and source.name}", count=1, variants=2, **options)
        for sample_id, images in zip(release.samples["id"], release, strict=True):
            assert np.array_equal(hldata.replay(release, sample_id), images.input)


def test_a_release_as_source_keeps_subjects_splits_and_words(drawn, tmp_path):
    made = synth(drawn.path, tmp_path / "out", size="256x176").samples.groupby("subject_id").first()
    given = drawn.samples.groupby("subject_id").first()
    assert made["split"].equals(given["split"])
    assert [word["text"] for word in made["words"].iloc[0]] == [word["text"] for word in given["words"].iloc[0]]


@pytest.mark.parametrize(
    ("severity", "low", "high"),
    [("glint", 0, 0.02), ("mild", 0.02, 0.08), ("moderate", 0.08, 0.25), ("severe", 0.25, 0.75)],
)
def test_rendered_glare_has_its_severity_and_stays_in_its_mask(tmp_path, severity, low, high):
    release = synth(None, tmp_path / "out", count=8, severity=severity, blur="gaussian", size="256x176")
    for images in map(release.__getitem__, range(0, 24, 3)):
        assert low < images.mask.mean() <= high
        assert np.array_equal(images.input[~images.mask], images.target[~images.mask])
        assert (images.input >= images.target).all() and psnr(images.input, images.target, images.mask) < 32


def test_the_camera_neither_shifts_nor_tones_an_image(drawn):
    for kind, images in zip(drawn.samples["kind"], drawn, strict=True):
        if kind == "highlight":
            assert psnr(images.input, images.target, ~images.mask) > 33
            assert abs(np.mean(images.input[~images.mask] - images.target[~images.mask].astype(float))) < 0.5


def test_word_boxes_hold_their_ink(drawn):
    for images, words in list(zip(drawn, drawn.samples["words"], strict=True))[::3]:
        assert len(words) >= 1
        for word in words:
            left, top, right, bottom = np.rint(word["box"]).astype(int)
            assert np.ptp(images.target[top:bottom, left:right].mean(axis=-1)) > 20, word


def test_own_words_and_fonts(tmp_path):
    (words := tmp_path / "words.txt").write_text("\ufeffПривет\r\n\r\nκόσμος\r\n", encoding="utf-8")
    release = synth(None, tmp_path / "out", count=4, size="256x176", words=words, fonts=_built_in("serif")[0])
    assert {"привет", "κόσμος"} <= {word["text"].lower() for row in release.samples["words"] for word in row}
    words.write_text("名片", encoding="utf-8")
    with pytest.raises(hldata.HldataError, match="No font can draw '名片'"):
        synth(None, tmp_path / "out", words=words)


def test_degradations_fit_into_albumentations():
    from hldata.baseline.augment import A

    def draws(seed):
        pipeline = A.Compose([A.Lambda(image=hldata.Degrade("highlight", seed=seed, blur="gaussian"))])
        return [pipeline(image=surface(0))["image"] for _ in range(2)]

    first, second = draws(1)
    assert (first >= surface(0)).all() and not np.array_equal(first, second)
    assert np.array_equal(draws(1)[1], second)


def test_strips_in_the_wrong_order_are_refused(tmp_path):
    clean, shiny, mask = np.hsplit(strip(0), 3)
    save(tmp_path / "set/1.png", np.hstack([shiny, clean, mask]))
    with pytest.raises(hldata.HldataError, match="first panel is the brighter"):
        synth(tmp_path / "set", tmp_path / "out")


def test_a_grown_source_replaces_its_release_but_a_namesake_does_not(tmp_path):
    for n, owner in enumerate("ab"):
        save(tmp_path / owner / "data/1.png", surface(n, (160, 120)))
    synth(tmp_path / "a/data", tmp_path / "out")
    save(tmp_path / "a/data/2.png", surface(2, (160, 120)))
    assert len(synth(tmp_path / "a/data", tmp_path / "out")) == 6
    with pytest.raises(hldata.HldataError, match="another source"):
        synth(tmp_path / "b/data", tmp_path / "out")
