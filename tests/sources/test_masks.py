import cv2
import numpy as np
import pytest
from PIL import Image

from helpers import card, save
from hldata.errors import UnusableImageError
from hldata.sources.detect import find_dataset
from hldata.sources.load import load_item

CLEAN = card(size=(96, 72))
DISTANCE = np.hypot(*np.mgrid[-30:42, -40:56])
ON = np.uint8(DISTANCE < 18)
HALVES = ON * np.uint8(1 + (np.arange(96) > 40))
SOFT = np.clip(1 - DISTANCE / 36, 0, 1)
"""Half of its peak is at the rim of `ON`."""


def paletted(*colours, **info):
    image = Image.fromarray(ON)
    image.putpalette([level for colour in colours for level in colour])
    image.info.update(info)
    return image


def coloured(ground, glare):
    return np.uint8([ground, glare])[ON]


FORMS = {
    "one bit.png": ON > 0,
    "classes.png": ON + np.uint8(DISTANCE < 9),
    "twenty instances.png": ON * np.uint8(1 + np.arange(96) % 40 // 2),
    "viridis.jpg": coloured((68, 1, 84), (253, 231, 37)),
    "white on grey.jpg": 60 + 195 * ON,
    "dark grey.jpg": 105 * ON,
    "two colours.jpg": np.uint8([(0, 0, 0), (255, 0, 0), (0, 100, 0)])[HALVES],
    "two greys, antialiased.png": cv2.GaussianBlur(np.uint8([0, 255, 100])[HALVES], (0, 0), 0.5),
    "two colours on white.png": np.uint8([(255, 255, 255), (255, 0, 0), (0, 0, 255)])[HALVES],
    "two greys on white.png": np.uint8([255, 0, 140])[HALVES],
    "twice the size.png": 255 * ON.repeat(2, 0).repeat(2, 1),
    "classes in 16 bits.png": np.uint16(ON),
    "classes in 16-bit colour.png": np.dstack([np.uint16(ON)] * 3),
    "255 in 16 bits.png": np.uint16(ON) * 255,
    "soft in 16 bits.png": np.uint16(65535 * SOFT),
    "floats.tif": np.float32(SOFT),
    "soft.png": np.uint8(255 * SOFT),
    "soft blue.png": np.uint8(SOFT[..., None] * (0, 0, 200)),
    "dark red.jpg": coloured((0, 0, 0), (128, 0, 0)),
    "green.png": coloured((0, 0, 0), (0, 255, 0)),
    "viridis.png": coloured((68, 1, 84, 255), (253, 231, 37, 255)),
    "black on white.png": 255 - 255 * ON,
    "red on white.png": coloured((255, 255, 255), (255, 0, 0)),
    "white in alpha.png": coloured((255, 255, 255, 0), (255, 255, 255, 255)),
    "faint black in alpha.png": coloured((0, 0, 0, 0), (0, 0, 0, 100)),
    "palette.png": paletted((0, 0, 0), (128, 0, 0)),
    "black palette.png": paletted((0, 0, 0), (0, 0, 0)),
    "transparent palette.png": paletted((9, 9, 9), (9, 9, 9), transparency=0),
}


def mask_in(folder):
    (item,) = find_dataset(folder).items
    return load_item(item).mask > 127


@pytest.mark.parametrize("name", FORMS)
def test_a_mask_is_read_however_it_was_saved(tmp_path, name):
    save(tmp_path / "target/1.png", CLEAN)
    save(tmp_path / "input/1.png", cv2.add(CLEAN, np.dstack([60 * ON] * 3)))
    path, form = tmp_path / "mask" / f"1{name[-4:]}", FORMS[name]
    path.parent.mkdir()
    if "16-bit colour" in name:
        cv2.imwrite(str(path), form)
    else:
        (form if isinstance(form, Image.Image) else Image.fromarray(form)).save(path)
    assert np.count_nonzero(mask_in(tmp_path) != ON) < 0.05 * ON.sum()


@pytest.mark.parametrize("lift", [0, 40])
def test_an_all_white_mask_is_blank_unless_all_is_brighter(tmp_path, lift):
    save(tmp_path / "target/1.png", CLEAN)
    save(tmp_path / "input/1.png", cv2.add(CLEAN, np.full_like(CLEAN, lift)))
    save(tmp_path / "mask/1.png", np.full_like(ON, 255))
    assert mask_in(tmp_path).mean() == bool(lift)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_a_strip_is_read_as_pillow_reads_it_unless_it_is_damaged(tmp_path, mode):
    strip = Image.fromarray(np.hstack([CLEAN, CLEAN, np.dstack([255 * ON] * 3)])).convert(mode)
    if mode == "RGBA":
        strip.putalpha(70)
    strip.save(path := tmp_path / "1.png")
    (item,) = find_dataset(tmp_path, "strips").items
    assert np.array_equal(load_item(item).target, np.asarray(strip.convert("RGB"))[:, :96])
    data = path.read_bytes()
    for damaged in (data[:-400], data[:-900] + bytes(300) + data[-600:]):
        path.write_bytes(damaged)
        with pytest.raises(UnusableImageError, match=r"1\.png"):
            load_item(item)


def test_a_strips_soft_mask_is_cut_where_its_authors_cut_it(tmp_path):
    for peak in (100, 200):
        soft = np.uint8(peak * SOFT)
        path = save(tmp_path / f"{peak}/1.png", np.hstack([CLEAN, CLEAN, np.dstack([soft] * 3)]))
        (item,) = find_dataset(path.parent, "strips").items
        assert np.array_equal(load_item(item).mask > 127, soft > 127.5)
