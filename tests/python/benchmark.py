"""A benchmark, not a test: the ops and patch() beside PyTorch, on a GPU.

python3 benchmark.py [host] [ops] [mlp] [model]
"""

import functools
import itertools
import statistics
import sys
import time

import sm100emit
import torch
from benchmark_ops import CASES, ROWS, our_block, torch_block
from sm100emit import _background
from torch.nn import functional as F

# Hidden size, intermediate size, layers, heads, key heads, head size, vocabulary.
MODELS = {
    "Qwen3-0.6B": ("qwen3", 1024, 3072, 28, 16, 8, 128, 151936),
    "Llama-3.2-1B": ("llama", 2048, 8192, 16, 32, 8, 64, 128256),
    "Llama-3-8B": ("llama", 4096, 14336, 32, 32, 8, 128, 128256),
}
CONTEXT = 256


def randn(*shape):
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda") * shape[-1] ** -0.5


def in_turns(*timers, rounds):
    """Each timer's median. They take turns, so that all meet the same clocks and heat."""
    for timer in timers:
        timer()
    _background.finish()
    times = [[timer() for timer in timers] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def gpu_timer(work):
    """Gives a function that times the work on the GPU, in microseconds."""

    def timer():
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        work()
        end.record()
        end.synchronize()
        return start.elapsed_time(end) * 1e3

    return timer


def graph_timer(work):
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return gpu_timer(graph.replay)


def host_timer(work, calls):
    def timer():
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            work()
        return (time.perf_counter() - start) * 1e6 / calls

    return timer


def host():
    x, w = randn(16, 1024), randn(1024, 1024)
    timers = (host_timer(functools.partial(it, x, w), 200) for it in (F.linear, sm100emit.linear))
    theirs, ours = in_turns(*timers, rounds=51)
    print(
        f"eager call on the host: F.linear {theirs:.2f} us, ours {ours:.2f}: {ours / theirs:.2f}x"
    )


def call_all(calls):
    for call in calls:
        call()


def ops():
    copies, laps = 16, 2  # so that no call finds its weights in L2
    print(f"{'us a call':28}{'in a graph: PyTorch, ours':>27}{'on the host: the same':>27}")
    for case, m in itertools.product(CASES, ROWS):
        contenders = list(zip(*(case(m) for _ in range(copies)), strict=True))
        graphs = (graph_timer(functools.partial(call_all, it * laps)) for it in contenders)
        on_gpu = [it / (copies * laps) for it in in_turns(*graphs, rounds=7)]
        on_host = in_turns(*(host_timer(it[0], 10) for it in contenders), rounds=7)
        row = "".join(f"{a:9.1f}{b:9.1f}{a / b:8.2f}x" for a, b in (on_gpu, on_host))
        print(f"{case.__name__:19} M = {m:<4}{row}", flush=True)


def chain(block, x, layers):
    for layer in layers:
        x = block(x, *layer)


def mlp():
    torch._dynamo.config.recompile_limit = 64
    compiled = torch.compile(
        torch_block, dynamic=False, options={"coordinate_descent_tuning": True}
    )
    promising = functools.partial(our_block, weights_constant=True)
    print("MLP block in a graph, us      eager  compiled     ours  speed-up  weights_constant")
    for name, (_, hidden, inner, *_) in MODELS.items():
        # Each block has its own weights, so none finds them in L2.
        layers = [
            (randn(hidden), randn(2 * inner, hidden), randn(hidden, inner)) for _ in range(16)
        ]
        for m in (1, 16, 64):
            x, blocks = randn(m, hidden), (torch_block, compiled, our_block, promising)
            timers = [graph_timer(functools.partial(chain, it, x, layers)) for it in blocks]
            times = [it / len(layers) for it in in_turns(*timers, rounds=15)]
            theirs = "".join(f"{it:9.1f}" for it in times[:2])
            ours = "".join(f"{it:9.1f}{min(times[:2]) / it:9.2f}x" for it in times[2:])
            print(f"{name:14} M = {m:<6}{theirs}{ours}", flush=True)


def make_model(family, hidden, inner, layers, heads, key_heads, head, vocabulary):
    import transformers

    config = transformers.AutoConfig.for_model(
        family,
        hidden_size=hidden,
        intermediate_size=inner,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=key_heads,
        head_dim=head,
        vocab_size=vocabulary,
    )
    with torch.device("cuda"):
        return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()


def decode_step(model, batch):
    import transformers

    tokens = torch.randint(1000, (batch, 1), device=model.device)
    mask = torch.ones(batch, 1, 1, CONTEXT, dtype=torch.bool, device=model.device)
    cache = transformers.StaticCache(config=model.config, max_cache_len=CONTEXT)
    keys = {"attention_mask": mask, "position_ids": tokens % CONTEXT, "past_key_values": cache}
    return functools.partial(model, tokens, **keys)


def model():
    print("whole model, ms                unpatched  patched  speed-up")
    for name in ("Qwen3-0.6B", "Llama-3-8B"):
        pair = [make_model(*MODELS[name]) for _ in range(2)]
        sm100emit.patch(pair[1])
        prompt = torch.randint(1000, (1, 4096), device="cuda")
        cases = {f"decode, batch {n}": [decode_step(it, n) for it in pair] for n in (1, 16)}
        keys = {"use_cache": False, "logits_to_keep": 1}
        cases["prefill 4096"] = [functools.partial(it, prompt, **keys) for it in pair]
        for case, steps in cases.items():
            timer = graph_timer if case.startswith("decode") else gpu_timer
            before, after = (it / 1e3 for it in in_turns(*map(timer, steps), rounds=7))
            print(
                f"{name:11} {case:18}{before:10.3f}{after:9.3f}{before / after:9.2f}x", flush=True
            )


if __name__ == "__main__":
    parts = {"host": host, "ops": ops, "model": model, "mlp": mlp}
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    with torch.no_grad(), torch.cuda.stream(torch.cuda.Stream()):
        for part in sys.argv[1:] or parts:
            parts[part]()
