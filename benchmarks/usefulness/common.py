"""What the experiments share: altered copies of a release, and training without the verdict."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

import hldata
from hldata.baseline.corpus import load_corpus
from hldata.baseline.model import Model
from hldata.baseline.training import train
from hldata.imaging import Pixels
from hldata.imaging.metrics import psnr
from hldata.imaging.png import encode_png
from hldata.settings import TrainSettings

Pairs = Iterable[tuple[Pixels, Pixels]]


def altered(release: hldata.Release, out: Path, change: Callable[[Any], dict[str, Pixels]]) -> Path:
    """A copy with other pixels, by role, in each training and validation row. Its checksums are left stale."""
    if not out.exists():
        shutil.copytree(release.path, partial := out.with_suffix(".part"), dirs_exist_ok=True)
        for row in release.samples[release.samples["split"] != "test"].itertuples():
            for role, image in change(row).items():
                (partial / getattr(row, role)).write_bytes(encode_png(image))
        partial.rename(out)
    return out


def trained(releases: list[Path], out: Path, **options: Any) -> Model:
    """A finished run in `out` is reused."""
    result = train(load_corpus(releases), out, TrainSettings(preset="quick", **options))
    assert result
    return result.model


def gain(model: Model, pairs: Pairs) -> float:
    return float(np.mean([psnr(model(shot), target) - psnr(shot, target) for shot, target in pairs]))
