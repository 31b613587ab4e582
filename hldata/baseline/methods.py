"""What `evaluate` and `compare` share: the held-out pairs, and the methods whose outputs are scored on them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import pandas as pd

from hldata.baseline.corpus import held_out, labelled, load_corpus, load_shown, read
from hldata.baseline.model import Model
from hldata.baseline.record import check_held_out, read_record
from hldata.baseline.scoring import Producer, Row, flat_rows
from hldata.errors import HldataError
from hldata.imaging import Pixels, size_of
from hldata.release.collection import release_names
from hldata.release.filters import matching
from hldata.release.reader import Release
from hldata.settings import HeldOutSettings
from hldata.sources.walk import File, walk_all

_NO_OUTPUT = re.compile(r"(?:.*[_.])?(?:gt|hq|lq|in|input|target|mask)")
"""Suffixes of the copies that test scripts save beside their outputs."""


@dataclass(frozen=True)
class HeldOut:
    """The pairs to score, of the releases at `paths`. A pair that two of them hold counts once."""

    paths: list[Path]
    split: str
    samples: pd.DataFrame

    @classmethod
    def of(cls, paths: list[Path], settings: HeldOutSettings) -> "HeldOut":
        if not paths:
            raise HldataError("No release was given. Name a folder written by hldata ingest or synth.")
        corpus, names = load_corpus(paths), dict(zip(map(str, paths), release_names(paths), strict=True))
        corpus["name"] = corpus["release"].map(names)
        withdrawn = {mark for path in paths for mark in Release(path).header.withdrawn}
        corpus = corpus[~corpus["subject_id"].isin(withdrawn)]
        corpus = corpus.loc[matching(flat_rows(corpus), settings.where)]
        split = settings.on or held_out(corpus)
        if not split or (samples := labelled(corpus, split)).empty:
            given = ", ".join(map(str, paths))
            raise HldataError(f"{given} has no labelled pairs in {split or 'test or val'}. Choose a split with --on.")
        return cls(paths, split, samples.drop_duplicates(["id", "input_sha256", "target_sha256"]))

    def check_unseen_by(self, run: Path) -> list[str]:
        """Refuse pairs that the run has learnt from. Returns what to say where that is not looked into."""
        if self.split in ("train", "all"):
            return ["These scores are not held out: the run may have been trained on these pairs."]
        if (record := read_record(run)) is None:
            return [f"{run} has no record of what it was trained on, so these pairs may not be held out."]
        subjects, shown = set(self.samples["subject_id"]), load_shown(self.paths)
        check_held_out(record, [each for each in shown if each.split == self.split and each.subject in subjects])
        return []


def _outputs_in(folder: Path, samples: pd.DataFrame) -> dict[str, Path]:
    """By the path of its input, each output. It is named after that file or its sample's id, with any suffix."""
    plain, suffixed = defaultdict[str, list[File]](list), defaultdict[str, list[File]](list)
    for file in (file for file in walk_all([folder]) if file.is_image):
        name, *suffix = re.split(r"[_.]", Path(file.stem).name.lower(), maxsplit=1)
        if not suffix:
            plain[name].append(file)
        elif not _NO_OUTPUT.fullmatch(suffix[0]):
            suffixed[name].append(file)
    shared_ids = set(samples.loc[samples["id"].duplicated(), "id"])
    found, names = {}, {}
    for sample_id, path in zip(samples["id"], samples["input"], strict=True):
        names[path] = [Path(path).stem, *[sample_id] * (sample_id not in shared_ids)]
        found[path] = next((files[name] for files in (plain, suffixed) for name in names[path] if files[name]), [])
    if missing := [path for path, files in found.items() if not files]:
        example = " or ".join(f"{name}.png" for name in names[missing[0]])
        advice = ", since some ids are in two releases" if shared_ids else " or its sample's id"
        raise HldataError(
            f"{folder} lacks {len(missing)} of the {len(found)} outputs, such as {example}. "
            f"Name each output after its input's file{advice}. A suffix such as _NAFNet may follow."
        )
    if rivals := next((files for files in found.values() if len(files) > 1), None):
        raise HldataError(f"{rivals[0].path} and {rivals[1].path} are outputs for the same sample. Remove one.")
    return {path: files[0].path for path, files in found.items()}


@dataclass(frozen=True)
class Method:
    produce: Producer
    notes: list[str] = field(default_factory=list)
    model: Model | None = None

    @classmethod
    def of_run(cls, run: Path, pairs: HeldOut, device: str | None) -> "Method":
        model = Model.load(run, device)
        return cls(lambda _, shot: model(shot), pairs.check_unseen_by(run), model)

    @classmethod
    def of_outputs(cls, folder: Path, pairs: HeldOut) -> "Method":
        outputs = _outputs_in(folder, pairs.samples)

        def produce(row: Row, shot: Pixels) -> Pixels:
            output = read(path := str(outputs[row["input"]]))
            if output.shape != shot.shape:
                sizes = ["{}x{}".format(*size_of(image)) for image in (output, shot)]
                raise HldataError(f"{path} is {sizes[0]}; expected {sizes[1]}, like its input. Save it at that size.")
            return output

        return cls(produce)

    @property
    def seconds_per_image(self) -> float | None:
        return median(self.model.seconds) if self.model else None
