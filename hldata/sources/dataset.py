"""A source dataset: its items, paired by key, and a record of every file that is in none."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from hldata.release.reader import Release
from hldata.release.schema import FileRecord, ReferenceKind, Split, Word
from hldata.release.selection import Selection
from hldata.sources.layouts import Layout
from hldata.sources.walk import File

_SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(("train", "training", "traina", "trainb"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "vala", "valb"), "val"),
    **dict.fromkeys(("test", "testing", "eval", "testa", "testb"), "test"),
}


@dataclass(frozen=True)
class Item:
    """One scene of a source: a clean image, with its highlighted twin and mask where the source has them."""

    target: File
    input: File | None = None
    mask: File | None = None
    strip: Literal["square", "any"] | None = None
    """`target` holds all three, side by side."""
    split: Split | None = None
    # Known when a scene was made from it before.
    scene_id: str | None = None
    subject_id: str | None = None
    # Known, like the subject, when the source is a release.
    sample_id: str | None = None
    reference_kind: ReferenceKind = "source"
    words: list[Word] | None = None

    @property
    def name(self) -> str:
        return (self.input or self.target).name

    @property
    def files(self) -> list[File]:
        return [file for file in (self.input, self.target, self.mask) if file]


@dataclass(frozen=True)
class Dataset:
    layout: str
    items: list[Item]
    unused: list[FileRecord] = field(default_factory=list)
    name: str | None = None
    terms: str | None = None
    note: str | None = None
    carve_val: bool = False
    """The source has no `val` of its own, so one is taken from its `train`."""
    release: Release | None = None

    @property
    def paired(self) -> bool:
        return self.release is not None or any(item.input or item.strip for item in self.items)

    @property
    def has_all_splits(self) -> bool:
        return self.release is not None or (not self.carve_val and all(item.split for item in self.items))

    @property
    def explained(self) -> set[str]:
        """The files that the layout accounts for."""
        ignored = {record.source_file for record in self.unused if record.reason == "ignored"}
        return ignored | {file.name for item in self.items for file in item.files}


def split_named(name: str) -> Split | None:
    """The split that the folders of a path name, as in `val/` or `PSD_Train/`."""
    for folder in name.lower().split("/")[:-1]:
        named = {_SPLIT_NAMES[word] for word in re.split(r"[^a-z]+", folder) if word in _SPLIT_NAMES}
        if len(named) == 1:
            return named.pop()
    return None


def with_splits(dataset: Dataset, *, all_held_out: bool) -> Dataset:
    """Keep the source's own splits. A lone held-out split is the test set; a lone `train` is no split at all."""
    named = [split_named(item.name) or ("test" if all_held_out else None) for item in dataset.items]
    held_out = set(named) - {None, "train"}
    if not held_out:
        return dataset
    lone = len(held_out) == 1
    splits = ["test" if lone and split == "val" else split or "train" for split in named]
    items = [replace(item, split=split) for item, split in zip(dataset.items, splits, strict=True)]
    return replace(dataset, items=items, carve_val=lone)


def _left_out(file: File, reason: str, message: str) -> FileRecord:
    status: Literal["skipped", "rejected"] = "skipped" if reason == "ignored" else "rejected"
    return FileRecord(source_file=file.name, status=status, reason=reason, message=message)


def apply_layout(key: str, layout: Layout, images: list[File]) -> Dataset:
    if layout.strip:
        strips = [Item(file, strip=layout.strip) for file in images]
        return Dataset(key, strips, [], layout.name, layout.terms, layout.note)
    groups: defaultdict[str, defaultdict[str, list[File]]] = defaultdict(lambda: defaultdict(list))
    items, unused = [], []
    for file in images:
        part, group = layout.place(file.stem) or (None, "")
        if part is None:
            unused.append(_left_out(file, "no_partner", f"Its name fits no pattern of the {key} layout."))
        elif part == "ignore":
            unused.append(_left_out(file, "ignored", f"The {key} layout does not use this file."))
        else:
            groups[group][part].append(file)
    for parts in groups.values():
        inputs, targets, masks = parts["input"], parts["target"], parts["mask"]
        if inputs and len(targets) == 1 and len(masks) <= 1:
            items += [Item(targets[0], each, masks[0] if masks else None) for each in inputs]
            continue
        if inputs and targets:
            rivals = " and ".join(file.name for file in (targets if len(targets) > 1 else masks))
            reason, message = "ambiguous", f"{rivals} have the same key; remove all but one."
        else:
            reason, message = "no_partner", f"No {'target' if inputs else 'input'} has its key; add or rename one."
        unused += [_left_out(file, reason, message) for file in (*inputs, *targets, *masks)]
    return Dataset(key, items, unused, layout.name, layout.terms, layout.note)


def from_release(path: Path, *, every_kind: bool) -> Dataset:
    """A release's sharp highlight pairs, or all its pairs, with their subjects and splits."""
    release = Release(path.absolute())
    columns = ["kind", "input", "target", "mask", "split", "subject_id", "reference_kind"]
    columns += [] if every_kind else ["words"]
    items = [
        Item(
            target=File(release.locate(row["target"]), row["target"]),
            input=File(release.locate(row["input"]), row["input"]),
            mask=File(release.locate(row["mask"]), row["mask"]),
            split=row["split"],
            subject_id=row["subject_id"],
            sample_id=row["id"],
            reference_kind=row["reference_kind"],
            words=[Word(**word) for word in row["words"]] if row.get("words") else None,
        )
        for row in Selection(release).rows(columns)
        if (every_kind or row["kind"] == "highlight") and row["target"]
    ]
    return Dataset("release", items, terms=release.header.terms, release=release)
