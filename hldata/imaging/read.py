"""The one image reader: whatever a camera wrote, as upright 8-bit sRGB."""

import io
import warnings
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms

from hldata.errors import UnusableImageError
from hldata.imaging import Array, Pixels, Size, cicp, size_of
from hldata.imaging.geometry import Frame, halve
from hldata.imaging.png import decode_own_png

MAX_PIXELS = 260_000_000
MAX_BYTES = 2 << 30
RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos", ".mrw"}
    | {".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
IMAGE_SUFFIXES = RAW_SUFFIXES | {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".heic", ".heif", ".hif", ".avif"}
IMAGE_SUFFIXES |= {".webp", ".png", ".tif", ".tiff", ".bmp"}

_FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "BMP")
_LOSSLESS = (0,) * 64
_OVERSAMPLING = 1.9  # Pixels kept per output pixel, so that the final resampling has detail to work with.
_JPEG_SCALES = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}
# EXIF orientation: whether to transpose, then OpenCV's flip code.
_UPRIGHT = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0)}
CRASHED = "Reading it crashed the decoder, or ran out of memory; export it again, smaller or as a JPEG."


@dataclass(frozen=True)
class Decoded:
    """`size` is the upright original's, which `pixels` may be a reduction of. `taken` sorts as text."""

    pixels: Pixels
    size: Size
    taken: str | None = None
    camera: str | None = None
    steps: tuple[int, ...] | None = None
    """The 64 quantisation steps of a JPEG's luma. Zero for a lossless file, and None for other compression."""


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UnusableImageError(f"The file is over {MAX_BYTES >> 30} GB; export a smaller copy.", "too_large")
        return path.read_bytes()
    except OSError as error:
        raise UnusableImageError(f"The file can't be opened ({error.strerror}); copy it again.") from error


def read_image(path: Path, *, keep_alpha: bool = True) -> Pixels:
    """A whole image. Raises `UnusableImageError` for a damaged or oversized file."""
    return decode(read_bytes(path), path.suffix, keep_alpha=keep_alpha).pixels


def decode(data: bytes, suffix: str = "", frame: Frame | None = None, *, keep_alpha: bool = True) -> Decoded:
    """Decode by content; the suffix only marks camera raw. With `frame`, reduce to 2 to 4 times what it needs.

    Transparency is blended over white, or ignored without `keep_alpha`.
    """
    if not data:
        raise UnusableImageError("The file is empty; copy it again from the camera.")
    try:
        if (own := decode_own_png(data, MAX_PIXELS)) is not None:
            return Decoded(_reduce(own, frame), size_of(own), steps=_LOSSLESS)
        with warnings.catch_warnings(action="ignore"):
            if suffix.lower() in RAW_SUFFIXES and not data.startswith(b"\xff\xd8"):
                return _decode_raw(data, frame)
            return _decode_rendered(data, frame, keep_alpha)
    except (UnusableImageError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    except Exception as error:  # Decoders raise every kind of error on damaged bytes.
        raise UnusableImageError("The file is damaged, cut short or not an image; copy it again.") from error


def _too_large() -> UnusableImageError:
    return UnusableImageError(f"It claims over {MAX_PIXELS // 10**6} megapixels; export a smaller copy.", "too_large")


@cache
def _prepare_pillow() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    if Image.MAX_IMAGE_PIXELS:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)  # Pillow refuses at twice this.


def _check_pixels(size: Size) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise _too_large()


def _spare(size: Size, frame: Frame | None) -> float:
    """The factor by which a picture can be reduced and still be oversampled."""
    return 1 / (frame.scale(size) * _OVERSAMPLING) if frame else 1.0


def _reduce(pixels: Pixels, frame: Frame | None) -> Pixels:
    """Halve while that leaves the picture oversampled. Any other factor would be a second resampling."""
    while _spare(size_of(pixels), frame) >= 2:
        pixels = halve(pixels)
    return pixels


def _decode_raw(data: bytes, frame: Frame | None) -> Decoded:
    import rawpy

    with rawpy.RawPy() as raw:
        raw.open_buffer(io.BytesIO(data))
        size = (raw.sizes.height, raw.sizes.width) if raw.sizes.flip & 4 else (raw.sizes.width, raw.sizes.height)
        _check_pixels(size)
        pixels = raw.postprocess(use_camera_wb=True, gamma=(2.4, 12.92), half_size=_spare(size, frame) >= 2)
        return Decoded(_reduce(pixels, frame), size, _raw_time(raw))


