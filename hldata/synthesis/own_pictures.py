"""Share a user's own pictures among the splits, so that no test scene shows what training has seen."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from hldata.errors import HldataError, UnusableImageError
from hldata.files import checksum
from hldata.parallel import Workers
from hldata.release.schema import Split
from hldata.sources.dataset import Item
from hldata.sources.walk import File, walk
from hldata.synthesis.groups import Glimpse, Pictured, clean_image, split_groups


def _pictured(file: File) -> Pictured:
    try:
        return Pictured(Item(file), checksum(file.path), Glimpse.of(clean_image(Item(file))))
    except UnusableImageError as error:
        raise HldataError(f"--pictures can't use {error} Replace it, or take it out.") from error


def share_out(folder: Path, shares: Sequence[float], workers: Workers) -> dict[Split, tuple[Path, ...]]:
    """Near-copies and the frames of a clip count as one picture."""
    files = [file for file in walk(folder) if file.is_image]
    if not files:
        raise HldataError(f"--pictures {folder} holds no pictures. Name one, or a folder of JPEG, PNG or HEIC files.")
    pictured = list(workers.map(_pictured, files, "Reading pictures", batch=16))
    groups, members = split_groups(pictured, workers), defaultdict(list)
    for content, path in sorted({each.subject: each.item.target.path for each in pictured}.items()):
        members[groups.get(content, content)].append(path)
    distinct = list(members.values())
    train, _, test = shares
    first, second = (round(len(distinct) * share) for share in (train, train + test))
    parts: dict[Split, list[list[Path]]] = {
        "train": distinct[:first],
        "test": distinct[first:second],
        "val": distinct[second:],
    }
    return {split: tuple(path for group in part for path in group) for split, part in parts.items()}
