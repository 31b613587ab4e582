"""The Triton kernels, as far as they can be run and built without a GPU."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from tracing import META, tracing

from hldata_restoration import kernels
from hldata_restoration.networks.filtering import outer_product_filter
from hldata_restoration.scan import selective_scan

triton = pytest.importorskip("triton", reason="Triton is made for Linux only.")

LEAST_SHARED_MEMORY = 48 * 1024


def test_kernels_equal_the_plain_code_under_the_interpreter():
    command = [sys.executable, Path(__file__).with_name("interpreted.py")]
    result = subprocess.run(command, env=os.environ | {"TRITON_INTERPRET": "1"}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    errors = json.loads(result.stdout)
    assert len(errors) == 6 and all(error < 1e-5 for error in errors.values()), errors


@pytest.fixture(scope="module")
def launches():
    """Those of a scan and of POFM, forward and backward, at the `paper` preset's sizes."""

    def blanks(*shapes):
        return [torch.empty(shape, device=META, requires_grad=True) for shape in shapes]

    with tracing() as trace:
        wide, narrow = (4, 11264, 178), (4, 11264, 1)
        selective_scan(*blanks(wide, wide, (178, 1), narrow, narrow, (178,))).sum().backward()
        outer_product_filter(*blanks((8, 128, 88, 128), (8, 15, 88, 128), (8, 15, 88, 128))).sum().backward()
    return trace.launches


@pytest.mark.parametrize("capability", [75, 80, 90])
def test_kernels_compile_for(launches, monkeypatch, capability):
    """Through the launcher, so that each is specialised on its arguments as it would be on that GPU."""
    from triton.backends.compiler import GPUTarget

    driver = SimpleNamespace(
        get_current_device=lambda: capability,
        get_current_stream=lambda _: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    monkeypatch.setattr(triton.runtime.driver, "_active", driver)
    assert len(launches) == 9
    for kernel, arguments, keywords in launches:
        built = kernel.warmup(*arguments, grid=(1,), **keywords)
        assert f"sm_{capability}" in built.asm["ptx"] and built.asm["cubin"]
        assert built.metadata.shared <= LEAST_SHARED_MEMORY


@pytest.mark.parametrize(
    ("outcome", "warning"),
    [(1e-6, None), (1e-2, "differs"), (float("nan"), "differs"), (ImportError("no triton"), "can't run here")],
)
def test_a_kernel_is_checked_once_and_used_only_if_it_agrees(monkeypatch, caplog, outcome, warning):
    checks = []

    def measure(device):
        checks.append(torch.is_grad_enabled())
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    parity, cpu = kernels.Parity("scan", measure), torch.device("cpu")
    assert not parity.holds_on(cpu) and not checks
    monkeypatch.setattr(kernels, "DEVICE_TYPE", "cpu")
    with torch.inference_mode():
        assert parity.holds_on(cpu) == parity.holds_on(cpu) == (warning is None)
    assert checks == [True]
    assert warning in caplog.text if warning else not caplog.text


def test_the_check_sees_a_wrong_gradient():
    inputs = [torch.arange(1.0, 9)]
    assert kernels.relative_error(lambda x: x + x, lambda x: 2 * x, inputs) == 0
    assert kernels.relative_error(lambda x: x + x.detach(), lambda x: 2 * x, inputs) == pytest.approx(0.5)
