"""Colour that a file names by number (CICP, ITU-T H.273): find the tag, and convert to sRGB as it says."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from hldata.errors import UnusableImageError
from hldata.imaging import Array, Light, Pixels
from hldata.imaging.colour import brightest, to_linear, to_srgb

# Code points of H.273.
_UNSPECIFIED = (0, 2)  # 0 is reserved, but writers use it for "unknown".
_BT709, _BT2020 = 1, 9
_SRGB, _PQ, _HLG = 13, 16, 18
_RGB_MATRIX = 0
# The matrices that the decoders undo. They refuse the rest or, as with constant luminance, mistake them.
_MATRICES = frozenset({_RGB_MATRIX, 1, 2, 4, 5, 6, 7, 8, 9, 12, 16})

_WHITE_NITS = 203  # HDR reference white (ITU-R BT.2408), which becomes a light of 1.
_PQ_PEAK_NITS = 10_000
_HLG_PEAK_NITS = 1000  # The reference display, which shows a 75% signal at reference white.
_HLG_GAMMA = 1.2  # That display's system gamma (ITU-R BT.2100).
_KNEE = 0.75  # Light kept as it is, up to level 225. White lands on 240, which leaves room to tell glare from paper.
_NARROW_BLACK, _NARROW_WHITE = 16, 235  # Levels of narrow-range video, at 8 bits.
_STRIP_PIXELS = 1 << 17  # Converted at a time, so that the floats stay in the processor's cache.
_MATRIX_DECIMALS = 4  # As the standards print them. More would change the pixels of existing releases.

# CIE xy of red, green, blue and white.
_D65, _ILLUMINANT_C, _DCI_WHITE = (0.3127, 0.3290), (0.310, 0.316), (0.314, 0.351)
_P3 = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
_SMPTE_C = ((0.630, 0.340), (0.310, 0.595), (0.155, 0.070))
_PRIMARIES = {
    _BT709: ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060), _D65),
    4: ((0.670, 0.330), (0.210, 0.710), (0.140, 0.080), _ILLUMINANT_C),  # BT.470 M
    5: ((0.640, 0.330), (0.290, 0.600), (0.150, 0.060), _D65),  # BT.601, 625 lines
    6: (*_SMPTE_C, _D65),  # BT.601, 525 lines
    7: (*_SMPTE_C, _D65),  # SMPTE 240M
    8: ((0.681, 0.319), (0.243, 0.692), (0.145, 0.049), _ILLUMINANT_C),  # Film
    _BT2020: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046), _D65),
    11: (*_P3, _DCI_WHITE),  # DCI P3
    12: (*_P3, _D65),  # Display P3
    22: ((0.630, 0.340), (0.295, 0.605), (0.155, 0.077), _D65),  # EBU 3213
}
# From XYZ to the cone responses in which one white is adapted to another, as ICC profiles do.
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


def _toe_and_power(toe_end: float, slope: float, offset: float, power: float) -> Callable[[Array], Array]:
    return lambda signal: np.where(signal < toe_end, signal / slope, ((signal + offset) / (1 + offset)) ** power)


def _pq_light(signal: Array) -> Array:
    m1, m2, c1, c2, c3 = 2610 / 16384, 2523 / 32, 107 / 128, 2413 / 128, 2392 / 128  # As BT.2100 names them.
    root = signal ** (1 / m2)
    share_of_peak = (np.maximum(root - c1, 0) / (c2 - c3 * root)) ** (1 / m1)
    return share_of_peak * _PQ_PEAK_NITS / _WHITE_NITS


def _hlg_scene_light(signal: Array) -> Array:
    a, b, c = 0.17883277, 0.28466892, 0.55991073  # As BT.2100 names them.
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)


# From a signal between 0 and 1 to light.
_CURVES: dict[int, Callable[[Array], Array]] = {
    # BT.709, and its copies in BT.601, xvYCC, BT.1361 and BT.2020.
    **dict.fromkeys((1, 6, 11, 12, 14, 15), _toe_and_power(0.081, 4.5, 0.099, 1 / 0.45)),
    4: lambda signal: signal**2.2,
    5: lambda signal: signal**2.8,
    7: _toe_and_power(0.0912, 4.0, 0.1115, 1 / 0.45),  # SMPTE 240M
    8: lambda signal: signal,
    _SRGB: _toe_and_power(0.04045, 12.92, 0.055, 2.4),
    _PQ: _pq_light,
    _HLG: _hlg_scene_light,
}


@dataclass(frozen=True)
class Tag:
    """A file's code points, and how its samples are stored."""

    primaries: int
    transfer: int
    matrix: int
    full_range: bool
    bits: int
    grey: bool

    @property
    def has_srgb_curve(self) -> bool:
        return self.transfer == _SRGB or self.transfer in _UNSPECIFIED

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (_PQ, _HLG)

    @property
    def gamut(self) -> int:
        """The primaries, or those that go with the curve where none are named."""
        if self.primaries not in _UNSPECIFIED:
            return self.primaries
        return _BT2020 if self.is_hdr else _BT709


