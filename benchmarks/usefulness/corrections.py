"""From one simulated shoot, train on ingest's pairs or on merely resized ones, and score on exact pairs.

python benchmarks/usefulness/corrections.py OUT prepare|ingested|resized [STEPS]
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import altered, trained
from PIL import Image, ImageOps

import hldata
from hldata.baseline.scoring import measure
from hldata.imaging import Pixels
from hldata.imaging.blur import convolve, disc_kernel
from hldata.imaging.colour import to_linear, to_srgb
from hldata.synthesis.degrade import draw_glare
from hldata.synthesis.shoot import simulate_shoot
from hldata.synthesis.surfaces.lettering import Lettering
from hldata.synthesis.surfaces.stage import draw_surface

SCENES, TEST_SCENES, SIZE = 60, 20, (512, 352)


def prepare(out: Path) -> None:
    """The resized pairs are the same shots with the same references, so they get ingest's choosing for nothing."""
    simulate_shoot(out / "shoot", SCENES)
    hldata.ingest(out / "shoot", out / "ingested", split="1,0,0")
    release = hldata.open(out / "ingested")
    references = release.files[release.files["status"] == "reference"].set_index("scene_id")["source_file"]

    def resized(row: Any) -> dict[str, Pixels]:
        names = {"input": row.source_file} | (
            {"target": references[row.scene_id]} if row.scene_id in references else {}
        )
        return {role: np.asarray(ImageOps.fit(Image.open(out / "shoot" / name), SIZE)) for role, name in names.items()}

    altered(release, out / "resized", resized)


def score(model: Any) -> pd.DataFrame:
    """The shoot's kinds of glare and defocus on new surfaces, with no drift and no change of tone."""
    rows, rng = [], np.random.default_rng(1)
    for _ in range(TEST_SCENES):
        scene = draw_surface(rng, SIZE, Lettering()).pixels
        light, glare = 0.7 * to_linear(scene), draw_glare(rng, scene // 2, "moderate")
        for glared, blurred in ((1, 0), (0, 1), (1, 1)):
            shot = light + glared * glare.light
            shot = to_srgb(convolve(shot, disc_kernel(rng.uniform(2, 3.5))) if blurred else shot)
            for side, image in (("input", shot), ("output", model(shot))):
                rows.append({"side": side} | measure(image, to_srgb(light), glared * glare.mask > 127))
    return pd.DataFrame(rows).groupby("side")[["psnr", "colour_error"]].mean()


if __name__ == "__main__":
    out, what = Path(sys.argv[1]), sys.argv[2]
    if what == "prepare":
        prepare(out)
    else:
        print(what, score(trained([out / what], out / f"{what}-run", steps=int((*sys.argv[3:], 1000)[0]))), sep="\n")
