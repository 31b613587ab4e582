"""A release's PNG files, on isal's deflate: lossless, without metadata, three times as fast as OpenCV's."""

import struct
import zlib
from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np
from isal import isal_zlib

from hldata.imaging import Pixels

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_FILTER_UP = 2
_PLAIN_CHUNKS = {b"IHDR", b"IDAT", b"IEND", b"pHYs", b"tIME"}
"""Those that say nothing of colour or orientation."""


def _chunk(name: bytes, body: bytes) -> bytes:
    checksum = isal_zlib.crc32(body, isal_zlib.crc32(name))
    return b"".join((struct.pack(">I", len(body)), name, body, struct.pack(">I", checksum)))


def encode_png(image: Pixels) -> bytes:
    """Encode an 8-bit RGB or single-channel image."""
    height, width = image.shape[:2]
    rows = image.reshape(height, -1)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0] = _FILTER_UP
    filtered[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    header = struct.pack(">IIBBBBB", width, height, 8, 2 if image.ndim == 3 else 0, 0, 0, 0)
    body = isal_zlib.compress(filtered.data, 1)
    return b"".join((_SIGNATURE, _chunk(b"IHDR", header), _chunk(b"IDAT", body), _chunk(b"IEND", b"")))


def png_size(data: bytes) -> tuple[int, int] | None:
    """The width and height in a PNG file's header."""
    return struct.unpack(">II", data[16:24]) if data.startswith(_SIGNATURE) and len(data) >= 24 else None


def decode_own_png(data: bytes, most_pixels: int) -> Pixels | None:
    """Undo `encode_png`, as RGB, several times as fast as a general decoder. None for any other file."""
    width, height = png_size(data) or (0, 0)
    body, channels = data[41:-16], {b"\x08\x02\0\0\0": 3, b"\x08\0\0\0\0": 1}.get(data[24:29])
    if not channels or not 0 < width * height <= most_pixels or data[33:41] != struct.pack(">I4s", len(body), b"IDAT"):
        return None
    if data[8:33] != _chunk(b"IHDR", data[16:29]):
        return None
    inflater, length = isal_zlib.decompressobj(), height * (1 + width * channels)
    filtered = np.frombuffer(inflater.decompress(body, length + 1), np.uint8)
    if (
        not inflater.eof
        or len(filtered) != length
        or ((rows := filtered.reshape(height, -1))[:, 0] != _FILTER_UP).any()
    ):
        return None
    pixels = rows[:, 1:].copy()
    for above, row in pairwise(pixels):
        row += above
    return pixels.reshape(height, width, 3) if channels == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    start = len(_SIGNATURE)
    while start + 12 <= len(data):
        length, name = struct.unpack_from(">I4s", data, start)
        yield name, data[start + 8 : start + 8 + length]
        start += 12 + length


def decode_plain_png(data: bytes, most_pixels: int) -> Pixels | None:
    """A whole, untagged 8-bit RGB or RGBA file as RGB, its alpha ignored. None for any other file.

    It is a quarter faster than a general decoder: isal inflates the rows, and OpenCV only has to unfilter them.
    """
    width, height = png_size(data) or (0, 0)
    channels = {b"\x08\x02\0\0\0": 3, b"\x08\x06\0\0\0": 4}.get(data[24:29])
    if not channels or not 0 < width * height <= most_pixels:
        return None
    chunks = list(_chunks(data))
    if any(name not in _PLAIN_CHUNKS for name, _ in chunks):
        return None
    inflater, length = isal_zlib.decompressobj(), height * (1 + width * channels)
    try:
        rows = inflater.decompress(b"".join(body for name, body in chunks if name == b"IDAT"), length + 1)
    except isal_zlib.error:  # type: ignore[misc]  # Its stub does not make it an exception class.
        return None
    if not inflater.eof or len(rows) != length:
        return None
    stored = b"".join((data[:33], _chunk(b"IDAT", zlib.compress(rows, 0)), _chunk(b"IEND", b"")))
    return cv2.imdecode(np.frombuffer(stored, np.uint8), cv2.IMREAD_COLOR_RGB)
