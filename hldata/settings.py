"""One settings class per command. It serves both the command's flags and its function's keywords."""

import difflib
import json
import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from hldata.errors import HldataError

Fit: TypeAlias = Literal["crop", "pad", "stretch"]
BlurModel: TypeAlias = Literal["gaussian", "camera"]
Severity: TypeAlias = Literal["glint", "mild", "moderate", "severe"]

MAX_SIDE = 8192
MAX_SIGMA = 50
PAPER_SIGMAS = (1.0, 3.0)


def _numbers(text: str, separators: str) -> list[float]:
    """The finite numbers in `text`, or none if any part is something else."""
    try:
        numbers = [float(part) for part in re.split(rf"\s*[{separators}]\s*", text.strip())]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def _joined(separator: str) -> BeforeValidator:
    """Lets Python callers pass a number or a tuple where the command line has text."""
    return BeforeValidator(lambda v: separator.join(map(str, v)) if isinstance(v, tuple | list) else str(v))


def _size(text: str) -> str:
    if text.strip().lower() == "native":
        return "native"
    sides = _numbers(text, "xX\N{MULTIPLICATION SIGN}*,")
    if len(sides) != 2 or not all(side.is_integer() and 32 <= side <= MAX_SIDE for side in sides):
        raise ValueError(f"give 'native', or WIDTHxHEIGHT such as 512x352 with sides from 32 to {MAX_SIDE}")
    return "{:.0f}x{:.0f}".format(*sides)


def _split(text: str) -> str:
    shares = _numbers(text, ",;/:")
    if len(shares) != 3 or min(shares) < 0 or not any(math.isclose(sum(shares), n, rel_tol=0.011) for n in (1, 100)):
        raise ValueError("give three shares for train, val and test that add up to 1, such as 0.8,0.1,0.1")
    return ",".join(f"{share / sum(shares):g}" for share in shares)


def _sigma(text: str) -> str:
    ends = _numbers(text, ":")
    if len(ends) not in (1, 2) or not 0 < ends[0] <= ends[-1] <= MAX_SIGMA:
        raise ValueError(f"give pixels above 0 and up to {MAX_SIGMA}, as one number or as LOW:HIGH such as 1:3")
    return f"{ends[0]:g}:{ends[-1]:g}"


def _as_list(value: object) -> object:
    if isinstance(value, dict):
        return [f"{key}={json.dumps(each) if not isinstance(each, str) else each}" for key, each in value.items()]
    return [value] if isinstance(value, str) else value or []


def _as_conditions(value: object) -> object:
    """A dict gives COLUMN=VALUE for each of its values."""
    if not isinstance(value, dict):
        return _as_list(value)
    lists = {column: each if isinstance(each, list | tuple | set) else [each] for column, each in value.items()}
    return [f"{column}={each}" for column, values in lists.items() for each in values]


def _as_takes(value: object) -> object:
    takes: Any = [value] if isinstance(value, str | dict) else value or []
    if not isinstance(takes, list | tuple):
        return takes
    return [",".join(_as_conditions(take)) if isinstance(take, dict) else take for take in takes]  # type: ignore[arg-type]


def _as_methods(value: object) -> object:
    return [f"{name}={path}" for name, path in value.items()] if isinstance(value, dict) else _as_list(value)


NameOrPath = Annotated[str, BeforeValidator(str)]
Layout = Annotated[
    NameOrPath | None, Field(description="A layout's name, or a TOML file of patterns. Default: detect it.")
]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, options: dict[str, Any]) -> Self:
        """Check `options`, and say in a sentence what is wrong with them."""
        try:
            return cls(**{name: cls._spelt(name, value) for name, value in options.items()})
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden":
                (nearest,) = difflib.get_close_matches(name, cls.model_fields, 1, 0)
                raise HldataError(f"There is no option '{name}'. Did you mean '{nearest}'?") from None
            if problem["type"] == "missing":
                raise HldataError(f"--{name} is needed. {cls.model_fields[name].description}") from None
            advice = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            raise HldataError(f"--{name.replace('_', '-')} can't be {problem['input']!r}: {advice}.") from None

    @classmethod
    def _spelt(cls, name: str, value: Any) -> Any:
        """A choice may be typed in any letter case."""
        is_choice = name in cls.model_fields and "Literal" in str(cls.model_fields[name].annotation)
        return value.strip().lower() if is_choice and isinstance(value, str) else value


