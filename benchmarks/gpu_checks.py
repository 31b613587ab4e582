"""The checks that benchmarks/gpu.py makes, at the `paper` preset's channel counts."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from measure import milliseconds
from torch import Tensor, nn
from tracing import write_random_vgg

import hldata
from hldata.baseline.corpus import load_corpus
from hldata.baseline.feed import Feed
from hldata.baseline.loader import ProcessLoader
from hldata.baseline.model import Model
from hldata.imaging.metrics import psnr
from hldata.synthesis.shoot import simulate_shoot
from hldata_restoration.batch import Batch
from hldata_restoration.devices import Team
from hldata_restoration.kernels import TOLERANCE, relative_error
from hldata_restoration.learner import Learner
from hldata_restoration.networks.filtering import fused_filter, plain_filter
from hldata_restoration.recipe import choose_recipe
from hldata_restoration.scan import example_inputs, selective_scan

_SMALL_CARD = 7.3e9  # Bytes that torch may take of an 8 GB card, beside CUDA's own.
_TINY_CARD = 2.5e9  # Less than a pass of four images needs.
_STEPS_TO_REPLAY = 5  # Two warm-ups, the capture, and two replays on other batches.


@dataclass(frozen=True)
class Finding:
    text: str
    met: bool | None = True
    """None if it could not be checked."""

    def __str__(self) -> str:
        return {True: "ok     ", False: "MISSED ", None: "open   "}[self.met] + self.text


Findings = Iterator[Finding]


@dataclass(frozen=True)
class Setup:
    folder: Path
    device: torch.device
    size: tuple[int, int]

    @property
    def releases(self) -> list[Path]:
        return [self.folder / "drawn", self.folder / "unlabelled"]

    @property
    def vgg(self) -> str:
        return str(self.folder / "random-vgg.safetensors")

    @property
    def is_cuda(self) -> bool:
        return self.device.type == "cuda"

    def prepare(self) -> None:
        if not Path(self.vgg).exists():
            size = "{}x{}".format(*self.size)
            hldata.synth(out=self.releases[0], count=24, size=size, split="0.6,0.2,0.2")
            simulate_shoot(self.folder / "shoot", 2, shots=("highlight",) * 3)
            hldata.ingest(self.folder / "shoot", self.releases[1], size=size, split="1,0,0")
            write_random_vgg(Path(self.vgg))

    def feed(self, model: str, preset: str) -> Feed:
        return Feed(load_corpus(self.releases), choose_recipe(model, preset), self.folder, 0)

    def learner(self, model: str, preset: str, **options: Any) -> Learner:
        learner = Learner(choose_recipe(model, preset), Team(self.device), vgg=self.vgg, **options)
        _wake(learner.network)
        return learner

    def fresh_run(self, name: str) -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.folder / name

    def limit_memory(self, most_bytes: float) -> None:
        total = torch.cuda.get_device_properties(self.device).total_memory
        torch.cuda.set_per_process_memory_fraction(min(1.0, most_bytes / total))

    def milliseconds(self, work: Callable[[], object]) -> float:
        """Of one call among several in a row, with the device waited for after the last."""
        calls = 1 if self.device.type == "cpu" else 5

        def in_a_row() -> None:
            for _ in range(calls):
                work()
            torch.get_device_module(self.device).synchronize()

        return milliseconds(in_a_row, 3) / calls


def _wake(network: nn.Module) -> nn.Module:
    """Heads and branches start at zero, which would hide every fault behind them."""
    generator = torch.Generator().manual_seed(0)
    for parameter in network.parameters():
        if not parameter.any():
            spread = 0.3 / parameter[0].numel() ** 0.5
            parameter.data.copy_(spread * torch.randn(parameter.shape, generator=generator))
    return network


def _compare(setup: Setup, name: str, ours: Callable[..., Tensor], plain: Any, inputs: list[Tensor]) -> Finding:
    error = relative_error(ours, plain, inputs)
    leaves = [each.requires_grad_() for each in inputs]
    fast, slow = (setup.milliseconds(lambda f=f: torch.autograd.grad(f(*leaves).sum(), leaves)) for f in (ours, plain))
    return Finding(f"{name}: error {error:.1e}; {fast:.2f} ms, and {slow:.2f} in plain torch", error < TOLERANCE)


def _scans(setup: Setup, backend: Any) -> Findings:
    """Forward and backward, against the plain scan in float64."""
    for shrink, channels, state in ((4, 178, 1), (8, 358, 1), (8, 358, 4)):
        length = (setup.size[0] // shrink) * (setup.size[1] // shrink)
        for reverse in (False, True):
            ours, plain = (partial(selective_scan, reverse=reverse, backend=each) for each in (backend, "plain"))
            name = f"{backend} scan, 4 x {length} x {channels}, state {state}{', reversed' * reverse}"
            yield _compare(setup, name, ours, plain, example_inputs(4, length, channels, state, setup.device))


def kernels(setup: Setup) -> Findings:
    if not setup.is_cuda:
        yield Finding("Triton's kernels need CUDA", None)
        return
    yield from _scans(setup, "triton")
    for samples, channels, size, dilation, shrink in ((8, 128, 15, 1, 4), (8, 128, 3, 1, 4), (24, 1, 3, 3, 1)):
        width, height, margin = setup.size[0] // shrink, setup.size[1] // shrink, (size - 1) * dilation
        shapes = ((samples, channels, height + margin, width + margin), (samples, size * size, height, width))
        ours, plain = (partial(each, dilation=dilation) for each in (fused_filter, plain_filter))
        name = f"{size}x{size} filter, dilation {dilation}, {samples} x {channels} x {height} x {width}"
        yield _compare(setup, name, ours, plain, [torch.randn(shape, device=setup.device) for shape in shapes])


def mamba(setup: Setup) -> Findings:
    if setup.is_cuda and find_spec("mamba_ssm"):
        yield from _scans(setup, "mamba")
    else:
        yield Finding("mamba-ssm's kernel needs CUDA and that package", None)


def restore(setup: Setup) -> Findings:
    drawn = hldata.open(setup.releases[0])
    for name in ("dcp", "hafnet"):
        network = _wake(choose_recipe(name, "paper").build()).eval()
        expected = Model(network)(drawn[4].input)
        model = Model(network.to(setup.device, memory_format=torch.channels_last))
        took = milliseconds(partial(model, drawn[0].input), 10)
        yield Finding(f"{name}: {took:.1f} ms from pixels to pixels (goal on an H100: 10)", took < 10)
        match, change = psnr(model(drawn[4].input), expected), psnr(drawn[4].input, expected)
        text = f"{name}: another picture is {match:.0f} dB from the CPU's result, and its input {change:.0f} dB"
        yield Finding(text, match > change + 10)


def feed(setup: Setup) -> Findings:
    if sys.platform != "linux":
        yield Finding("Loading in worker processes needs Linux", None)
        return
    with ProcessLoader(setup.feed("dcp", "paper"), 1, 1, pinned=setup.is_cuda) as loader:
        for stage in (1, 2):
            seconds = []
            for index in range(30):
                start = time.process_time()
                loader.batch(index, views=stage == 2)
                seconds.append(time.process_time() - start)
            took = 1000 * float(np.median(seconds))
            yield Finding(f"stage {stage}: a batch costs the trainer {took:.1f} ms of CPU time (goal: 5)", took < 5)


def _batches(setup: Setup, model: str, preset: str, stage: int) -> list[Batch]:
    source = setup.feed(model, preset)
    batches = [source.batch(index, views=stage == 2) for index in range(_STEPS_TO_REPLAY)]
    return [Batch(*(each.pin_memory() for each in batch.tensors)) for batch in batches] if setup.is_cuda else batches


def _gradient_after(learner: Learner, batches: list[Batch]) -> Tensor:
    """The last step's. The rate is low, so that two learners' weights stay close."""
    for batch in batches:
        learner.step(batch, 1e-6, 1.0)
    return torch.cat([each.grad.flatten() for each in learner.network.parameters()])


def _same_gradient(name: str, ours: Learner, plain: Learner, batches: list[Batch]) -> Finding:
    """Rounding must part the two far less than a graph that replays a stale batch would."""
    stale, expected = _gradient_after(plain, batches[:-1]), _gradient_after(plain, batches[-1:])
    gap, stale_gap = ((each - expected).norm() / expected.norm() for each in (_gradient_after(ours, batches), stale))
    text = f"{name}: the gradient is {gap:.1%} from the plain one, and another batch's {stale_gap:.1%}"
    return Finding(text, bool(gap < stale_gap / 2))


def _peer(setup: Setup, batch: Batch, ours: float) -> Finding:
    if not find_spec("mambapy"):
        return Finding("The peer needs mambapy, from benchmarks/requirements.txt", None)
    from mambapy_peer import float32_with_mambapy

    with float32_with_mambapy():
        theirs = setup.milliseconds(partial(setup.learner("dcp", "paper", eager=True).step, batch, 1e-4))
    text = f"eager float32 with mambapy: {theirs:.1f} ms, so ours is {theirs / ours:.1f}x as fast (goal on an H100: 3)"
    return Finding(text, theirs >= 3 * ours)


def step(setup: Setup, model: str, preset: str) -> Findings:
    """A step as the trainer takes it, against one with nothing compiled or captured, and the plain scan."""
    ours, plain = setup.learner(model, preset), setup.learner(model, preset, eager=True, scan="plain")
    stages = {stage: _batches(setup, model, preset, stage) for stage in ((1, 2) if ours.recipe.consistency else (1,))}
    if preset == "paper":  # There is no time to compile `quick` too, so it is only captured.
        start = time.perf_counter()
        ours.rehearse([batches[0] for batches in stages.values()])
        yield Finding(f"{model} {preset}: rehearsing, with any compiling, took {time.perf_counter() - start:.0f} s")
    for stage, batches in stages.items():
        name = f"{model} {preset}, stage {stage}"
        yield _same_gradient(name, ours, plain, batches)
        work = partial(ours.step, batches[0], 0.0, 1.0)
        if setup.is_cuda:
            torch.cuda.set_sync_debug_mode("error")
            work()
            torch.cuda.set_sync_debug_mode("default")
            yield Finding(f"{name}: the host waits for nothing")
        took = setup.milliseconds(work)
        with torch.profiler.profile() as profile:
            work()
            torch.get_device_module(setup.device).synchronize()
        path = setup.folder / f"profile-{model}-{preset}-{stage}.txt"
        path.write_text(profile.key_averages().table(f"self_{'device' if setup.is_cuda else 'cpu'}_time_total"))
        yield Finding(f"{name}: {took:.1f} ms a step; see {path}")
        ours.free_memory()
        if (model, preset, stage) == ("dcp", "paper", 1):
            yield _peer(setup, batches[0], took)


def quick(setup: Setup) -> Findings:
    for model in ("dcp", "hafnet"):
        yield from step(setup, model, "quick")


def _train(setup: Setup, run: Path, steps: int, **options: Any) -> dict[str, Any]:
    options |= {"preset": "paper", "device": str(setup.device), "vgg": setup.vgg, "ocr": "off"}
    return hldata.train_baseline(setup.releases, run, steps=steps, **options)["training"]


def whole_run(setup: Setup) -> Findings:
    """`train-baseline` with its defaults, through both stages and a resumption, in the memory of an 8 GB card."""
    if setup.is_cuda:
        setup.limit_memory(_SMALL_CARD)
    run, steps = setup.fresh_run("run"), 80 if setup.is_cuda else 8
    record = _train(setup, run, steps)
    text = f"{steps} steps, stage 2 from {record['stage_two_from']}, {record['images_at_once']} images at once"
    yield Finding(text, record["stage_two_from"] is not None and record["images_at_once"] == 4)
    if setup.is_cuda:
        yield Finding(f"torch took at most {torch.cuda.max_memory_reserved() / 1e9:.1f} GB")
    resumed = _train(setup, run, steps + _STEPS_TO_REPLAY)
    kept = resumed["losses"][: len(record["losses"])] == record["losses"]
    yield Finding(f"resumed to step {resumed['steps']}", kept and resumed["steps"] > steps)


def out_of_memory(setup: Setup) -> Findings:
    if not setup.is_cuda:
        yield Finding("Limiting the memory needs CUDA", None)
        return
    setup.limit_memory(_TINY_CARD)
    at_once = _train(setup, setup.fresh_run("cramped"), 4, eager=True)["images_at_once"]
    yield Finding(f"in {_TINY_CARD / 1e9} GB, the run went on with --batch {at_once}", at_once < 4)


def two_gpus(setup: Setup) -> Findings:
    if not setup.is_cuda or torch.cuda.device_count() < 2:
        yield Finding("This needs two CUDA devices", None)
        return
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    command = ["-m", "hldata", "train-baseline", *setup.releases, "--out", setup.fresh_run("two"), "--json"]
    options = ["--steps", "20", "--ocr", "off", "--vgg", setup.vgg]
    record = json.loads(subprocess.run([*launch, *command, *options], stdout=subprocess.PIPE).stdout)["training"]
    yield Finding(f"{record['processes']} processes took {record['steps']} steps", record["processes"] == 2)


CHECKS: dict[str, Callable[[Setup], Findings]] = {
    "kernels": kernels,
    "restore": restore,
    "feed": feed,
    "dcp": partial(step, model="dcp", preset="paper"),
    "run": whole_run,
    "memory": out_of_memory,
    "quick": quick,
    "hafnet": partial(step, model="hafnet", preset="paper"),
    "mamba": mamba,
    "two-gpus": two_gpus,
}
"""The most telling come first. `run` and `two-gpus` find what `dcp` compiled in torch's cache."""
