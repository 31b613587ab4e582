"""How much depends on ingest's thresholds: `python benchmarks/limits.py PHOTOS [NAME...]`.

Thresholds are moved by 15%, and the photos whose outcome then differs from the default's are counted. Each one that is
named is moved alone, both ways. Without names, all are moved at once in random directions, and then in the others.
"""

import argparse
import random
import tempfile
from pathlib import Path
from unittest.mock import patch

import hldata
from hldata.capture import limits

STEP = 0.15


def outcomes(photos: Path) -> dict[str, tuple[object, ...]]:
    """By file: its verdict, and the files of its scene and of its subject."""
    with tempfile.TemporaryDirectory() as folder:
        hldata.ingest(photos, Path(folder, "release"), workers=1)  # Other processes would not see a moved threshold.
        files = hldata.open(Path(folder, "release")).files.fillna("")
    scenes, subjects = (files.groupby(key)["source_file"].agg(frozenset) for key in ("scene_id", "subject_id"))
    return {
        file.source_file: (file.status, file.reason, scenes[file.scene_id], subjects[file.subject_id])
        for file in files.itertuples()
    }


def moved(factors: dict[str, float]) -> dict[str, float]:
    values = {name: (getattr(limits, name), factor) for name, factor in factors.items()}
    return {
        name: type(value)(round(value * factor, 0 if isinstance(value, int) else 9))
        for name, (value, factor) in values.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    everything = [name for name in vars(limits) if name.isupper()]
    trials = {name: {name: 1} for name in arguments.names} or {
        f"all, draw {seed}": dict(zip(everything, random.Random(seed).choices((-1, 1), k=len(everything)), strict=True))
        for seed in range(arguments.draws)
    }
    usual = outcomes(arguments.photos)
    print(f"Of {len(usual)} files, those that change, one way and the other")
    for title, signs in trials.items():
        changed = []
        for step in (-STEP, STEP):
            with patch.multiple(limits, **moved({name: 1 + sign * step for name, sign in signs.items()})):
                changed.append(len(outcomes(arguments.photos).items() - usual.items()))
        print(f"{title:<26}", *changed, flush=True)


if __name__ == "__main__":
    main()
