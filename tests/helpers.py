"""Pictures with known faults, made independently of the code that finds them."""

import json
import subprocess
import sys
from functools import cache
from hashlib import sha256
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image, ImageDraw, ImageFont

import hldata
from hldata.synthesis.surfaces.lettering import Lettering
from hldata.synthesis.surfaces.stage import draw_surface


@cache
def surface(seed=0, size=(512, 384)):
    pixels = draw_surface(np.random.default_rng(seed), size, Lettering()).pixels
    pixels.flags.writeable = False
    return pixels


@cache
def card(seed=0, shift=(0, 0), size=(768, 576), paper=(205, 200, 185), ink=(25, 25, 30)):
    """One template on one grainy desk. Only the words depend on `seed`."""
    grain = cv2.GaussianBlur(np.random.default_rng(1).normal(0, 60, (576, 768)), (0, 0), 2.5)
    image = Image.fromarray(np.clip(grain[..., None] + (70, 80, 95), 0, 255).astype(np.uint8))
    draw, rng, (x, y) = ImageDraw.Draw(image), np.random.default_rng(seed), np.add((90, 90), shift)
    draw.rectangle((x, y, x + 590, y + 400), paper)
    draw.rectangle((x, y, x + 590, y + 80), (40, 60, 130))
    draw.text((x + 20, y + 15), "HARBOUR CLUB", (235, 235, 235), ImageFont.load_default(48))
    for line, label in enumerate(("Name", "Number", "Branch", "Code", "Until")):
        value = "".join(rng.choice(list("ABCDEFGHKMNPRSTUVWXYZ23456789"), 14))
        draw.text((x + 20, y + 100 + 58 * line), f"{label}: {value}", ink, ImageFont.load_default(32))
    return np.asarray(image.resize(size, Image.Resampling.BOX))


def linear(image):
    levels = image / 255
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)


def srgb(light):
    light = np.clip(light, 0, 1)
    return np.rint(255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)).astype(
        np.uint8
    )


def blob(shape, x, y, radius=0.12):
    """A smooth spot; positions and radius are shares of the frame."""
    rows, columns = np.indices(shape[:2])
    return np.exp(-((columns / shape[1] - x) ** 2 + ((rows - y * shape[0]) / shape[1]) ** 2) / radius**2)[..., None]


def shoot(scene, *, glare=None, gain=1.0, defocus=0, shake=0, move=(0, 0), turn=0, zoom=1, seed=0):
    """Photograph `scene`. `glare` is a position, and optionally a radius and a strength."""
    light = linear(scene) * gain
    if glare:
        light = light + (glare[3] if len(glare) > 3 else 1.2) * blob(scene.shape, *glare[:3])
    if defocus:
        disc = np.hypot(*np.mgrid[-defocus : defocus + 1, -defocus : defocus + 1]) <= defocus
        light = cv2.filter2D(light, -1, disc / disc.sum())
    if shake:
        light = cv2.filter2D(light, -1, np.eye(shake) / shake)
    matrix = cv2.getRotationMatrix2D((scene.shape[1] / 2, scene.shape[0] / 2), turn, zoom)
    matrix[:, 2] += move
    light = cv2.warpAffine(light, matrix, scene.shape[1::-1], flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)
    return np.clip(srgb(light) + np.random.default_rng(seed).normal(0.5, 1, light.shape), 0, 255).astype(np.uint8)


def save(path, pixels, *, taken=None, orientation=None, camera=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif.update({tag: value for tag, value in ((274, orientation), (272, camera)) if value})
    if taken is not None:
        exif.get_ifd(0x8769)[36867] = f"2030:01:01 {taken // 3600:02}:{taken // 60 % 60:02}:{taken % 60:02}"
    Image.fromarray(pixels).save(path, **{"quality": 95, "compress_level": 1, "exif": exif} | options)
    return path


def contents(folder):
    """A release's published files, by name."""
    paths = (path for path in folder.rglob("*") if path.is_file() and ".hldata" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


_WITHOUT = """
import sys
from importlib.machinery import PathFinder

class Hiding(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        return None if name in {names} else super().find_spec(name, *rest)

sys.meta_path[sys.meta_path.index(PathFinder)] = Hiding
from hldata.cli import main
main()
"""


def run_cli(*arguments, without=()):
    """Run the command in a new process, in which the modules `without` are not installed."""
    code = _WITHOUT.format(names=list(without))
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)


def edit_manifest(root, change):
    """Apply `change` to the list of rows, and keep release.json true to the result."""
    table = pq.read_table(root / "manifest.parquet")
    change(rows := table.to_pylist())
    pq.write_table(pa.Table.from_pylist(rows, table.schema), root / "manifest.parquet")
    info = json.loads((root / "release.json").read_text())
    info["checksums"]["manifest.parquet"] = sha256((root / "manifest.parquet").read_bytes()).hexdigest()
    (root / "release.json").write_text(json.dumps(info))


SMALL = {"size": "96x64"}


@cache
def poster(seed, size=(256, 192)):
    """A subject that is like no other."""
    rng, image = np.random.default_rng(seed), np.full((384, 512, 3), 140, np.uint8)
    for _ in range(50):
        word, place = "".join(rng.choice(list("ABCDEFGHKMNPRSTUVXYZ"), 4)), rng.integers(0, (480, 384)).tolist()
        cv2.putText(image, word, place, 0, rng.uniform(0.7, 1.8), rng.uniform(10, 180, 3).tolist(), 3, cv2.LINE_AA)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def camera_card(folder, number, subjects=2, *, timed=True):
    """From IMG_0001: for each subject a clean shot, and two with glare. Returns the files."""
    files = []
    for n in range(3 * subjects):
        glare, seed = (None, (0.35, 0.45), (0.65, 0.6))[n % 3], 100 * number + n
        pixels = shoot(poster(10 * number + n // 3), glare=glare, move=(n % 3 - 1, n % 2), seed=seed)
        files.append(save(folder / f"IMG_{n + 1:04}.JPG", pixels, taken=3600 * number + 10 * n if timed else None))
    return files


def retag(path):
    """Give a JPEG a comment, which changes its bytes and nothing else."""
    path.write_bytes(b"\xff\xd8\xff\xfe\x00\x07hello" + path.read_bytes()[2:])


def recompress(path, to=None, *, tags=True, **options):
    with Image.open(path) as image:
        image.load()
    path.unlink()
    image.save(to or path, **{"quality": 85} | ({"exif": image.getexif()} if tags else {}) | options)


def decide(release, *rows):
    (release / "decisions.csv").write_text("\n".join(("source_file,decision,scene,note", *rows, "")))


def describe(release, *lines):
    Path(release, "scenes.csv").write_text("\n".join((*lines, "")), encoding="utf-8")


def placed(release):
    """By a sample's id, its scene, subject and split."""
    return {row.id: (row.scene_id, row.subject_id, row.split) for row in hldata.open(release).samples.itertuples()}


def everything(folder):
    """Every file, the working files too."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def mentions(release, text):
    """Whether `text` is in any file or table of a release."""
    opened = hldata.open(release)
    tables = (opened.samples.to_csv() + opened.files.to_csv()).encode()
    return any(text.encode() in data for data in (tables, *everything(release).values()))
