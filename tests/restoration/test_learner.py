from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from tracing import write_random_vgg

from hldata_restoration import RestorationError
from hldata_restoration.batch import Batch
from hldata_restoration.cores import separate_threads
from hldata_restoration.cuda_graphs import Replayed
from hldata_restoration.devices import Team
from hldata_restoration.learner import Learner
from hldata_restoration.recipe import ABLATIONS, choose_recipe, known_recipes

CPU = torch.device("cpu")
TINY = replace(choose_recipe("hafnet", "quick"), width=2, acfm="plain", adfm="none", dark=0.1)


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)


def batch_of(pairs, scenes=0, seed=0):
    generator = torch.Generator().manual_seed(seed)
    inputs, targets, views = (
        torch.randint(256, (count, 16, 16, 3), generator=generator, dtype=torch.uint8)
        for count in (pairs, pairs, 2 * scenes)
    )
    return Batch(inputs, targets, *((views, 0.5 + torch.rand(views.shape, generator=generator)) if scenes else ()))


def gradients(learner):
    return [each.grad for each in learner.objective.parameters() if each.requires_grad]


def limit_memory(learner, images):
    """As a card that holds only so many images."""
    restore = learner.objective._restore

    def limited(image):
        if len(image) > images:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return restore(image)

    learner.objective._restore = limited


@pytest.mark.parametrize(("at_once", "sizes"), [(1, [2, 2, 2, 1, 1, 1, 1, 1]), (4, [2, 4, 2, 3])])
def test_passes_add_up_to_the_whole_batch(at_once, sizes):
    batch, whole, split = batch_of(5, 3), Learner(TINY, Team(CPU)), Learner(TINY, Team(CPU), at_once=at_once)
    assert [part.images for part in batch.passes(at_once)] == sizes
    for _ in range(2):  # The first step only wakes the heads, which start at zero.
        torch.testing.assert_close(split.step(batch, 1e-3, 0.7), whole.step(batch, 1e-3, 0.7))
        torch.testing.assert_close(gradients(split), gradients(whole), atol=1e-6, rtol=1e-3)


@pytest.mark.parametrize("scenes", [0, 1, 3])
def test_halves_in_two_threads_add_up_to_the_whole_batch(scenes):
    batch, whole, halved = batch_of(5, scenes), Learner(TINY, Team(CPU)), Learner(TINY, Team(CPU), cores=2)
    restore, seen = halved.objective._restore, []
    halved.objective._restore = lambda image: seen.append((len(image), torch.get_num_threads())) or restore(image)
    for _ in range(2):
        torch.testing.assert_close(halved.step(batch, 1e-3, 0.7), whole.step(batch, 1e-3, 0.7))
        torch.testing.assert_close(gradients(halved), gradients(whole), atol=1e-6, rtol=1e-3)
    assert set(seen) == {(part.images, 1) for part in batch.halves()}


def test_separate_threads_leave_the_callers_setting_alone():
    before = torch.get_num_threads()
    assert separate_threads(2, before + 1).submit(torch.get_num_threads).result() == before + 1
    assert torch.get_num_threads() == ThreadPoolExecutor().submit(torch.get_num_threads).result() == before


def test_a_rehearsal_finds_what_stage_two_needs_and_learns_nothing(caplog):
    learner = Learner(replace(choose_recipe("dcp", "quick"), width=4, depth=1, batch_norm=True), Team(CPU))
    before = {name: tensor.clone() for name, tensor in learner.state().items()}
    limit_memory(learner, 4)
    learner.rehearse([batch_of(4, 2)])
    assert learner.at_once == 4 and "goes on with --batch 4" in caplog.text
    torch.testing.assert_close(learner.state(), before, atol=0, rtol=0)
    assert set(gradients(learner)) == {None}


def test_a_step_that_runs_out_of_memory_is_taken_in_smaller_passes():
    whole, cramped = (Learner(TINY, Team(CPU)) for _ in range(2))
    limit_memory(cramped, 2)
    torch.testing.assert_close(cramped.step(batch_of(8), 1e-3), whole.step(batch_of(8), 1e-3))
    assert cramped.at_once == 2
    limit_memory(cramped, 1)
    with pytest.raises(RestorationError, match="Even --batch 1 does not fit"):
        cramped.step(batch_of(8, 1), 1e-3)


@pytest.mark.parametrize("failure", [RuntimeError, AssertionError])
def test_a_step_that_does_not_compile_runs_as_it_is(monkeypatch, caplog, failure):
    monkeypatch.setattr("hldata_restoration.learner.FILTER_PARITY", Mock())
    monkeypatch.setattr(torch, "compile", lambda *_, **__: Mock(side_effect=failure("no compiler")))
    learner = Learner(TINY, Team(CPU))
    learner.rehearse([batch_of(2)])
    assert "can't be compiled here (no compiler)" in caplog.text
    torch.testing.assert_close(learner.step(batch_of(2), 1e-3), Learner(TINY, Team(CPU)).step(batch_of(2), 1e-3))


@pytest.mark.parametrize(("model", "ablation"), [(model, name) for model in ABLATIONS for name in ABLATIONS[model]])
def test_no_ablation_leaves_a_weight_that_processes_would_wait_for(model, ablation):
    network = replace(choose_recipe(model, "quick", ablation), width=2, depth=1).build()
    sum(scale.sum() for scale in network(torch.rand(2, 3, 8, 8))).backward()
    assert all(each.grad is not None for each in network.parameters() if each.requires_grad)


