"""What synth's defaults do to the words, read with OCR: python benchmarks/legibility.py [PHOTOS] [--count] [--seed]

Without PHOTOS, surfaces are drawn. A photograph's words are those that OCR reads on its target.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import hldata
from hldata.baseline.ocr import Reader, recall, words_of

LEAST_WORDS = 3
"""A picture with fewer has no text to speak of."""
ON_PRINT = 0.05
"""The share of the print that a highlight must cover to count as lying on it."""


def readings(release: hldata.Release) -> Iterator[dict[str, object]]:
    read = Reader()
    for _, scene in release.samples.groupby("scene_id"):
        first = scene.iloc[0]
        on_target = read(release[first["id"]].target)
        truth = on_target if first["words"] is None else words_of(word["text"] for word in first["words"])
        if truth.total() < LEAST_WORDS:
            continue
        yield {"kind": "target", "recall": recall(on_target, truth), "words": truth.total()}
        for row in scene.itertuples():
            found = recall(read(release[row.id].input), truth)
            yield {"kind": row.kind, "recall": found, "words": truth.total()}


def report(release: hldata.Release) -> None:
    for kind, rows in pd.DataFrame(readings(release)).groupby("kind"):
        mean, error = rows["recall"].mean(), rows["recall"].sem()
        pooled = (rows["recall"] * rows["words"]).sum() / rows["words"].sum()
        print(f"{kind:<15}{mean:.2f} +- {error:.2f} a picture, {pooled:.2f} of all words; {len(rows)} samples")
    covered = release.samples.query("kind == 'highlight'")["print_under_glare"].dropna()
    print(f"{(covered >= ON_PRINT).mean():.0%} of highlights lie on print; the median covers {covered.median():.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", type=Path, metavar="PHOTOS")
    for name in ("count", "seed", "variants", "workers"):
        parser.add_argument(f"--{name}", type=int)
    options = vars(parser.parse_args())
    with TemporaryDirectory() as folder:
        hldata.synth(out=Path(folder, "release"), layout=options["source"] and "clean", **options)
        report(hldata.open(Path(folder, "release")))
