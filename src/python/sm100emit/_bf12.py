"""bf16 to bf12 and back, by the library's kernels."""

import torch
from torch import Tensor

from ._call import is_simulated
from ._jobs import Job, Operand
from ._op import Op

RUN, RUN_BYTES = 32, 48
WEIGHTS_FOR_AN_EXCEPTION = 1024  # with more of them, a product would be slower than bf16's
Tables = tuple[Tensor, Tensor, Tensor]  # codes, heads and exceptions


def stored_length(k: int) -> int:
    return -(-k // RUN) * RUN_BYTES


def pack_bf12(w: Tensor, heads: Tensor, exceptions: Tensor) -> Job:
    (rows, k), room = w.shape, len(exceptions)
    operands = [
        Operand("a", 1, rows, k),
        Operand("scale_c", 1, rows, 2),
        Operand("exceptions", 1, 1, 2 * room),
    ]
    config: dict[str, object] = {"kind": "rowwise", "c_type": "bf12"}
    return Job(
        config=config,
        sizes=(rows, room, k),
        operands=operands,
        shape=(rows, stored_length(k)),
        dtype=torch.uint8,
    )


def unpack_bf12(codes: Tensor, heads: Tensor, exceptions: Tensor, columns: str) -> Job:
    rows, k = len(codes), int(columns)
    operands = [
        Operand("a", 1, *codes.shape),
        Operand("scale_a", 1, rows, 2),
        Operand("exceptions", 1, 1, exceptions.numel()),
    ]
    config: dict[str, object] = {"kind": "rowwise", "a_type": "bf12"}
    return Job(
        config=config, sizes=(rows, 0, k), operands=operands, shape=(rows, k), dtype=torch.bfloat16
    )


_pack = Op(pack_bf12, writes=("heads", "exceptions"))
_unpack = Op(unpack_bf12)


def where_kernels_run(tensor: Tensor) -> Tensor:
    return tensor if tensor.is_cuda or is_simulated() else tensor.cuda()


def pack(w: Tensor) -> Tables | None:
    """None if it would not pay."""
    rows = where_kernels_run(w.reshape(-1, w.shape[-1]))
    heads = rows.new_empty(len(rows), 2, dtype=torch.int32)
    room = heads.new_empty(w.numel() // WEIGHTS_FOR_AN_EXCEPTION + 8, 2)
    codes = _pack.run((rows, heads, room), (), {})
    used = int(room[0].view(torch.int64))
    if used > len(room) or codes.nbytes + heads.nbytes + room[:used].nbytes >= w.nbytes:
        return None
    codes, heads = (it.view(*w.shape[:-1], -1).to(w.device) for it in (codes, heads))
    return codes, heads, room[:used].to(w.device, copy=True)


def unpack(tables: Tables, k: int) -> Tensor:
    codes, heads, exceptions = map(where_kernels_run, tables)
    rows = _unpack.run((codes.flatten(0, -2), heads.flatten(0, -2), exceptions), (str(k),), {})
    # No view, whose base would count as another user of the memory.
    return rows.resize_(*codes.shape[:-1], k).to(tables[0].device)
