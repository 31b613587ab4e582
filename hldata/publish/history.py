"""A dataset's lineage, as the commands that make it again."""

import shlex
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from typing import Any

from hldata import settings
from hldata.release.info import Origin

_SETTINGS: dict[str, type[settings.Settings]] = {
    "ingest": settings.IngestSettings,
    "synth": settings.SynthSettings,
    "subset": settings.SubsetSettings,
    "merge": settings.MergeSettings,
}
_ALWAYS_SAID = ("size", "seed")


def steps(origins: Iterable[Origin], *, unused_too: bool = False) -> Iterator[Origin]:
    """Every release that some sample came through, each after those that it was made from."""
    for origin in (origin for origin in origins if origin.taken != 0 or unused_too):
        yield from steps(origin.origins, unused_too=unused_too)
        yield origin


def flags(options: dict[str, Any], defaults: type[settings.Settings]) -> Iterator[str]:
    for name, value in options.items():
        field, flag = defaults.model_fields.get(name), name.replace("_", "-")
        if value is None or (field and value == field.default and name not in _ALWAYS_SAID):
            continue
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        else:
            yield from (f"--{flag} {_quoted(each)}" for each in (value if isinstance(value, list) else [value]))


def _quoted(value: object) -> str:
    return shlex.quote(" ".join(str(value).split()))


def _sources(origin: Origin, folder: str, published: Container[str]) -> list[str]:
    """A folder of the user's may be named after a person, so its name is given only where it is published anyway."""
    source = origin.source
    if source and (source.terms or source.name in published):
        return [_quoted(f"sources/{folder}/{source.name}")]
    return [_quoted(f"sources/{folder}") + "/*"] if source or origin.command == "ingest" else []


def _identity(origin: Origin) -> str:
    """What tells a release from another of the same name."""
    return origin.model_dump_json(exclude={"taken"})


def _counts(origin: Origin) -> str:
    said = [f"hldata {origin.tool_version}"]
    if origin.samples is not None:
        said.append(f"{origin.samples:,} samples")
    counts = {"rejected in review": origin.rejected, "subjects pinned to a split": origin.pinned, "used": origin.taken}
    return "; ".join(said + [f"{count:,} {what}" for what, count in counts.items() if count])


def commands(origins: Iterable[Origin], published: Container[str]) -> list[str]:
    """As lines of a shell script, each release once. `published` are the sources' names that the export shows."""
    lines, folders, namesakes = list[str](), dict[str, str](), defaultdict[str, int](int)
    for origin in steps(origins, unused_too=True):
        if _identity(origin) in folders:
            continue
        namesakes[origin.name] += 1
        folder = origin.name if namesakes[origin.name] == 1 else f"{namesakes[origin.name]}/{origin.name}"
        folders[_identity(origin)] = folder
        read = [_quoted(folders[_identity(each)]) for each in origin.origins] or _sources(origin, folder, published)
        options = flags(origin.options, _SETTINGS[origin.command])
        lines += [
            f"# {_counts(origin)}",
            " ".join(["hldata", origin.command, *read, *options, "--out", _quoted(folder)]),
        ]
    return lines
