"""Launches a bf16 product with nothing but its launch contract and the CUDA driver.

sm100emit target=native -o kernel.ptx            # or --cubin
sm100emit explain target=native --json > contract.json
python3 launch_from_contract.py kernel.ptx contract.json
"""

import ctypes
import json
import struct
import sys
from ctypes import byref, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

M, N, K = 100, 72, 136
MAP_TYPES = {"u8": 0, "f16": 6, "f32": 7, "bf16": 9}
MAX_DYNAMIC_SHARED_BYTES = 8

driver = ctypes.CDLL("libcuda.so.1")
image, contract = Path(sys.argv[1]).read_bytes(), json.loads(Path(sys.argv[2]).read_text())
names = {"M": M, "N": N, "K": K, "batch": 1}


def call(function, *arguments):
    if status := getattr(driver, function)(*arguments):
        sys.exit(f"{function} failed with {status}")


def value(formula):
    """A contract's formulas are also Python. It is code, like the kernel, so trust its source."""
    return eval(formula, {"cdiv": lambda x, y: -(-x // y)}, names)


def upload(data):
    address = c_uint64()
    call("cuMemAlloc_v2", byref(address), c_size_t(len(data)))
    call("cuMemcpyHtoD_v2", address, data, c_size_t(len(data)))
    return address.value


def bf16(numbers):
    """For small integers, which need no rounding."""
    return b"".join(struct.pack("<f", number)[2:] for number in numbers)


def encode(spec):
    rank = len(spec["dims"])
    room = ctypes.create_string_buffer(256)
    tensor_map = (ctypes.c_char * 128).from_buffer(room, -ctypes.addressof(room) % 128)
    call(
        "cuTensorMapEncodeTiled",
        tensor_map,
        MAP_TYPES[spec["type"]],
        rank,
        c_void_p(value(spec["address"])),
        (c_uint64 * rank)(*map(value, spec["dims"])),
        (c_uint64 * rank)(*map(value, spec["strides"])),
        (c_uint32 * rank)(*map(value, spec["box"])),
        (c_uint32 * rank)(*[1] * rank),
        0,
        [0, 32, 64, 128].index(spec["swizzle"]),
        [0, 64, 128, 256].index(spec["l2_promotion"]),
        0,
    )
    if contract["config"]["target"].startswith("sm_10"):  # bit 85; see doc/api.md
        tensor_map[10] = tensor_map[10][0] & ~0x20
    return tensor_map


def launch(module, spec):
    maps = {it["name"]: encode(it) for it in spec["tensor_maps"]}
    # The machine is little-endian, so 64 bits serve for a 32-bit parameter too.
    values = [maps.get(it["name"]) or c_uint64(value(it["value"])) for it in spec["parameters"]]
    pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
    names["clusters"] = value(spec["clusters"])
    function, shared_bytes = c_void_p(), spec["shared_bytes"]
    call("cuModuleGetFunction", byref(function), module, spec["entry"].encode())
    call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_BYTES, shared_bytes)
    shape = *map(value, spec["grid"]), *spec["block"]
    call("cuLaunchKernel", function, *shape, shared_bytes, None, pointers, None)


context, module = c_void_p(), c_void_p()
call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", byref(context), 0)
call("cuCtxSetCurrent", context)
call("cuModuleLoadData", byref(module), image)

a = [[(i + k * k) % 3 - 1 for k in range(K)] for i in range(M)]
b = [[(j * k + j // 3) % 3 - 1 for k in range(K)] for j in range(N)]
for name, rows in {"a": a, "b": b, "c": [[99] * N] * M}.items():
    names[name] = upload(b"".join(map(bf16, rows)))
    names[f"{name}_row_stride"], names[f"{name}_batch_stride"] = len(rows[0]), 0
if workspace_bytes := value(contract["workspace_bytes"]):
    names["workspace"] = upload(bytes(workspace_bytes))

for spec in contract["launches"]:
    launch(module, spec)

c = ctypes.create_string_buffer(2 * M * N)
call("cuMemcpyDtoH_v2", c, c_uint64(names["c"]), c_size_t(len(c)))
if c.raw != bf16(sum(map(int.__mul__, row, column)) for row in a for column in b):
    sys.exit("the product is wrong")
print(f"all {M * N} elements are right")
