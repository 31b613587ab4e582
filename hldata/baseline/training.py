"""Train a network on a corpus."""

import math
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from torch import nn

from hldata.baseline.corpus import fingerprint, held_out, labelled, read, spread
from hldata.baseline.feed import Feed
from hldata.baseline.model import MODEL, Model
from hldata.imaging.metrics import psnr
from hldata.parallel import progress
from hldata.release.identity import stable_id
from hldata.settings import TrainSettings
from hldata_restoration.checkpoint import save_network
from hldata_restoration.devices import Team, choose_device
from hldata_restoration.learner import Learner
from hldata_restoration.recipe import choose_recipe
from hldata_restoration.trainer import Budget, History, Trainer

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


def train(corpus: pd.DataFrame, out: Path, settings: TrainSettings) -> Trained | None:
    """Train, or resume, in `out`, and store the model there. Under torchrun, all but the first process get None."""
    team = Team(choose_device(settings.device))
    preset = settings.preset or ("paper" if team.device.type == "cuda" else "quick")
    recipe = choose_recipe(settings.model, preset, settings.ablation)
    learner = Learner(recipe, team, seed=settings.seed, vgg=settings.vgg)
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
    identity = stable_id(fingerprint(corpus), recipe, settings.seed)
    trainer = Trainer(learner, out, identity, partial(_mean_psnr, validation) if selects else None)

    with progress("Training", 100, hidden=not team.leads) as bar:
        bar.bar_format = "{l_bar}{bar}| [{elapsed}<{remaining}{postfix}]"

        def report(spent: float, history: History) -> None:
            loss = f", loss {history.losses[-1]['colour']:.4f}" if history.losses else ""
            bar.set_postfix_str(f"step {history.steps}{loss}", refresh=False)
            bar.update(int(100 * spent) - bar.n)

        network = trainer.run(feed, budget, report)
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
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "pairs": len(feed),
        "feature_loss": learner.vgg is not None,
        "recipe": asdict(recipe),
    }
    return Trained(Model(network), record | asdict(trainer.history))
