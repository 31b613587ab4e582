"""The GPU's code paths, on the meta device."""

from functools import partial

import pytest
import torch
from traced import blank_batch, trace_restore
from tracing import META, HostAccessError, Trace, kernels_on_meta, tracing, write_random_vgg

from hldata_restoration.batch import Batch
from hldata_restoration.devices import Team
from hldata_restoration.learner import Learner
from hldata_restoration.recipe import PRESETS, choose_recipe

pytest.importorskip("triton", reason="Triton is made for Linux only.")


@pytest.fixture(scope="module")
def vgg(tmp_path_factory):
    return write_random_vgg(tmp_path_factory.mktemp("vgg") / "vgg.safetensors")


@pytest.mark.parametrize(
    ("model", "preset", "stage"),
    [(*names, stage) for names, recipe in PRESETS.items() for stage in (1, 2) if stage == 1 or recipe.consistency],
)
def test_a_step_stays_on_its_device_reads_nothing_and_fits_a_small_card(vgg, model, preset, stage):
    recipe = choose_recipe(model, preset)
    learner = Learner(recipe, Team(META), vgg=vgg)
    with tracing() as trace:
        losses = learner.step(blank_batch(recipe, stage), 1e-4, 1.0)
    assert all(loss.is_meta for loss in losses.values()) and ("consistency" in losses) == (stage == 2)
    assert all(each.grad is not None for each in learner.objective.parameters())
    assert trace.launches and "adaptive_max_pool2d" not in trace.operations
    assert trace.peak < 6e9  # Of 8 GB, CUDA itself and the allocator's gaps take the rest.


def test_the_trace_notices_a_stray_tensor_and_a_read():
    for fault in (lambda x: x * torch.ones(3), lambda x: x.sum().item()):
        with tracing(), pytest.raises(HostAccessError):
            fault(torch.ones(3, device=META))


def test_a_restore_scans_in_three_launches_each():
    assert len(trace_restore(choose_recipe("dcp", "paper")).launches) == 3 * 6


@pytest.mark.parametrize(("model", "stage", "parts"), [("dcp", 2, 3), ("hafnet", 1, 2)])
def test_the_network_and_each_loss_compile_as_one_graph(vgg, model, stage, parts):
    recipe, graphs = choose_recipe(model, "paper"), []
    objective = Learner(recipe, Team(META), vgg=vgg).objective.train()

    def keep(graph, _):
        graphs.append(graph)
        return graph.forward

    objective.run_through(partial(torch.compile, backend=keep, fullgraph=True, dynamic=False))
    batch = Batch(*(each.to(META) for each in blank_batch(recipe, stage).tensors))
    with kernels_on_meta(Trace()):
        for part in batch.passes(recipe.at_once):
            objective(part)
    assert len(graphs) == parts
    assert "hldata." in "".join(getattr(module, "code", "") for module in graphs[0].modules())
