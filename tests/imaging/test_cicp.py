"""Colour named by number. The files are coded with the standards' forward curves and printed matrices."""

import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from hldata.errors import UnusableImageError
from hldata.imaging.geometry import Frame
from hldata.imaging.read import decode

BT709, BT2020, DISPLAY_P3 = 1, 9, 12
LINEAR, SRGB, PQ, HLG = 8, 13, 16, 18
KINDS = [(format, bits) for format in ("HEIF", "AVIF") for bits in (8, 10, 12)] + [("PNG", 8), ("PNG", 16)]
DEEP = [("HEIF", 10), ("AVIF", 10), ("PNG", 16)]
LEVELS = np.array([[(v, v, v) for v in (0, 40, 118, 160, 210)] + [(200, 90, 70), (80, 180, 100), (70, 90, 200)]])
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# From sRGB's linear light to that of other primaries.
FROM_SRGB = {
    BT709: np.eye(3),
    5: [[0.9578, 0.0422, 0], [0, 1, 0], [0, -0.0119, 1.0119]],
    6: [[1.0654, -0.0554, -0.0100], [-0.0196, 1.0364, -0.0167], [0.0016, 0.0044, 0.9940]],
    BT2020: [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]],
    11: [[0.8686, 0.1289, 0.0025], [0.0345, 0.9618, 0.0036], [0.0168, 0.0710, 0.9122]],
    DISPLAY_P3: [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]],
}


