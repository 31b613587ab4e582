"""Train a network on a corpus."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import nn

from hldata.baseline.corpus import fingerprint, held_out, labelled, read, spread
from hldata.baseline.feed import GLARE_KINDS, Feed
from hldata.baseline.loader import loader_for
from hldata.baseline.model import MODEL, Model, model_file
from hldata.errors import HldataError
from hldata.files import as_path, checksum
from hldata.imaging.metrics import psnr
from hldata.parallel import progress
from hldata.parallel.threads import in_threads
from hldata.release.identity import stable_id
from hldata.settings import TrainSettings
from hldata.sources.walk import printable
from hldata_restoration.checkpoint import load_described, load_network, save_network
from hldata_restoration.devices import Team, choose_device
from hldata_restoration.learner import Learner
from hldata_restoration.recipe import Recipe, known_recipes
from hldata_restoration.trainer import CHECKPOINT, Budget, History, Trainer, stored_fingerprint

_QUICK_MINUTES = 10
_VALIDATED = {"quick": 24, "paper": 200}
_LEAST_VALIDATION_SUBJECTS = 3


@dataclass(frozen=True)
class Trained:
    model: Model
    record: dict[str, Any]


def _mean_psnr(samples: pd.DataFrame, network: nn.Module) -> float:
    model = Model(network)
    pairs = samples[["input", "target"]].to_numpy()
    return sum(in_threads(lambda pair: psnr(model(read(pair[0])), read(pair[1])), pairs)) / len(samples)


@dataclass(frozen=True)
class _Plan:
    preset: str
    recipe: Recipe
    identity: str
    """Of a run with this recipe, on this data, from this start."""


def _plan(corpus: pd.DataFrame, out: Path, settings: TrainSettings, device: str) -> _Plan:
    """A run in `out` keeps its own preset and recipe, on any device. A run from `--init` takes that network's."""
    presets = [settings.preset] if settings.preset else ["paper", "quick"] if device == "cuda" else ["quick", "paper"]
    choices = [(name, each) for name in presets for each in known_recipes(settings.model, name, settings.ablation)]
    start = []
    if settings.init:
        path = model_file(as_path(settings.init))
        _, architecture = load_described(path)
        choices = [
            (name, recipe.continuing(architecture)) for name, recipe in choices if recipe.has_layers_of(architecture)
        ]
        if not choices:
            raise HldataError(
                f"--init {settings.init} holds another network. "
                f"Give --model {architecture.model}, with the --preset and --ablation that it was trained with."
            )
        start = [checksum(path)]
    if not labelled(corpus, "train")["kind"].isin(GLARE_KINDS).any():
        choices = [(name, replace(recipe, overview=0)) for name, recipe in choices]
    data, stored = fingerprint(corpus), stored_fingerprint(out)
    plans = [_Plan(name, recipe, stable_id(data, recipe.identity, settings.seed, *start)) for name, recipe in choices]
    return next((plan for plan in plans if plan.identity == stored), plans[0])


def train(
    corpus: pd.DataFrame, out: Path, settings: TrainSettings, begin: Callable[[], None] = lambda: None
) -> Trained | None:
    """Train, or resume, in `out`, and store the model there. Under torchrun, all but the first process get None.

    `begin` is called once it is sure that `out` holds no other run.
    """
    if (out / MODEL).exists() and not (out / CHECKPOINT).exists():
        raise HldataError(f"{out} holds a model, but no {CHECKPOINT} to go on from. Name another --out.")
    team = Team(choose_device(settings.device))
    if settings.scan == "mamba" and team.device.type != "cuda":
        raise HldataError("--scan mamba needs a CUDA device. Leave the option out.")
    plan = _plan(corpus, out, settings, team.device.type)
    preset, recipe = plan.preset, plan.recipe
    learner = Learner(
        recipe,
        team,
        seed=settings.seed,
        vgg=settings.vgg,
        at_once=settings.batch,
        scan=settings.scan,
        eager=settings.eager,
        cores=torch.get_num_threads(),
    )
    if settings.init:
        learner.network.load_state_dict(load_network(model_file(as_path(settings.init))).state_dict())
    out.mkdir(parents=True, exist_ok=True)
    feed = Feed(corpus[corpus["split"] == "train"], recipe, out, settings.seed, team.size)
    if settings.steps or settings.minutes:
        budget = Budget(settings.steps, settings.minutes and 60 * settings.minutes)
    elif recipe.epochs:
        steps = math.ceil(recipe.epochs * len(feed) / (recipe.batch * team.size))
        budget = Budget.published(steps, stage_two=bool(recipe.consistency) and feed.has_unlabelled)
    else:
        budget = Budget(seconds=60 * _QUICK_MINUTES)
    # Where `val` is what gets scored, selecting on it would flatter the score.
    validation = spread(labelled(corpus, "val"), _VALIDATED[preset] if held_out(corpus) == "test" else 0)
    selects = validation["subject_id"].nunique() >= _LEAST_VALIDATION_SUBJECTS
    trainer = Trainer(learner, out, plan.identity, partial(_mean_psnr, validation) if selects else None)
    begin()

    with loader_for(feed, team) as loader, progress("Training", 100, hidden=not team.leads) as bar:
        bar.bar_format = "{l_bar}{bar}| [{elapsed}<{remaining}{postfix}]"

        def report(spent: float, history: History) -> None:
            loss = f", loss {history.losses[-1]['colour']:.4f}" if history.losses else ""
            bar.set_postfix_str(f"step {history.steps}{loss}", refresh=False)
            bar.update(int(100 * spent) - bar.n)

        network = trainer.run(loader, budget, report)
    team.leave()
    if not team.leads:
        return None
    save_network(out / MODEL, network, recipe)
    record = {
        "model": settings.model,
        "preset": preset,
        "ablation": settings.ablation,
        "init": printable(model_file(as_path(settings.init)).resolve().parent.name) if settings.init else None,
        "seed": settings.seed,
        "device": team.device.type,
        "processes": team.size,
        "images_at_once": learner.at_once,
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "pairs": len(feed),
        "feature_loss": learner.vgg is not None,
        "recipe": asdict(recipe),
    }
    return Trained(Model(network), record | asdict(trainer.history))
