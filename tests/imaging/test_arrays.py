import numpy as np
import pytest
from scipy import ndimage
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from helpers import card, linear, shoot
from hldata.imaging.blur import convolve, disc_kernel, gaussian_blur, motion_kernel, shake_kernel
from hldata.imaging.colour import to_linear, to_srgb
from hldata.imaging.geometry import Frame, corners, project, quarter_turns, resample, shared_box, translation, zoom
from hldata.imaging.metrics import psnr, ssim_map


def test_linear_light_round_trips():
    levels = np.arange(256, dtype=np.uint8)[None]
    assert np.allclose(to_linear(levels), linear(levels), atol=1e-7)
    assert np.array_equal(to_srgb(to_linear(levels)), levels)
    assert to_srgb(np.float32([[-1, 7]])).tolist() == [[0, 255]]


def test_metrics_equal_scikit_image():
    clean, shot = card(size=(200, 150)), shoot(card(size=(200, 150)), glare=(0.4, 0.5), defocus=2)
    assert psnr(shot, clean) == pytest.approx(peak_signal_noise_ratio(clean, shot), abs=1e-6)
    theirs = structural_similarity(clean, shot, channel_axis=2, gaussian_weights=True, use_sample_covariance=False)
    assert ssim_map(shot, clean).mean() == pytest.approx(theirs, abs=1e-6)
    left = np.indices((150, 200))[1] < 90
    assert psnr(shot, clean, left) == pytest.approx(peak_signal_noise_ratio(clean[:, :90], shot[:, :90]), abs=1e-6)


@pytest.mark.parametrize("sigma", [0.4, 1, 1.7, 3])
def test_gaussian_is_within_two_levels_of_scipy(sigma):
    theirs = ndimage.gaussian_filter(card().astype(float), (sigma, sigma, 0))
    assert np.abs(gaussian_blur(card(), sigma) - theirs).max() < 1


@pytest.mark.parametrize("seed", range(12))
def test_kernels_are_normalised_centred_and_as_wide_as_asked(seed):
    rng = np.random.default_rng(seed)
    radius, image = rng.uniform(2, 9), rng.random((50, 60, 3), np.float32)
    for kernel in (disc_kernel(radius), motion_kernel(radius, rng.uniform(0, 4)), shake_kernel(radius, seed)):
        offsets = np.indices(kernel.shape) - len(kernel) // 2
        assert kernel.sum() == pytest.approx(1, abs=1e-5)
        assert np.abs((offsets * kernel).sum(axis=(1, 2))).max() < 0.01
        assert np.sqrt(2 * (offsets**2 * kernel).sum()) == pytest.approx(radius, abs=0.25)
        assert np.allclose(convolve(image, kernel), ndimage.convolve(image, kernel[..., None]), atol=1e-4)


@pytest.mark.parametrize("step", [1, 1.3, 1.97, 2.6, 3.7])
def test_resampling_moves_a_spot_exactly(step):
    rows, columns = np.indices((300, 300))
    spot = np.exp(-((columns - 140.3) ** 2 + (rows - 151.8) ** 2) / 200).astype(np.float32)
    warp = translation(3.25, -2.5) @ zoom(step, step)
    found = ndimage.center_of_mass(resample(spot, warp, (round(250 / step),) * 2))[::-1]
    assert np.allclose(project(warp, np.array([found])), (140.3, 151.8), atol=0.06)


@pytest.mark.parametrize("turns", range(4))
def test_quarter_turns(turns):
    turned = np.rot90(card(), turns)
    assert np.array_equal(resample(card(), quarter_turns((768, 576), turns), turned.shape[1::-1]), turned)


@pytest.mark.parametrize("seed", range(20))
def test_windows_stay_inside_and_keep_the_shape(seed):
    rng = np.random.default_rng(seed)
    source = tuple(rng.integers(512, 3000, 2).tolist())
    for fit in ("crop", "pad"):
        window = Frame((512, 352), fit).window(source, rng.random((64, 64)))
        outline = project(window.warp, corners(window.content))
        assert outline.min() >= 0 and (outline.max(axis=0) <= np.subtract(source, 1)).all()
        assert window.warp[0, 0] == window.warp[1, 1] >= 1
        assert window.pad(resample(np.zeros(source[::-1], np.uint8), window.warp, window.content)).shape == (352, 512)


def test_crop_follows_the_interest():
    interest = np.zeros((64, 64))
    interest[56:] = 1
    assert Frame((512, 352)).window((512, 1024), interest).warp[1, 2] == 1024 - 352


def test_shared_box():
    others = [(translation(5, -3), (100, 80)), (translation(-2.2, 0), (100, 80))]
    assert shared_box((100, 80), others) == (2, 3, 95, 80)
