"""Whether a file that looks like a photo is a copy of it, or a second exposure from the same tripod."""

from dataclasses import dataclass

import numpy as np

from hldata.capture.scan.photos import Photo
from hldata.capture.scan.reading import Reading, Scanned, copy_key, part_name
from hldata.errors import UnusableImageError
from hldata.imaging import Pixels, size_of
from hldata.imaging.fingerprint import Match
from hldata.imaging.geometry import Frame
from hldata.imaging.grain import same_grain, with_levels_of
from hldata.imaging.read import read_image
from hldata.release.workspace import Workspace

_TO_THE_SECOND = len("2000:01:01 00:00:00")


@dataclass(frozen=True)
class Evidence:
    """None stands for what can't be told."""

    same_pixels: bool
    same_grain: bool | None
    same_time: bool | None
    same_name: bool
    same_encoding: bool
    """The same size and quantisation, as two shots of one camera have and a recompressed copy seldom does."""
    has_quantisation: bool
    original_is_gone: bool
    """No other of today's files holds the photo."""

    @property
    def is_copy(self) -> bool:
        if self.same_pixels or self.same_grain:
            return True
        takes_its_place = self.same_name and self.original_is_gone
        if self.same_time is False:  # Either the clock was corrected, or this is another exposure.
            return takes_its_place and not self.same_encoding
        if takes_its_place or not self.same_encoding:
            return True
        return self.same_grain is None if self.has_quantisation else self.original_is_gone

    @property
    def strength(self) -> tuple[bool, ...]:
        """Ranks the photos of which a file may be a copy."""
        return self.same_pixels, bool(self.same_grain), bool(self.same_time), self.same_name, self.original_is_gone


def same_time(first: Reading, second: Reading) -> bool | None:
    """Programs that recompress a photo often drop the fraction of its second."""
    if not (first.taken and second.taken):
        return None
    both_exact = min(len(first.taken), len(second.taken)) > _TO_THE_SECOND
    length = None if both_exact else _TO_THE_SECOND
    return first.taken[:length] == second.taken[:length]


def _original_pixels(photo: Photo, reading: Reading, work: Workspace, frame: Frame) -> Pixels | None:
    """At full size: from the file if it is at hand, or else from a working copy that is not reduced."""
    for scanned in photo.files:
        if scanned.reading and scanned.reading.checksum == reading.checksum:
            return read_image(scanned.file.path)
    if len(photo.checksums) > 1:  # Today's file may then be a copy of a copy.
        return None
    copy = work.load_image(part_name(copy_key(reading.checksum, frame), "png"))
    return copy if size_of(copy) == reading.size else None


def grain_agrees(
    scanned: Scanned, photo: Photo, turns: int, work: Workspace, frame: Frame, *, is_edit: bool = False
) -> bool | None:
    new, old = scanned.reading, photo.reading
    if not (new and old and new.steps and old.steps) or (new.size[::-1] if turns % 2 else new.size) != old.size:
        return None
    try:
        if (original := _original_pixels(photo, old, work, frame)) is None:
            return None
        pixels = np.rot90(read_image(scanned.file.path), turns)
    except UnusableImageError:
        return None
    pixels = with_levels_of(original, pixels) if is_edit else pixels
    return same_grain(original, pixels, np.maximum(new.steps, old.steps).reshape(8, 8))


def weigh(scanned: Scanned, photo: Photo, match: Match, work: Workspace, frame: Frame) -> Evidence:
    """`match` leads from the file's fingerprint to the photo's."""
    assert scanned.reading
    time = same_time(scanned.reading, photo.reading) if photo.reading else None
    same_pixels, is_gone = match.error == 0, not photo.files
    is_settled = same_pixels or (time is False and not is_gone)  # Spares a tripod's shots from being decoded again.
    grain = None if is_settled else grain_agrees(scanned, photo, match.turns, work, frame)
    new, old = scanned.reading, photo.reading
    return Evidence(
        same_pixels=same_pixels,
        same_grain=grain,
        same_time=time,
        same_name=photo.was_called(scanned.file),
        same_encoding=old is not None and (new.size, new.steps) == (old.size, old.steps),
        has_quantisation=new.steps is not None,
        original_is_gone=is_gone,
    )
