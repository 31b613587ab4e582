"""Simulate a tripod shoot of drawn surfaces, as a camera's folder of JPEG files."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from hldata.imaging import Pixels, Size, size_of
from hldata.imaging.blur import convolve, disc_kernel, shake_kernel
from hldata.imaging.colour import to_linear
from hldata.imaging.geometry import pull
from hldata.release.identity import item_rng
from hldata.synthesis.camera import Sensor
from hldata.synthesis.degrade import draw_glare
from hldata.synthesis.gloss import Gloss
from hldata.synthesis.surfaces.lettering import Lettering
from hldata.synthesis.surfaces.stage import draw_surface

SHOTS = ("clean", "highlight", "highlight", "blur", "highlight_blur", "shake")


def photograph(scene: Pixels, what: str, rng: np.random.Generator, gloss: Gloss | None = None) -> Pixels:
    """One of `SHOTS`, with its own exposure, white balance, tripod drift and noise."""
    size, unit = size_of(scene), scene.shape[1] / 512
    light = to_linear(scene) * (rng.uniform(0.6, 0.8) * rng.uniform(0.95, 1.05, 3)).astype(np.float32)
    if "highlight" in what:
        light += draw_glare(rng, scene // 2, "moderate", gloss=gloss).light
    if "blur" in what:
        light = convolve(light, disc_kernel(rng.uniform(2, 3.5) * unit))
    if what == "shake":
        light = convolve(light, shake_kernel(4 * unit, int(rng.integers(2**31))))
    drift = np.vstack([cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.uniform(-0.2, 0.2), 1), [0, 0, 1]])
    drift[:2, 2] += rng.uniform(-1.5, 1.5, 2) * unit
    sensor = Sensor(shot_noise=0.012, read_noise=0.0005, seed=int(rng.integers(2**31)))
    return sensor.record(pull(light, drift, size, cv2.INTER_CUBIC))


def save_photo(pixels: Pixels, path: Path, taken: datetime) -> None:
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
    Image.fromarray(pixels).save(path, quality=95, exif=exif)


def simulate_shoot(
    folder: Path, scenes: int, *, seed: int = 0, size: Size = (1024, 768), shots: Sequence[str] = SHOTS
) -> dict[str, tuple[int, str]]:
    """Write each scene's `shots` in random order. Returns every file's scene and what it is."""
    folder.mkdir(parents=True, exist_ok=True)
    truth: dict[str, tuple[int, str]] = {}
    for scene in range(scenes):
        rng = item_rng(seed, "shoot", scene)
        surface = draw_surface(rng, size, Lettering())
        for what in rng.permutation(shots).tolist():
            name = f"IMG_{len(truth) + 1:04d}.JPG"
            save_photo(
                photograph(surface.pixels, what, rng, surface.gloss),
                folder / name,
                datetime(2030, 1, 1) + timedelta(seconds=10 * len(truth)),
            )
            truth[name] = (scene, what)
    return truth
