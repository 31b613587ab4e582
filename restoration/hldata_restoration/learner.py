"""One step of training: its passes, its optimisers, and making it fit and run fast on a GPU."""

import gc
import logging
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from contextlib import nullcontext
from functools import partial
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from hldata_restoration import RestorationError
from hldata_restoration.batch import Batch
from hldata_restoration.cores import separate_threads
from hldata_restoration.cuda_graphs import Replayed
from hldata_restoration.devices import Team, is_out_of_memory, to_device
from hldata_restoration.muon import Muon, is_matrix
from hldata_restoration.networks.filtering import FILTER_PARITY
from hldata_restoration.networks.mamba import use_scan
from hldata_restoration.objective import Objective
from hldata_restoration.recipe import Recipe
from hldata_restoration.scan import SCAN_PARITY, Backend
from hldata_restoration.vgg import DEFAULT_VGG, VggFeatures

Item = TypeVar("Item")
Result = TypeVar("Result")

_log = logging.getLogger(__name__)


def _distributed(objective: Objective) -> DistributedDataParallel:
    # A depthwise weight and its gradient differ only in the stride of an axis of length one, which costs nothing.
    warnings.filterwarnings("ignore", "Grad strides do not match bucket view strides")
    return DistributedDataParallel(objective)


class Learner:
    """At most `at_once` images go through the network together; a step adds up the gradients of its passes.

    On CUDA, unless it is `eager`, the step is compiled when it is rehearsed, and captured as a graph once it recurs.
    On a CPU with several `cores`, two threads take half the batch each, where its images don't depend on each other.
    Two gradients add up to the same bits in either order, which three would not.
    """

    def __init__(
        self,
        recipe: Recipe,
        team: Team,
        *,
        seed: int = 0,
        vgg: str | None = None,
        at_once: int | None = None,
        scan: Backend | None = None,
        eager: bool = False,
        cores: int = 1,
    ) -> None:
        self.recipe, self.team, self.device = recipe, team, team.device
        self.at_once = at_once or recipe.at_once
        self.vgg = VggFeatures(vgg or DEFAULT_VGG, recipe.vgg_blocks) if recipe.content or recipe.style else None
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            self.objective = Objective(recipe, self.vgg)
        for module in filter(None, (self.objective, self.vgg)):
            module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.network = self.objective.network
        use_scan(self.network, scan)
        self.optimisers: dict[str, torch.optim.Optimizer] = {}
        for name, part in self.objective.named_children():
            matrices = [each for each in part.parameters() if recipe.muon and is_matrix(each)]
            others = [each for each in part.parameters() if not (recipe.muon and is_matrix(each))]
            self.optimisers[f"{name}-adam"] = torch.optim.Adam(
                others, betas=(0.9, 0.99 if recipe.muon else 0.999), fused=True
            )
            if matrices:
                self.optimisers[f"{name}-muon"] = Muon(matrices, self._map)
        self._shared = _distributed(self.objective) if team.size > 1 else None
        is_divisible = not (recipe.batch_norm or recipe.adversarial or self.at_once or self._shared)
        in_halves = self.device.type == "cpu" and cores > 1 and is_divisible
        self._threads = separate_threads(2, cores // 2) if in_halves else None
        self._may_compile = not eager and scan != "mamba"
        # Under torchrun the step is not captured: each replay would hold the exchange of gradients too.
        self._replayed = Replayed(self._learn) if self.device.type == "cuda" and not (eager or self._shared) else None
        self._loss_names: dict[bool, list[str]] = {}

    def rehearse(self, batches: list[Batch]) -> None:
        """Compile, and find out now whether each kind of batch fits in memory. Nothing is learnt."""
        before = {name: tensor.clone() for name, tensor in self.objective.state_dict().items()}
        parity = FILTER_PARITY if self.recipe.model == "hafnet" else SCAN_PARITY
        compiles = self._may_compile and parity.holds_on(self.device)  # Then Triton works, which the compiler needs.
        if compiles:
            _log.warning("Compiling the step, which can take a few minutes the first time. --eager goes without.")
            self.objective.run_through(partial(torch.compile, dynamic=False))
        try:
            self._try_out(batches)
        except Exception as error:  # Compiled code fails with assertions too.
            if not compiles or isinstance(error, RestorationError):
                raise
            _log.warning("The step can't be compiled here (%s), so it runs slower.", error)
            self.objective.run_through(lambda part: part)
            self._try_out(batches)
        self.objective.zero_grad()
        self.objective.load_state_dict(before)

    def step(self, batch: Batch, rate: float, consistency: float = 0.0) -> dict[str, Tensor]:
        """Learn from a batch at `rate`, with the consistency term weighted as given. Returns the losses."""

        def work() -> list[Tensor]:
            numbers = (torch.full((), number, device=self.device) for number in (rate, consistency))
            return (self._replayed or self._learn)(*numbers, *(to_device(each, self.device) for each in batch.tensors))

        (losses,) = self._within_memory(work, batch, may_retry=not self._shared)
        return dict(zip(self._loss_names[bool(batch.scenes)], losses, strict=True))

    def free_memory(self) -> None:
        """Let other work have what the captured step holds. It is captured again when it recurs."""
        if self._replayed:
            self._replayed.clear()

    def _try_out(self, batches: list[Batch]) -> None:
        def work(batch: Batch) -> None:
            moved = Batch(*(to_device(each, self.device) for each in batch.tensors))
            self._find_gradients(moved, torch.ones((), device=self.device), None)

        for batch in batches:
            self._within_memory(partial(work, batch), batch, may_retry=True)

    def _within_memory(self, work: Callable[[], Result], batch: Batch, *, may_retry: bool) -> Result:
        """Halve the passes until `work` fits."""
        while True:
            try:
                return work()
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            tried = max(part.images for part in batch.passes(self.at_once))
            if min(tried, self.at_once or tried) == 1:
                raise RestorationError(
                    f"Even --batch 1 does not fit in the memory of {self.device}. Free some and run the command again, "
                    "which resumes; or train --preset quick into another --out."
                )
            self.at_once, self._threads = tried // 2, None
            if not may_retry:
                raise RestorationError(
                    f"{self.device} ran out of memory. Run the command again with --batch {self.at_once}, "
                    "and it resumes from its last checkpoint."
                )
            _log.warning("%s ran out of memory, so training goes on with --batch %d.", self.device, self.at_once)
            self.free_memory()
            gc.collect()  # The failed pass's tensors.

    def _learn(self, rate: Tensor, consistency: Tensor, *tensors: Tensor) -> list[Tensor]:
        """The step itself, which reads nothing from the device."""
        batch = Batch(*tensors)
        losses = self._find_gradients(batch, consistency, self._shared)
        self._map(lambda part: nn.utils.clip_grad_norm_(part.parameters(), 1.0), self.objective.children())
        is_capturing = rate.is_cuda and torch.cuda.is_current_stream_capturing()
        for optimiser in self.optimisers.values():
            optimiser.param_groups[0].update(lr=rate, capturable=is_capturing)
            if isinstance(optimiser, Muon):  # It spreads its own work.
                optimiser.step()
            else:
                self._map(lambda adam: adam.step(), [optimiser])
        self._loss_names[bool(batch.scenes)] = list(losses)
        return [torch.stack(list(losses.values()))]

    def _find_gradients(
        self, batch: Batch, consistency: Tensor, shared: DistributedDataParallel | None
    ) -> dict[str, Tensor]:
        """Each pass counts by its share of the batch. Processes exchange their gradients in the last."""
        self.objective.train()
        for optimiser in self.optimisers.values():
            optimiser.zero_grad()
        passes = batch.halves() if self._threads else batch.passes(self.at_once)

        def take(part: Batch) -> dict[str, Tensor]:
            with shared.no_sync() if shared and part is not passes[-1] else nullcontext():
                losses = (shared or self.objective)(part)
                if part.scenes:
                    losses["consistency"] = consistency * (part.scenes / batch.scenes) * losses["consistency"]
                if part.pairs < batch.pairs:
                    of_pairs = (name for name in losses if name != "consistency")
                    losses |= {name: part.pairs / batch.pairs * losses[name] for name in of_pairs}
                terms = torch.stack(list(losses.values()))
                terms.sum().backward()
            return dict(zip(losses, terms.detach(), strict=True))

        totals: dict[str, Tensor] = {}
        for losses in self._map(take, passes):
            for name, term in losses.items():
                totals[name] = totals[name] + term if name in totals else term
        return totals

    def _map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """In the two threads, if there are any. Even a lone item goes there, where torch does not take all cores."""
        if not self._threads:
            return list(map(work, items))
        started = [self._threads.submit(work, item) for item in items]
        wait(started)  # Even if one fails, so that none runs on into the next try.
        return [each.result() for each in started]

    def state(self) -> dict[str, Tensor]:
        """Weights and optimiser moments, under flat names."""
        moments = {
            f"{name}/{index}/{key}": value
            for name, optimiser in self.optimisers.items()
            for index, values in optimiser.state_dict()["state"].items()
            for key, value in values.items()
        }
        return self.objective.state_dict() | moments

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.free_memory()  # A graph would go on with the moments that are replaced here.
        self.objective.load_state_dict({name: tensor for name, tensor in tensors.items() if "/" not in name})
        for name, optimiser in self.optimisers.items():
            saved = optimiser.state_dict()
            parameters = optimiser.param_groups[0]["params"]
            for path in (path for path in tensors if path.startswith(f"{name}/")):
                _, index, key = path.split("/")
                value = tensors[path]
                if value.ndim:  # The fused optimiser needs moments laid out like their parameters.
                    value = torch.empty_like(parameters[int(index)]).copy_(value)
                saved["state"].setdefault(int(index), {})[key] = value
            optimiser.load_state_dict(saved)
