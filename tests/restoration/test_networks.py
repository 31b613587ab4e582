import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from scipy import ndimage
from torch import nn
from torch.nn import functional as F

from hldata_restoration import RestorationError
from hldata_restoration.inference import Restorer
from hldata_restoration.losses import PatchDiscriminator, gram_gap, relativistic
from hldata_restoration.muon import orthogonalised
from hldata_restoration.networks.blocks import HWD, ConvMix, Depthwise, dark_channel, global_max, haar, inverse_haar
from hldata_restoration.networks.filtering import kernel_filter, outer_product_filter
from hldata_restoration.networks.mamba import use_scan
from hldata_restoration.recipe import ABLATIONS, Architecture, choose_recipe
from hldata_restoration.scan import selective_scan
from hldata_restoration.vgg import VggFeatures


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def doubles(*shapes):
    return [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]


def assert_same_with_gradients(ours, theirs, inputs, tolerance=1e-9):
    weights = torch.randn_like(theirs)
    torch.testing.assert_close(ours.double(), theirs, atol=tolerance, rtol=tolerance)
    for a, b in zip(
        *(torch.autograd.grad((y * weights).sum(), inputs, retain_graph=True) for y in (ours, theirs)), strict=True
    ):
        torch.testing.assert_close(a, b, atol=tolerance, rtol=tolerance)


def scan_by_loop(u, dt, a, b, c, d, reverse=False):
    state, outputs = 0, {}
    for t in range(u.shape[1])[:: -1 if reverse else 1]:
        state = torch.exp(dt[:, t, :, None] * a) * state + (dt * u)[:, t, :, None] * b[:, t, None]
        outputs[t] = (state * c[:, t, None]).sum(-1) + d * u[:, t]
    return torch.stack([outputs[t] for t in sorted(outputs)], 1)


def scan_inputs(length, state):
    u, dt, a, b, c, d = leaves = doubles(
        (2, length, 3), (2, length, 3), (3, state), (2, length, state), (2, length, state), (3,)
    )
    return leaves, (u, F.softplus(dt - 2), -a.exp(), b, c, d)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(("length", "state"), [(1, 1), (2, 3), (16, 1), (17, 2), (301, 1)])
def test_scan_equals_a_float64_loop(length, state, reverse):
    leaves, inputs = scan_inputs(length, state)
    theirs = scan_by_loop(*inputs, reverse)
    assert_same_with_gradients(selective_scan(*inputs, reverse=reverse), theirs, leaves)
    assert_same_with_gradients(selective_scan(*(x.float() for x in inputs), reverse=reverse), theirs, leaves, 1e-3)


def install_mamba(monkeypatch, kernel):
    module = kernel and SimpleNamespace(selective_scan_fn=kernel)
    monkeypatch.setitem(sys.modules, "mamba_ssm.ops.selective_scan_interface", module)


def test_mamba_back_end_is_called_in_its_own_layout(monkeypatch):
    install_mamba(monkeypatch, lambda u, dt, a, b, c, d: scan_by_loop(u.mT, dt.mT, a, b.mT, c.mT, d).mT + 1)
    _, inputs = scan_inputs(9, 2)
    torch.testing.assert_close(selective_scan(*inputs, reverse=True, backend="mamba"), scan_by_loop(*inputs, True) + 1)


def test_mamba_without_its_kernel_gets_the_install_line(monkeypatch):
    def unbuilt(*_):
        raise RuntimeError("selective_scan_cuda is not installed")

    use_scan(network := Architecture(width=4).build(), "mamba")
    for kernel in (None, unbuilt):
        install_mamba(monkeypatch, kernel)
        with pytest.raises(RestorationError, match="MAMBA_KEEP_CUDA_BUILD=TRUE pip install"):
            network(torch.rand(1, 3, 16, 16))


def test_a_gpu_finds_the_same_global_maximum(monkeypatch):
    (x,) = doubles((2, 3, 5, 7))
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    assert_same_with_gradients(global_max(x), x.amax((2, 3), keepdim=True), [x])


def test_dark_channel():
    image = torch.rand(1, 3, 20, 31)
    assert np.array_equal(dark_channel(image, 7)[0, 0], ndimage.minimum_filter(image[0].amin(0), 7, mode="nearest"))


def test_haar_is_orthonormal_and_hwd_folds_it():
    x, layer = torch.randn(2, 3, 6, 8), HWD(3, 5)
    torch.testing.assert_close(haar(x)[:, :3], 2 * F.avg_pool2d(x, 2))
    torch.testing.assert_close(haar(x).norm(), x.norm())
    assert haar(torch.tensor([[[[1.0, 2], [4, 9]]]])).flatten().tolist() == [8, -3, -5, 2]
    torch.testing.assert_close(inverse_haar(haar(x)), x)
    assert torch.autograd.gradcheck(lambda x: inverse_haar(haar(x).square()), doubles((1, 2, 2, 4)))
    torch.testing.assert_close(layer(x), F.relu(layer.norm(layer.mix(haar(x)))))


def test_convmix_equals_its_four_branches():
    x, layer = torch.randn(2, 4, 9, 7), ConvMix(4, 4)
    torch.testing.assert_close(
        layer(x), x + layer.one(x) + layer.two(F.pad(x, (1, 0, 1, 0))) + layer.three(F.pad(x, (1,) * 4))
    )


def test_depthwise_gradients():
    (x,), layer = doubles((3, 4, 5, 9)), Depthwise(4, 7).double()
    assert_same_with_gradients(layer(x), F.conv2d(x, layer.weight, padding=3, groups=4), [x, layer.weight])


