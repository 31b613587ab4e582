import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from helpers import card, save, srgb
from hldata.errors import UnusableImageError
from hldata.imaging.geometry import Frame, resample, rescaling
from hldata.imaging.metrics import psnr
from hldata.imaging.png import decode_own_png, encode_png
from hldata.imaging.read import decode, read_image

pillow_heif.register_heif_opener()
PICTURE = card(size=(192, 144))


def encoded(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "BMP"])
def test_formats_are_read_by_content_and_refused_when_cut_short(format):
    data = encoded(Image.fromarray(PICTURE), format, **({} if format == "TIFF" else {"quality": 95}))
    assert psnr(decode(data, ".jpg").pixels, PICTURE) > 28
    for cut in (0, 20, len(data) // 2):
        with pytest.raises(UnusableImageError) as error:
            decode(data[:cut], ".jpg")
        assert error.value.reason == "unreadable"


def test_kinds_of_jpeg():
    image = Image.fromarray(PICTURE)
    plain = encoded(image, "JPEG", quality=95)
    for data in (
        encoded(image, "JPEG", quality=95, progressive=True),
        encoded(image.convert("CMYK"), "JPEG", quality=95),
        encoded(image, "MPO", quality=95, save_all=True, append_images=[ImageOps.invert(image)]),
        plain + b"\0\0\0\x18ftypmp42" + np.random.default_rng(0).bytes(5000),  # A motion photo.
    ):
        assert psnr(decode(data).pixels, PICTURE) > 28
    with pytest.raises(UnusableImageError):  # A copy that was given its full size first.
        decode(plain[: len(plain) // 2].ljust(len(plain), b"\0"))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tiff", ".heic", ".avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(tmp_path, suffix, orientation):
    stored = {1: PICTURE, 2: PICTURE[:, ::-1], 3: PICTURE[::-1, ::-1], 4: PICTURE[::-1]}
    stored |= {n + 4: np.swapaxes(stored[n], 0, 1) for n in range(1, 5)}
    exif = Image.Exif()
    exif[274] = orientation
    options = {} if suffix == ".tiff" else {"quality": 90}
    Image.fromarray(stored[orientation]).save(path := tmp_path / f"a{suffix}", exif=exif.tobytes(), **options)
    photo = decode(path.read_bytes())
    assert photo.size == (192, 144)
    assert psnr(photo.pixels, PICTURE) > 26


def test_sixteen_bit_ramp_keeps_its_levels():
    ramp = np.tile(np.arange(256, dtype=np.uint16) * 257, (40, 1))
    for format in ("PNG", "TIFF"):
        assert decode(encoded(Image.fromarray(ramp), format)).pixels[0, :, 1].tolist() == list(range(256))


def test_alpha_is_blended_over_white():
    image = Image.new("RGBA", (40, 40), (0, 100, 200, 51))
    assert decode(encoded(image, "PNG")).pixels[0, 0].tolist() == [204, 224, 244]


def test_profile_is_converted_to_srgb():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    data = encoded(Image.new("RGB", (40, 40), (200, 100, 30)), "PNG", icc_profile=swapped)
    assert np.abs(decode(data).pixels[0, 0] - np.array([30, 100, 200])).max() <= 1


def test_dng_is_developed_not_its_thumbnail(tmp_path):
    light = np.tile(np.linspace(0, 1, 256), (192, 1))
    tags = [
        (50706, "B", 4, (1, 4, 0, 0)),
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (50708, "s", 0, "Test"),
    ]
    tags += [(50728, "2I", 3, (1, 1) * 3), (50717, "H", 1, 65535)]
    tifffile.imwrite(path := tmp_path / "a.DNG", (65535 * light).astype(np.uint16), photometric="cfa", extratags=tags)
    image = read_image(path)
    assert image.shape == (192, 256, 3)
    assert np.abs(image[96, 20:-20, 1] - srgb(light)[96, 20:-20].astype(int)).max() <= 4


def test_oversized_header_is_refused_before_decoding():
    data = bytearray(encode_png(PICTURE))
    for side, reason in ((17000, "too_large"), (60000, "too_large"), (14200, "unreadable")):  # 202 MP is allowed.
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
        with pytest.raises(UnusableImageError) as error:
            decode(bytes(data[:60]))
        assert error.value.reason == reason


@pytest.mark.parametrize("width", [1024, 1280, 1536, 2000, 4032])
def test_one_pixel_stripes_shrink_to_flat_grey(width):
    stripes = np.zeros((width * 3 // 4, width, 3), np.uint8)
    stripes[:, ::2] = 255
    pixels = decode(encode_png(stripes), frame=Frame((512, 352))).pixels
    small = resample(pixels, rescaling(pixels.shape[1::-1], (512, 384)), (512, 384))
    assert np.abs(small[:, 2:-2] - 127.5).max() < 2


def test_reduced_decode_matches_a_full_one(tmp_path):
    path = save(tmp_path / "a.jpg", cv2.resize(card(), (4032, 3024), interpolation=cv2.INTER_CUBIC), taken=61)
    photo = decode(path.read_bytes(), frame=Frame((512, 352)))
    assert (photo.size, photo.pixels.shape, photo.taken) == ((4032, 3024), (756, 1008, 3), "2030:01:01 00:01:01")
    full = cv2.resize(np.asarray(Image.open(path)), (512, 384), interpolation=cv2.INTER_AREA)
    assert psnr(resample(photo.pixels, rescaling((1008, 756), (512, 384)), (512, 384)), full) > 45


@pytest.mark.parametrize("shape", [(1, 1), (7, 13), (31, 2, 3), (64, 48, 3)])
def test_png_round_trips_through_two_libraries(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    data = encode_png(image)
    assert np.array_equal(Image.open(io.BytesIO(data)), image)
    flags = cv2.IMREAD_COLOR_RGB if image.ndim == 3 else cv2.IMREAD_GRAYSCALE
    assert np.array_equal(cv2.imdecode(np.frombuffer(data, np.uint8), flags), image)


@pytest.mark.parametrize("shape", [(1, 1, 3), (7, 5), (40, 33, 3)])
def test_the_fast_png_reader_equals_pillow_and_takes_only_its_own(shape):
    data = encode_png(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    assert np.array_equal(decode_own_png(data, 10**4), Image.open(io.BytesIO(data)).convert("RGB"))
    assert decode_own_png(data, 0) is decode_own_png(data[:-20], 10**4) is None
    assert decode_own_png(cv2.imencode(".png", card())[1].tobytes(), 10**8) is None
