"""What is trained and how: the presets and the papers' ablations."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from torch import nn

from hldata_restoration import RestorationError
from hldata_restoration.networks.dcp import DarkChannelNetwork
from hldata_restoration.networks.hafnet import Filtering, HAFNet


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

    def build(self) -> nn.Module:
        network: Any
        if self.model == "hafnet":
            network = HAFNet(self.width, acfm=self.acfm, adfm=self.adfm)
        else:
            network = DarkChannelNetwork(
                self.width,
                depth=self.depth,
                state=self.state,
                scales=self.scales,
                cbam=self.cbam,
                dark_input=self.dark_input,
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
PRESETS = {
    ("dcp", "quick"): replace(_QUICK, dark=0.05, consistency=0.2),
    ("dcp", "paper"): replace(_PAPER, adversarial=0.5, content=0.2, style=0.2, dark=0.5, consistency=1.0),
    ("hafnet", "quick"): replace(_QUICK, model="hafnet"),
    ("hafnet", "paper"): replace(_PAPER, model="hafnet", batch=8, adversarial=0.1, content=0.1, style=0.5),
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


def choose_recipe(model: str, preset: str, ablation: str | None = None) -> Recipe:
    if ablation and ablation not in ABLATIONS[model]:
        raise RestorationError(f"{model} has no ablation '{ablation}'. Choose from: {', '.join(ABLATIONS[model])}.")
    return replace(PRESETS[model, preset], **(ABLATIONS[model][ablation] if ablation else {}))
