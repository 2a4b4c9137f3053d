"""The tests run on a GPU, or with SM100EMIT_DRIVER=sim on CPU tensors. They report in TAP."""

import ctypes
import os

import pytest
import torch
from sm100emit import _background, _call, _simulator

SIMULATED = os.environ.get("SM100EMIT_DRIVER") == "sim"
DEVICE = "cpu" if SIMULATED else "cuda"
needs_gpu = pytest.mark.skipif(SIMULATED, reason="it needs a GPU")
results = []


def unload_all():
    _background.finish()
    if not SIMULATED:
        torch.cuda.synchronize()
    ctypes.CDLL("libsm100emit.so.0").sm100emit_unload_all()


def simulate_card(major):
    """The first member of the simulator's options is the major compute capability."""
    _simulator.library().sm100sim_configure((ctypes.c_int * 16)(major))
    unload_all()


def randn(*shape, dtype=torch.bfloat16, scale=1.0):
    return (torch.randn(shape) * scale).to(DEVICE, dtype)


def weights(*shape, dtype=torch.bfloat16):
    """Their sums with randn's values are near 1."""
    return randn(*shape, dtype=dtype, scale=max(shape[-1], 1) ** -0.5)


def assert_near(got, want, roundings=1):
    """Within that many roundings of a result of the element's size, or of the typical size."""
    assert got.shape == want.shape
    unit = torch.finfo(got.dtype).eps / 2 + 1e-5
    want = want.double()
    allowed = roundings * unit * (want.abs() + want.square().mean().sqrt())
    assert ((got.double() - want).abs() <= allowed).all()


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture
def calls(monkeypatch):
    """Each call into the library adds its output's shape."""
    shapes, run = [], _call.Call.run

    def counted(call, *arguments):
        shapes.append(call.shape)
        return run(call, *arguments)

    monkeypatch.setattr(_call.Call, "run", counted)
    return shapes


@pytest.fixture
def blackwell():
    if not SIMULATED:
        pytest.skip("it needs the simulator")
    simulate_card(10)
    yield
    simulate_card(9)


def pytest_configure():
    if SIMULATED:
        torch.set_num_threads(1)
        simulate_card(9)


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        results.append(report)


def pytest_unconfigure():
    for number, it in enumerate(results, 1):
        skip = f" # SKIP {it.longrepr[2]}" if it.skipped else ""
        print(f"{'not ok' if it.failed else 'ok'} {number} - {it.nodeid}{skip}")
    print(f"1..{len(results)}")
