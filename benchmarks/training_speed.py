"""The trainer's parts beside their peers, on the CPU: python benchmarks/training_speed.py"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import torch
from mambapy_peer import float32_with_mambapy, peer_scan
from measure import compare, milliseconds
from torch.utils.data import DataLoader, Dataset

import hldata
from hldata.baseline.augment import A
from hldata.baseline.corpus import load_corpus
from hldata.baseline.feed import Feed
from hldata.baseline.model import Model
from hldata_restoration.devices import Team, keep_freed_memory
from hldata_restoration.learner import Learner
from hldata_restoration.recipe import choose_recipe
from hldata_restoration.scan import selective_scan


def scan() -> None:
    shapes = ((4, 11264, 32), (4, 11264, 32), (32, 1), (4, 11264, 1), (4, 11264, 1), (32,))
    u, dt, a, b, c, d = (torch.rand(shape, requires_grad=True) for shape in shapes)
    ours, theirs = (
        milliseconds(lambda f=f: f(u, dt, -a, b, c, d).sum().backward()) for f in (selective_scan, peer_scan)
    )
    compare("scan, forward and backward", ours, "mambapy", theirs, "ms")


def step_times(release: Path) -> dict[str, float]:
    quick, times = choose_recipe("dcp", "quick"), {}
    for recipe in (quick, replace(quick, batch=4, crop=(512, 352), overview=0)):
        batch = Feed(load_corpus([release]), recipe, release.parent, 0).batch(0, views=False)
        work = partial(Learner(recipe, Team(torch.device("cpu"))).step, batch, 1e-4)
        times["step, {} of {}x{}".format(recipe.batch, *recipe.crop)] = milliseconds(work, 20 if recipe is quick else 3)
    return times


def step(release: Path) -> None:
    with float32_with_mambapy():
        theirs = step_times(release)
    network = choose_recipe("dcp", "quick").build().eval().to(memory_format=torch.channels_last)
    print(f"restoring 512x352: {milliseconds(partial(Model(network), hldata.open(release)[0].input), 10):.0f} ms")
    keep_freed_memory()  # As the trainer does. It can't be undone, so the peer goes first.
    for name, ours in step_times(release).items():
        compare(name, ours, "float32 with mambapy", theirs[name], "ms")


class PngPairs(Dataset):
    def __init__(self, release: Path) -> None:
        self.paths = load_corpus([release])[["input", "target"]].to_numpy()
        steps = [A.Rotate(30, p=1), A.HorizontalFlip(), A.RandomBrightnessContrast(0.2, 0, p=1)]
        self.augment = A.Compose(steps, additional_targets={"target": "image"})

    def __len__(self) -> int:
        return 10 * len(self.paths)

    def __getitem__(self, index: int) -> dict:
        image, target = (cv2.imread(path) for path in self.paths[index % len(self.paths)])
        return self.augment(image=image, target=target)


def loader(release: Path) -> None:
    """Ten epochs of whole pairs with the paper's augmentation, on two cores, the cache's filling included."""
    pairs, start = PngPairs(release), time.perf_counter()
    batches = sum(1 for _ in DataLoader(pairs, 4, num_workers=2))
    theirs, start = time.perf_counter() - start, time.perf_counter()
    feed = Feed(load_corpus([release]), choose_recipe("dcp", "paper"), release.parent, 0)
    with ThreadPoolExecutor(2) as pool:
        sum(pool.map(lambda index: len(feed.batch(index, views=False).inputs), range(batches)))
    compare(f"loading {len(pairs)} pairs", time.perf_counter() - start, "PNG files in a DataLoader", theirs, "s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        hldata.synth(out=Path(folder, "release"), count=40)
        loader(Path(folder, "release"))
        scan()
        step(Path(folder, "release"))
