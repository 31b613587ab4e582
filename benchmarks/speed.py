"""hldata beside its peers, on the same work in one run. Ratios above 1 are in hldata's favour.

python benchmarks/speed.py [--photos FOLDER] [commands] [ingest] [strips] [render] [blur] [training]
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from commands import time_commands
from measure import HLDATA, PEERS, command, compare, milliseconds

import hldata
from hldata.imaging.blur import convolve, disc_kernel, motion_kernel
from hldata.imaging.colour import to_linear, to_srgb
from hldata.synthesis.degrade import draw_glare
from hldata.synthesis.shoot import simulate_shoot
from hldata.synthesis.surfaces.lettering import Lettering
from hldata.synthesis.surfaces.stage import draw_surface

IMAGE = draw_surface(np.random.default_rng(0), (512, 352), Lettering()).pixels


def ingest(scratch: Path, photos: Path | None) -> None:
    if photos is None:
        simulate_shoot(photos := scratch / "photos", 8, size=(4032, 3024))
    seconds, memory = command(*HLDATA, "ingest", photos, "--out", scratch / "release", "--workers", 2)
    for job, peer in (("resize", "OpenCV: read, resize, write"), ("cleanvision", "cleanvision, then that script")):
        compare(f"ingest ({memory:.0f} MB)", seconds, peer, command(*PEERS, job, photos, scratch / job)[0], "s")
    again, _ = command(*HLDATA, "ingest", photos, "--out", scratch / "release", "--workers", 2)
    compare("ingest again, nothing changed", again, "the first run", seconds, "s")


def strips(scratch: Path, _: Path | None) -> None:
    """Grain makes the strips cost what photographs do to compress."""
    (source := scratch / "strips").mkdir()
    rng = np.random.default_rng(0)
    for number in range(600):
        if number < 30:
            drawn = draw_surface(rng, (512, 512), Lettering()).pixels
            clean = np.clip(drawn + rng.normal(0, 1.5, drawn.shape), 0, 255).astype(np.uint8)
            glare = draw_glare(rng, clean)
            panels = [clean, to_srgb(to_linear(clean) + glare.light), cv2.merge([glare.mask] * 3)]
            strip = cv2.cvtColor(np.hstack(panels), cv2.COLOR_RGB2BGRA)
            cv2.imwrite(str(source / f"{number}.png"), strip, (cv2.IMWRITE_PNG_COMPRESSION, 3))
        else:
            (source / f"{number}.png").write_bytes((source / f"{number % 30}.png").read_bytes())
    seconds, memory = command(*HLDATA, "synth", source, "--out", scratch / "release", "--workers", 2)
    theirs, _ = command(*PEERS, "strips", source, scratch / "peer")
    compare(f"synth, 600 SD1 strips ({memory:.0f} MB)", seconds, "OpenCV: the same five images", theirs, "s")


def render(*_: object) -> None:
    from augraphy import ReflectedLight

    ours, theirs = hldata.Degrade("highlight", blur="gaussian", seed=0), ReflectedLight()
    times = [milliseconds(partial(each, IMAGE), 100) for each in (ours, theirs)]
    compare("one highlight, with its mask", times[0], "Augraphy ReflectedLight", times[1], "ms")


def blur(*_: object) -> None:
    from hldata.baseline.augment import A

    angles = count(0.3, 0.37)
    for radius in (3, 6):
        side = len(motion_kernel(radius, 0))
        peers = {"defocus": A.Defocus((radius, radius), p=1), "motion": A.MotionBlur((side, side), p=1)}
        kernels = {"defocus": partial(disc_kernel, radius), "motion": lambda r=radius: motion_kernel(r, next(angles))}
        for name, kernel in kernels.items():
            theirs = milliseconds(partial(peers[name], image=IMAGE))
            ours = milliseconds(lambda k=kernel: to_srgb(convolve(to_linear(IMAGE), k())))
            compare(f"{name}, radius {radius}, in linear light", ours, "albumentations, on 8-bit values", theirs, "ms")


def commands(scratch: Path, _: Path | None) -> None:
    for scenes in (10, 200):
        time_commands(scratch / str(scenes), scenes)


def training(scratch: Path, _: Path | None) -> None:
    """In a process of its own, for it changes how memory is allocated."""
    subprocess.run([sys.executable, Path(__file__).with_name("training_speed.py")], check=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (commands, ingest, strips, render, blur, training)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    parser.add_argument("--photos", type=Path, help="A flat folder of photos. Default: a simulated 12 MP shoot.")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for name in arguments.jobs:
        with tempfile.TemporaryDirectory() as folder:
            jobs[name](Path(folder), arguments.photos)
