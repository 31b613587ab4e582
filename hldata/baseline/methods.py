"""What `evaluate` and `compare` share: the held-out pairs, and the methods whose outputs are scored on them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import median

import pandas as pd

from hldata.baseline.corpus import held_out, labelled, load_corpus, load_shown, read
from hldata.baseline.model import Model
from hldata.baseline.record import check_held_out, read_record
from hldata.baseline.scoring import Producer, Row, flat_rows
from hldata.errors import HldataError
from hldata.imaging import Pixels, size_of
from hldata.release.collection import check_alike, release_names
from hldata.release.filters import matching
from hldata.release.reader import Release
from hldata.release.selection import Selection
from hldata.settings import HeldOutSettings
from hldata.sources.walk import File, walk_all

_COPY = r"(?:gt|hq|lq|in|input|target|mask)s?"
"""What test scripts call the copies that they save beside their outputs, in a suffix or as a folder."""


def _usable(paths: list[Path]) -> pd.DataFrame:
    """The releases' samples, without those that any of them has withdrawn or rejected."""
    corpus, releases = load_corpus(paths), list(map(Release, paths))
    corpus["name"] = corpus["release"].map(dict(zip(map(str, paths), release_names(paths), strict=True)))
    withdrawn = {mark for release in releases for mark in release.header.withdrawn}
    rejected = {sample for release in releases for sample in Selection(release).rejected_pictures()}
    is_rejected = pd.MultiIndex.from_frame(corpus[["id", "input_sha256"]]).isin(rejected)
    return corpus[~corpus["subject_id"].isin(withdrawn) & ~is_rejected]


def _each_once(samples: pd.DataFrame) -> pd.DataFrame:
    identity = ["id", "input_sha256", "target_sha256"]
    for _, copies in samples[samples.duplicated(identity, keep=False)].groupby(identity, dropna=False):
        for one, other in pairwise(flat_rows(copies)):
            check_alike(one, other)
    return samples.drop_duplicates(identity)


@dataclass(frozen=True)
class HeldOut:
    """The pairs to score, of the releases at `paths`. A pair that two of them hold counts once."""

    paths: list[Path]
    split: str
    samples: pd.DataFrame
    notes: list[str]

    @classmethod
    def of(cls, paths: list[Path], settings: HeldOutSettings) -> "HeldOut":
        if not paths:
            raise HldataError("No release was given. Name a folder written by hldata ingest or synth.")
        corpus = _usable(paths)
        corpus = corpus.loc[matching(flat_rows(corpus), settings.where)]
        split = settings.on or held_out(corpus)
        if not split or (samples := labelled(corpus, split)).empty:
            given = ", ".join(map(str, paths))
            raise HldataError(f"{given} has no labelled pairs in {split or 'test or val'}. Choose a split with --on.")
        unscored = sorted(set(corpus["name"]) - set(samples["name"]))
        notes = [f"{name} has no labelled pairs in {split}, so it is not scored." for name in unscored]
        return cls(paths, split, _each_once(samples), notes)

    def check_unseen_by(self, run: Path) -> list[str]:
        """Refuse pairs that the run has learnt from. Returns what to say where that is not looked into."""
        if self.split in ("train", "all"):
            return ["These scores are not held out: the run may have been trained on these pairs."]
        if (record := read_record(run)) is None:
            return [f"{run} has no record of what it was trained on, so these pairs may not be held out."]
        subjects, shown = set(self.samples["subject_id"]), load_shown(self.paths)
        scored = [each for each in shown if each.split == self.split and each.subject in subjects]
        check_held_out(record, scored, "Score another release, or give --on all.")
        return []


def _by_sample_name(folder: Path) -> list[dict[str, list[File]]]:
    """The folder's images, by their names without a suffix, in groups from the likeliest outputs to the least."""
    plain, suffixed, among_copies = (defaultdict[str, list[File]](list) for _ in range(3))
    for file in (file for file in walk_all([folder]) if file.is_image):
        *folders, stem = file.stem.lower().split("/")
        name, *suffix = re.split(r"[_.]", stem, maxsplit=1)
        if suffix and re.fullmatch(rf"(?:.*[_.])?{_COPY}", suffix[0]):
            continue
        is_among_copies = any(re.fullmatch(_COPY, each) for each in folders)
        (among_copies if is_among_copies else suffixed if suffix else plain)[name].append(file)
    return [plain, suffixed, among_copies]


def _outputs_in(folder: Path, samples: pd.DataFrame) -> tuple[dict[str, Path], list[str]]:
    """By the path of its input, each output; and a note if other images have the same samples' names.

    An output is named after that file or its sample's id, with any suffix.
    """
    groups, notes = _by_sample_name(folder), list[str]()
    shared_ids = set(samples.loc[samples["id"].duplicated(), "id"])
    found, names = {}, {}
    for sample_id, path in zip(samples["id"], samples["input"], strict=True):
        names[path] = [Path(path).stem, *[sample_id] * (sample_id not in shared_ids)]
        fitting = [group[name] for group in groups for name in dict.fromkeys(names[path]) if name in group]
        found[path] = fitting[0] if fitting else []
        if fitting[1:] and not notes:
            notes.append(f"Files like {fitting[0][0].name} are scored, not those like {fitting[1][0].name}.")
    if missing := [path for path, files in found.items() if not files]:
        example = " or ".join(f"{name}.png" for name in names[missing[0]])
        advice = ", since some ids are in two releases" if shared_ids else " or its sample's id"
        raise HldataError(
            f"{folder} lacks {len(missing)} of the {len(found)} outputs, such as {example}. "
            f"Name each output after its input's file{advice}. A suffix such as _NAFNet may follow."
        )
    if rivals := next((files for files in found.values() if len(files) > 1), None):
        raise HldataError(f"{rivals[0].path} and {rivals[1].path} are outputs for the same sample. Remove one.")
    return {path: files[0].path for path, files in found.items()}, notes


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
        outputs, notes = _outputs_in(folder, pairs.samples)

        def produce(row: Row, shot: Pixels) -> Pixels:
            output = read(path := str(outputs[row["input"]]))
            if output.shape != shot.shape:
                sizes = ["{}x{}".format(*size_of(image)) for image in (output, shot)]
                raise HldataError(f"{path} is {sizes[0]}; expected {sizes[1]}, like its input. Save it at that size.")
            return output

        return cls(produce, notes)

    @property
    def seconds_per_image(self) -> float | None:
        return median(self.model.seconds) if self.model else None
