"""`release.json` as a type."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, ValidationError

import hldata
from hldata.errors import HldataError
from hldata.outputs import RELEASE_FORMAT, RELEASE_INFO, current, read_object
from hldata.release.schema import FORMAT_VERSION, Split

INFO = RELEASE_INFO

SceneBinding: TypeAlias = tuple[int, list[str]]
"""The rank of a name in `scenes.csv`, and the ids of the scenes that it means."""


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class Source(_Part):
    name: str
    layout: str | None = None
    terms: str | None = None
    licence: str | None = None
    """Of the release from which it was merged."""


def renamed(sources: Iterable[Source], names: Iterable[tuple[str, str]]) -> list[Source]:
    """The sources under their new names, each with its terms. `names` are pairs of an old name and a new one."""
    pairs = sorted(set(names))
    found = (source.model_copy(update={"name": new}) for source in sources for old, new in pairs if old == source.name)
    return list({source.model_dump_json(): source for source in found}.values())


class SubsetOrigin(_Part):
    """How a subset was drawn. `of` is the command that made its images, and `release` its source's folder."""

    on: Split | None
    pairs: int | None
    unlabelled: int | None
    seed: int
    of: str
    release: str | None = None
    where: list[str] = []
    exact: bool = True


class Origin(_Part):
    """A release that another was made from, as it was then: how it was made, and how many samples were `taken`."""

    name: str
    command: str
    tool_version: str
    options: dict[str, Any]
    source: Source | None = None
    """The dataset that `synth` read. The names of photo folders are not kept, since they may name a subject."""
    origins: list["Origin"] = []
    samples: int | None = None
    rejected: int = 0
    pinned: int = 0
    taken: int | None = None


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
    origins: list[Origin] = []
    withdrawn: list[str] = []
    withdrawn_pictures: list[str] = []
    """With `withdrawn`, the hashes that `Withdrawals` reads."""
    merged: dict[str, str] = {}
    """By the id of a subject that proved to be another, that other's."""
    bindings: list[tuple[str, str]] | None = None
    """For each name in `decisions.csv` that has been applied, its hash and the id that it means. None in hldata 0.2."""
    scene_bindings: dict[str, SceneBinding] = {}
    """By its hash, what each name in `scenes.csv` meant when the release was last written."""
    checksums: dict[str, str] = {}

    @classmethod
    def empty(cls, command: str) -> "Info":
        return cls(tool_version=hldata.__version__, command=command, samples=0, licence=None, settings={}, sources=[])

    @property
    def maker(self) -> str:
        """`ingest`, `synth` or `merge`: the command that made the release, or that of which it is a subset."""
        return self.subset.of if self.subset else self.command

    @property
    def remembered(self) -> dict[str, Any]:
        """The options that the next command starts from."""
        return self.settings | {"licence": self.licence}

    @property
    def terms(self) -> str | None:
        """All that binds what is made from this release."""
        terms = [self.licence, *(each for source in self.sources for each in (source.terms, source.licence))]
        return "; ".join(dict.fromkeys(filter(None, terms))) or None

    def as_origin(self, name: str) -> Origin:
        read = self.sources[0] if self.maker == "synth" and self.sources and self.sources[0].layout else None
        made = Origin(name=name, command=self.maker, tool_version=self.tool_version, options=self.settings, source=read)
        if not self.subset:
            return made.model_copy(update={"origins": self.origins})
        origins = self.origins or [made.model_copy(update={"name": self.subset.release or "source"})]
        options = self.subset.model_dump(exclude={"of", "release"})
        return Origin(name=name, command="subset", tool_version=self.tool_version, options=options, origins=origins)

    def plain(self) -> dict[str, Any]:
        optional = ("subset", "origins", "withdrawn", "withdrawn_pictures", "merged", "scene_bindings")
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
