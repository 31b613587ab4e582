"""The samples of one or more releases, as one table."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from hldata.errors import HldataError, UnusableImageError
from hldata.imaging import Pixels
from hldata.imaging.read import read_image
from hldata.release.identity import stable_id
from hldata.release.images import ROLES
from hldata.release.leaks import Shown, shown_in
from hldata.release.reader import Release
from hldata.release.schema import Sample, arrow_schema
from hldata.release.selection import Selection
from hldata.sources.walk import printable

_HEAVY = ("parameters", "warp", "words", "tone")


def load_corpus(paths: Sequence[Path]) -> pd.DataFrame:
    """The usable samples, with image paths that can be opened.

    Words are kept where held out, tones where unlabelled.
    """
    import pyarrow.compute as pc

    tables = []
    for release in map(Release, paths):
        table = Selection(release).table([name for name in arrow_schema(Sample).names if name not in _HEAVY[:2]])
        frame = table.drop_columns(list(_HEAVY[2:])).to_pandas()
        wanted = {"words": pc.not_equal(table["split"], "train"), "tone": table["target"].is_null()}
        for name, where in wanted.items():
            rows = frame.index[where.to_numpy()]
            frame[name] = pd.Series(table[name].filter(where).to_pylist(), rows, object)
        for role in ROLES:
            frame[role] = frame[role].map(lambda name, at=release: str(at.locate(name)), na_action="ignore")
        tables.append(frame.assign(release=str(release.path), name=printable(release.path.resolve().name)))
    return pd.concat(tables, ignore_index=True)


def load_shown(paths: Sequence[Path]) -> list[Shown]:
    """What the corpus shows, for the leak rule."""
    return [each for release in map(Release, paths) for each in shown_in(release, Selection(release).rejected)]


def labelled(corpus: pd.DataFrame, split: str) -> pd.DataFrame:
    return corpus[corpus["target"].notna() & ((corpus["split"] == split) | (split == "all"))]


def trusted(samples: pd.DataFrame) -> pd.DataFrame:
    """Without the pairs whose target is only an estimate."""
    return samples[samples["reference_kind"] != "fused"]


def held_out(corpus: pd.DataFrame) -> str | None:
    """The split to score: `test`, or `val` where there is none. One with real targets comes first."""
    found = (split for rows in (trusted(corpus), corpus) for split in ("test", "val") if len(labelled(rows, split)))
    return next(found, None)


def spread(samples: pd.DataFrame, count: int) -> pd.DataFrame:
    """A fixed, unbiased choice of at most `count` samples."""
    return samples.loc[samples["id"].sort_values(kind="stable").index[:count]]


def fingerprint(corpus: pd.DataFrame) -> str:
    columns = corpus[["split", "input_sha256", "target_sha256"]].fillna("")
    return stable_id(*columns.to_numpy().ravel())


def read(path: str) -> Pixels:
    try:
        return read_image(Path(path))
    except UnusableImageError as error:
        raise HldataError(f"{path}: {error}") from error