def test_gradients_are_clipped_where_torch_has_no_foreach_kernels(monkeypatch):
    """As on Apple's GPUs."""
    for name in ("_has_foreach_support", "_device_has_foreach_support"):
        monkeypatch.setattr(f"torch.nn.utils.clip_grad.{name}", lambda *_: False)
    learner = Learner(replace(TINY, dark=1e4), Team(CPU))
    learner.step(batch_of(2), 1e-3)
    assert torch.cat([each.flatten() for each in gradients(learner)]).norm() == pytest.approx(1)


def test_adversarial_weights_act_as_each_paper_prints_them(tmp_path):
    """A critic that can tell nothing apart gives log 2 for each term, at each scale."""
    vgg = write_random_vgg(tmp_path / "vgg.safetensors", narrower=32)
    for model, terms in (("dcp", 0.5 * 2 * 3), ("hafnet", 0.1 * 2 / 2)):
        learner = Learner(replace(choose_recipe(model, "paper"), width=4), Team(CPU), vgg=vgg)
        blank = torch.zeros(1, 32, 32, 3, dtype=torch.uint8)
        loss = learner.objective(Batch(blank, blank))["adversarial"]
        assert loss.item() == pytest.approx(terms * 0.6931, rel=1e-2)
        assert len(learner.vgg.stages) == (5 if model == "hafnet" else 1)


def test_a_recipe_of_0_2_keeps_its_identity():
    today, then = known_recipes("dcp", "paper")
    assert today.identity != then.identity
    assert then.identity == (
        "Recipe(model='dcp', width=32, depth=2, state=1, scales=3, cbam=True, dark_input=True, acfm='adaptive', "
        "adfm='adaptive', overview=0, batch=4, crop=(512, 352), learning_rate=0.0001, anneal=False, muon=False, "
        "batch_norm=True, colour='l1', epochs=100, flip=True, rotate=1.0, remix=False, adversarial=0.5, content=0.2, "
        "style=0.2, dark=0.5, consistency=1.0)"
    )


class Recording(TorchDispatchMode):
    """A CUDA graph on the CPU. Capturing changes nothing; a replay runs no Python, and uses the very same tensors."""

    replays = 0

    def __init__(self):
        super().__init__()
        self.calls, self.before = [], {}

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation is not torch.ops.aten._local_scalar_dense.default, "A capture can't read a tensor."
        for storage in (each.untyped_storage() for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)):
            if id(storage) not in self.before:
                self.before[id(storage)] = (storage, storage.clone())
        result = operation(*args, **kwargs or {})
        if operation.namespace == "aten" and not operation.is_view:
            self.calls.append((operation, args, kwargs or {}, result))
        return result

    def pool(self):
        return None

    @torch.no_grad()
    def replay(self):
        Recording.replays += 1
        for operation, args, kwargs, kept in self.calls:
            for old, new in zip(tree_leaves(kept), tree_leaves(operation(*args, **kwargs)), strict=True):
                if torch.is_tensor(old):
                    old.data.copy_(new)


@pytest.fixture
def graphs_on_the_cpu(monkeypatch):
    @contextmanager
    def capture(graph, *_):
        with graph:
            yield
        for storage, bytes_before in graph.before.values():
            storage.copy_(bytes_before)

    stand_ins = {
        "CUDAGraph": Recording,
        "graph": capture,
        "Stream": Mock,
        "current_stream": Mock,
        "stream": nullcontext,
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(Recording, "replays", 0)


def test_replayed_steps_follow_their_batch_rate_and_weight(graphs_on_the_cpu):
    plain, captured = (Learner(replace(TINY, adversarial=0.1), Team(CPU)) for _ in range(2))
    captured._replayed = Replayed(captured._learn)
    steps = [(batch_of(2, scenes=n // 4, seed=n), 1e-3 * (n + 1), n / 10) for n in range(8)]
    torch.testing.assert_close([captured.step(*each) for each in steps], [plain.step(*each) for each in steps])
    torch.testing.assert_close(captured.state(), plain.state())
    assert Recording.replays == 4


def test_a_stored_quick_run_keeps_its_identity():
    assert known_recipes("dcp", "quick")[-1].identity == (
        "Recipe(model='dcp', width=16, depth=4, state=1, scales=3, cbam=True, dark_input=True, acfm='adaptive', "
        "adfm='adaptive', overview=11264, batch=9, crop=(80, 80), learning_rate=0.0024, anneal=True, muon=True, "
        "batch_norm=False, colour='psnr', epochs=None, flip=False, rotate=0.3, remix=True, adversarial=0.0, "
        "content=0.0, style=0.0, dark=0.05, consistency=0.2)"
    )


def test_work_that_cannot_be_captured_still_runs(graphs_on_the_cpu, monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "graph", Mock(side_effect=RuntimeError("not permitted")))
    doubled = Replayed(lambda x: [2 * x])
    assert [doubled(torch.tensor(n))[0].item() for n in range(5)] == [0, 2, 4, 6, 8]
    assert caplog.text.count("No CUDA graph can be captured") == 1
