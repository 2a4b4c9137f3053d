import pytest
import sm100emit
import torch
from conftest import DEVICE, assert_near, needs_gpu, randn, weights
from torch.nn import functional as F

ACTIVATIONS = {
    None: lambda z: z,
    "silu": F.silu,
    "gelu": F.gelu,
    "gelu_tanh": lambda z: F.gelu(z, approximate="tanh"),
    "relu": F.relu,
}


def reference(x, w, bias=None, activation=None, residual=0):
    z = F.linear(x.double(), w.double(), None if bias is None else bias.double())
    return ACTIVATIONS[activation](z) + residual


def gated_reference(x, w, bias, layout, bias_layout=None):
    rows = torch.arange(len(w), device=DEVICE)
    is_up = {"pairs": rows % 2 == 1, "blocks8": rows % 16 >= 8, "halves": rows >= len(w) // 2}
    bias_is_up = is_up[bias_layout or layout]
    gate = reference(x, w[~is_up[layout]], bias[~bias_is_up])
    return F.silu(gate) * reference(x, w[is_up[layout]], bias[bias_is_up])


def assert_same_gradients(got, want, inputs):
    grad = randn(*got.shape)
    ours = torch.autograd.grad(got, inputs, grad)
    for mine, exact in zip(ours, torch.autograd.grad(want, inputs, grad.double()), strict=True):
        assert_near(mine, exact, roundings=6)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_linear_and_its_gradients(activation):
    inputs = randn(2, 4, 64), weights(48, 64), randn(48), randn(2, 4, 48)
    x, w, bias, residual = (it.requires_grad_() for it in inputs)
    got = sm100emit.linear(x, w, bias, activation=activation, residual=residual)
    want = reference(x, w, bias, activation, residual)
    assert_near(got, want)
    assert_same_gradients(got, want, inputs)


@pytest.mark.parametrize(
    "layouts", [("pairs", None), ("blocks8", None), ("halves", None), ("blocks8", "pairs")]
)
def test_swiglu_and_its_gradients(layouts):
    inputs = [it.requires_grad_() for it in (randn(8, 64), weights(96, 64), randn(96))]
    got = sm100emit.swiglu(*inputs, layout=layouts[0], bias_layout=layouts[1])
    want = gated_reference(*inputs, *layouts)
    assert_near(got, want)
    assert_same_gradients(got, want, inputs)


def test_a_bias_follows_the_rows_of_blocks8():
    bias = torch.tensor([10] * 8 + [*range(1, 9)]).to(DEVICE, torch.bfloat16)
    got = sm100emit.swiglu(0 * randn(1, 64), weights(16, 64), bias, layout="blocks8")
    assert got.tolist() == [[*range(10, 90, 10)]]


@pytest.mark.parametrize("rows", [(128, 64, 64), (24, 8), (5, 3, 70)])
@pytest.mark.parametrize("m", [3, 200])
def test_weights_in_parts(rows, m):
    x, w, bias = randn(m, 64), [weights(n, 64) for n in rows], [randn(n) for n in rows]
    assert_near(sm100emit.linear(x, w, bias), reference(x, torch.cat(w), torch.cat(bias)))
    inputs = [it.requires_grad_() for it in (*w, *bias)]
    want = reference(x, torch.cat(w), torch.cat(bias))
    assert_same_gradients(sm100emit.linear(x, w, bias), want, inputs)


@pytest.mark.parametrize("m", [3, 200])
def test_gates_and_ups_lie_anywhere(m):
    x, both, padded = randn(m, 64), weights(96, 64), weights(48, 72)[:, :64]
    low, high = both.chunk(2)
    bias = randn(48), randn(48)
    for w in ((low, high), (high, low), (low, low), (padded, high), (low, high)):
        want = gated_reference(x, torch.cat(w), torch.cat(bias), "halves")
        assert_near(sm100emit.swiglu(x, w, bias), want)


def test_a_tensor_under_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="residuals is a tensor"):
        sm100emit.linear(randn(2, 64), weights(8, 64), residuals=randn(2, 8))


@pytest.mark.parametrize("word", [True, "on", "Bool(True)"])
def test_constant_weights_in_any_spelling(word):
    x, w = randn(2, 256), weights(64, 256)
    assert_near(sm100emit.linear(x, w, weights_constant=word), reference(x, w))


@pytest.mark.parametrize("shape", [(64,), (0, 64), (3, 0), (2, 1, 3, 75)])
def test_any_shape(shape):
    x, w = randn(*shape, dtype=torch.float16), weights(21, shape[-1], dtype=torch.float16)
    bias = randn(21, dtype=torch.float16)
    assert_near(sm100emit.linear(x, w, bias), reference(x, w, bias))


VIEWS = {
    "padded": lambda rows: weights(rows, 80)[:, 8:72],
    "unaligned": lambda rows: weights(rows, 67)[:, 1:65],
    "transposed": lambda rows: weights(64, rows).t(),
    "every other column": lambda rows: weights(rows, 128)[:, ::2],
    "expanded": lambda rows: weights(1, 64).expand(rows, 64),
    "overlapping rows": lambda rows: weights(8 * rows + 56).unfold(0, 64, 8),
}


@pytest.mark.parametrize("view", VIEWS)
def test_strided_views(view):
    x, w = VIEWS[view](8), VIEWS[view](32)
    assert_near(sm100emit.linear(x, w), reference(x, w))


def test_leading_dimensions_that_do_not_merge():
    x, w = randn(3, 2, 64).transpose(0, 1), weights(32, 64)
    assert_near(sm100emit.linear(x, w), reference(x, w))


