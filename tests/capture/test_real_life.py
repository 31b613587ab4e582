"""What real shoots hold beside glare and blur."""

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageEnhance, ImageFilter

import hldata
from helpers import blob, card, linear, poster, save, shoot, srgb, surface
from hldata.checks.pairs import measure_pair

LEFT, RIGHT, TOP = (0.3, 0.5), (0.7, 0.5), (0.5, 0.28)


def ingest(tmp_path, shots, **options):
    for n, (name, pixels) in enumerate(shots.items()):
        save(tmp_path / "photos" / f"{name}.jpg", pixels, taken=5 * n)
    return hldata.ingest(tmp_path / "photos", tmp_path / "out", workers=1, **options)


def ledger(tmp_path):
    files = hldata.open(tmp_path / "out").files
    return files.set_index(files["source_file"].str.removesuffix(".jpg"))


def statuses(tmp_path):
    return ledger(tmp_path)["status"].to_dict()


def decide(tmp_path, *rows):
    (tmp_path / "out" / "decisions.csv").write_text("\n".join(["source_file,decision,scene", *rows]))
    ingest(tmp_path, {})


def views(clean):
    return [shoot(clean), shoot(clean, glare=LEFT, seed=1), shoot(clean, glare=RIGHT, move=(2, 1), seed=2)]


@pytest.mark.parametrize("name", ["IMG_0001-edited", "IMG_E0001", "img_0001~2"])
def test_an_edited_copy_is_a_duplicate(tmp_path, name):
    shots = {f"IMG_000{n}": view for n, view in enumerate(views(card()), 1)}
    edited = ImageEnhance.Contrast(Image.fromarray(shots["IMG_0001"])).enhance(1.25).filter(ImageFilter.UnsharpMask(3))
    save(tmp_path / "photos" / f"{name}.jpg", np.array(edited), taken=0)
    ingest(tmp_path, shots)
    assert statuses(tmp_path) == {"IMG_0001": "reference", "IMG_0002": "input", "IMG_0003": "input", name: "duplicate"}


def test_another_exposure_is_no_copy_whatever_its_name(tmp_path):
    ingest(tmp_path, {"a": shoot(card()), "a-edited": shoot(card(), glare=LEFT)})
    assert statuses(tmp_path) == {"a": "reference", "a-edited": "input"}


def test_a_printed_time_is_neither_glare_nor_other_print(tmp_path):
    shots = dict(enumerate([*views(card()), shoot(card(), move=(-3, 2), seed=3)]))
    for n, pixels in shots.items():
        cv2.putText(pixels, f"2030-01-01 10:00:{17 * n:02}", (430, 550), 0, 0.8, (255, 255, 255), 2, cv2.LINE_AA)
    ingest(tmp_path, shots)
    assert sorted(hldata.open(tmp_path / "out").samples["source_file"]) == ["1.jpg", "2.jpg"]


@pytest.mark.parametrize("turns", [0, 1])
def test_a_lamps_flicker_is_not_glare(tmp_path, turns):
    def banded(phase):
        return srgb(linear(card()) * (1 + 0.17 * np.sin(np.linspace(phase, phase + 10 * np.pi, 576)))[:, None, None])

    shots = [shoot(banded(2.1 * n), glare=place, seed=n) for n, place in enumerate((None, LEFT, RIGHT, None))]
    ingest(tmp_path, {n: np.rot90(pixels, turns) for n, pixels in enumerate(shots)}, size="native")
    samples = hldata.open(tmp_path / "out").samples
    assert sorted(samples["source_file"]) == ["1.jpg", "2.jpg"] and samples["target"].notna().all()


def test_a_shot_that_is_half_in_focus_is_no_reference(tmp_path):
    sharp, soft = shoot(card()), shoot(card(), defocus=4)
    top = (np.arange(len(sharp)) < 0.55 * len(sharp))[:, None, None]
    ingest(tmp_path, {"1": np.where(top, sharp, soft), "2": np.where(top, soft, sharp)})
    assert "reference" not in statuses(tmp_path).values()


def test_a_shadow_in_a_spoiled_shot_does_not_unseat_the_reference(tmp_path):
    rows, columns = np.indices(card().shape[:2])
    shade = 1 - 0.5 / (1 + np.exp((rows + columns - 330) / 25))
    shaded = srgb(linear(card()) * shade[..., None])
    others = {"2": shoot(card(), glare=(0.6, 0.7, 0.06)), "3": shoot(card(), defocus=3)}
    ingest(tmp_path, {"0": shoot(card()), "1": shoot(shaded, glare=RIGHT)} | others)
    assert statuses(tmp_path) == {"0": "reference", "1": "input", "2": "input", "3": "input"}


