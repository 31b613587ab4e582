"""The card's header, by which Hugging Face knows the licence, the splits and the columns."""

import re
from typing import Any

import pyarrow as pa

from hldata.publish.contents import Contents
from hldata.publish.formats import HUB_SPLITS, UNLABELLED, row_schema
from hldata.release.images import ROLES

_LICENCES = {
    "mit": "MIT",
    "apache-2.0": "Apache-2.0",
    "cc0-1.0": "CC0-1.0",
    "odbl": "ODbL-1.0",
    "odc-by": "ODC-By-1.0",
    "pddl": "PDDL-1.0",
    **{f"bsd-{clauses}-clause": f"BSD-{clauses}-Clause" for clauses in (2, 3)},
    **{f"cc-by{more}-4.0": f"CC-BY{more.upper()}-4.0" for more in ("", "-sa", "-nd", "-nc", "-nc-sa", "-nc-nd")},
}
"""By the hub's name for a licence, its SPDX identifier."""


def _hub_licence(licence: str | None) -> str:
    """The hub refuses a card whose licence it does not know."""
    key = re.sub(r"\s+", "-", (licence or "unknown").strip().lower())
    known = {name.lower(): hub for hub, spdx in _LICENCES.items() for name in (hub, spdx)} | {"unknown": "unknown"}
    return known.get(key, "other")


def licence_url(licence: str | None) -> str | None:
    spdx = _LICENCES.get(_hub_licence(licence))
    return spdx and f"https://spdx.org/licenses/{spdx}.html"


def _feature(kind: pa.DataType) -> dict[str, Any]:
    if pa.types.is_struct(kind):
        return {"struct": [{"name": field.name} | _feature(field.type) for field in kind]}
    if pa.types.is_list(kind):
        (inner,) = _feature(kind.value_type).values()
        return {"list": inner}
    return {"dtype": "float64" if kind == pa.float64() else str(kind)}


def _shard_features(contents: Contents, roles: tuple[str, ...]) -> list[dict[str, Any]]:
    """Or else they are guessed from five samples, in which a column may happen to be null."""
    images = [{"name": f"{role}.png", "dtype": "image"} for role in roles]
    row = {"name": "json"} | _feature(pa.struct(list(row_schema(contents.own_columns))))
    return [*images, row, *({"name": name, "dtype": "string"} for name in ("__key__", "__url__"))]


def _configs(contents: Contents) -> list[dict[str, Any]]:
    """Where every sample of a file must have the same parts, the unlabelled are a configuration of their own."""
    if contents.format == "hf":
        return [_config("default", {split: f"data/{HUB_SPLITS[split]}-*" for split in contents.splits})]
    files = "-*.tar" if contents.format == "webdataset" else "/**"
    patterns = {
        "default": {split: f"{split}{files}" for split in contents.paired_splits},
        UNLABELLED: {split: f"{UNLABELLED}-{split}{files}" for split in contents.unlabelled_splits},
    }
    return [_config(name, each) for name, each in patterns.items() if each]


def _config(name: str, patterns: dict[str, str]) -> dict[str, Any]:
    files = [{"split": HUB_SPLITS[split], "path": pattern} for split, pattern in patterns.items()]
    return {"config_name": name, "data_files": files}


def hub_header(contents: Contents) -> dict[str, Any]:
    header: dict[str, Any] = {
        "pretty_name": contents.name,
        "license": _hub_licence(contents.licence),
        "task_categories": ["image-to-image"],
        "tags": ["specular-highlight-removal", "deblurring", "text-images"],
        "configs": _configs(contents),
    }
    if contents.format == "webdataset":
        roles = {config["config_name"]: ROLES for config in header["configs"]}
        roles |= {UNLABELLED: ROLES[:1]} if UNLABELLED in roles else {}
        header["dataset_info"] = [
            {"config_name": name, "features": _shard_features(contents, each)} for name, each in roles.items()
        ]
    return header