def light_of(levels):
    signal = np.asarray(levels) / 255
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def pq(light):
    power = (light * 203 / 10000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    shown = light * 203 / 1000
    luminance = np.maximum(shown @ [0.2627, 0.6780, 0.0593], 1e-9)[..., None]
    scene = shown * luminance ** (-0.2 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


CURVES = {
    **dict.fromkeys((1, 6, 14, 15), lambda light: np.where(light < 0.018, 4.5 * light, 1.099 * light**0.45 - 0.099)),
    4: lambda light: light ** (1 / 2.2),
    5: lambda light: light ** (1 / 2.8),
    7: lambda light: np.where(light < 0.0228, 4 * light, 1.1115 * light**0.45 - 0.1115),
    LINEAR: lambda light: light,
    SRGB: lambda light: np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055),
    PQ: pq,
    HLG: hlg,
}


def signal_of(light, primaries, transfer):
    return CURVES[transfer](light @ np.transpose(FROM_SRGB[primaries]))


def retagged(data, primaries, transfer, matrix=None):
    start = data.index(b"nclx") + 4
    numbers = [primaries, transfer] if matrix is None else [primaries, transfer, matrix]
    return data[:start] + struct.pack(f">{len(numbers)}H", *numbers) + data[start + 2 * len(numbers) :]


def with_cicp(png, *numbers):
    chunk = b"cICP" + bytes(numbers)
    return png[:33] + struct.pack(">I8sI", 4, chunk, zlib.crc32(chunk)) + png[33:]


def written(signal, format, bits, primaries, transfer, *, full_range=1, mode=None, **options):
    """A lossless file of a grey, RGB or RGBA signal."""
    samples = np.rint(signal * (2**bits - 1)).astype(np.uint8 if bits == 8 else np.uint16)
    channels = samples.shape[2] if samples.ndim == 3 else 1
    if format == "HEIF":
        mode = (mode or {1: "L", 3: "RGB", 4: "RGBA"}[channels]) + (";16" if bits > 8 else "")
        samples = samples << 16 - bits if bits > 8 else samples
        options |= {"color_primaries": primaries, "transfer_characteristics": transfer, "full_range_flag": full_range}
        options = {"quality": -1, "chroma": 444, "matrix_coefficients": 0 if channels > 1 else 6} | options
        pillow_heif.encode(
            mode, samples.shape[1::-1], samples.tobytes(), out := io.BytesIO(), bit_depth=bits, **options
        )
        return out.getvalue()
    samples = samples[..., [2, 1, 0, 3][:channels]] if channels > 1 else samples
    if format == "PNG":
        return with_cicp(cv2.imencode(".png", samples)[1].tobytes(), primaries, transfer, 0, full_range)
    if not cv2.haveImageWriter(".avif"):
        pytest.skip("This build of OpenCV has no AVIF.")
    data = cv2.imencode(".avif", samples, [cv2.IMWRITE_AVIF_DEPTH, bits, cv2.IMWRITE_AVIF_QUALITY, 100])[1]
    return retagged(data.tobytes(), primaries, transfer)


def by_pillow(format, **options):
    pillow_heif.register_heif_opener()
    Image.new("RGB", (16, 8), (200, 100, 30)).save(out := io.BytesIO(), format, **options)
    return out.getvalue()


def error_of(data, levels=LEVELS):
    return np.abs(decode(data).pixels.astype(int) - levels).max()


@pytest.mark.parametrize("format, bits", KINDS)
@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_hdr_has_the_mid_tones_of_sdr_and_bright_paper(format, bits, transfer):
    white = np.full((1, 1, 3), {PQ: 0.58, HLG: 0.75}[transfer])  # From the table in BT.2408.
    signal = np.hstack([signal_of(light_of(LEVELS), BT2020, transfer), white])
    pixels = decode(written(signal, format, bits, BT2020, transfer)).pixels.astype(int)
    assert np.abs(pixels[:, :-1] - LEVELS).max() <= (3 if bits == 8 else 1)
    assert 235 < pixels[0, -1].min() == pixels[0, -1].max() < 245


@pytest.mark.parametrize("format, bits", DEEP)
@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_hdr_ramp_skips_no_level_and_never_falls(format, bits, transfer):
    ramp = np.tile(np.linspace(0, 1, 1024)[:, None], (1, 1, 3))
    levels = decode(written(ramp, format, bits, BT2020, transfer)).pixels[0, :, 1].astype(int)
    assert set(np.diff(levels)) == {0, 1}
    assert levels[0] == 0 and levels[-1] >= 253


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_highlights_keep_their_hue(transfer):
    orange = np.array([1, 0.5, 0.2])
    signal = signal_of(np.array([[orange * gain for gain in (0.8, 1, 2, 4)]]), BT2020, transfer)
    light = light_of(decode(written(signal, "HEIF", 10, BT2020, transfer)).pixels[0])
    assert np.abs(light / light[:, :1] - orange).max() < 0.01
    assert (np.diff(light[:, 0]) > 0).all()


@pytest.mark.parametrize("format, bits", [("HEIF", 12), ("AVIF", 12), ("PNG", 16)])
@pytest.mark.parametrize("transfer", sorted(CURVES.keys() - {PQ, HLG}))
def test_sdr_curves(format, bits, transfer):
    signal = signal_of(light_of(LEVELS), BT709, transfer)
    assert error_of(written(signal, format, bits, BT709, transfer)) <= 1


@pytest.mark.parametrize("format, bits, transfer", [("HEIF", 8, SRGB), ("AVIF", 8, SRGB), ("AVIF", 10, 1)])
@pytest.mark.parametrize("primaries", FROM_SRGB)
def test_primaries(format, bits, transfer, primaries):
    signal = signal_of(light_of(LEVELS), primaries, transfer)
    assert error_of(written(signal, format, bits, primaries, transfer)) <= 1


def test_hdr_without_primaries_is_bt2020():
    assert error_of(written(signal_of(light_of(LEVELS), BT2020, PQ), "AVIF", 10, 2, PQ)) <= 1


@pytest.mark.parametrize("format", ["HEIF", "AVIF"])
@pytest.mark.parametrize("primaries, transfer", [(BT709, SRGB), (2, 2)])
def test_plain_tags_leave_the_pixels_alone(format, primaries, transfer):
    data = retagged(by_pillow(format), primaries, transfer)
    assert np.array_equal(decode(data).pixels, Image.open(io.BytesIO(data)))


def test_heif_as_cameras_write_it_in_tiles_narrow_and_turned():
    levels = LEVELS.repeat(80, axis=0).repeat(16, axis=1)
    exif = Image.Exif()
    exif[274], exif[272] = 6, "Model"
    options = {"matrix_coefficients": 9, "full_range": 0, "tile_size": 64, "exif": exif.tobytes()}
    data = written(signal_of(light_of(levels), BT2020, PQ), "HEIF", 10, BT2020, PQ, **options)
    assert error_of(data, np.rot90(levels, -1)) <= 2
    small = decode(data, frame=Frame((16, 16)))
    assert (small.size, small.pixels.shape, small.camera) == ((80, 128), (64, 40, 3), "Model")


def test_only_the_main_picture_s_tag_counts():
    first, main = Image.new("RGB", (16, 8)), Image.new("RGB", (16, 8), (118, 118, 118))
    first.info["nclx_profile"] = {"color_primaries": BT2020, "transfer_characteristics": PQ}
    first.info["nclx_profile"] |= {"matrix_coefficients": 9, "full_range_flag": 1}
    pillow_heif.register_heif_opener()
    first.save(out := io.BytesIO(), "HEIF", save_all=True, append_images=[main], primary_index=1)
    assert b"nclx\0\x09\0\x10" in out.getvalue()
    assert error_of(out.getvalue(), 118) <= 1


@pytest.mark.parametrize("format, bits", [*DEEP, ("HEIF", 8), ("AVIF", 8), ("PNG", 8)])
def test_grey_and_alpha(format, bits):
    grey = pq(light_of(np.full((8, 8), 118)))
    assert error_of(written(grey, format, bits, BT2020, PQ), 118) <= 1
    data = written(np.dstack([grey, grey, grey, np.full((8, 8), 0.2)]), format, bits, BT2020, PQ)
    assert error_of(data, 228) <= 1
    assert np.abs(decode(data, keep_alpha=False).pixels.astype(int) - 118).max() <= 1


@pytest.mark.parametrize("bits", [8, 10])
def test_premultiplied_alpha(bits):
    signal = 0.6 * np.dstack([pq(light_of(np.full((8, 8, 3), 118))), np.ones((8, 8))])
    assert error_of(written(signal, "HEIF", bits, BT2020, PQ, mode="RGBa"), 173) <= 2


@pytest.mark.parametrize("format, bits", [("HEIF", 8), ("HEIF", 10), ("PNG", 8), ("PNG", 16)])
def test_narrow_range_that_the_decoder_leaves(format, bits):
    levels = np.array([[0, 60, 118, 255]])
    stored = (16 + 219 * levels / 255) * 2 ** (bits - 8) / (2**bits - 1)
    assert error_of(written(stored, format, bits, BT709, SRGB, full_range=0), levels[..., None]) <= 1


def test_avif_is_read_at_eight_bits_where_opencv_lacks_it(monkeypatch):
    data = written(signal_of(light_of(LEVELS), BT2020, PQ), "AVIF", 10, BT2020, PQ)
    monkeypatch.setattr(cv2, "imdecode", lambda *_: None)
    assert error_of(data) <= 3


def test_a_sound_profile_outranks_the_tag_but_not_in_png():
    plain, linear = np.array([200, 100, 30]), np.array([229, 168, 96])
    avif = by_pillow("AVIF", quality=100, icc_profile=SRGB_PROFILE)
    assert error_of(retagged(avif, BT709, LINEAR), plain) <= 2
    assert error_of(retagged(avif, BT709, 17), plain) <= 2
    assert error_of(retagged(avif, BT709, LINEAR).replace(b"acsp", b"----"), linear) <= 2
    png = by_pillow("PNG", icc_profile=SRGB_PROFILE)
    assert error_of(with_cicp(png, BT709, LINEAR, 0, 1), linear) == 0
    assert error_of(with_cicp(png, BT709, 17, 0, 1), plain) == 0


@pytest.mark.parametrize("format", ["HEIF", "AVIF", "PNG"])
@pytest.mark.parametrize(
    "numbers, named",
    [
        ((10, SRGB, 0), "primaries 10"),
        ((99, SRGB, 0), "primaries 99"),
        ((BT709, 9, 0), "transfer curve 9"),
        ((BT709, 99, 0), "transfer curve 99"),
        ((BT2020, PQ, 10), "matrix 10"),
        ((BT2020, PQ, 14), "matrix 14"),
    ],
)
def test_a_tag_that_cannot_be_honoured_is_named(format, numbers, named):
    data = with_cicp(by_pillow(format), *numbers, 1) if format == "PNG" else retagged(by_pillow(format), *numbers)
    with pytest.raises(UnusableImageError, match=f"{named}.*as sRGB"):
        decode(data)


@pytest.mark.parametrize("format, bits", DEEP)
def test_hdr_that_is_cut_short_is_refused(format, bits):
    data = written(np.random.default_rng(0).random((32, 32, 3)), format, bits, BT2020, PQ)
    for cut in (45, 200, len(data) // 2):
        with pytest.raises(UnusableImageError, match="damaged"):
            decode(data[:cut])