class FilterSettings(Settings):
    where: Annotated[list[str], BeforeValidator(_as_conditions)] = Field(
        [], description="COLUMN=VALUE: use only such samples. Columns of scenes.csv count too. Repeat it."
    )


class PoolSettings(Settings):
    workers: int | None = Field(None, ge=1, exclude=True, description="Processes. Default: one per core.")


class FrameSettings(PoolSettings):
    """What ingest and synth both take. A release remembers every field that is not excluded."""

    size: Annotated[str, _joined("x"), AfterValidator(_size)] = Field("512x352", description="WIDTHxHEIGHT, or native.")
    fit: Fit = Field("crop", description="How a picture of another shape is fitted.")
    split: Annotated[str, _joined(","), AfterValidator(_split)] = Field(
        "0.8,0.1,0.1", description="Shares of subjects in train, val and test."
    )
    seed: int = Field(0, ge=0, description="Seed of every random choice.")
    licence: str | None = Field(None, description="The licence to record, such as CC-BY-4.0.")
    reset: Annotated[list[str], BeforeValidator(_as_list)] = Field(
        [], exclude=True, description="An option that is to go back to its default, such as licence. Repeat it."
    )
    force: bool = Field(False, exclude=True, description="Make a change even if it drops targets or moves subjects.")
    scheduler: str | None = Field(None, exclude=True, description="A Dask scheduler's address, to work on its cluster.")

    @classmethod
    def over(cls, remembered: dict[str, Any], options: dict[str, Any]) -> Self:
        """Check `options`. One that is left out, or None, keeps its `remembered` value unless `reset` names it."""
        given = {name: value for name, value in options.items() if value is not None or name not in cls.model_fields}
        stored = [name for name, field in cls.model_fields.items() if not field.exclude]
        reset = {name.strip("- ").lower().replace("-", "_") for name in cls.parse(given).reset}
        if unknown := reset - set(stored):
            raise HldataError(f"--reset can't be {min(unknown)!r}. Choose from: {', '.join(stored)}.")
        return cls.parse({name: remembered[name] for name in stored if name in remembered.keys() - reset} | given)

    def changed_flags(self, stored: dict[str, Any]) -> str:
        """The flags that differ from a release's `stored` settings, as a list in words. The licence shapes nothing."""
        today = self.recorded()
        changed = [name for name in stored if name in today and name != "licence" and stored[name] != today[name]]
        return " and ".join(f"--{name.replace('_', '-')}" for name in changed)

    def recorded(self) -> dict[str, Any]:
        """As a release stores them."""
        return self.model_dump(mode="json")

    @property
    def dimensions(self) -> tuple[int, int] | None:
        width, _, height = self.size.partition("x")
        return (int(width), int(height)) if height else None

    @property
    def shares(self) -> list[float]:
        return _numbers(self.split, ",")


class IngestSettings(FrameSettings):
    fuse: bool = Field(False, description="Where no shot is clean, estimate a reference from the others.")
    keep_shake: bool = Field(False, description="Keep shaken shots as blur.")
    min_glare: float = Field(0.001, gt=0, lt=1, description="Share of the frame from which glare counts.")
    min_blur: float = Field(1.0, gt=0, description="Radius from which blur counts, in pixels of a 512-wide frame.")
    max_washed: float = Field(0.5, gt=0, le=1, description="Share of the print that may be clipped.")
    rejudge: bool = Field(
        False, exclude=True, description="List what judging all scenes again changes. --force does it."
    )
    dry_run: bool = Field(False, exclude=True, description="Write nothing; list what to shoot again.")

    def reshapes(self, stored: dict[str, Any]) -> bool:
        """Whether a release with the `stored` settings would get other verdicts or pixels."""
        shaping = self.recorded().keys() - {"split", "seed", "licence"}
        return any(stored.get(name) != self.recorded()[name] for name in shaping)


