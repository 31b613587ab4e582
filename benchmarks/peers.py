"""The scripts that a researcher would write instead: python peers.py resize|cleanvision|strips SRC OUT"""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2


def resize(out: Path, path: Path) -> None:
    if (image := cv2.imread(str(path))) is not None:
        cv2.imwrite(str(out / f"{path.stem}.png"), cv2.resize(image, (512, 352), interpolation=cv2.INTER_AREA))


def unstrip(out: Path, path: Path) -> None:
    strip = cv2.imread(str(path))[80:432]
    clean, shiny, mask = strip[:, :512], strip[:, 512:1024], strip[:, 1024:, 0]
    images = (clean, shiny, mask, cv2.GaussianBlur(clean, (0, 0), 2), cv2.GaussianBlur(shiny, (0, 0), 2))
    for number, image in enumerate(images):
        cv2.imwrite(str(out / f"{path.stem}-{number}.png"), image)


if __name__ == "__main__":
    job, source, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    out.mkdir()
    if job == "cleanvision":
        from cleanvision import Imagelab

        Imagelab(data_path=str(source)).find_issues(n_jobs=2)
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(2) as pool:
        files = [path for path in source.iterdir() if path.suffix.lower() in (".jpg", ".png")]
        list(pool.map(partial(unstrip if job == "strips" else resize, out), files))
