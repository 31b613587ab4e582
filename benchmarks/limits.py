"""How much depends on each of ingest's thresholds: `python benchmarks/limits.py PHOTOS [NAME...]`.

Each is moved by 15% either way, and the photos whose outcome then differs from the default's are counted.
"""

import argparse
import tempfile
from pathlib import Path
from unittest.mock import patch

import hldata
from hldata.capture import limits

FACTORS = (0.85, 1.15)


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("names", nargs="*", default=[name for name in vars(limits) if name.isupper()])
    arguments = parser.parse_args()
    usual = outcomes(arguments.photos)
    print(f"Of {len(usual)} files, those that change at", *(f"{factor:.0%}" for factor in FACTORS))
    for name in arguments.names:
        value, changed = getattr(limits, name), []
        for factor in FACTORS:
            with patch.object(limits, name, round(value * factor) if isinstance(value, int) else value * factor):
                changed.append(len(outcomes(arguments.photos).items() - usual.items()))
        print(f"{name:<26}", *changed, flush=True)


if __name__ == "__main__":
    main()
