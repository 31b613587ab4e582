"""What is trained and how: the presets and the papers' ablations."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from torch import nn

from hldata_restoration import RestorationError
from hldata_restoration.networks.dcp import DarkChannelNetwork
from hldata_restoration.networks.hafnet import Filtering, HAFNet

_CONTINUING_RATE = 0.2  # Of an annealed preset's peak, which would undo what the starting network has learnt.


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """All that is needed to rebuild a network for its weights."""

    model: str = "dcp"
    width: int = 16
    depth: int = 2
    state: int = 1
    scales: int = 3
    cbam: bool = True
    dark_input: bool = True
    acfm: Filtering = "adaptive"
    adfm: Filtering = "adaptive"
    overview: int = 0
    """If set, the network also knows whole pictures reduced to this many pixels, which show a large glare whole."""
    detail_input: bool = False
    expansion: int = 1
    """How many times wider the blocks at half size are inside."""

    def has_layers_of(self, other: "Architecture") -> bool:
        """Whether the two can take each other's weights."""
        names = (field.name for field in fields(Architecture) if field.name != "overview")
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def build(self) -> nn.Module:
        network: Any
        if self.model == "hafnet":
            network = HAFNet(self.width, acfm=self.acfm, adfm=self.adfm)
        else:
            network = DarkChannelNetwork(
                self.width,
                depth=self.depth,
                expansion=self.expansion,
                state=self.state,
                scales=self.scales,
                cbam=self.cbam,
                dark_input=self.dark_input,
                detail_input=self.detail_input,
            )
        network.overview = self.overview
        return network


@dataclass(frozen=True, kw_only=True)
class Recipe(Architecture):
    batch: int
    crop: tuple[int, int]
    learning_rate: float
    anneal: bool
    """Warm up, then fall to zero over the run; else the rate is constant."""
    muon: bool = False
    batch_norm: bool = True
    """Without it, BatchNorm keeps its first statistics and only scales."""
    colour: Literal["l1", "psnr"] = "l1"
    epochs: int | None = None
    """Of stage 1, when the run has no other limit."""
    flip: bool
    rotate: float
    """The share of draws that are rotated."""
    remix: bool
    """Recolour crops, show some clean, and move glare between pairs."""
    # The losses' weights.
    adversarial: float = 0.0
    content: float = 0.0
    style: float = 0.0
    dark: float = 0.0
    consistency: float = 0.0
    # Fields that hldata 0.2 lacked. Each default is what it did, and a new field must keep to that.
    adversarial_terms: Literal["mean", "sum"] = "mean"
    """Of the relativistic loss's two terms, HAFNet's paper takes the mean and the dark-channel paper the sum."""
    vgg_blocks: int = 1
    """The feature losses compare the first layer of so many blocks."""
    at_once: int | None = None
    """The most images that go through the network together, unless the user says otherwise."""
    detail: float = 0.0
    """The weight of the loss on detail."""
    overview_every: int = 3
    """One crop in so many is from an overview."""
    on_print: bool = False
    """Close crops seek small print, and most stay upright."""
    clean: float = 0.0
    """The share of crops that show a target as some other camera might have, with nothing to restore."""

    @property
    def scenes(self) -> int:
        """The unlabelled scenes in a batch of stage 2."""
        return self.batch // 4 if self.anneal else self.batch

    def continuing(self, start: Architecture) -> "Recipe":
        """For a network that is trained already, whose overviews keep their size."""
        rate = self.learning_rate * (_CONTINUING_RATE if self.anneal else 1)
        return replace(self, overview=start.overview or self.overview, learning_rate=rate)

    @property
    def identity(self) -> str:
        """The text by which a checkpoint knows its recipe. A later field counts only away from its default."""
        names = [field.name for field in fields(self)]
        later = ["detail_input", "expansion", *names[names.index("consistency") + 1 :]]
        counted = [name for name in names if name not in later or getattr(self, name) != getattr(Recipe, name)]
        return "Recipe({})".format(", ".join(f"{name}={getattr(self, name)!r}" for name in counted))


_QUICK = Recipe(
    overview=128 * 88,
    depth=4,
    batch=9,
    crop=(80, 80),
    learning_rate=2.4e-3,
    anneal=True,
    muon=True,
    batch_norm=False,
    colour="psnr",
    flip=False,
    rotate=0.3,
    remix=True,
)
_PAPER = Recipe(
    width=32,
    batch=4,
    crop=(512, 352),
    learning_rate=1e-4,
    anneal=False,
    epochs=100,
    flip=True,
    rotate=1.0,
    remix=False,
)
_PRESETS_0_2 = {
    ("dcp", "quick"): replace(_QUICK, dark=0.05, consistency=0.2),
    ("dcp", "paper"): replace(_PAPER, adversarial=0.5, content=0.2, style=0.2, dark=0.5, consistency=1.0),
    ("hafnet", "quick"): replace(_QUICK, model="hafnet"),
    ("hafnet", "paper"): replace(_PAPER, model="hafnet", batch=8, adversarial=0.1, content=0.1, style=0.5),
}
"""Runs of that release resume with these, so they never change."""
_FOR_WORDS: dict[str, Any] = {
    "overview": 96 * 66,
    "batch": 12,
    "crop": (64, 64),
    "overview_every": 4,
    "detail": 2.0,
    "on_print": True,
    "clean": 0.15,
}
PRESETS = {
    ("dcp", "quick"): replace(_PRESETS_0_2["dcp", "quick"], **_FOR_WORDS, depth=3, expansion=2, detail_input=True),
    ("hafnet", "quick"): replace(_PRESETS_0_2["hafnet", "quick"], **_FOR_WORDS),
    ("dcp", "paper"): replace(_PRESETS_0_2["dcp", "paper"], adversarial_terms="sum", at_once=4),
    ("hafnet", "paper"): replace(_PRESETS_0_2["hafnet", "paper"], vgg_blocks=5),
}
ABLATIONS: dict[str, dict[str, dict[str, Any]]] = {
    "dcp": {
        "no-self-supervision": {"consistency": 0.0},
        "no-cbam": {"cbam": False},
        "no-dark-input": {"dark_input": False},
        "no-dark-loss": {"dark": 0.0},
        "no-dark": {"dark_input": False, "dark": 0.0},
        "one-scale": {"scales": 1},
        "two-scales": {"scales": 2},
    },
    "hafnet": {
        "no-acfm": {"acfm": "none"},
        "no-adfm": {"adfm": "none"},
        "plain-acfm": {"acfm": "plain"},
        "plain-adfm": {"adfm": "plain"},
    },
}


def known_recipes(model: str, preset: str, ablation: str | None = None) -> list[Recipe]:
    """What these names mean today, and then what they meant to stored runs."""
    if ablation and ablation not in ABLATIONS[model]:
        raise RestorationError(f"{model} has no ablation '{ablation}'. Choose from: {', '.join(ABLATIONS[model])}.")
    changes = ABLATIONS[model][ablation] if ablation else {}
    return [replace(presets[model, preset], **changes) for presets in (PRESETS, _PRESETS_0_2)]


def choose_recipe(model: str, preset: str, ablation: str | None = None) -> Recipe:
    return known_recipes(model, preset, ablation)[0]
