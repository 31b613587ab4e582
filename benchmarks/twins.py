"""A sound release must pass, and its spoiled twins fail with their cause named.

python benchmarks/twins.py OUT [sound] [shuffled] [offset] [toned]
"""

import sys
from pathlib import Path

import numpy as np

import hldata
from hldata.release.images import ImageStore
from hldata.release.schema import MANIFEST, Sample
from hldata.release.store import changing

SCENES, MINUTES = 400, 4


def spoil(release: hldata.Release, how: str) -> None:
    """Give the release other targets. Shuffling stays within a split."""
    rng, stored = np.random.default_rng(0), {}
    for _, rows in release.samples.groupby("split"):
        names = rows["target"].unique()
        targets = [release.image(name) for name in names]
        for n, name in enumerate(names):
            toned = np.clip(targets[n] * rng.uniform(0.85, 1.15, 3), 0, 255).astype(np.uint8)
            spoilt = {
                "sound": targets[n],
                "shuffled": targets[n - 1],
                "offset": np.roll(targets[n], 2, 1),
                "toned": toned,
            }
            stored[name] = ImageStore(release.path).put("target", "0" * 16, spoilt[how])
    with changing(release.path, "synth") as store:
        store.add(Sample.of(row | stored[row["target"]]) for row in release.rows(MANIFEST))
        store.commit()


if __name__ == "__main__":
    for twin in sys.argv[2:] or ("sound", "shuffled", "offset", "toned"):
        hldata.synth(out=(folder := Path(sys.argv[1], twin)), count=SCENES)
        spoil(hldata.open(folder), twin)
        metrics = hldata.train_baseline(folder, f"{folder}-run", preset="quick", minutes=MINUTES, ocr="off")
        steps, gain = metrics["training"]["steps"], metrics["psnr_gain_db"]
        print(f"{twin}: {steps} steps, {gain:+.2f} dB, {metrics['verdict']}. {metrics['reason']}", flush=True)
