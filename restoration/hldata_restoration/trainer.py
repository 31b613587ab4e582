"""The training loop: two stages, selection on validation, and checkpoints to resume from."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from hldata_restoration import RestorationError, checkpoint
from hldata_restoration.batch import Batch
from hldata_restoration.devices import keep_freed_memory
from hldata_restoration.learner import Learner

CHECKPOINT, LOGS = "checkpoint.safetensors", "tensorboard"

_STAGE_TWO_FROM = 0.75
_RAMP = 0.1
_VALIDATIONS = 8
_VALIDATION_GAP = 400  # Steps at least, so that a short run is not spent on validating.
_PATIENCE = 3
_LOG_EVERY = 20
_SAVE_SECONDS = 60


class Data(Protocol):
    @property
    def has_unlabelled(self) -> bool: ...

    def batch(self, index: int, *, views: bool) -> Batch:
        """The same index must always give the same batch."""


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever limit comes first, or with `plateau` when stage 2 stops improving."""

    steps: int | None = None
    seconds: float | None = None
    plateau: bool = False

    @classmethod
    def published(cls, stage_one_steps: int, *, stage_two: bool) -> "Budget":
        return cls(round(stage_one_steps / (_STAGE_TWO_FROM if stage_two else 1)), plateau=True)

    def spent(self, steps: int, seconds: float) -> float:
        return max(steps / (self.steps or math.inf), seconds / (self.seconds or math.inf))


@dataclass
class History:
    fingerprint: str
    steps: int = 0
    seconds: float = 0.0
    stage_two_from: int | None = None
    best_step: int | None = None
    losses: list[dict[str, float]] = field(default_factory=list)
    validation: list[dict[str, float]] = field(default_factory=list)

    def has_plateaued(self) -> bool:
        if self.stage_two_from is None or self.best_step is None:
            return False
        since = max(self.stage_two_from, self.best_step)
        return sum(entry["step"] > since for entry in self.validation) >= _PATIENCE


def stored_fingerprint(folder: Path) -> str | None:
    """That of the run in `folder`, if it holds one."""
    if not (folder / CHECKPOINT).exists():
        return None
    _, header = checkpoint.load(folder / CHECKPOINT)
    return header["history"]["fingerprint"]


class Trainer:
    """Resumes from a checkpoint in `folder`. `fingerprint` names the data and recipe, which must not have changed.

    `validate` scores a network, higher being better; without it the last weights are kept.
    """

    def __init__(
        self, learner: Learner, folder: Path, fingerprint: str, validate: Callable[[nn.Module], float] | None
    ) -> None:
        self.learner, self.folder, self.validate = learner, folder, validate
        self.history = History(fingerprint)
        self._best: dict[str, Tensor] = {}
        self._window: list[dict[str, Tensor]] = []
        if (folder / CHECKPOINT).exists():
            tensors, header = checkpoint.load(folder / CHECKPOINT)
            self.history = History(**header["history"])
            if self.history.fingerprint != fingerprint:
                raise RestorationError(f"{folder} holds a run with other data or settings. Name another --out.")
            self._best = {name.removeprefix("best/"): t for name, t in tensors.items() if name.startswith("best/")}
            learner.restore(tensors)

    def run(self, data: Data, budget: Budget, report: Callable[[float, History], None]) -> nn.Module:
        """Train until the budget is spent, and return the selected network."""
        history, recipe, team = self.history, self.learner.recipe, self.learner.team
        two_stages = bool(recipe.consistency) and data.has_unlabelled
        spent = budget.spent(history.steps, history.seconds)
        if team.device.type == "cpu":
            keep_freed_memory()
        elif spent < 1:
            stages = [True, False] if two_stages else [False]
            self.learner.rehearse([self._batch(data, views=views) for views in stages])
        log = SummaryWriter(self.folder / LOGS, purge_step=history.steps + 1) if team.leads else None
        saved = time.monotonic()
        started = saved - history.seconds
        try:
            while spent < 1 and not (budget.plateau and history.has_plateaued()):
                if two_stages and spent >= _STAGE_TWO_FROM and history.stage_two_from is None:
                    history.stage_two_from = history.steps
                    self.learner.free_memory()  # A small card has no room for both stages' graphs.
                weight = recipe.consistency * min(1.0, max(0.0, spent - _STAGE_TWO_FROM) / _RAMP)
                batch = self._batch(data, views=history.stage_two_from is not None)
                self._window.append(self.learner.step(batch, self._rate(spent), weight))
                history.steps += 1
                clock = time.monotonic()
                history.seconds = team.agree(clock - started)
                before, spent = spent, budget.spent(history.steps, history.seconds)
                validations = _VALIDATIONS * (5 if budget.plateau else 1)
                due = int(min(spent, 1) * validations) > int(before * validations)
                if due or history.steps % _LOG_EVERY == 0:
                    self._record_losses(log)
                last = history.validation[-1]["step"] if history.validation else 0
                if due and (spent >= 1 or history.steps - last >= _VALIDATION_GAP):
                    self._validate(log)
                if team.leads and not self._window and (due or clock - saved > _SAVE_SECONDS):
                    self._save()
                    saved = clock
                report(min(spent, 1.0), history)
        finally:
            if log:
                log.close()
        if self._best:
            self.learner.network.load_state_dict(self._best)
        return self.learner.network.eval()

    def _rate(self, spent: float) -> float:
        recipe = self.learner.recipe
        if not recipe.anneal:
            return recipe.learning_rate
        return recipe.learning_rate * min((self.history.steps + 1) / 20, 1.0, (1 - spent) / 0.6 + 0.01)

    def _batch(self, data: Data, *, views: bool) -> Batch:
        team = self.learner.team
        return data.batch(self.history.steps * team.size + team.rank, views=views)

    def _record_losses(self, log: SummaryWriter | None) -> None:
        step = self.history.steps
        names = list(self._window[-1])
        series = (torch.stack([losses[name] for losses in self._window if name in losses]) for name in names)
        means = dict(zip(names, torch.stack([each.mean() for each in series]).tolist(), strict=True))
        self._window = []
        if not math.isfinite(sum(means.values())):
            raise RestorationError(
                f"The loss stopped being finite by step {step}, so training was stopped. "
                "The last checkpoint is sound. Try another --seed, into another --out."
            )
        self.history.losses.append({"step": step} | means)
        if log:
            for name, value in means.items():
                log.add_scalar(f"loss/{name}", value, step)

    def _validate(self, log: SummaryWriter | None) -> None:
        if not self.validate:
            return
        network, history, team = self.learner.network, self.history, self.learner.team
        self.learner.free_memory()
        score = team.agree(self.validate(network.eval()) if team.leads else 0.0)
        if all(score > earlier["psnr"] for earlier in history.validation):
            history.best_step = history.steps
            self._best = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        history.validation.append({"step": history.steps, "psnr": score})
        if log:
            log.add_scalar("val/psnr", score, history.steps)

    def _save(self) -> None:
        best = {f"best/{name}": tensor for name, tensor in self._best.items()}
        checkpoint.save(self.folder / CHECKPOINT, self.learner.state() | best, {"history": asdict(self.history)})
