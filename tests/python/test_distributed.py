"""Two processes on the simulator, each running this file."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import sm100emit
import torch
from conftest import SIMULATED, assert_near, randn, simulate_card, weights

EXAMPLE = Path(__file__).parents[2] / "doc/examples/tensor_parallel.py"


@pytest.mark.skipif(not SIMULATED, reason="it needs the simulator")
def test_two_processes(tmp_path):
    commands = [[sys.executable, __file__, str(rank), tmp_path / "store"] for rank in range(2)]
    processes = [
        subprocess.Popen(it, env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"}) for it in commands
    ]
    try:
        assert [it.wait(200) for it in processes] == [0, 0]
    finally:
        for it in processes:
            it.kill()


def check_sharding(mesh):
    from torch.distributed.tensor import Partial, Replicate, Shard, distribute_tensor

    def check(op, arguments, places, expected, **keywords):
        spread = [
            distribute_tensor(it, mesh, [at]) for it, at in zip(arguments, places, strict=True)
        ]
        got = op(*spread, **keywords)
        assert expected is None or got.placements == (expected,)
        assert_near(got.full_tensor(), op(*arguments, **keywords), roundings=6)

    x, w, bias, whole = randn(4, 128), weights(128, 128), randn(128), Replicate()
    columns, rows = (whole, Shard(0), Shard(0)), (Shard(1), Shard(1), whole)
    check(sm100emit.linear, (x, w, bias), columns, Shard(1), activation="gelu")
    check(sm100emit.linear, (x, w, bias), rows, Partial())
    check(sm100emit.linear, (x, w, bias), rows, None, activation="relu")
    check(sm100emit.swiglu, (x, w, bias), columns, Shard(1), layout="blocks8")
    check(sm100emit.swiglu, (x, w, bias), columns, None, layout="halves")
    check(sm100emit.rms_norm, (x, bias), (Shard(0), whole), Shard(0))
    mlp_places = whole, Shard(0), Shard(1)
    check(sm100emit.mlp, (x, w, weights(128, 64)), mlp_places, Partial(), layout="pairs")

    def scaled(a, w, *scales):
        return sm100emit.scaled_mm(a.to(torch.float8_e4m3fn), w.to(torch.float8_e4m3fn), *scales)

    quantized = x.round(), randn(128, 128).round(), torch.rand(4), torch.rand(128)
    check(scaled, quantized, (whole, Shard(0), whole, Shard(0)), Shard(1))
    check(scaled, quantized, (Shard(1), Shard(1), whole, whole), Partial())


if __name__ == "__main__":
    simulate_card(9)
    torch.manual_seed(0)
    store = f"file://{sys.argv[2]}"
    torch.distributed.init_process_group("gloo", store, rank=int(sys.argv[1]), world_size=2)
    check_sharding(torch.distributed.device_mesh.init_device_mesh("cpu", (2,)))
    runpy.run_path(str(EXAMPLE), run_name="__main__")
