"""A dataset's lineage, as the commands that make it again."""

import shlex
from collections.abc import Iterable, Iterator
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


def _command(origin: Origin) -> str:
    read = [each.name for each in origin.origins] or ([f"sources/{origin.source.name}"] if origin.source else [])
    read = [f"sources/{origin.name}"] if origin.command == "ingest" else read
    words = ["hldata", origin.command, *map(_quoted, read), *flags(origin.options, _SETTINGS[origin.command])]
    return " ".join([*words, "--out", _quoted(origin.name)])


def _counts(origin: Origin) -> str:
    said = [f"hldata {origin.tool_version}"]
    if origin.samples is not None:
        said.append(f"{origin.samples:,} samples")
    counts = {"rejected in review": origin.rejected, "subjects pinned to a split": origin.pinned, "used": origin.taken}
    return "; ".join(said + [f"{count:,} {what}" for what, count in counts.items() if count])


def commands(origins: Iterable[Origin]) -> list[str]:
    """As lines of a shell script, each release once."""
    firsts: dict[str, Origin] = {}
    for origin in steps(origins, unused_too=True):
        firsts.setdefault(_command(origin), origin)
    return [line for command, origin in firsts.items() for line in (f"# {_counts(origin)}", command)]
