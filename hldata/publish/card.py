"""An export's dataset card."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from hldata.pages import render_text
from hldata.publish.formats import COLUMNS, HUB_SPLITS
from hldata.release.info import Info
from hldata.release.reader import Release
from hldata.release.schema import MANIFEST, SPLITS, describe

CARD = "README.md"
_PUBLIC_SETTINGS = (
    *("size", "fit", "split", "seed", "fuse", "keep_shake", "min_glare", "min_blur", "max_washed"),
    *("blur", "sigma", "variants", "severity", "repair"),
)


@dataclass(frozen=True)
class Contents:
    """All that an export says about itself."""

    name: str
    licence: str | None
    format: str
    info: Info
    splits: dict[str, int]
    counts: dict[str, dict[str, int]]
    """By split, what is counted and how many."""
    totals: Counter[str]

    @classmethod
    def of(cls, name: str, licence: str | None, form: str, release: Release, table: pa.Table) -> "Contents":
        counts: dict[str, Counter[str]] = {split: Counter() for split in SPLITS}
        subjects = set(zip(table["split"].to_pylist(), table["subject_id"].to_pylist(), strict=True))
        columns = (table[name].to_pylist() for name in ("split", "kind", "reference_kind"))
        for split, kind, reference in zip(*columns, strict=True):
            counts[split].update(("samples", kind if reference else "unlabelled", *["fused"] * (reference == "fused")))
        for split, _ in subjects:
            counts[split]["subjects"] += 1
        used = {split: each for split, each in counts.items() if each}
        splits = {split: each["samples"] for split, each in used.items()}
        return cls(name, licence, form, release.header, splits, dict(used), sum(used.values(), Counter()))

    @property
    def paired_splits(self) -> list[str]:
        return [split for split, counts in self.counts.items() if counts["samples"] > counts["unlabelled"]]

    @property
    def description(self) -> str:
        origin = "Photographs" if self.info.maker == "ingest" else "Images"
        return (
            f"{origin} of text spoiled by specular highlights and blur, with clean targets and glare masks: "
            f"{self.totals['samples']:,} samples of {self.totals['subjects']:,} subjects."
        )


def meanings() -> dict[str, str]:
    return {column["name"]: column["meaning"] for column in describe()[MANIFEST] if column["name"] in COLUMNS}


def _plain(text: object) -> str:
    """Text that Markdown shows as it is, on one line."""
    escaped = re.sub(r"([\\`*_\[\]|#!~$])", r"\\\1", " ".join(str(text).split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _hub_licence(licence: str | None) -> str:
    """The hub refuses a card whose licence it does not know."""
    key = re.sub(r"\s+", "-", (licence or "unknown").strip().lower())
    known = r"unknown|mit|apache-2\.0|cc0-1\.0|cc-by(-nc)?(-sa|-nd)?-4\.0|odbl|odc-by|pddl|bsd-[23]-clause"
    return key if re.fullmatch(known, key) else "other"


def _seal(text: bytes) -> str:
    return f"<!-- As hldata wrote it: {hashlib.sha256(text).hexdigest()[:16]} -->"


def is_as_written(card: bytes) -> bool:
    text, _, last = card.rstrip().rpartition(b"\n")
    return last == _seal(text).encode()


def dataset_card(contents: Contents) -> str:
    header: dict[str, Any] = {
        "pretty_name": contents.name,
        "license": _hub_licence(contents.licence),
        "task_categories": ["image-to-image"],
        "tags": ["specular-highlight-removal", "deblurring", "text-images"],
    }
    if contents.format == "hf":
        files = [{"split": HUB_SPLITS[split], "path": f"data/{HUB_SPLITS[split]}-*"} for split in contents.splits]
        header["configs"] = [{"config_name": "default", "data_files": files}]
    settings = contents.info.settings
    text = render_text(
        "card.md",
        header={key: json.dumps(value, ensure_ascii=False) for key, value in header.items()},  # JSON is YAML.
        contents=contents,
        settings={name: settings[name] for name in _PUBLIC_SETTINGS if settings.get(name) is not None},
        meanings=meanings(),
        plain=_plain,
    )
    return f"{text}\n{_seal(text.encode())}"