def test_filled_in_copies_of_a_form_are_other_subjects(tmp_path):
    def form(seed):
        pixels, rng = np.full((480, 640, 3), (215, 210, 195), np.uint8), np.random.default_rng(seed)
        for line, label in enumerate(("Tenant", "House", "Floor", "Meter", "Reading", "Signed")):
            cv2.rectangle(pixels, (200, 70 + 62 * line), (600, 115 + 62 * line), (0, 0, 0), 2)
            for text, x in ((label, 40), ("".join(rng.choice(list("ABDEHKMPRSTW"), 11)), 212)):
                cv2.putText(pixels, text, (x, 100 + 62 * line), 0, 0.7, (20, 20, 80), 1, cv2.LINE_AA)
        return shoot(pixels, move=rng.uniform(-2, 2, 2), seed=seed)

    ingest(tmp_path, {n: form(n) for n in range(8)})
    assert ledger(tmp_path)["subject_id"].nunique() == 8


def test_a_bowed_page_is_aligned_and_not_called_moved(tmp_path):
    rows, columns = np.indices(card().shape[:2]).astype(np.float32)
    bowed = cv2.remap(card(), columns, rows + 2 * np.sin(columns / 170), cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)
    ingest(tmp_path, {"1": shoot(card()), "2": shoot(bowed, glare=TOP)})
    release = hldata.open(tmp_path / "out")
    pair = release[release.samples["id"][0]]
    assert measure_pair(pair.input, pair.target).shift < 0.2


def test_shots_are_split_off_into_a_new_scene_of_the_same_subject(tmp_path):
    ingest(tmp_path, dict(enumerate([*views(card()), shoot(card(), glare=TOP)])))
    before = ledger(tmp_path)
    decide(tmp_path, "2.jpg,move,new", "3.jpg,move,New")
    after = ledger(tmp_path)
    assert after["scene_id"]["0"] == after["scene_id"]["1"] == before["scene_id"]["0"]
    assert after["scene_id"]["2"] == after["scene_id"]["3"] != before["scene_id"]["0"]
    assert after[["subject_id", "split"]].equals(before[["subject_id", "split"]])


def test_a_rejection_keeps_its_first_reason_and_its_place(tmp_path):
    covered = shoot(card(), glare=LEFT)
    cv2.line(covered, (767, 300), (520, 300), (90, 58, 42), 70)
    ingest(tmp_path, dict(enumerate([*views(card()), covered])))
    decide(tmp_path, "3.jpg,reject,")
    row = ledger(tmp_path).loc["3"]
    assert row["reason"] == "occluded"
    assert list(row["region"]) == pytest.approx([485, 265, 768, 335], abs=30)


def test_judging_again_changes_nothing_by_itself(tmp_path):
    ingest(tmp_path, dict(enumerate([*views(card()), surface(3, (768, 576))])))
    before = hldata.open(tmp_path / "out").samples
    ingest(tmp_path, {}, rejudge=True, force=True)
    assert hldata.open(tmp_path / "out").samples.equals(before)


def test_the_check_finds_a_target_that_is_soft_or_has_glare():
    sharp = shoot(card())
    assert measure_pair(shoot(card(), glare=LEFT), sharp).faults == []
    assert "soft_target" in measure_pair(sharp, shoot(card(), defocus=4)).faults
    assert "brighter_target" in measure_pair(shoot(card(), glare=LEFT), shoot(card(), glare=RIGHT)).faults


def test_an_original_takes_the_place_of_its_edited_copy(tmp_path):
    clean, glared, _ = views(card())
    edited = np.array(ImageEnhance.Contrast(Image.fromarray(clean)).enhance(1.25))
    ingest(tmp_path, {"IMG_0001-edited": edited, "IMG_0002": glared})
    ingest(tmp_path, {"IMG_0001": clean}, force=True)
    assert statuses(tmp_path) == {"IMG_0001": "reference", "IMG_0002": "input", "IMG_0001-edited": "duplicate"}


def test_a_jpeg_made_from_a_heic_is_its_duplicate(tmp_path):
    (tmp_path / "photos").mkdir()
    for n, pixels in enumerate(views(card(size=(384, 288)))):
        pillow_heif.from_pillow(Image.fromarray(pixels)).save(heic := tmp_path / "photos" / f"{n}.heic", quality=80)
        save(heic.with_suffix(".jpg"), np.asarray(pillow_heif.open_heif(heic)))
    ingest(tmp_path, {}, size="native")
    assert sorted(statuses(tmp_path).values()) == ["duplicate"] * 3 + ["input"] * 2 + ["reference"]