def patches(x, size, dilation=1):
    padded = F.pad(x, (size // 2 * dilation,) * 4, mode="replicate")
    return F.unfold(padded, size, dilation).view(len(x), x.shape[1], size * size, *x.shape[2:])


def test_predicted_filters_equal_unfold():
    x, down, across, own, shared = doubles((2, 3, 6, 7), (2, 5, 6, 7), (2, 5, 6, 7), (2, 27, 6, 7), (2, 9, 6, 7))
    outer = (down[:, :, None] * across[:, None]).flatten(1, 2)[:, None]
    assert_same_with_gradients(outer_product_filter(x, down, across), (patches(x, 5) * outer).sum(2), [x, down, across])
    for kernels in (own, shared):
        theirs = (patches(x, 3, 2) * kernels.unflatten(1, (-1, 9))).sum(2)
        assert_same_with_gradients(kernel_filter(x, kernels, 2), theirs, [x, kernels])


@pytest.mark.parametrize(
    ("model", "ablation"), [(model, each) for model in ABLATIONS for each in (None, *ABLATIONS[model])]
)
def test_networks_start_as_the_identity_at_any_size(model, ablation):
    recipe, image = choose_recipe(model, "quick", ablation), torch.rand(1, 3, 21, 37)
    outputs = recipe.build().eval()(image)
    torch.testing.assert_close(outputs[0], image)
    assert [tuple(each.shape[2:]) for each in outputs] == [(21, 37), (10, 18), (5, 9)][
        : recipe.scales if model == "dcp" else 1
    ]
    assert ablation is None or recipe != choose_recipe(model, "quick")


def test_every_weight_matters_and_the_scan_sees_far():
    network = Architecture(width=8).build().eval()
    for parameter in network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    image = torch.rand(2, 3, 32, 400, requires_grad=True)
    sum(output[..., :4].square().sum() for output in network(image)).backward()
    assert [name for name, parameter in network.named_parameters() if parameter.grad is None] == []
    assert image.grad[..., -8:].abs().sum() > 0


@pytest.mark.parametrize("shape", [(1, 1), (150, 97), (300, 411)])
def test_tiles_leave_no_seams(shape):
    network, pixels = (
        Architecture(width=4).build().eval(),
        np.random.default_rng(0).integers(0, 200, (*shape, 3), np.uint8),
    )
    network.heads[0].bias.data += 10 * 20 / 255
    assert np.array_equal(Restorer(network, cores=3)(pixels, tile=128), pixels + 20)


@pytest.mark.parametrize("shape", [(2, 5, 3, 4), (2, 2, 24, 32)])
def test_gram_gap_is_the_difference_of_two_grams(shape):
    a, b = doubles(shape, shape)
    first, second = (torch.einsum("nchw,ndhw->ncd", x, x) / x[0].numel() for x in (a, b))
    assert_same_with_gradients(gram_gap(a - b, a + b), first - second, [a, b])


def test_relativistic_loss_sums_its_two_terms():
    high, low = torch.full((4,), 3.0), torch.zeros(4)
    assert relativistic(high, low).item() == pytest.approx(2 * np.log1p(np.exp(-3)))
    assert relativistic(low, high).item() == pytest.approx(2 * np.log1p(np.exp(3)))


def test_each_adversarial_loss_teaches_only_its_own_side():
    critic, (output, target) = PatchDiscriminator(2).double().eval(), doubles((2, 3, 16, 16), (2, 3, 16, 16))
    fooling, judging = critic.losses([output], [target.detach()])
    weights, restored, real = list(critic.parameters()), critic(output), critic(target)
    assert_same_with_gradients(fooling, relativistic(restored, real), [output], 1e-6)
    assert_same_with_gradients(judging, relativistic(real, restored), weights, 1e-6)
    assert set(torch.autograd.grad(fooling, weights, allow_unused=True)) == {None}
    assert torch.autograd.grad(judging, output, allow_unused=True) == (None,)


@pytest.mark.parametrize("convolutions", [(2, 2, 3, 3, 3), (2, 2, 4, 4, 4)], ids=["vgg16", "vgg19"])
def test_vgg_gives_the_first_layer_of_each_block(tmp_path, convolutions):
    layers, taps = [], []
    for count in convolutions:
        taps.append(len(layers) + 2)
        layers += [each for _ in range(count) for each in (nn.Conv2d(3, 3, 3, padding=1), nn.ReLU())]
        layers.append(nn.MaxPool2d(2))
    whole, image, path = nn.Sequential(*layers), torch.rand(1, 3, 32, 48), str(tmp_path / "vgg.safetensors")
    for bias in (layer.bias for layer in layers if isinstance(layer, nn.Conv2d)):
        bias.data.fill_(0.5)
    save_file(whole.state_dict(prefix="features."), path)
    ours = VggFeatures(path, 5)
    torch.testing.assert_close(ours(image), [whole[:tap]((image - ours.mean) / ours.deviation) for tap in taps])
    save_file(whole[:1].state_dict(prefix="features."), path)
    assert len(VggFeatures(path)(image)) == 1
    with pytest.raises(RestorationError, match="up to relu5_1"):
        VggFeatures(path, 5)


def test_muon_evens_out_singular_values():
    values = torch.linalg.svdvals(orthogonalised(torch.randn(2, 8, 30) * torch.logspace(-1, 0, 8)[:, None]))
    assert values.min() > 0.6 and values.max() < 1.3
