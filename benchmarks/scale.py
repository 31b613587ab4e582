"""Time per item and peak memory, at the usual size and at ten times that, on small images.

python benchmarks/scale.py OUT captures|synthetic [COUNT...]
"""

import sys
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from measure import HLDATA, command

from hldata.parallel import Workers
from hldata.release.identity import item_rng
from hldata.synthesis.shoot import photograph, save_photo
from hldata.synthesis.surfaces.lettering import Lettering
from hldata.synthesis.surfaces.stage import draw_surface

SHOTS = ("clean", "highlight", "highlight", "blur", "highlight_blur")


def shoot_scene(folder: Path, scene: int) -> None:
    rng = item_rng(0, "scale", scene)
    surface = draw_surface(rng, (192, 144), Lettering()).pixels
    for number, what in enumerate(rng.permutation(SHOTS).tolist(), len(SHOTS) * scene):
        taken = datetime(2030, 1, 1) + timedelta(seconds=10 * number)
        save_photo(photograph(surface, what, rng), folder / f"IMG_{number:05d}.JPG", taken)


def measure(out: Path, kind: str, count: int) -> None:
    release = out / "release"
    if kind == "captures":
        if not (photos := out / "photos").exists():
            photos.mkdir(parents=True)
            with Workers() as workers:
                list(workers.map(partial(shoot_scene, photos), range(count // len(SHOTS)), "Shooting", batch=16))
        make = ("ingest", photos, "--size", "128x88", "--out", release)
    else:
        make = ("synth", "--count", count // 3, "--size", "64x48", "--out", release)
    steps = {
        make[0]: make,
        "again": make,
        "verify": ("verify", release),
        "audit": ("audit", release, "--out", out / "audit"),
        "export": ("export", release, "--format", "hf", "--out", out / "export"),
    }
    for name, arguments in steps.items():
        seconds, memory = command(*HLDATA, *arguments, allowed=(0, 1))
        print(
            f"{count:>7} {kind} {name:<7}{seconds:7.1f} s {1000 * seconds / count:7.3f} ms each {memory:6.0f} MB",
            flush=True,
        )
    first_step = (
        "import sys; from pathlib import Path; from hldata.baseline import corpus, training; "
        "from hldata.settings import TrainSettings; samples = corpus.load_corpus([Path(sys.argv[1])]); "
        "corpus.check_no_leak(samples); training.train(samples, Path(sys.argv[2]), TrainSettings(steps=1))"
    )
    seconds, memory = command(sys.executable, "-c", first_step, release, out / "run")
    print(f"{count:>7} {kind} to the first training step {seconds:.1f} s, {memory:.0f} MB", flush=True)


if __name__ == "__main__":
    which = sys.argv[2]
    for size in map(int, sys.argv[3:] or ((1500, 15000) if which == "captures" else (15000, 150000))):
        measure(Path(sys.argv[1], f"{which}-{size}"), which, size)