def test_sheets_of_one_layout_are_paired_each_with_itself(tmp_path):
    def sheet(seed):
        pixels, rng = np.full((480, 640, 3), 185, np.uint8), np.random.default_rng(seed)
        for y in range(60, 440, 36):
            words = " ".join("".join(rng.choice(list("abdeghkmnoprst"), rng.integers(3, 7))) for _ in range(5))
            cv2.putText(pixels, words, (50, y), 0, 0.9, (30, 30, 30), 2, cv2.LINE_AA)
        return pixels

    for number in range(3):
        for n, pixels in enumerate(views(sheet(number))):
            save(tmp_path / "photos" / f"{n}-{number}.jpg", pixels, quality=65)
    ingest(tmp_path, {})
    scenes = ledger(tmp_path).groupby("scene_id").groups.values()
    assert sorted(map(sorted, scenes)) == [[f"{n}-{number}" for n in range(3)] for number in range(3)]
    assert hldata.open(tmp_path / "out").samples["target"].notna().sum() == 6


def test_glare_beside_the_siblings_shadows_is_still_glare(tmp_path):
    shade = 1 - 0.45 / (1 + np.exp((np.arange(768) - 230) / 20))[:, None]
    shaded = srgb(linear(card()) * shade)
    others = {n: shoot(shaded, glare=place, seed=n) for n, place in enumerate((RIGHT, (0.6, 0.75), (0.65, 0.28)))}
    ingest(tmp_path, others | {3: shoot(card(), glare=(0.34, 0.55, 0.07, 0.3))})
    assert "reference" not in statuses(tmp_path).values()


def test_glare_that_a_cameras_curve_makes_look_like_light_stays_out_of_the_target(tmp_path):
    clean = shoot(card(paper=(140, 135, 125)))
    ingest(tmp_path, {"1": clean, "2": np.clip(clean + 200 * blob(clean.shape, 0.4, 0.5), 0, 255).astype(np.uint8)})
    pair = hldata.open(tmp_path / "out")[0]
    paper = cv2.blur(pair.target[..., 0], (9, 9))[100:280, 90:420]
    assert paper.max() < 146


def test_look_alikes_with_blurred_shots_between_them_are_told_apart_and_known_again(tmp_path):
    first, second = views(card(1)), views(card(2))
    blurred = [shoot(card(n), defocus=7, seed=9) for n in (1, 2)]
    again = views(np.ascontiguousarray(np.rot90(card(2), 2)))
    ingest(tmp_path, dict(enumerate([*first, *blurred, *second])))
    for n, pixels in enumerate(again):
        save(tmp_path / "photos" / f"later{n}.jpg", pixels, taken=9000 + n)
    ingest(tmp_path, {})
    subjects = ledger(tmp_path)["subject_id"]
    assert subjects["0"] != subjects["5"] == subjects["later1"]


def test_a_hand_in_the_only_shot_without_glare_is_not_painted_into_targets(tmp_path):
    covered = shoot(card())
    cv2.line(covered, (500, 575), (480, 350), (200, 150, 120), 70)
    ingest(tmp_path, dict(enumerate([covered, *views(card())[1:], shoot(card(), defocus=3)])))
    assert ledger(tmp_path)["reason"]["0"] == "occluded"
    assert hldata.open(tmp_path / "out").samples["target"].isna().all()


def test_a_shadow_on_the_references_blank_paper_is_not_glare(tmp_path):
    shadow = cv2.GaussianBlur(cv2.circle(np.zeros((576, 768)), (600, 380), 55, 0.4, -1), (0, 0), 12)
    shaded = srgb(linear(card()) * (1 - shadow[..., None]))
    ingest(tmp_path, {"0_ref": shoot(shaded), "1": shoot(card(), defocus=3)})
    assert list(hldata.open(tmp_path / "out").samples["kind"]) == ["blur"]


def test_the_check_finds_a_target_with_one_other_line_or_another_picture():
    renamed = card().copy()
    renamed[245:290] = card(5)[245:290]
    assert measure_pair(shoot(renamed, glare=(0.8, 0.75, 0.06)), shoot(card())).faults == ["mismatched"]
    pictured, blank = card().copy(), card().copy()
    pictured[90:490, 90:680], blank[90:490, 90:680] = poster(1, (590, 400)), 228
    assert measure_pair(shoot(blank), shoot(pictured)).related is False


def test_a_brightened_copy_under_any_name_is_a_duplicate_but_a_bursts_shot_is_not(tmp_path):
    clean, left, right = views(card())
    with Image.open(save(tmp_path / "photos" / "2.jpg", left, taken=7)) as original:
        save(tmp_path / "photos" / "2 (1).jpg", np.array(ImageEnhance.Brightness(original).enhance(1.15)), taken=7)
    save(tmp_path / "photos" / "2 (2).jpg", right, taken=7)
    ingest(tmp_path, {"1": clean})
    assert statuses(tmp_path) == {"1": "reference", "2": "input", "2 (1)": "duplicate", "2 (2)": "input"}
