"""Word recall on real receipts, clean, degraded and restored: python benchmarks/usefulness/receipts.py DATA RUN"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

import hldata
from hldata.baseline.model import Model
from hldata.baseline.ocr import Reader, words_of
from hldata.imaging import Pixels
from hldata.imaging.geometry import resize
from hldata.imaging.read import read_image

SIZE, LINE_HEIGHT = (512, 352), 22


def excerpt(scan: Path) -> tuple[Pixels, Counter[str]]:
    """With lines of a common height, the frame that holds the most whole lines, and their published words."""
    lines = [line.split(",", 8) for line in scan.with_suffix(".csv").read_text().splitlines() if line.strip()]
    corners = np.array([line[:8] for line in lines], float).reshape(-1, 4, 2)
    scale = LINE_HEIGHT / np.median(np.ptp(corners[..., 1], axis=1))
    image, low, high = read_image(scan), scale * corners.min(axis=1), scale * corners.max(axis=1)
    image = resize(image, (round(scale * image.shape[1]), round(scale * image.shape[0])))
    starts = [np.maximum((x, y), 4).astype(int) - 4 for x in set(low[:, 0]) for y in set(low[:, 1])]
    whole = [((low >= start) & (high <= start + SIZE)).all(axis=1) for start in starts]
    best = int(np.argmax([sum(len(lines[n][8]) for n in np.flatnonzero(each)) for each in whole]))
    (left, top), words = starts[best], words_of(lines[n][8] for n in np.flatnonzero(whole[best]))
    return np.ascontiguousarray(image[top : top + SIZE[1], left : left + SIZE[0]]), words


if __name__ == "__main__":
    model, reader, found, total = Model.load(Path(sys.argv[2])), Reader(), defaultdict(int), 0
    for scan in sorted(Path(sys.argv[1], "receipts").glob("*.jpg")):
        clean, words = excerpt(scan)
        images = {"clean": clean, "clean, restored": model(clean)}
        for kind in ("highlight", "blur", "highlight_blur"):
            spoiled = hldata.Degrade(kind, seed=0)(clean)
            images |= {kind: spoiled, f"{kind}, restored": model(spoiled)}
        for name, image in images.items():
            found[name] += (reader(image) & words).total()
        total += words.total()
    for name, count in found.items():
        print(f"{name:<28}{count / total:.3f} of {total} words")
