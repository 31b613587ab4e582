"""Prints each Triton kernel's relative error against the plain code in float64. Run it with TRITON_INTERPRET=1."""

import json
from functools import partial
from unittest.mock import patch

import torch

from hldata_restoration.kernels import relative_error
from hldata_restoration.kernels.scan import TILE
from hldata_restoration.networks.filtering import fused_filter, plain_filter
from hldata_restoration.scan import example_inputs, selective_scan


def scan_error(shape, reverse, tile, stride=1):
    u, dt, *others = example_inputs(*shape, torch.device("cpu"))
    scan = partial(selective_scan, reverse=reverse)
    with patch.dict(TILE, tile):
        return relative_error(partial(scan, backend="triton"), scan, [u, stride * dt, *others])


def filter_error(channels, size, dilation, height, width):
    margin = (size - 1) * dilation
    inputs = [torch.randn(2, channels, height + margin, width + margin), torch.randn(2, size * size, height, width)]
    ours, plain = (partial(each, dilation=dilation) for each in (fused_filter, plain_filter))
    return relative_error(ours, plain, inputs)


torch.manual_seed(0)
small = {"STEPS": 4, "LANES": 2}  # The interpreter is slow, and small tiles meet every edge sooner.
errors = {
    "ahead, two rounds of carrying": scan_error((1, 18, 3, 1), False, small),
    "reverse, three states": scan_error((2, 5, 3, 3), True, small),
    "reverse, whole tiles, steps that forget at once": scan_error((1, 8, 2, 2), True, small, stride=30),
    "the real tile": scan_error((1, 67, 3, 1), False, {}),
    "filter, dilated, two tiles each way": filter_error(17, 3, 2, 8, 9),
    "filter, 5x5, one channel": filter_error(1, 5, 1, 10, 13),
}
print(json.dumps(errors))