def _raw_time(raw: Any) -> str | None:
    taken = raw.other.timestamp
    return f"{taken:%Y:%m:%d %H:%M:%S}" if taken.year > 1970 else None


def raw_capture_time(path: Path) -> str | None:
    """From the header alone. None if it has none, or can't be read."""
    import rawpy

    try:
        with rawpy.imread(str(path)) as raw:
            return _raw_time(raw)
    except (rawpy.LibRawError, OSError):
        return None


def _decode_rendered(data: bytes, frame: Frame | None, keep_alpha: bool) -> Decoded:
    _prepare_pillow()
    stream = io.BytesIO(data)
    image, tag = _open(stream, cicp.find_tag(data))
    _check_pixels(image.size)
    jpeg = image.format in ("JPEG", "MPO")
    if jpeg and data.rfind(b"\xff\xd9", stream.tell()) < 0:
        raise EOFError
    if jpeg and image.mode == "RGB":
        # The decoder's own scaling is crude, so it stops well short of the working size.
        spare = _spare(image.size[::-1] if _UPRIGHT.get(_tags(image)[0], (False,))[0] else image.size, frame)
        scale = next(flag for factor, flag in _JPEG_SCALES.items() if factor == 1 or 1.5 * factor <= spare)
        flags = scale & ~cv2.IMREAD_COLOR | cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        pixels, profile = cv2.imdecode(np.frombuffer(data, np.uint8), flags), image.info.get("icc_profile")
        if pixels is None:
            raise EOFError
    elif image.format == "TIFF" and ExifTags.Base.DNGVersion in image.getexif():
        return _decode_raw(data, frame)
    elif tag and (not tag.has_srgb_curve or _left_narrow(image, tag)):
        pixels, profile = _to_rgb(_render(data, image, tag), keep_alpha)
        tag = None  # Nothing of it is left to apply.
    else:
        image.load()
        pixels, profile = _to_rgb(image, keep_alpha)
    orientation, taken, camera = _tags(image)  # After loading: Pillow turns a TIFF itself, and then drops the tag.
    transpose, flip = _UPRIGHT.get(orientation, (False, None))
    size = image.size[::-1] if transpose else image.size
    pixels = _reduce(pixels, Frame(frame.size[::-1], frame.fit) if transpose and frame and frame.size else frame)
    pixels = cv2.transpose(pixels) if transpose else pixels
    pixels = pixels if flip is None else cv2.flip(pixels, flip)
    if transform := _profile_transform(profile, "RGB"):
        pixels = np.asarray(transform.apply(Image.fromarray(pixels)))
    elif tag:
        pixels = cicp.convert_primaries(pixels, tag)
    return Decoded(pixels, size, taken, camera, _quantisation(image))


def _open(stream: io.BytesIO, tag: cicp.Tag | None) -> tuple[Image.Image, cicp.Tag | None]:
    """The image, and its colour tag if that decides. An ICC profile stays in the image only if it decides."""
    try:
        image = Image.open(stream, formats=_FORMATS)
    except (OSError, ValueError):
        if tag:  # libheif won't open a file with a number that it doesn't know; that is not damage.
            cicp.check_colour(tag)
            cicp.check_matrix(tag, is_png=False)
        raise
    if tag is None:
        return image, None
    is_png = image.format == "PNG"
    cicp.check_matrix(tag, is_png)
    if _is_profile(image.info.get("icc_profile")) and not cicp.outranks_profile(tag, is_png):
        return image, None
    cicp.check_colour(tag)
    image.info.pop("icc_profile", None)
    return image, tag


def _left_narrow(image: Image.Image, tag: cicp.Tag) -> bool:
    """Whether the samples come in video's narrow range: decoders widen it only on the way from YCbCr to RGB."""
    return not tag.full_range and (image.format == "PNG" or (image.format == "HEIF" and tag.grey))


