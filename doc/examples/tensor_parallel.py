"""A gated MLP split over GPUs, by columns and then by rows, with one all-reduce.

torchrun --nproc-per-node 2 tensor_parallel.py
"""

import os

import sm100emit
import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor

device = "cpu" if os.environ.get("SM100EMIT_DRIVER") == "sim" else "cuda"
if not torch.distributed.is_initialized():
    torch.distributed.init_process_group("gloo" if device == "cpu" else "nccl")
mesh = init_device_mesh(device, (torch.distributed.get_world_size(),))

torch.manual_seed(0)
x = torch.randn(4, 128, dtype=torch.bfloat16, device=device)
w_gate_up = torch.randn(512, 128, dtype=torch.bfloat16, device=device) / 128**0.5
w_down = torch.randn(128, 256, dtype=torch.bfloat16, device=device) / 256**0.5

# In pairs, each gate row lies beside its up row, so every shard has both.
hidden = sm100emit.swiglu(
    distribute_tensor(x, mesh, [Replicate()]),
    distribute_tensor(w_gate_up, mesh, [Shard(0)]),
    layout="pairs",
)
y = sm100emit.linear(hidden, distribute_tensor(w_down, mesh, [Shard(1)])).full_tensor()

on_one_gpu = sm100emit.linear(sm100emit.swiglu(x, w_gate_up, layout="pairs"), w_down)
torch.testing.assert_close(y, on_one_gpu, rtol=0.02, atol=0.02)
print(f"rank {mesh.get_rank()} of {mesh.size()} agrees with a single GPU")
torch.distributed.barrier()  # so that no collective is still letting go of tensors at exit
torch.distributed.destroy_process_group()
