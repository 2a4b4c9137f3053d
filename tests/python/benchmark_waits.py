"""A benchmark, not a test: how long calls wait for the driver's compiler, with its cache off.

python3 benchmark_waits.py PART..., where each part is best given a process of its own
"""

import os
import sys
import time
from functools import partial

import sm100emit
import torch
from benchmark import MODELS, make_model, randn
from sm100emit._call import Call

HIDDEN, INNER, MOST_TOKENS = 4096, 14336, 8192
COMPILING_MS = 5
EVERY_M = [*range(1, 257), *range(257, MOST_TOKENS, 7)]
waits = []


def timed_run(run):
    def timed(*arguments):
        torch.cuda.synchronize()
        start = time.perf_counter()
        result = run(*arguments)
        waits.append(1e3 * (time.perf_counter() - start))
        return result

    return timed


def report(name):
    long = [it for it in waits if it > COMPILING_MS]
    print(
        f"{name}: of {len(waits)} calls, {len(long)} wait {sum(long) / 1e3:.1f} s in all; "
        f"the longest waits {max(waits):.1f} ms",
        flush=True,
    )
    waits.clear()


def at_every_m(name, op, dtype=torch.bfloat16):
    x = randn(MOST_TOKENS, HIDDEN).to(dtype)
    for m in EVERY_M:
        op(x[:m])
    report(name)


def linear(dtype=torch.bfloat16):
    for n in (HIDDEN, 6144):
        w = randn(n, HIDDEN).to(dtype)
        at_every_m(f"linear, {dtype}, N = {n}", partial(sm100emit.linear, w=w), dtype)


def swiglu():
    at_every_m("swiglu", partial(sm100emit.swiglu, w=randn(2 * INNER, HIDDEN), layout="halves"))


def mlp():
    up, down, norm = randn(2 * INNER, HIDDEN), randn(HIDDEN, INNER), randn(HIDDEN)
    block = partial(sm100emit.mlp, layout="halves", norm_weight=norm)
    at_every_m("mlp, two GEMMs", lambda x: block(x, up, down, residual=x))


def moe():
    up, down = randn(64, 2048, HIDDEN), randn(64, HIDDEN, 1024)
    gates, ids = torch.rand(MOST_TOKENS, 64, device="cuda").topk(8)
    layer = partial(sm100emit.moe, layout="halves")
    at_every_m("moe, two GEMMs", lambda x: layer(x, up, down, ids[: len(x)], gates[: len(x)]))


def warm_up():
    family, hidden, inner, _, *rest = MODELS["Llama-3-8B"]
    model = make_model(family, hidden, inner, 2, *rest)  # further layers take the same kernels
    sm100emit.patch(model)
    tokens = torch.randint(1000, (1, MOST_TOKENS), device="cuda")
    with (
        torch.no_grad(),
        torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.FLASH_ATTENTION),
    ):
        model(tokens, use_cache=False)  # so that the allocator has its memory
        start = time.perf_counter()
        sm100emit.warm_up(model, MOST_TOKENS, progress=False)
        print(f"warm_up of a Llama-3-8B: {time.perf_counter() - start:.1f} s")
        waits.clear()
        for m in EVERY_M[::5]:
            model(tokens[:, :m], use_cache=False)
    report("after it")


def training():
    w = randn(HIDDEN, HIDDEN).requires_grad_()
    for name, sizes in (("first", range(2000, 3000, 16)), ("new", range(2001, 2990, 13))):
        for m in sizes:
            y = sm100emit.linear(randn(m, HIDDEN).requires_grad_(), w)
            y.backward(torch.ones_like(y))
        report(f"forward and backward at {name} token counts")


if __name__ == "__main__":
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    parts = {it.__name__: it for it in (linear, swiglu, mlp, moe, warm_up, training)}
    parts["f16"] = partial(linear, torch.float16)
    torch.empty(8 << 30, dtype=torch.uint8, device="cuda")  # so that no call waits for memory
    sm100emit.linear(randn(8, 8), randn(8, 8))  # nor for the compiler itself to load
    Call.run = timed_run(Call.run)
    for part in sys.argv[1:]:
        parts[part]()
