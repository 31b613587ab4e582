"""Train a network on a corpus."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from torch import nn

from hldata.baseline.corpus import fingerprint, held_out, labelled, read, spread
from hldata.baseline.feed import GLARE_KINDS, Feed
from hldata.baseline.loader import loader_for
from hldata.baseline.model import MODEL, Model
from hldata.errors import HldataError
from hldata.imaging.metrics import psnr
from hldata.parallel import progress
from hldata.release.identity import stable_id
from hldata.settings import TrainSettings
from hldata_restoration.checkpoint import save_network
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
    pairs = zip(samples["input"], samples["target"], strict=True)
    return sum(psnr(model(read(shot)), read(target)) for shot, target in pairs) / len(samples)


def _recipe_for(corpus: pd.DataFrame, out: Path, settings: TrainSettings, preset: str) -> tuple[Recipe, str]:
    """The recipe, and the identity of a run with it on this data. A run in `out` keeps its own recipe."""
    recipes, data = known_recipes(settings.model, preset, settings.ablation), fingerprint(corpus)
    if not labelled(corpus, "train")["kind"].isin(GLARE_KINDS).any():
        recipes = [replace(recipe, overview=0) for recipe in recipes]
    runs = [(recipe, stable_id(data, recipe.identity, settings.seed)) for recipe in recipes]
    stored = stored_fingerprint(out)
    return next(((recipe, identity) for recipe, identity in runs if identity == stored), runs[0])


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
    preset = settings.preset or ("paper" if team.device.type == "cuda" else "quick")
    recipe, identity = _recipe_for(corpus, out, settings, preset)
    learner = Learner(
        recipe,
        team,
        seed=settings.seed,
        vgg=settings.vgg,
        at_once=settings.batch,
        scan=settings.scan,
        eager=settings.eager,
    )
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
    trainer = Trainer(learner, out, identity, partial(_mean_psnr, validation) if selects else None)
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
