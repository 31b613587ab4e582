"""A release as a torch `Dataset`."""

from collections.abc import Callable
from itertools import compress
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import torch

from hldata.errors import HldataError
from hldata.release import filters
from hldata.release.facts import fact_columns
from hldata.release.images import ROLES
from hldata.release.scene_sheet import SOURCE
from hldata.release.schema import SPLITS
from hldata.release.selection import Selection
from hldata.settings import FilterSettings

if TYPE_CHECKING:
    from hldata.release.reader import Release

Transform: TypeAlias = Callable[[dict[str, Any]], Any]


def _tensor(value: Any) -> Any:
    """An image as channels x height x width, 8-bit ones scaled to 0..1. Anything else as it is."""
    if not isinstance(value, np.ndarray) or value.ndim not in (2, 3):
        return value
    planes = torch.from_numpy(np.array(np.atleast_3d(value).transpose(2, 0, 1), order="C"))
    return planes / 255 if value.dtype == np.uint8 else planes.float()


class ReleaseDataset(torch.utils.data.Dataset):
    """See `Release.dataset`."""

    def __init__(
        self, release: "Release", split: str | None, transform: Transform | None, labelled: bool, where: object
    ) -> None:
        if split not in (None, *SPLITS):
            raise HldataError(f"There is no split {split!r}. Choose from: {', '.join(SPLITS)}.")
        usable = Selection(release)
        rows = list(usable.rows([*filters.COLUMNS, *ROLES, "facts"]))
        self._columns = fact_columns(row["facts"] for row in rows)
        self._columns += [SOURCE] * any(SOURCE in values for values in usable.facts.values.values())
        rows = list(map(filters.flat, rows))
        wanted = compress(rows, filters.matching(rows, FilterSettings.parse({"where": where}).where))
        self._rows = [row for row in wanted if split in (None, row["split"]) and bool(row["target"]) == labelled]
        self.release, self.transform = release, transform

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, position: int) -> Any:
        row = self._rows[position]
        sample = {"id": row["id"]} | {role: self.release.image(row[role]) for role in ("input", "target") if row[role]}
        sample |= {name: row.get(name, "") for name in self._columns}  # A loader can't batch None.
        if row["mask"]:
            sample["mask"] = np.ascontiguousarray(self.release.image(row["mask"])[..., 0])
        sample = self.transform(sample) if self.transform else sample
        if not isinstance(sample, dict):
            return sample
        return {key: _tensor(value) if key in ROLES else value for key, value in sample.items()}
