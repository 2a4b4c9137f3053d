"""Compiles a Triton or Gluon witness without a GPU, and describes its launch."""

import os
import tempfile
from collections import namedtuple
from math import prod

from catalog import SCALE_BLOCKS, TYPE_BITS

TRITON_TYPES = {"bf16": "bf16", "f16": "fp16", "e4m3": "fp8e4nv", "e5m2": "fp8e5", "e2m1": "u8"}
TRITON_TYPES |= {"f32": "fp32", "ue8m0": "u8", "ue4m3": "fp8e4nv"}
MAP_TYPES = {1: "u8", 2: "u16", 4: "u32"}  # a copy cares only for the size

# A tensor that the kernel reads through a descriptor. `split` is the dimension that the CTAs of a
# cluster share out, or None if each takes all of it.
Tensor = namedtuple("Tensor", "type shape block split swizzle strides", defaults=[None])


def stored(witness, elements):
    return elements // 2 if witness.a_type == "e2m1" else elements


def in_strips(tensor):
    width = 128 // TYPE_BITS[tensor.type]
    shape, block = ([across // width, down, width] for down, across in (tensor.shape, tensor.block))
    return tensor._replace(shape=shape, block=block, strides=[width, tensor.shape[1], 1])


def tensors_of(witness):
    (m, n, k), (rows, columns) = witness.shape, witness.cluster_tile

    def operand(type_name, size, tile, is_split):
        order = -1 if witness.mn_major else 1
        shape, block = [size, stored(witness, k)], [tile, stored(witness, witness.tile_k)]
        split = int(witness.mn_major) if is_split else None
        tensor = Tensor(type_name, shape[::order], block[::order], split, witness.swizzle)
        return tensor if witness.swizzle else in_strips(tensor)

    def scales(size, tile, split):
        chunk_k = 4 * SCALE_BLOCKS[witness.scale_type]
        shape = [1, size // 128, k // chunk_k, 2, 256]
        block = [1, tile // 128, witness.tile_k // chunk_k, 2, 256]
        return Tensor(witness.scale_type, shape, block, split, 0)

    tensors = {}
    if witness.kernel != "by_pointers":
        tensors["a"] = operand(witness.a_type, m, rows, True)
        tensors["b"] = operand(witness.b_type, n, columns, witness.group == 2)
    if witness.kernel == "by_descriptors":
        tensors["c"] = Tensor("f32", [m, n], [rows, columns], None, None)
    if witness.scale_type:
        tensors["a_scales"], tensors["b_scales"] = scales(m, rows, 1), scales(n, columns, None)
    return tensors


def cluster_layout(witness, rank, split):
    return [[int(axis == split) for axis in range(rank)]] if witness.cluster != (1, 1) else []


def descriptor_type(witness, tensor):
    from triton.experimental.gluon.language import NVMMASharedLayout

    text = f"{TRITON_TYPES[tensor.type]}{tensor.block}"
    if witness.kernel == "by_hand":
        rank, bits = len(tensor.block), max(TYPE_BITS.get(tensor.type, 8), 8)
        across = cluster_layout(witness, rank, tensor.split)
        text += f",{NVMMASharedLayout(tensor.swizzle, bits, rank, cga_layout=across)!r}"
    return f"tensordesc<{text}>"


def constants_of(witness):
    from triton.experimental.gluon.language.nvidia import blackwell

    pair, ctas = witness.group == 2, prod(witness.cluster)
    by_rows, whole = cluster_layout(witness, 2, 0), cluster_layout(witness, 2, None)
    own_tile = witness.tile[0] // witness.group, witness.mma_n or witness.tile[1]
    constants = {
        **vars(witness),
        **dict(zip(("m", "n", "k"), witness.shape, strict=True)),
        **dict(zip(("tile_m", "tile_n"), witness.cluster_tile, strict=True)),
        "tile_k": witness.tile_k,
        "stored_tile_k": stored(witness, witness.tile_k),
        "scaled": witness.scale_type is not None,
        "pair": pair,
        "multicast": ctas > witness.group,
        "commits": ctas // witness.group,
        "total_layout": blackwell.TensorMemoryLayout(own_tile, 1, by_rows, two_ctas=pair),
        "staged_layout": blackwell.TensorMemoryLayout((own_tile[0], witness.tile_k), 1),
        "a_scale_layout": blackwell.TensorMemoryScalesLayout(by_rows),
        "b_scale_layout": blackwell.TensorMemoryScalesLayout(whole),
    }
    return Constants(constants)


class Constants:
    """One compile-time argument that holds all the others."""

    def __init__(self, values):
        vars(self).update(values)

    def __repr__(self):
        return repr(vars(self))


def compile_witness(witness, tensors):
    import triton
    import triton_kernels
    from triton.backends.compiler import GPUTarget
    from triton.experimental.gluon._runtime import GluonASTSource

    kernel = getattr(triton_kernels, witness.kernel)
    pointees = {"a": witness.a_type, "b": witness.b_type, "c": "f32"}
    signature, constants, aligned = {}, {}, {}
    for index, name in enumerate(kernel.arg_names):
        if name in tensors:
            signature[name] = descriptor_type(witness, tensors[name])
        elif name in pointees:
            signature[name] = "*" + TRITON_TYPES[pointees[name]]
            aligned[(index,)] = [["tt.divisibility", 16]]
        else:
            signature[name] = "constexpr"
            constants[name] = constants_of(witness) if name == "W" else None
    source = GluonASTSource if witness.kernel == "by_hand" else triton.compiler.ASTSource
    options = {"num_warps": 4, "num_stages": 3, "num_ctas": prod(witness.cluster)}
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(
            TRITON_CACHE_DIR=cache, TRITON_DISABLE_LINE_INFO="1", TRITON_DEFAULT_FP_FUSION="1"
        )
        target = GPUTarget("cuda", witness.sm, 32)
        compiled = triton.compile(source(kernel, signature, constants, aligned), target, options)
    passed = [name for name in signature if name not in constants]
    return compiled.asm["ptx"], compiled.metadata, passed


def by(numbers):
    return "x".join(map(str, numbers))


def descriptor_words(name, tensor, encoding):
    """Triton passes a descriptor as a tensor map, then the sizes, then the strides."""
    dense = [prod(tensor.shape[axis + 1 :]) for axis in range(len(tensor.shape))]
    strides = tensor.strides or dense
    element_bytes = encoding["elem_size"]
    fields = [
        f"{name}_map={name}",
        f"type={MAP_TYPES[element_bytes]}",
        f"size={by(reversed(tensor.shape))}",
        f"stride={by(stride * element_bytes for stride in reversed(strides[:-1]))}",
        f"box={by(reversed(encoding['block_size']))}",
        f"swizzle={[0, 32, 64, 128][encoding['swizzle']]}",
    ]
    return ["--map", ",".join(fields), f"{name}_map", *map(str, tensor.shape + strides)]


def generate(witness, folder):
    tensors = tensors_of(witness)
    ptx, metadata, passed = compile_witness(witness, tensors)
    ctas, (down, across) = prod(witness.cluster), witness.cluster_tiles
    words = ["--grid", by([down * ctas, across]), "--block", str(32 * metadata.num_warps)]
    words += ["--cluster", str(ctas), "--shared", str(metadata.shared)]
    encodings = iter(metadata.tensordesc_meta or [])
    for name in passed:
        words += (
            descriptor_words(name, tensors[name], next(encodings)) if name in tensors else [name]
        )
    words += ["0", "0"]  # scratch memory that these kernels do not use
    (folder / "kernel.ptx").write_text(ptx)
    (folder / "launch").write_text("\n".join(words) + "\n")