def find_tag(data: bytes) -> Tag | None:
    """The nclx box of a HEIF's or AVIF's main picture, or a PNG's cICP chunk. Pillow shows only the first."""
    if data[4:8] == b"ftyp":
        return _heif_tag(memoryview(data))
    return _png_tag(data) if data.startswith(b"\x89PNG") else None


def outranks_profile(tag: Tag, is_png: bool) -> bool:
    """Only PNG's specification puts the tag before an ICC profile, and only a tag that is understood."""
    return is_png and tag.primaries in _PRIMARIES and tag.transfer in _CURVES


def check_matrix(tag: Tag, is_png: bool) -> None:
    """The matrix comes before RGB, so it counts even beside a profile."""
    if tag.matrix not in ({_RGB_MATRIX} if is_png else _MATRICES) and not tag.grey:
        raise _unsupported("matrix", tag.matrix)


def check_colour(tag: Tag) -> None:
    if tag.gamut not in _PRIMARIES:
        raise _unsupported("primaries", tag.primaries)
    if tag.transfer not in _CURVES and not tag.has_srgb_curve:
        raise _unsupported("transfer curve", tag.transfer)


def _unsupported(part: str, code: int) -> UnusableImageError:
    return UnusableImageError(f"Its colour tag (CICP {part} {code}) is not supported; export it again as sRGB.")


def convert_primaries(pixels: Pixels, tag: Tag) -> Pixels:
    """All that a picture with sRGB's own curve needs."""
    if tag.gamut == _BT709:
        return pixels
    return to_srgb(cv2.transform(to_linear(pixels), _to_srgb_primaries(tag.gamut)))


def render(samples: Array, bits: int, tag: Tag, *, narrow: bool) -> Pixels:
    """RGB samples of any depth as sRGB. With `narrow`, they are still in video's narrow range."""
    curve = _CURVES[_SRGB if tag.has_srgb_curve else tag.transfer]
    table = curve(_signals(bits, narrow)).astype(np.float32)
    pixels = np.empty(samples.shape, np.uint8)
    rows = max(1, _STRIP_PIXELS // samples.shape[1])
    for top in range(0, len(samples), rows):
        light = table.take(samples[top : top + rows], mode="clip")
        if tag.transfer == _HLG:
            light = _hlg_display_light(light, tag.gamut)
        light = cv2.transform(light, _to_srgb_primaries(tag.gamut))
        pixels[top : top + rows] = to_srgb(_roll_off(light) if tag.is_hdr else light)
    return pixels


def _signals(bits: int, narrow: bool) -> Array:
    """What each sample value stands for, from 0 to 1."""
    values = np.arange(1 << bits)
    black, white = (_NARROW_BLACK << bits - 8, _NARROW_WHITE << bits - 8) if narrow else (0, values[-1])
    return ((values - black) / (white - black)).clip(0, 1)


def _hlg_display_light(scene: Light, primaries: int) -> Light:
    """The system gamma acts on luminance, so that hues stay."""
    luminance = cv2.transform(scene, _to_xyz(primaries)[1:2])
    gain = luminance ** (_HLG_GAMMA - 1) * (_HLG_PEAK_NITS / _WHITE_NITS)
    return scene * cv2.merge([gain] * 3)


def _roll_off(light: Light) -> Light:
    """Bend light above the knee smoothly towards 1. One gain for all three channels keeps the hue."""
    peak = np.maximum(brightest(light), _KNEE)
    excess = peak - _KNEE
    room = 1 - _KNEE
    bent = _KNEE + room * excess / (room + excess)
    return light * cv2.merge([bent / peak] * 3)


@cache
def _to_xyz(primaries: int) -> Array:
    points = np.array([(x / y, 1, (1 - x - y) / y) for x, y in _PRIMARIES[primaries]])
    corners, white = points[:3].T, points[3]
    return corners * np.linalg.solve(corners, white)


@cache
def _to_srgb_primaries(primaries: int) -> Array:
    """The matrix for linear light. White stays white."""
    source, target = _BRADFORD @ _to_xyz(primaries), _BRADFORD @ _to_xyz(_BT709)
    adaptation = np.diag(target.sum(axis=1) / source.sum(axis=1))
    return np.linalg.solve(target, adaptation @ source).round(_MATRIX_DECIMALS)


def _png_tag(data: bytes) -> Tag | None:
    start = 8  # Past the signature.
    while start + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, start)
        if name == b"IDAT":  # A tag after the pixels doesn't count.
            break
        if name == b"cICP" and length == 4:
            primaries, transfer, matrix, full_range = data[start + 8 : start + 12]
            bits, colour_type = data[24:26]
            return Tag(primaries, transfer, matrix, bool(full_range), bits, grey=not colour_type & 2)
        start += length + 12  # With its length, name and checksum.
    return None


