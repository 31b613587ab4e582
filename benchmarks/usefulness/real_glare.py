"""Train on rendered glare, hldata's or a peer's, and score on real photographs.

python benchmarks/usefulness/real_glare.py DATA OUT hldata|augraphy|albumentations [--minutes 15 | --steps N]

A peer gets the same clean images, blur and sensor, with its own glare.
"""

import argparse
import random
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from common import Pairs, altered, gain, trained

import hldata
from hldata.baseline.model import Model, reduced
from hldata.imaging import Pixels
from hldata.imaging.metrics import psnr
from hldata.imaging.read import read_image
from hldata.synthesis.degrade import Degradation

AREA = 512 * 512


def augraphy() -> Callable[[Pixels], Pixels]:
    """Ellipses from glints to half the frame, as in hldata's mix, white and with soft edges."""
    from augraphy import ReflectedLight

    return ReflectedLight(
        reflected_light_internal_radius_range=(0.02, 0.25),
        reflected_light_external_radius_range=(0.1, 0.6),
        reflected_light_minor_major_ratio_range=(0.5, 1.0),
        reflected_light_internal_max_brightness_range=(0.5, 1.0),
        reflected_light_external_max_brightness_range=(0.2, 0.7),
    )


def albumentations() -> Callable[[Pixels], Pixels]:
    """A flare anywhere in the frame, with few ghosts; and half the time a spot of brighter light, at its strongest."""
    from hldata.baseline.augment import A

    flares = [
        A.RandomSunFlare((0, 0, 1, 1), radius, num_flare_circles_range=(1, 3), method=method, p=1)
        for radius in (60, 120, 200)
        for method in ("overlay", "physics_based")
    ]
    spot = A.Illumination("gaussian", (0.15, 0.2), "brighten", p=0.5)
    both = A.Compose([A.OneOf(flares, p=1), spot], seed=0)
    return lambda image: both(image=image)["image"]


def with_peer(release: hldata.Release, out: Path, glare: Callable[[Pixels], Pixels]) -> Path:
    random.seed(0)
    np.random.seed(0)
    latest: dict[str, Pixels] = {}

    def change(row: Any) -> dict[str, Pixels]:
        if row.kind == "highlight":
            latest["glared"] = np.ascontiguousarray(glare(release.image(row.target).copy()))
        camera = replace(Degradation.from_json(row.parameters), highlight=None)
        return {} if row.kind == "blur" else {"input": camera.apply(latest["glared"])}

    return altered(release, out, change)


def against_siblings(folder: Path, area: float = AREA, every: int = 1) -> Pairs:
    shots = np.array([reduced(read_image(path), area) for path in sorted(folder.rglob("*.jpg"))])
    for n in range(0, len(shots), every):
        yield shots[n], np.median(np.delete(shots, n, 0), axis=0).round().astype(np.uint8)


def score(model: Model, data: Path, out: Path) -> dict[str, Any]:
    """The flash subjects are split by their order: the first, third and so on were used for tuning."""
    hldata.ingest(data / "flash", out / "flash", fuse=True, workers=1)
    fused, subjects = hldata.open(out / "flash"), sorted(path.name for path in (data / "flash").iterdir())
    owners = fused.samples["source_file"].str.partition("/")[0]
    figures: dict[str, Any] = {}
    for name, half in (("tuned", subjects[::2]), ("held out", subjects[1::2])):
        figures[f"flash, {name}, median"] = [gain(model, against_siblings(data / "flash" / each)) for each in half]
        pairs = ([(fused[n].input, fused[n].target) for n in owners.index[owners == each]] for each in half)
        figures[f"flash, {name}, fused"] = [gain(model, each) for each in pairs]
    figures["moving-light"] = [gain(model, against_siblings(data / "moving-light", every=3))]
    truths = sorted((data / "highlight-pairs").glob("*_gt.png"))
    pairs = [(read_image(path.with_stem(path.stem.removesuffix("_gt"))), read_image(path)) for path in truths]
    figures["highlight-pairs"] = [gain(model, [pair]) for pair in pairs]
    photos = [reduced(read_image(path), 512 * 352) for path in sorted((data / "text-photos").glob("*.*"))]
    for name, half in (("tuned", photos[::2]), ("held out", photos[1::2])):
        figures[f"clean photographs, {name}"] = [psnr(model(photo), photo) for photo in half]
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("glare", choices=["hldata", "augraphy", "albumentations"])
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--steps", type=int)
    arguments = parser.parse_args()
    drawn, run = arguments.out / "drawn", arguments.out / f"{arguments.glare}-{arguments.steps or 'run'}"
    if not drawn.exists():
        hldata.synth(out=drawn, count=1000)
    if peer := {"augraphy": augraphy, "albumentations": albumentations}.get(arguments.glare):
        drawn = with_peer(hldata.open(drawn), arguments.out / arguments.glare, peer())
    if arguments.steps or peer:
        model = trained([drawn], run, steps=arguments.steps, minutes=None if arguments.steps else arguments.minutes)
    else:
        metrics = hldata.train_baseline(drawn, run, minutes=arguments.minutes)
        print(f"{metrics['training']['steps']} steps; {metrics['psnr_gain_db']:+.2f} dB on the benchmark")
        model = Model.load(run)
    for name, values in score(model, arguments.data, arguments.out).items():
        print(f"{name:<32}{np.mean(values):7.2f} dB  {np.round(values, 1)}")
