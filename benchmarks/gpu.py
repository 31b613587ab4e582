"""The checks that need a GPU, in under ten minutes: python benchmarks/gpu.py OUT [--device D] [--vgg NAME_OR_FILE]"""

import argparse
import os
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import torch
from measure import milliseconds

import hldata
from hldata.baseline.corpus import load_corpus
from hldata.baseline.feed import Feed
from hldata.baseline.model import Model
from hldata.synthesis.shoot import simulate_shoot
from hldata_restoration.devices import Team, choose_device
from hldata_restoration.learner import Learner
from hldata_restoration.recipe import choose_recipe
from hldata_restoration.scan import selective_scan


def check_scan(device: torch.device) -> None:
    """Each back end, forward and backward, against float64 on the CPU, which the tests compare with a loop."""
    shapes = ((4, 11264, 32), (4, 11264, 32), (32, 1), (4, 11264, 1), (4, 11264, 1), (32,))
    values = [torch.rand(shape) * scale for shape, scale in zip(shapes, (1, 0.1, -1, 1, 1, 1), strict=True)]

    def run(inputs: list[torch.Tensor]) -> list[torch.Tensor]:
        output = selective_scan(*(each.requires_grad_() for each in inputs))
        results = [output, *torch.autograd.grad(output.sum(), inputs)]
        results[-1].sum().item()  # Waits for the device.
        return results

    truth, inputs = run([each.double() for each in values]), [each.to(device) for each in values]
    for backend in ("torch", "mamba")[: 2 if find_spec("mamba_ssm") else 1]:
        with patch.dict(os.environ, HLDATA_SCAN=backend):
            error = max(((a.cpu() - b).norm() / b.norm()).item() for a, b in zip(run(inputs), truth, strict=True))
            print(f"scan, {backend}: relative error {error:.1e}, {milliseconds(lambda: run(inputs)):.2f} ms")


def profile_step(release: Path, device: torch.device, vgg: str | None) -> None:
    recipe = choose_recipe("dcp", "paper")
    learner = Learner(recipe, Team(device), vgg=vgg)
    batch = Feed(load_corpus([release]), recipe, release.parent, 0).batch(0, views=False)
    print(f"step: {milliseconds(lambda: learner.step(batch, 1e-4)['colour'].item(), 3):.0f} ms")
    with torch.profiler.profile() as profile:
        learner.step(batch, 1e-4)
    print(profile.key_averages().table(f"{'cpu' if device.type == 'cpu' else 'device'}_time_total", row_limit=25))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--vgg")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--scenes", type=int, default=1000)
    arguments = parser.parse_args()
    device, (shoot, captured, drawn, run) = (
        choose_device(arguments.device),
        (arguments.out / name for name in ("shoot", "captured", "drawn", "run")),
    )
    check_scan(device)
    simulate_shoot(shoot, max(1, arguments.scenes // 50), shots=("highlight",) * 3)  # Unlabelled, for stage 2.
    hldata.ingest(shoot, captured, split="1,0,0")
    hldata.synth(out=drawn, count=arguments.scenes)
    profile_step(drawn, device, arguments.vgg)
    options = {"preset": "paper", "device": arguments.device, "vgg": arguments.vgg, "minutes": arguments.minutes}
    metrics = hldata.train_baseline([drawn, captured], run, ocr="off", **options)
    training = metrics["training"]
    print(f"{training['steps']} steps, stage 2 from {training['stage_two_from']}, gain {metrics['psnr_gain_db']} dB")
    if device.type == "cuda":
        print(f"peak memory: {torch.cuda.max_memory_allocated() / 2**30:.1f} GB")
    model, image = Model.load(run, arguments.device), hldata.open(drawn)[0].input
    print(f"restoring 512x352: {milliseconds(lambda: model(image), 10):.1f} ms")
