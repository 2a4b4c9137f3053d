#!/usr/bin/env python3
"""Prints a shapes file of random GEMMs: real layers at any M, and narrow, deep and shallow ones."""

import argparse
import math
import random
from collections.abc import Callable

Shape = tuple[int, int, int]

# Hidden size, intermediate size, and the widths of q and of k.
MODELS = {
    "Qwen2.5-0.5B": (896, 4864, 896, 128),
    "Qwen3-0.6B": (1024, 3072, 2048, 1024),
    "Gemma-3-1B": (1152, 6912, 1024, 256),
    "Qwen2.5-1.5B": (1536, 8960, 1536, 256),
    "Llama-3.2-1B": (2048, 8192, 2048, 512),
    "Gemma-2-2B": (2304, 9216, 2048, 1024),
    "Qwen3-4B": (2560, 9728, 4096, 1024),
    "Phi-3-mini": (3072, 8192, 3072, 3072),
    "Qwen2.5-7B": (3584, 18944, 3584, 512),
    "Gemma-3-12B": (3840, 15360, 4096, 2048),
    "Llama-2-7B": (4096, 11008, 4096, 4096),
    "Llama-3-8B": (4096, 14336, 4096, 1024),
    "Qwen3-14B": (5120, 17408, 5120, 1024),
    "Gemma-3-27B": (5376, 21504, 4096, 2048),
    "Llama-3-70B, a quarter": (8192, 7168, 2048, 256),
    "Llama-3-70B, an eighth": (8192, 3584, 1024, 128),
}
# As N and K: qkv, the attention's output, gate and up together and apart, and down.
LAYERS = [
    layer
    for hidden, inner, q, k in MODELS.values()
    for layer in (
        (q + 2 * k, hidden),
        (hidden, q),
        (2 * inner, hidden),
        (inner, hidden),
        (hidden, inner),
    )
]


def log_uniform(low: int, high: int, multiple: int = 1) -> int:
    value = math.exp(random.uniform(math.log(low), math.log(high)))
    return max(round(value / multiple), 1) * multiple


def tokens() -> int:
    m = log_uniform(257, 16384)
    return min(m, 16383) // 64 * 64 + random.randint(1, 4) if random.random() < 1 / 3 else m


def layer() -> Shape:
    return (tokens(), *random.choice(LAYERS))


def narrow() -> Shape:
    k = log_uniform(64, 8192, 32)
    return log_uniform(4096, min(1 << 20, (1 << 28) // k)), log_uniform(8, 512, 8), k


def deep() -> Shape:
    k = log_uniform(16384, 1 << 20, 1024)
    most = min(1024, (1 << 26) // k)
    return log_uniform(1, most), log_uniform(8, most, 8), k


def shallow() -> Shape:
    return log_uniform(257, 16384), log_uniform(512, 8192, 64), log_uniform(8, 128, 8)


KINDS: dict[str, Callable[[], Shape]] = {it.__name__: it for it in (layer, narrow, deep, shallow)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    for name in KINDS:
        parser.add_argument(f"--{name}", type=int, default=300 if name == "layer" else 20)
    options = parser.parse_args()
    random.seed(options.seed)
    for name, draw in KINDS.items():
        print(f"[{name}]")
        for _ in range(getattr(options, name)):
            print(*draw(), sep="x")


if __name__ == "__main__":
    main()