def test_out_may_be_a_view_or_the_residual():
    x, w, whole = randn(8, 64), weights(32, 64), randn(8, 96)
    before, out = whole.clone(), whole[:, 32:64]
    assert sm100emit.linear(x, w, residual=out, out=out) is out
    assert_near(out, reference(x, w, residual=before[:, 32:64]))
    assert whole[:, :32].equal(before[:, :32]) and whole[:, 64:].equal(before[:, 64:])
    assert whole._version > 0
    assert_near(sm100emit.linear(x, w, out=randn(32, 8).t()), reference(x, w))


def test_workspace_comes_from_the_allocator():
    x, w = randn(2, 1024), weights(64, 1024)
    assert_near(sm100emit.linear(x, w, num_split_k=16), reference(x, w))


def test_batch_invariant_rows_keep_their_bits():
    n, k, counts = (64, 1024, (3, 70)) if DEVICE == "cpu" else (640, 5120, (3, 70, 900))
    x, w = randn(max(counts), k), weights(n, k)
    alone = sm100emit.linear(x[:1], w, batch_invariant=True)
    for m in counts:
        assert sm100emit.linear(x[:m], w, batch_invariant=True)[:1].equal(alone)


def test_mistakes_are_named():
    x, w = randn(8, 64), weights(64, 64)
    mistakes = [
        (TypeError, "x is torch.float32", (x.float(), w), {}),
        (TypeError, "w is torch.float16", (x, w.half()), {}),
        (TypeError, "w is NoneType", (x, None), {}),
        (TypeError, "bias is list", (x, w, [1]), {}),
        (ValueError, r"w has shape \[64, 32\]", (x, w[:, :32]), {}),
        (ValueError, r"bias has shape \[8\]", (x, w, x[:, 0]), {}),
        (ValueError, "w is on meta", (x, w.to("meta")), {}),
        (ValueError, "out has shape", (x, w), {"out": randn(8, 8)}),
        (ValueError, "overlaps", (x, w), {"out": x}),
        (ValueError, "activation is 'tanh'", (x, w), {"activation": "tanh"}),
        (ValueError, "no_such_key", (x, w), {"no_such_key": 1}),
        (ValueError, "c_type", (x, w), {"C_TYPE": "f32"}),
        (RuntimeError, "no gradient", (x, w.clone().requires_grad_()), {"out": randn(8, 64)}),
    ]
    for error, words, args, keywords in mistakes:
        with pytest.raises(error, match=words):
            sm100emit.linear(*args, **keywords)
    with pytest.raises(TypeError, match="layout"):
        sm100emit.swiglu(x, w)


def test_autocast():
    x, w = randn(8, 64, dtype=torch.float32), weights(32, 64, dtype=torch.float32)
    with torch.autocast(DEVICE, torch.bfloat16):
        got = sm100emit.linear(x, w)
    assert got.equal(sm100emit.linear(x.bfloat16(), w.bfloat16()))


def test_weights_that_were_just_copied_are_not_taken_as_constant(monkeypatch):
    configs, prepare = [], sm100emit._native.prepare
    monkeypatch.setattr(
        sm100emit._native, "prepare", lambda *it: configs.append(it[0]) or prepare(*it)
    )
    x, w = randn(3, 40), weights(24, 80)
    sm100emit.linear(x, w[:, :40], weights_constant=True)
    sm100emit.linear(x, w[:, ::2], weights_constant=True)
    with torch.autocast(DEVICE, torch.bfloat16):
        sm100emit.linear(x, w[:, :40].float(), weights_constant=True)
    assert ["weights_constant" in it for it in configs] == [True, False, False]


def test_second_gradients():
    x, w = randn(8, 64).requires_grad_(), weights(32, 64).requires_grad_()

    def second(op, *inputs):
        (first,) = torch.autograd.grad(op(*inputs).sum(), inputs[0], create_graph=True)
        return torch.autograd.grad(first.sum(), inputs[1])[0]

    assert second(sm100emit.linear, x, w).equal(second(F.linear, x, w))


def test_opcheck():
    x, w, bias = (it.requires_grad_() for it in (randn(8, 64), weights(32, 64), randn(32)))
    sm100emit.linear(x, w)  # the ops are registered on first use
    torch.library.opcheck(
        torch.ops.sm100emit.linear, (x, w, bias, None, "swiglu", "pairs", "pairs", "")
    )
    parts = [it.detach() for it in (x, w, w)]
    torch.library.opcheck(torch.ops.sm100emit.linear_parts, (*parts, *[None] * 5, "none", "", ""))


def test_compiles_to_one_graph_for_every_m():
    graphs, w, w_down = [], weights(128, 64), weights(64, 64)

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    def block(x):
        hidden = sm100emit.swiglu(x, w, layout="halves", weights_constant=True)
        return sm100emit.linear(hidden, w_down, residual=x)

    compiled = torch.compile(block, backend=backend, fullgraph=True, dynamic=True)
    for m in (5, 50):
        x = randn(m, 64)
        assert compiled(x).equal(block(x))
    assert len(graphs) == 1


@needs_gpu
def test_first_use_inside_a_cuda_graph():
    x, w, graph = randn(24, 1088), weights(392, 1088), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = sm100emit.linear(x, w), sm100emit.linear(x, w, num_split_k=16)
    x.copy_(randn(24, 1088))
    graph.replay()
    for got in results:
        assert_near(got, reference(x, w))


@needs_gpu
def test_keeps_to_the_current_stream():
    x, w = randn(16, 256), weights(256, 256)
    late, want = torch.zeros_like(x), sm100emit.linear(x, w)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(20_000_000)
        got = sm100emit.linear(late.copy_(x), w)
    torch.cuda.synchronize()
    assert got.equal(want)
