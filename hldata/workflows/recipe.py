"""Read a TOML recipe into checked steps."""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hldata import settings
from hldata.errors import HldataError
from hldata.publish.draw import Take
from hldata.typed import known, read_toml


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
    "merge": Command(settings.MergeSettings, ("releases",)),
    "verify": Command(settings.VerifySettings, ("releases",), writes=False),
    "audit": Command(settings.AuditSettings, ("source",)),
    "train-baseline": Command(settings.TrainSettings, ("releases",)),
    "evaluate": Command(settings.EvaluateSettings, ("release",), writes=False),
    "compare": Command(settings.CompareSettings, ("releases",)),
    "restore": Command(settings.DeviceSettings, ("photos", "run")),
    "export": Command(settings.ExportSettings, ("release",)),
}
_STEP_KEYS = ("command", "each", "must_pass")
_PATH_OPTIONS = ("fonts", "words", "pictures", "run", "init", "outputs", "checksums", "card")
_PATH_IF_ENDING = {"layout": ".toml", "vgg": ".safetensors"}
_ALIASES = {"release": "releases", "releases": "release", "methods": "method"}
_TAKE_SEVERAL = ("evaluate", "export")
"""Their `release` may be a list."""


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
        values = (_as_list(value) for key, value in self.arguments.items() if key != "out")
        return [each for some in values for each in some if isinstance(each, Path)]


def _as_list(value: object) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]


def _bundled() -> dict[str, Path]:
    """By name. They lie beside the package: in a wheel as `hldata_pipelines`, and in a checkout as `pipelines`."""
    folders = (Path(settings.__file__).parents[1] / name for name in ("hldata_pipelines", "pipelines"))
    return {path.stem: path for path in sorted(next(filter(Path.is_dir, folders)).glob("*.toml"))}


def find_recipe(given: Path, beside: Path = Path()) -> tuple[Path, bool]:
    """A recipe's file, and whether it is a bundled one. A file of the user's comes first."""
    if (beside / given).is_file() or len(given.parts) > 1:
        return beside / given, False
    if bundled := _bundled().get(given.name.lower().removesuffix(".toml").replace("_", "-")):
        return bundled, True
    raise HldataError(
        f"{beside / given} does not exist. Check the path, or name a bundled recipe: {', '.join(_bundled())}."
    )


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
        if value is not None and (key.endswith("s") or name in _TAKE_SEVERAL) and key != "out":
            arguments[key] = [_path(key, each, folder) for each in (value if isinstance(value, list) else [value])]
        elif value is not None:
            arguments[key] = _path(key, value, folder)
    paths: dict[str, Any] = {
        key: _path(key, value, folder)
        for key, value in values.items()
        if key in _PATH_OPTIONS or str(value).lower().endswith(_PATH_IF_ENDING.get(key, ()))
    }
    checked = command.options.parse(values | paths)
    if isinstance(checked, settings.CompareSettings):
        paths["method"] = {method: _path("method", path, folder) for method, path in checked.methods.items()}
    if isinstance(checked, settings.MergeSettings):
        list(map(Take.parse, checked.take))
    return Step(name, arguments | {key: getattr(checked, key) for key in values} | paths, must_pass)


def _steps(table: object, defaults: dict[str, Any], overrides: dict[str, Any], folder: Path) -> Iterator[Step]:
    everything = {*_STEP_KEYS, *(key for command in COMMANDS.values() for key in command.keys)}
    given = {key.strip().lower(): value for key, value in table.items()} if isinstance(table, dict) else {}
    if "command" not in given:
        known(table, everything)
        raise HldataError(f"It needs a 'command', one of: {', '.join(COMMANDS)}.")
    (name,) = known({str(given["command"]): None}, COMMANDS, "command")
    keys = COMMANDS[name].keys
    own = known(table, [*keys, *_STEP_KEYS], aliases=_ALIASES)
    each = known(own.pop("each", {}), COMMANDS[name].options.model_fields)
    if not all(isinstance(values, list) and values for values in each.values()):
        raise HldataError("'each' takes lists, as in each.seed = [0, 1].")
    must_pass = own.pop("must_pass", True)
    for chosen in itertools.product(*each.values()):
        varied = dict(zip(each, chosen, strict=True))
        values = {key: value for key, value in (defaults | own | overrides | varied).items() if key in keys}
        for key, value in varied.items() if isinstance(values.get("out"), str) else ():
            values["out"] = values["out"].replace(f"{{{key}}}", str(value))
        yield _step(name, values, folder, must_pass)


_OPTIONS = {key for command in COMMANDS.values() for key in command.options.model_fields}


@contextmanager
def _blaming(place: object) -> Iterator[None]:
    try:
        yield
    except HldataError as error:
        raise HldataError(f"{place}: {error}") from None


def _tables(path: Path, defaults: dict[str, Any], within: tuple[Path, ...] = ()) -> Iterator[tuple[str, Any, Any]]:
    """Each step's place, table and defaults. An included recipe's come first, under the includer's `defaults`."""
    document = read_toml(path)
    with _blaming(path):
        document = known(document, ("include", "defaults", "step"))
        defaults, tables = known(document.get("defaults", {}), _OPTIONS) | defaults, document.get("step")
        if not tables or not isinstance(tables, list):
            raise HldataError("It has no steps. Start each with the line [[step]].")
        if path.resolve() in within:
            raise HldataError("It includes itself. Take the 'include' out.")
        names = [_path("include", name, Path()) for name in _as_list(document.get("include", []))]
        included = [find_recipe(name, path.parent)[0] for name in names]
    for other in included:
        yield from _tables(other, defaults, (*within, path.resolve()))
    yield from ((f"{path}, step {number}", table, defaults) for number, table in enumerate(tables, 1))


def read_recipe(path: Path, folder: Path, overrides: dict[str, Any]) -> list[Step]:
    """All steps, checked before any runs. Paths are taken from `folder`."""
    with _blaming("--set"):
        overrides, steps = known(overrides, _OPTIONS), list[Step]()
    for place, table, defaults in _tables(path, {}):
        with _blaming(place):
            for step in _steps(table, defaults, overrides, folder):
                if step.out and step.command != "ingest" and any(step.out == other.out for other in steps):
                    raise HldataError(f"Another step writes {step.out} too. With 'each', put {{its key}} in 'out'.")
                steps.append(step)
    if idle := [key for key in overrides if not any(key in COMMANDS[step.command].keys for step in steps)]:
        raise HldataError(f"--set: No step of {path} takes '{idle[0]}'. Leave it out.")
    return steps
