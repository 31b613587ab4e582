"""Read a TOML recipe into checked steps."""

import difflib
import itertools
import os
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hldata import settings
from hldata.errors import HldataError


@dataclass(frozen=True)
class Command:
    """`inputs` are the function's leading arguments, by their keys in a recipe. A plural takes a list."""

    options: type[settings.Settings]
    inputs: tuple[str, ...]
    writes: bool = True

    @property
    def keys(self) -> list[str]:
        return [*self.inputs, *["out"] * self.writes, *self.options.model_fields]


COMMANDS = {
    "ingest": Command(settings.IngestSettings, ("sources",)),
    "synth": Command(settings.SynthSettings, ("source",)),
    "subset": Command(settings.SubsetSettings, ("release",)),
    "verify": Command(settings.VerifySettings, ("releases",), writes=False),
    "audit": Command(settings.AuditSettings, ("source",)),
    "train-baseline": Command(settings.TrainSettings, ("releases",)),
    "evaluate": Command(settings.EvaluateSettings, ("release",), writes=False),
    "restore": Command(settings.DeviceSettings, ("photos", "run")),
    "export": Command(settings.ExportSettings, ("release",)),
}
_STEP_KEYS = ("command", "each", "must_pass")
_PATH_OPTIONS = ("fonts", "words", "pictures", "run", "outputs", "checksums")
_PATH_IF_ENDING = {"layout": ".toml", "vgg": ".safetensors"}


@dataclass(frozen=True)
class Step:
    command: str
    arguments: dict[str, Any]
    """The function's keywords, with every path resolved."""
    must_pass: bool

    @property
    def out(self) -> Path | None:
        return self.arguments.get("out")

    @property
    def reads(self) -> list[Path]:
        values = (
            value if isinstance(value, list) else [value] for key, value in self.arguments.items() if key != "out"
        )
        return [each for some in values for each in some if isinstance(each, Path)]


def _known(table: object, keys: Iterable[str], what: str = "key") -> dict[str, Any]:
    """`table` under the keys' own spelling. Letter case, and `-` for `_`, don't matter."""
    if not isinstance(table, dict):
        raise HldataError(f"Expected a table, and found {table!r}.")
    spelt, found = {key.replace("-", "_"): key for key in keys}, {}
    for key, value in table.items():
        if (plain := key.strip().lower().replace("-", "_")) not in spelt:
            (nearest,) = difflib.get_close_matches(plain, spelt, 1, 0)
            raise HldataError(f"There is no {what} '{key}'. Did you mean '{spelt[nearest]}'?")
        if spelt[plain] in found:
            raise HldataError(f"'{key}' is given twice. Keep one.")
        found[spelt[plain]] = value
    return found


def _path(key: str, value: object, folder: Path) -> Path:
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise HldataError(f"'{key}' can't be {value!r}. Give a path in quotes, with / between its folders.")
    return folder / os.path.expanduser(value.replace("\\", "/"))  # noqa: PTH111  It leaves an unknown ~user as it is.


def _step(name: str, values: dict[str, Any], folder: Path, must_pass: object) -> Step:
    command, arguments = COMMANDS[name], dict[str, Any]()
    if not isinstance(must_pass, bool):
        raise HldataError("'must_pass' is true or false, without quotes.")
    for key in (*command.inputs, *["out"] * command.writes):
        if (value := values.pop(key, None)) in (None, []) and (name, key) != ("synth", "source"):
            raise HldataError(f"It needs '{key}'.")
        if value is not None and key.endswith("s"):
            arguments[key] = [_path(key, each, folder) for each in (value if isinstance(value, list) else [value])]
        elif value is not None:
            arguments[key] = _path(key, value, folder)
    paths = {
        key: _path(key, value, folder)
        for key, value in values.items()
        if key in _PATH_OPTIONS or str(value).lower().endswith(_PATH_IF_ENDING.get(key, ()))
    }
    checked = command.options.parse(values | paths)
    return Step(name, arguments | {key: getattr(checked, key) for key in values} | paths, must_pass)


def _steps(table: object, defaults: dict[str, Any], overrides: dict[str, Any], folder: Path) -> Iterator[Step]:
    everything = {*_STEP_KEYS, *(key for command in COMMANDS.values() for key in command.keys)}
    given = {key.strip().lower(): value for key, value in table.items()} if isinstance(table, dict) else {}
    if "command" not in given:
        _known(table, everything)
        raise HldataError(f"It needs a 'command', one of: {', '.join(COMMANDS)}.")
    (name,) = _known({str(given["command"]): None}, COMMANDS, "command")
    keys = COMMANDS[name].keys
    own = _known(table, [*keys, *_STEP_KEYS])
    each = _known(own.pop("each", {}), COMMANDS[name].options.model_fields)
    if not all(isinstance(values, list) and values for values in each.values()):
        raise HldataError("'each' takes lists, as in each.seed = [0, 1].")
    must_pass = own.pop("must_pass", True)
    for chosen in itertools.product(*each.values()):
        varied = dict(zip(each, chosen, strict=True))
        values = {key: value for key, value in (defaults | own | overrides | varied).items() if key in keys}
        for key, value in varied.items() if isinstance(values.get("out"), str) else ():
            values["out"] = values["out"].replace(f"{{{key}}}", str(value))
        yield _step(name, values, folder, must_pass)


def read_recipe(path: Path, folder: Path, overrides: dict[str, Any]) -> list[Step]:
    """All steps, checked before any runs. Paths are taken from `folder`."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise HldataError(f"{path} does not exist. Check the path.") from None
    except ValueError as error:
        raise HldataError(f"{path} is not TOML in UTF-8: {error}. Mend it, and save it as UTF-8.") from error
    where, steps = str(path), list[Step]()
    try:
        document = _known(document, ("defaults", "step"))
        options = {key for command in COMMANDS.values() for key in command.options.model_fields}
        defaults, tables = _known(document.get("defaults", {}), options), document.get("step")
        if not tables or not isinstance(tables, list):
            raise HldataError("It has no steps. Start each with the line [[step]].")
        where = "--set"
        overrides = _known(overrides, options)
        for number, table in enumerate(tables, 1):
            where = f"{path}, step {number}"
            for step in _steps(table, defaults, overrides, folder):
                if step.out and step.command != "ingest" and any(step.out == other.out for other in steps):
                    raise HldataError(f"Another step writes {step.out} too. With 'each', put {{its key}} in 'out'.")
                steps.append(step)
        if idle := [key for key in overrides if not any(key in COMMANDS[step.command].keys for step in steps)]:
            where = "--set"
            raise HldataError(f"No step of {path} takes '{idle[0]}'. Leave it out.")
    except HldataError as error:
        raise HldataError(f"{where}: {error}") from None
    return steps
