"""Blur and glare follow the print."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import hldata
from helpers import linear, save
from hldata.imaging.legibility import Print, find_print
from hldata.synthesis.degrade import Degradation, draw_glare, render
from hldata.synthesis.gloss import Gloss
from hldata.synthesis.labels import detail_kept
from hldata.synthesis.surfaces.faces import face
from hldata.synthesis.surfaces.lettering import _STYLES, _built_in
from hldata.synthesis.surfaces.pictures import invented_picture

LEFT_HALF = [(0, 0), (0.5, 0), (0.5, 1), (0, 1)]


def page(height, *, paper=220, ink=30, area=(10, 10, 500, 340)):
    """Lines of capitals that are `height` pixels tall, within `area`."""
    left, top, right, bottom = area
    font = ImageFont.load_default(1000)
    font = ImageFont.load_default(height * 1000 / -font.getbbox("H", anchor="ls")[1])
    image, rng = Image.new("RGB", (512, 352), (paper,) * 3), np.random.default_rng(height)
    for y in range(top + height, bottom, 2 * height):
        line = ""
        while font.getlength(longer := line + "".join(rng.choice(list("ABDEFHKLNPRTUZ"), 5)) + " ") < right - left:
            line = longer
        ImageDraw.Draw(image).text((left, y), line, (ink,) * 3, font, anchor="ls")
    return np.asarray(image)


def synth(folder, pages, **options):
    for name, pixels in pages.items():
        save(folder / "pages" / f"{name}.png", pixels)
    summary = hldata.synth(folder / "pages", folder / "out", **options)
    return summary, hldata.open(folder / "out")


@pytest.mark.parametrize("height", [7, 14, 40])
def test_letters_are_measured_on_any_ground_and_sideways(height):
    for image in (page(height), page(height, paper=40, ink=200), np.rot90(page(height)).copy()):
        assert find_print(image).letter_height == pytest.approx(height, rel=0.1, abs=1)


def test_noise_and_bare_paper_have_no_print():
    noise = np.random.default_rng(0).integers(0, 256, (352, 512, 3), np.uint8)
    assert find_print(noise).letter_height is find_print(page(9, ink=220)).letter_height is None


def test_the_share_of_print_under_a_mask():
    mask = np.zeros((20, 40), np.uint8)
    mask[:, :5] = 255
    assert Print(np.array([[0, 0, 10, 10], [30, 10, 40, 20]])).share_under(mask) == 0.25
    assert Print().share_under(mask) is None


def test_camera_blur_grows_with_the_letters_and_each_row_says_so(tmp_path):
    summary, release = synth(tmp_path, {height: page(height) for height in (9, 24)}, variants=3)
    for row in release.samples.itertuples():
        height = int(row.source_file.removesuffix(".png"))
        assert row.letter_height == pytest.approx(height, abs=1)
        assert (row.print_under_glare > 0) == ("highlight" in row.kind)
        assert row.kind == "highlight" or 0.12 < row.blur_radius / height < 0.3
    assert not any("small_text" in note for note in summary.notes)


def test_gaussian_blur_is_the_papers_and_erased_words_are_noted(tmp_path):
    summary, release = synth(tmp_path, {"small": page(6), "large": page(24)}, blur="gaussian", variants=2)
    blurs = [json.loads(each)["blur"] for each in release.samples.query("kind != 'highlight'")["parameters"]]
    assert all(blur["shape"] == "gaussian" and 1 <= blur["sigma"] <= 3 for blur in blurs)
    assert release.files.set_index("source_file")["reason"].dropna().to_dict() == {"small.png": "small_text"}
    assert any(note.startswith("small_text") for note in summary.notes)


def test_thin_black_text_on_white_keeps_its_ink_under_camera_blur(tmp_path):
    """A lens only spreads light, so the page stays as dark on the whole."""
    _, release = synth(tmp_path, {"white": (sharp := page(9, paper=255, ink=0))}, variants=6)
    for sample_id in release.samples.query("kind == 'blur'")["id"]:
        blurred = release[sample_id].input
        assert 1 - linear(blurred).mean() == pytest.approx(1 - linear(sharp).mean(), rel=0.1)
        assert np.quantile(blurred, 0.02) < 205


def test_lamps_aim_at_print_in_a_corner():
    corner = page(9, paper=150, area=(10, 10, 150, 90))
    masks = [draw_glare(np.random.default_rng(seed), corner, "mild").mask for seed in range(20)]
    assert sum((mask[10:90, 10:150] > 0).mean() > 0.1 for mask in masks) >= 16


def test_glare_ends_at_the_edge_of_its_surface():
    for seed in range(6):
        glare = draw_glare(np.random.default_rng(seed), page(14), "severe", gloss=Gloss(outline=LEFT_HALF))
        assert glare.light[:, :256].any() and not glare.light[:, 259:].any()


def test_glare_keeps_its_strength_up_to_the_edge():
    """A lamp over the edge lights the half of a surface as it would light that half of the whole."""
    clean = page(14, paper=150)
    for seed in range(3):
        drawn = draw_glare(np.random.default_rng(seed), clean, "severe", gloss=Gloss(("sleeve",))).highlight
        lamp = replace(drawn.lamps[0], shape="point", centre=(0.5, 0.5))
        whole = replace(drawn, lamps=[lamp], coverage=0.4, coat=replace(drawn.coat, ripple=0, anisotropy=1))
        half = replace(whole, coverage=0.2, outline=LEFT_HALF)
        expected, found = (render(each, clean).light[:, 248:253].mean() for each in (whole, half))
        assert found == pytest.approx(expected, rel=0.1)


def test_ink_can_outshine_its_paper():
    clean, reversed_shares = page(24, paper=130), []
    for seed in range(8):
        glare = draw_glare(np.random.default_rng(seed), clean, "severe", gloss=Gloss(("paper",)))
        shiny = Degradation(glare.highlight).apply(clean, glare)[..., 1].astype(int)
        ink_beside_paper = (clean[:, :-3, 1] == 30) & (clean[:, 3:, 1] == 130)
        reversed_shares.append((shiny[:, :-3] > shiny[:, 3:] + 10)[ink_beside_paper].mean())
    assert max(reversed_shares) > 0.03


def test_glare_that_wipes_out_the_fine_print_is_no_blur(tmp_path):
    clean = np.vstack([page(6)[:100], page(40)[:252]])
    shiny = clean.copy()
    shiny[:100] = 255
    for folder, pixels in (("target", clean), ("input", shiny)):
        save(tmp_path / "set" / folder / "1.png", pixels)
    assert hldata.synth(tmp_path / "set", tmp_path / "out").kinds == {"highlight": 1, "blur": 1, "highlight_blur": 1}
    assert detail_kept(clean, shiny) > 0.95


def test_every_built_in_font_is_installed():
    for style, names in _STYLES.items():
        assert [font.stem for font in _built_in(style) if font.is_file()] == names.split()


def test_own_pictures_are_drawn_each_in_one_split(tmp_path):
    colours = {"magenta": (255, 0, 255), "green": (0, 255, 0)}
    for name, colour in colours.items():
        save(tmp_path / "pictures" / f"{name}.png", np.full((60, 80, 3), colour, np.uint8))
    hldata.synth(out=tmp_path / "out", count=12, size="128x88", split="0.5,0,0.5", pictures=tmp_path / "pictures")
    hldata.synth(out=tmp_path / "out", count=20)
    release, splits = hldata.open(tmp_path / "out"), {name: set() for name in colours}
    for split, images in zip(release.samples["split"], release, strict=True):
        for name, colour in colours.items():
            is_lit = np.array(colour) > 0
            lead = images.target[..., is_lit].min(axis=2).astype(int) - images.target[..., ~is_lit].max(axis=2)
            if (lead > 130).mean() > 0.02:
                splits[name].add(split)
    assert sorted(map(sorted, splits.values())) == [["test"], ["train"]]
    assert release.info["settings"]["pictures"] == "pictures"


def test_unusable_pictures_are_named(tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    with pytest.raises(hldata.HldataError, match="holds no pictures"):
        hldata.synth(out=tmp_path / "out", pictures=folder)
    (folder / "broken.jpg").write_bytes(b"broken")
    with pytest.raises(hldata.HldataError, match=r"broken\.jpg"):
        hldata.synth(out=tmp_path / "out", pictures=folder, size="128x88")


def test_invented_pictures_fill_any_size_and_faces_are_shaded():
    for seed in range(40):
        width, height = np.random.default_rng(seed).choice([2, 9, 50, 300], 2).tolist()
        assert invented_picture(np.random.default_rng(seed), (width, height)).shape == (height, width, 3)
    for seed in range(8):
        levels = cv2.cvtColor(face(np.random.default_rng(seed)), cv2.COLOR_RGB2GRAY)
        eyes, cheeks = (levels[rows][:, np.r_[44:52, 68:76]].mean() for rows in (np.s_[58:63], np.s_[70:76]))
        assert eyes < cheeks and np.mean(np.diff(levels) == 0) < 0.5  # A drawing is of flat colours.