class DegradeSettings(Settings):
    """What `Degrade` and synth both take, with their one set of defaults."""

    blur: BlurModel | None = Field(
        None, description="Default: gaussian for paired sources or with --sigma, else camera."
    )
    sigma: Annotated[str, _joined(":"), AfterValidator(_sigma)] | None = Field(
        None,
        description="Blur in pixels, S or LOW:HIGH. Default: 1:3 for gaussian; camera follows the letters' height.",
    )
    severity: Severity | None = Field(None, description="How much rendered glare covers. Default: a mix.")

    def blur_model(self, *, paired: bool = False) -> BlurModel:
        return self.blur or ("gaussian" if paired or self.sigma else "camera")

    @property
    def sigma_range(self) -> tuple[float, float] | None:
        """In pixels. None where the blur follows the height of the letters."""
        if self.sigma is None:
            return PAPER_SIGMAS if self.blur_model() == "gaussian" else None
        low, high = _numbers(self.sigma, ":")
        return low, high


class SynthSettings(DegradeSettings, FrameSettings):
    layout: Layout = None
    count: int | None = Field(None, ge=1, le=10**7, description="Scenes. Default: all of SRC, or 100 drawn ones.")
    variants: int = Field(1, ge=1, le=1000, description="Differently degraded copies of each scene.")
    repair: bool = Field(False, description="Align and tone-match source pairs, as ingest would.")
    fonts: Path | None = Field(None, description="A font, or a folder of fonts, to draw with as well.")
    words: Path | None = Field(None, description="A UTF-8 list of words to draw in place of the built-in ones.")
    pictures: Path | None = Field(None, description="A picture, or a folder of them, to draw as artwork and desks.")

    def recorded(self) -> dict[str, Any]:
        """With only the names of any paths, since a release may be published."""
        recorded = super().recorded()
        paths = ("layout", "fonts", "words", "pictures")
        return recorded | {name: Path(recorded[name]).name for name in paths if recorded[name]}


class DeviceSettings(Settings):
    device: str | None = Field(None, description="cpu, cuda, cuda:1 or mps. Default: CUDA when present, else the CPU.")


class ScoreSettings(DeviceSettings):
    ocr: Literal["auto", "on", "off"] = Field(
        "auto", description="Scores of the text. auto: if the ocr extra is installed."
    )


class HeldOutSettings(FilterSettings, ScoreSettings):
    on: Literal["test", "val", "train", "all"] | None = Field(None, description="The split. Default: the held-out one.")


class EvaluateSettings(HeldOutSettings):
    run: Path | None = Field(None, description="A folder written by train-baseline.")
    outputs: Path | None = Field(None, description="Another method's images, named after the inputs or their ids.")


class CompareSettings(HeldOutSettings):
    method: Annotated[list[str], BeforeValidator(_as_methods)] = Field(
        min_length=1, description="NAME=FOLDER of a method's outputs, or NAME=RUN. Repeat it."
    )
    by: str | None = Field(None, description="The column whose values are the table's datasets. Default: source.")
    example: Annotated[list[str], BeforeValidator(_as_list)] = Field(
        [], description="The id of a sample for the figure. Repeat it. Default: typical ones."
    )

    @property
    def methods(self) -> dict[str, str]:
        """By its name, each method's path."""
        methods: dict[str, str] = {}
        for given in self.method:
            name, _, path = (part.strip() for part in given.partition("="))
            if not (name and path and name.isprintable()):
                raise HldataError(f"--method can't be {given!r}: give NAME=FOLDER_OR_RUN, such as NAFNet=results.")
            if name.casefold() in ("input", "target", *map(str.casefold, methods)):
                raise HldataError(f"--method can't be called {name!r}, since that name is taken. Give it another.")
            methods[name] = path
        return methods


