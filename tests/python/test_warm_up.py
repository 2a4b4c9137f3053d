import pytest
import sm100emit
import torch
from conftest import DEVICE, SIMULATED, assert_near, randn, unload_all, weights
from models import logits, make
from sm100emit import _background, _call


@pytest.fixture
def log(monkeypatch, capfd):
    """Starts with no kernel loaded, and gives what has been logged since it was last called."""
    unload_all()
    monkeypatch.setenv("SM100EMIT_LOG", "1")
    return lambda: capfd.readouterr().err


@pytest.mark.parametrize("family", ["qwen3", "mixtral"])
def test_nothing_compiles_after_a_warm_up(family, log):
    model, most = make(family), 18 if SIMULATED else 600
    sm100emit.patch(model)
    sm100emit.warm_up(model, max_tokens=2 * most)
    assert "loaded" in log()
    for length in (1, 9, most):
        logits(model, length)
    assert "loaded" not in log()


def test_plain_layers_warm_up_with_a_progress_bar(capfd):
    model = torch.nn.Sequential(torch.nn.Linear(24, 40), torch.nn.Linear(40, 8))
    model.to(DEVICE, torch.bfloat16)
    with pytest.raises(ValueError, match="patch it first"):
        sm100emit.warm_up(model)
    sm100emit.patch(model)
    sm100emit.warm_up(model, 20)
    assert "2/2" in capfd.readouterr().err
    sm100emit.warm_up(model, 20, run=lambda it: it[1](randn(3, 40)), progress=False)
    assert capfd.readouterr().err == ""


def test_a_stand_in_gives_the_same_bits(log):
    layer = torch.nn.Linear(1024, 4096, bias=False).to(DEVICE, torch.bfloat16).requires_grad_(False)
    x = randn(304, 1024)
    sm100emit.patch(layer)
    layer(x)
    stood_in = layer(x[:272])
    assert "a stand-in" in log()
    sm100emit.warm_up(layer, 272, progress=False)
    assert layer(x[:272]).equal(stood_in)
    assert "a stand-in" not in log()


def test_a_call_that_repeats_leaves_its_stand_in(log):
    x, w = randn(304, 256), weights(4096, 256)
    sm100emit.linear(x, w)
    stood_in = [sm100emit.linear(x[:272], w) for _ in range(_call.REPEATS - 1)]
    assert "a stand-in" in log()
    sm100emit.linear(x[:272], w)
    _background.finish()
    assert "loaded" in log()
    assert sm100emit.linear(x[:272], w).equal(stood_in[0])
    assert "(the planner)" in log()


def test_gradients_compile_nothing_at_a_new_token_count(log):
    w = weights(40, 56).requires_grad_()
    for tokens in (128, 123, 117):
        x, dy = randn(tokens, 56).requires_grad_(), randn(tokens, 40)
        dx, dw = torch.autograd.grad(sm100emit.linear(x, w), (x, w), dy)
        assert_near(dx, dy.double() @ w.double())
        assert_near(dw, dy.double().T @ x.double())
        assert ("loaded" in log()) == (tokens == 128)
