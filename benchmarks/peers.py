"""The scripts that a researcher would write instead: python peers.py JOB SRC OUT"""

import hashlib
import shutil
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cv2

ROLES = ("input", "target", "mask")


def resize(out: Path, path: Path) -> None:
    if (image := cv2.imread(str(path))) is not None:
        cv2.imwrite(str(out / f"{path.stem}.png"), cv2.resize(image, (512, 352), interpolation=cv2.INTER_AREA))


def unstrip(out: Path, path: Path) -> None:
    strip = cv2.imread(str(path))[80:432]
    clean, shiny, mask = strip[:, :512], strip[:, 512:1024], strip[:, 1024:, 0]
    images = (clean, shiny, mask, cv2.GaussianBlur(clean, (0, 0), 2), cv2.GaussianBlur(shiny, (0, 0), 2))
    for number, image in enumerate(images):
        cv2.imwrite(str(out / f"{path.stem}-{number}.png"), image)


def in_threads(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(work, items))


def convert(work: Callable[[Path, Path], None], source: Path, out: Path) -> None:
    in_threads(partial(work, out), [path for path in source.iterdir() if path.suffix.lower() in (".jpg", ".png")])


def cleanvision(source: Path, out: Path) -> None:
    from cleanvision import Imagelab

    Imagelab(data_path=str(source)).find_issues(n_jobs=2)
    convert(resize, source, out)


def manifest(release: Path) -> list[dict[str, Any]]:
    import pyarrow.parquet as pq

    return pq.read_table(release / "manifest.parquet").to_pylist()


def verify(release: Path, _: Path) -> None:
    """Checksums, and perceptual hashes of the targets, every one against every other."""
    import imagehash
    import numpy as np
    from PIL import Image

    in_threads(lambda path: hashlib.sha256(path.read_bytes()).hexdigest(), release.glob("*/*.png"))
    bits = np.array(in_threads(lambda path: imagehash.phash(Image.open(path)).hash.ravel(), release.glob("target/*")))
    print(sum(((bits ^ each).sum(axis=1) < 6).sum() for each in bits))


def hf(release: Path, out: Path) -> None:
    import datasets

    rows = [row | {role: str(release / row[role]) for role in ROLES} for row in manifest(release)]
    dataset = datasets.Dataset.from_list(rows)
    for role in ROLES:
        dataset = dataset.cast_column(role, datasets.Image())
    dataset.save_to_disk(out)


def webdataset(release: Path, out: Path) -> None:
    from webdataset import ShardWriter

    with ShardWriter(str(out / "%06d.tar")) as shards:
        for row in manifest(release):
            images = {f"{role}.png": (release / row[role]).read_bytes() for role in ROLES}
            shards.write({"__key__": row["id"], "json": row} | images)


def folders(release: Path, out: Path) -> None:
    for row in manifest(release):
        for role in ROLES:
            shutil.copyfile(release / row[role], out / f"{row['id']}-{role}.png")


def evaluate(release: Path, _: Path) -> None:
    """scikit-image's PSNR and SSIM of an input and an output, here the same file."""
    from skimage.metrics import peak_signal_noise_ratio, structural_similarity

    def score(row: dict[str, Any]) -> None:
        target = cv2.imread(str(release / row["target"]))
        for image in (cv2.imread(str(release / row["input"])) for _ in range(2)):
            peak_signal_noise_ratio(target, image)
            structural_similarity(target, image, channel_axis=2, gaussian_weights=True, use_sample_covariance=False)

    in_threads(score, [row for row in manifest(release) if row["split"] == "test"])


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (cleanvision, verify, hf, webdataset, folders, evaluate)}
    jobs |= {"resize": partial(convert, resize), "strips": partial(convert, unstrip)}
    cv2.setNumThreads(1)
    Path(sys.argv[3]).mkdir()
    jobs[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
