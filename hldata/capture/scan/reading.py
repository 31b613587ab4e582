"""Decode a file, once, into a working copy. The copies let scenes be judged again after the card has been wiped."""

import hashlib
from collections.abc import Set
from dataclasses import dataclass, replace

import numpy as np

from hldata.capture.scan.names import is_filed_as_reference, is_named_reference
from hldata.errors import UnusableImageError
from hldata.imaging import Pixels, Size
from hldata.imaging.fingerprint import fingerprint, frame_for_fingerprint
from hldata.imaging.geometry import Frame
from hldata.imaging.png import encode_png
from hldata.imaging.read import decode, read_bytes
from hldata.imaging.view import View
from hldata.release.identity import stable_id
from hldata.release.withdrawals import Withdrawals
from hldata.release.workspace import Workspace
from hldata.sources.walk import File

_PARTS = ("png", "view.npy", "sketch.npy", "json")


@dataclass(frozen=True)
class Reading:
    """What decoding a file told. `checksum` is of its bytes; the rest is as in `Decoded`."""

    checksum: str
    size: Size
    taken: str | None = None
    camera: str | None = None
    steps: tuple[int, ...] | None = None
    fingerprint: str = ""


@dataclass(frozen=True)
class Unusable:
    reason: str
    message: str


@dataclass(frozen=True)
class Scanned:
    """One of today's files. With a `problem` it has no working copy, though a small picture still has a reading."""

    file: File
    reading: Reading | None = None
    problem: Unusable | None = None


def copy_key(checksum: str, frame: Frame) -> str:
    """Names the working copy of a file, whose size follows the release's frame."""
    return stable_id(checksum, frame.size, frame.size and frame.fit == "pad")


def part_name(key: str, part: str) -> str:
    return f"copies/{key}.{part}"


def is_part_of(name: str, keys: Set[str]) -> bool:
    """Whether a working file is a finished part of one of these working copies."""
    return name.removeprefix("copies/").partition(".")[0] in keys and not name.endswith(".part")


def stored_reading(work: Workspace, frame: Frame, checksum: str) -> Reading | None:
    """None unless the file has a whole working copy."""
    key = copy_key(checksum, frame)
    if not all(work.find(part_name(key, part)) for part in _PARTS):
        return None
    reading: Reading = work.load(part_name(key, "json"), Reading)
    if not reading.fingerprint:  # hldata 0.2 stored none.
        reading = replace(reading, fingerprint=fingerprint(work.load_array(part_name(key, "view.npy"))))
    else:
        for part in _PARTS:
            work.check_whole(part_name(key, part))
    return reading


def _sketch(view: View) -> Pixels:
    """A small signature of print and relief, for finding likely kin."""
    return np.clip(40 * np.array([view.sketch, view.relief.sketch]), -127, 127).astype(np.int8)


def exposure_mark(name: str, reading: Reading) -> str | None:
    """What an edit of a photo keeps: its bare name, its camera and its capture time."""
    return stable_id(name.rpartition("/")[2], reading.camera, reading.taken[:19]) if reading.taken else None


def is_withdrawn(withdrawn: Withdrawals, file: File, reading: Reading) -> bool:
    by_bytes, by_name = withdrawn.has_file(reading.checksum), withdrawn.has_only_name(file.name)
    is_edit = exposure_mark(file.name, reading) in withdrawn and withdrawn.resembles(reading.fingerprint)
    return by_bytes or by_name or is_edit or withdrawn.has_picture(reading.fingerprint)


def read_file(work: Workspace, frame: Frame, withdrawn: Withdrawals, file: File) -> Scanned:
    """Nothing of a withdrawn picture is written. A named reference may be small, as artwork often is."""
    reading = None
    least = Frame(None) if is_named_reference(file.name) or is_filed_as_reference(file.name) else frame
    try:
        data = read_bytes(file.path)
        checksum = hashlib.sha256(data).hexdigest()
        if stored := stored_reading(work, frame, checksum):
            least.check_either_way(stored.size)
            return Scanned(file, stored)
        decoded = decode(data, file.path.suffix, frame_for_fingerprint(frame))
        view = View(decoded.pixels)
        reading = Reading(
            checksum, decoded.size, decoded.taken, decoded.camera, decoded.steps, fingerprint(view.pixels)
        )
        least.check_either_way(decoded.size)
    except UnusableImageError as error:
        return Scanned(file, reading, Unusable(error.reason, str(error)))
    if not is_withdrawn(withdrawn, file, reading):
        key = copy_key(checksum, frame)
        work.write(part_name(key, "png"), encode_png(decoded.pixels))
        work.save_array(part_name(key, "view.npy"), view.pixels)
        work.save_array(part_name(key, "sketch.npy"), _sketch(view))
        work.save(part_name(key, "json"), Reading, reading)
    return Scanned(file, reading)