def _render(data: bytes, image: Image.Image, tag: cicp.Tag) -> Image.Image:
    """A tagged picture as sRGB, at full size: halving it under another curve would change the weight of thin print."""
    samples, bits = _deep_samples(data, image, tag), tag.bits
    if samples is None:
        samples, bits = _shallow_samples(image), 8
    if samples.ndim == 2:
        samples = cv2.cvtColor(samples, cv2.COLOR_GRAY2RGB)
    pixels = cicp.render(samples[..., :3], bits, tag, narrow=_left_narrow(image, tag))
    if samples.shape[2] == 4:
        alpha = cv2.convertScaleAbs(samples[..., 3], alpha=255 / ((1 << bits) - 1))
        pixels = np.dstack([pixels, alpha])
    return Image.fromarray(pixels)


def _shallow_samples(image: Image.Image) -> Array:
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))


def _deep_samples(data: bytes, image: Image.Image, tag: cicp.Tag) -> Array | None:
    """Grey, RGB or RGBA at the file's own depth, which Pillow would cut to 8 bits. None where Pillow has to do."""
    if tag.bits <= 8:
        return None
    if image.format == "HEIF":
        return _deep_heif(data, tag.bits)
    if image.format == "AVIF" and tag.grey and (image.has_transparency_data or not tag.full_range):
        return None  # OpenCV takes a grey AVIF's luma as it is stored, without range or alpha.
    samples = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None and image.format == "PNG":
        raise EOFError
    if samples is None or samples.dtype != np.uint16:  # Not every build of OpenCV reads AVIF.
        return None
    if samples.ndim == 2:
        return samples
    return cv2.cvtColor(samples, cv2.COLOR_BGRA2RGBA if samples.shape[2] == 4 else cv2.COLOR_BGR2RGB)


def _deep_heif(data: bytes, bits: int) -> Array:
    import pillow_heif

    heif = pillow_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    samples = np.asarray(heif)
    if not heif.premultiplied_alpha:
        return samples
    opaque = (1 << bits) - 1
    alpha = samples[..., 3]
    return np.dstack([cv2.divide(samples[..., :3], cv2.merge([alpha] * 3), scale=opaque), alpha])


def _quantisation(image: Image.Image) -> tuple[int, ...] | None:
    if tables := getattr(image, "quantization", None):
        return tuple(tables[min(tables)])
    is_lossless = image.format in ("PNG", "BMP", "TIFF") and "jpeg" not in str(image.info.get("compression"))
    return _LOSSLESS if is_lossless else None


def _to_rgb(image: Image.Image, keep_alpha: bool) -> tuple[Pixels, bytes | None]:
    """The pixels, and the RGB profile that is still to be applied to them."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I") or image.mode == "F":
        levels = np.asarray(image, np.float32) * (255 if image.mode == "F" else 1 / 257)
        image = Image.fromarray(np.rint(levels).clip(0, 255).astype(np.uint8))
    if keep_alpha and image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode in ("CMYK", "L") and (transform := _profile_transform(profile, image.mode)):
        return np.asarray(transform.apply(image)), None
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB")), profile


@lru_cache(maxsize=8)
def _is_profile(profile: bytes | None) -> bool:
    """False where it is absent or damaged."""
    try:
        ImageCms.ImageCmsProfile(io.BytesIO(profile or b""))
    except (OSError, ImageCms.PyCMSError):
        return False
    return True


@lru_cache(maxsize=8)
def _profile_transform(profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where the profile is absent, sRGB already, damaged or for another mode: viewers show those as sRGB."""
    if not profile:
        return None
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if mode == "RGB" and (source.profile.profile_description or "").startswith("sRGB"):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None


def _tags(image: Image.Image) -> tuple[int, str | None, str | None]:
    """Orientation, capture time and camera model: the only metadata that is ever read."""
    try:
        exif = image.getexif()
        details = exif.get_ifd(ExifTags.IFD.Exif)
    except (SyntaxError, ValueError, OSError):
        return 1, None, None
    taken = str(details.get(ExifTags.Base.DateTimeOriginal, "")).strip("\0 ")
    fraction = str(details.get(ExifTags.Base.SubsecTimeOriginal, "")).strip("\0 ")
    camera = str(exif.get(ExifTags.Base.Model, "")).strip("\0 ")
    dated = taken[:4].isdigit() and not taken.startswith("0000")
    return exif.get(ExifTags.Base.Orientation, 1), f"{taken}.{fraction}".rstrip(".") if dated else None, camera or None
