"""`release.json` as a type."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

import hldata
from hldata.errors import HldataError
from hldata.outputs import RELEASE_FORMAT, RELEASE_INFO, current, read_object
from hldata.release.schema import FORMAT_VERSION, FileRecord, Split

INFO = RELEASE_INFO


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class Source(_Part):
    name: str
    layout: str | None = None
    terms: str | None = None


class SubsetOrigin(_Part):
    """How a subset was drawn. `of` is the command that made its images, and `release` its source's folder."""

    on: Split | None
    pairs: int | None
    unlabelled: int | None
    seed: int
    of: str
    release: str | None = None


class Info(_Part):
    format: Literal["hldata-release"] = "hldata-release"
    format_version: int = FORMAT_VERSION
    tool_version: str
    command: str
    samples: int
    licence: str | None
    settings: dict[str, Any]
    sources: list[Source]
    subset: SubsetOrigin | None = None
    withdrawn: list[str] = []
    withdrawn_pictures: list[str] = []
    """With `withdrawn`, the hashes that `Withdrawals` reads."""
    merged: dict[str, str] = {}
    """By the id of a subject that proved to be another, that other's."""
    bindings: list[tuple[str, str]] | None = None
    """For each name in `decisions.csv` that has been applied, its hash and the id that it means. None in hldata 0.2."""
    checksums: dict[str, str] = {}

    @classmethod
    def empty(cls, command: str) -> "Info":
        return cls(tool_version=hldata.__version__, command=command, samples=0, licence=None, settings={}, sources=[])

    @property
    def maker(self) -> str:
        """`ingest` or `synth`: the command that made the images."""
        return self.subset.of if self.subset else self.command

    @property
    def remembered(self) -> dict[str, Any]:
        """The options that the next command starts from."""
        return self.settings | {"licence": self.licence}

    def sources_of(self, files: Iterable[FileRecord]) -> list[Source]:
        """The sources that these files come from. A folder of photos may be named after a subject that has gone."""
        names = {file.source for file in files}
        return [source for source in self.sources if source.name in names or self.maker != "ingest"]

    def plain(self) -> dict[str, Any]:
        optional = ("subset", "withdrawn", "withdrawn_pictures", "merged")
        return self.model_dump(mode="json", exclude={name for name in optional if not getattr(self, name)})

    def to_bytes(self) -> bytes:
        return (json.dumps(self.plain(), indent=2) + "\n").encode()


def read_info(root: Path) -> Info | None:
    """None if the folder has no sound `release.json` of ours."""
    stored = read_object(current(root, INFO))
    version = stored.get("format_version")
    if stored.get("format") != RELEASE_FORMAT or not isinstance(version, int):
        return None
    if version > FORMAT_VERSION:
        raise HldataError(
            f"{root} has format version {version}, and this hldata reads up to {FORMAT_VERSION}. Upgrade hldata."
        )
    try:
        return Info.model_validate_json(json.dumps(stored))
    except ValidationError:
        return None