class TrainSettings(ScoreSettings):
    model: Literal["dcp", "hafnet"] = Field("dcp", description="The network.")
    preset: Literal["quick", "paper"] | None = Field(None, description="Default: paper on a GPU, quick on a CPU.")
    ablation: str | None = Field(None, description="One of the papers' ablations, such as no-cbam.")
    init: Path | None = Field(None, description="Start from this run's network, and set the gain against its own.")
    steps: int | None = Field(None, ge=1, description="Stop after this many steps.")
    minutes: float | None = Field(None, gt=0, description="Stop after this many minutes of training.")
    vgg: NameOrPath | None = Field(None, description="Hub name or safetensors file for the paper preset's VGG layers.")
    batch: int | None = Field(
        None, ge=1, description="The most images on the device at once. Gradients add up to the preset's whole batch."
    )
    scan: Literal["plain", "mamba"] | None = Field(
        None, description="The scan in plain torch, or by mamba-ssm's kernel. Default: our own kernel on CUDA."
    )
    eager: bool = Field(False, description="On CUDA, neither compile nor capture the step: starts sooner, runs slower.")
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of every random choice.")


class DemoSettings(Settings):
    minutes: float = Field(3.0, gt=0, description="Minutes of training.")
    scenes: int = Field(300, ge=1, description="Synthetic scenes.")


class VerifySettings(PoolSettings):
    checksums: Path | None = Field(None, description="A sha256sum listing of the images that it must have.")


class AuditSettings(PoolSettings):
    layout: Layout = None
    count: int | None = Field(None, ge=1, description="Measure only this many pairs. Default: all.")


class ReviewSettings(Settings):
    port: int = Field(0, ge=0, le=65535, description="Default: the release's usual one, or any that is free.")
    headless: bool = Field(False, description="Only print the address; open no browser.")


class ExportSettings(FilterSettings, DeviceSettings):
    format: Literal["hf", "webdataset", "folders"] = Field(description="hf, webdataset or folders.")
    name: str | None = Field(None, description="The dataset's name. Default: that of the release's folder.")
    licence: str | None = Field(None, description="The licence to state. Default: the release's.")
    card: Path | None = Field(None, description="A TOML file of authors, contact, citation, intended use and consent.")
    run: Path | None = Field(None, description="A folder written by train-baseline, to score as the card's baseline.")


class DrawSettings(FilterSettings):
    seed: int = Field(0, ge=0, description="Seed of the choice.")
    exact: bool = Field(True, description="Stop where there are fewer samples than a count asks for. Default: on.")


class MergeSettings(DrawSettings):
    take: Annotated[list[str], BeforeValidator(_as_takes)] = Field(
        [], description="A count for some samples, such as source=LSH,split=train,pairs=500. Repeat it."
    )
    licence: str | None = Field(None, description="The licence to record. Default: the one that all releases have.")


class SubsetSettings(DrawSettings):
    on: Literal["train", "val", "test"] | None = Field(None, description="The split to take from. Default: all.")
    pairs: int | None = Field(None, ge=0, description="Labelled samples. Default: all.")
    unlabelled: int | None = Field(None, ge=0, description="Unlabelled samples. Default: all.")


class WithdrawSettings(Settings):
    subject: Annotated[list[str], BeforeValidator(_as_list)] = Field(
        min_length=1,
        description="A subject's id, or that of one of its scenes or samples, or a file's name. Repeat it.",
    )


class RunSettings(Settings):
    folder: Path | None = Field(
        None, description="Where the recipe's paths start. Default: beside the recipe, or here for a bundled one."
    )
    set: Annotated[list[str], BeforeValidator(_as_list)] = Field(
        [], description="KEY=VALUE, for every step that takes it. Repeat it."
    )

    @property
    def overrides(self) -> dict[str, str]:
        if odd := [each for each in self.set if "=" not in each]:
            raise HldataError(f"--set can't be {odd[0]!r}: give KEY=VALUE, such as count=10.")
        return {key: value.strip() for key, _, value in (each.partition("=") for each in self.set)}
