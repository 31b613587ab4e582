import pytest
import torch

from hldata_restoration.contrast import relative_detail
from hldata_restoration.losses import detail_loss


def stripes(ink, paper):
    return torch.tensor([ink, ink, paper, paper]).repeat(1, 3, 32, 8)


def test_print_under_a_veil_has_nearly_the_same_relative_detail():
    light = stripes(0.02, 0.4)
    (clear, bold), (veiled, faint) = relative_detail(light.sqrt()), relative_detail((light + 0.5).sqrt())
    assert faint.mean() < 0.65 * bold.mean()
    torch.testing.assert_close(veiled, clear, atol=0, rtol=0.1)


@pytest.mark.parametrize("level", [0.0, 1.0])
def test_a_blank_picture_of_any_size_has_no_detail(level):
    detail, contrast = relative_detail(torch.full((1, 3, 5, 33), level))
    assert detail.abs().max() < 1e-4 and contrast.shape == (1, 1, 5, 33)


def test_faint_print_counts_about_as_much_as_bold_and_tone_not_at_all():
    def loss_of_leaving_it_blurred(depth):
        target, shot = stripes(0.5 - depth, 0.5 + depth), stripes(0.5 - depth / 2, 0.5 + depth / 2)
        return detail_loss(shot, target, shot)

    assert loss_of_leaving_it_blurred(0.1) > 0.6 * loss_of_leaving_it_blurred(0.4)  # Plain L1 gives 0.25.
    page = stripes(0.2, 0.7)
    assert detail_loss(page + 0.1, page, page) < 1e-8