def _heif_tag(data: memoryview) -> Tag | None:
    meta = next((body for name, body in _boxes(data) if name == b"meta"), None)
    properties = _main_properties(meta) if meta else []
    nclx = next((body for name, body in properties if name == b"colr" and body[:4] == b"nclx"), None)
    if nclx is None:
        return None
    primaries, transfer, matrix, flags = struct.unpack_from(">3HB", nclx, 4)
    return Tag(primaries, transfer, matrix, bool(flags & 0x80), *_storage(properties))


def _storage(properties: list[tuple[bytes, memoryview]]) -> tuple[int, bool]:
    """Bits a sample, and whether there is only luma, from the codec's configuration."""
    for name, body in properties:
        if name == b"av1C":
            high_depth, twelve_bits, grey = (bool(body[2] & flag) for flag in (0x40, 0x20, 0x10))
            return 8 + 2 * high_depth + 2 * twelve_bits, grey
        if name == b"hvcC":
            chroma_format, extra_bits = body[16] & 3, body[17] & 7
            return 8 + extra_bits, chroma_format == 0
    return 8, False


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Names and bodies of a run of ISO media boxes."""
    while len(data) >= 8:
        size, name = struct.unpack_from(">I4s", data)
        header = 8
        if size == 1:  # A 64-bit size follows.
            size, header = int.from_bytes(data[8:16]), 16
        size = size or len(data)  # Zero means "to the end".
        if size < header:
            return
        yield name, data[header:size]
        data = data[size:]


def _main_properties(meta: memoryview) -> list[tuple[bytes, memoryview]]:
    """The main picture's properties, then its first tile's. Thumbnails and gain maps have tags of their own."""
    boxes = dict(_boxes(meta[4:]))  # Here and below, four bytes of version and flags come first.
    if b"pitm" not in boxes or b"iprp" not in boxes:
        return []
    main = int.from_bytes(boxes[b"pitm"][4:])
    parts = list(_boxes(boxes[b"iprp"]))
    pool = [box for name, body in parts if name == b"ipco" for box in _boxes(body)]
    places = dict(entry for name, body in parts if name == b"ipma" for entry in _associations(body))
    items = (main, *_first_tile(boxes.get(b"iref"), main))
    return [pool[place - 1] for item in items for place in places.get(item, ()) if 0 < place <= len(pool)]


def _associations(ipma: memoryview) -> Iterator[tuple[int, list[int]]]:
    """Each item, and the places of its properties, counted from 1."""
    head = struct.Struct(">IB" if ipma[0] else ">HB")
    code, mask = ("H", 0x7FFF) if ipma[3] & 1 else ("B", 0x7F)  # The top bit only marks a property as essential.
    start = 8
    for _ in range(int.from_bytes(ipma[4:8])):
        item, count = head.unpack_from(ipma, start)
        places = struct.Struct(f">{count}{code}")
        yield item, [place & mask for place in places.unpack_from(ipma, start + head.size)]
        start += head.size + places.size


def _first_tile(iref: memoryview | None, item: int) -> list[int]:
    """The first picture that an item is built from, if it is built from any."""
    if not iref:
        return []
    layout = ">IHI" if iref[0] else ">HHH"
    links = (struct.unpack_from(layout, body) for name, body in _boxes(iref[4:]) if name == b"dimg")
    return [tile for owner, _, tile in links if owner == item]
