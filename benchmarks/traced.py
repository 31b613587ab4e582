"""What a `paper` step and a restore ask of a GPU, counted without one: python benchmarks/traced.py [--detail]

With PYTHONPATH=CHECKOUT/restoration, it counts another checkout's.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import torch
from tracing import META, Trace, tracing, write_random_vgg

from hldata_restoration.devices import Team, mixed_precision, to_image
from hldata_restoration.learner import Batch, Learner
from hldata_restoration.recipe import Recipe, choose_recipe


def blank_batch(recipe: Recipe, stage: int) -> Batch:
    shape = (*recipe.crop[::-1], 3)
    inputs, targets = torch.empty(2, recipe.batch, *shape, dtype=torch.uint8)
    if stage == 1:
        return Batch(inputs, targets)
    scenes = recipe.batch // 4 if recipe.anneal else recipe.batch
    views = torch.empty(2 * scenes, *shape, dtype=torch.uint8)
    return Batch(inputs, targets, views, torch.empty(views.shape))


def trace_step(recipe: Recipe, stage: int, vgg: str, *, bfloat16: bool = True) -> Trace:
    """The second step, since the first also makes the optimisers' moments."""
    with tracing(bfloat16=bfloat16) as trace:
        learner, batch = Learner(recipe, Team(META), vgg=vgg), blank_batch(recipe, stage)
        learner.step(batch, 1e-4, 1.0)
        trace.operations.clear()
        trace.moved.clear()
        learner.step(batch, 1e-4, 1.0)
    return trace


def trace_restore(recipe: Recipe) -> Trace:
    network = recipe.build().eval().to(META, memory_format=torch.channels_last)
    with tracing() as trace, torch.no_grad(), mixed_precision(META):
        network(to_image(torch.empty(1, 352, 512, 3, dtype=torch.uint8), META))
    return trace


def show(work: str, trace: Trace, in_float32: Trace | None = None) -> None:
    memory = f"{trace.peak / 1e9:5.1f} GB at peak" + (f", {in_float32.peak / 1e9:.1f} in float32" if in_float32 else "")
    print(f"{work:<16} {trace.operations.total():5} operations {trace.moved.total() / 1e9:6.1f} GB moved {memory}")
    if "--detail" in sys.argv:
        for name, count in trace.operations.most_common():
            print(f"    {name:<40} {count:5} {trace.moved[name] / 1e9:6.2f} GB")


if __name__ == "__main__":
    dcp, hafnet = choose_recipe("dcp", "paper"), choose_recipe("hafnet", "paper")
    with tempfile.TemporaryDirectory() as folder:
        vgg = write_random_vgg(Path(folder, "vgg.safetensors"))
        for work, recipe, stage in (("dcp, stage 1", dcp, 1), ("dcp, stage 2", dcp, 2), ("hafnet", hafnet, 1)):
            show(work, trace_step(recipe, stage, vgg), trace_step(recipe, stage, vgg, bfloat16=False))
        if hasattr(dcp, "at_once"):
            whole = replace(dcp, at_once=12)
            show("dcp, --batch 12", trace_step(whole, 2, vgg), trace_step(whole, 2, vgg, bfloat16=False))
    show("dcp, restore", trace_restore(dcp))
    show("hafnet, restore", trace_restore(hafnet))
