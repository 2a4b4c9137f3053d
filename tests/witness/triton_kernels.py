"""Small products in Triton and in Gluon, its lower-level language."""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell
from triton.experimental.gluon.language.nvidia.blackwell import clc, mbarrier, tma


@triton.jit
def by_pointers(a, b, c, W: tl.constexpr):
    m = tl.program_id(0) * W.tile_m + tl.arange(0, W.tile_m)[:, None]
    n = tl.program_id(1) * W.tile_n + tl.arange(0, W.tile_n)[None, :]
    total = tl.zeros((W.tile_m, W.tile_n), tl.float32)
    for first in range(0, W.k, W.tile_k):
        k = first + tl.arange(0, W.tile_k)
        if W.mn_major:
            x, y = tl.load(a + k[None, :] * W.m + m), tl.load(b + k[:, None] * W.n + n)
        else:
            x, y = tl.load(a + m * W.k + k[None, :]), tl.load(b + n * W.k + k[:, None])
        if W.widens:  # in packed arithmetic, and the MMA then takes x from registers
            x = (x.to(y.dtype) * 2 + 4) * 0.5 - 2
        total = tl.dot(x, y, total)
    tl.store(c + m * W.n + n, total)


@triton.jit
def by_descriptors(a, b, c, W: tl.constexpr):
    m, n = tl.program_id(0) * W.tile_m, tl.program_id(1) * W.tile_n
    total = tl.zeros((W.tile_m, W.tile_n), tl.float32)
    for k in tl.range(0, W.k, W.tile_k, warp_specialize=W.specialized):
        if W.mn_major:
            total = tl.dot(a.load([k, m]).T, b.load([k, n]), total)
        else:
            total = tl.dot(a.load([m, k]), b.load([n, k]).T, total)
    c.store([m, n], total)


@gluon.jit
def stage_for(matrix):
    return gl.allocate_shared_memory(matrix.dtype, matrix.block_shape, matrix.layout)


@gluon.jit
def load_matrix(matrix, row, column, barrier, stage, multicast: gl.constexpr = False):
    """An unswizzled matrix comes as strips that are 16 bytes wide."""
    if len(stage.shape) == 3:
        tma.async_load(matrix, [column // stage.shape[2], row, 0], barrier, stage)
        return stage.permute((1, 0, 2)).reshape((stage.shape[1], stage.shape[0] * stage.shape[2]))
    else:
        tma.async_load(matrix, [row, column], barrier, stage, multicast=multicast)
        return stage


@gluon.jit
def scales_in_tensor_memory(stage, layout: gl.constexpr):
    """The stage holds chunks of 128 rows by 4 scales."""
    down: gl.constexpr = stage.shape[1]
    across: gl.constexpr = stage.shape[2]
    rows = stage.reshape((down, across, 32, 4, 4)).permute((0, 3, 2, 1, 4))
    rows = rows.reshape((down * 128, across * 4))
    scales = blackwell.allocate_tensor_memory(rows.dtype, rows.shape, layout)
    blackwell.tcgen05_copy(rows, scales)
    return scales


@gluon.jit
def by_hand(a, b, c, a_scales, b_scales, W: gl.constexpr):
    """One stage, and so no overlap: the point is the forms of the instructions."""
    a_stage, b_stage = stage_for(a), stage_for(b)
    total = blackwell.allocate_tensor_memory(gl.float32, [W.tile_m, W.tile_n], W.total_layout)
    layout: gl.constexpr = total.get_reg_layout(instr_variant=W.load_shape)
    full = mbarrier.allocate_mbarrier(two_ctas=W.pair)
    empty = mbarrier.allocate_mbarrier()
    mbarrier.init(full, count=1)
    mbarrier.init(empty, count=W.commits)
    if W.scaled:
        a_type: gl.constexpr = W.a_type
        b_type: gl.constexpr = W.b_type
        a_scale_stage, b_scale_stage = stage_for(a_scales), stage_for(b_scales)
    if W.launch_control:
        response = gl.allocate_shared_memory(gl.int64, [2], gl.SwizzledSharedLayout(1, 1, 1, [0]))
        answered = mbarrier.allocate_mbarrier()
        mbarrier.init(answered, count=1)

    m, n = gl.program_id(0) * W.tile_m, gl.program_id(1) * W.tile_n
    phase, tiles, more = 0, 0, m >= 0
    while more:
        for step in range(W.k // W.tile_k):
            k = step * W.stored_tile_k
            operand_bytes: gl.constexpr = a.nbytes_per_cta + b.nbytes_per_cta
            if W.scaled:
                scale_bytes: gl.constexpr = a_scales.nbytes_per_cta + b_scales.nbytes_per_cta
                mbarrier.expect(full, operand_bytes + scale_bytes)
                chunk = step * a_scales.block_shape[2]
                tma.async_load(a_scales, [0, m // 128, chunk, 0, 0], full, a_scale_stage)
                tma.async_load(b_scales, [0, n // 128, chunk, 0, 0], full, b_scale_stage)
            else:
                mbarrier.expect(full, operand_bytes)
            if W.mn_major:
                x = load_matrix(a, k, m, full, a_stage).permute((1, 0))
                y = load_matrix(b, k, n, full, b_stage)
            else:
                x = load_matrix(a, m, k, full, a_stage)
                y = load_matrix(b, n, k, full, b_stage, W.multicast).permute((1, 0))
            mbarrier.wait(full, phase)
            if W.store_shape is not None:
                staged = blackwell.allocate_tensor_memory(x.dtype, x.shape, W.staged_layout)
                staged.store(x.load(staged.get_reg_layout(instr_variant=W.store_shape)))
                x = staged
            if W.scaled:
                x_scales = scales_in_tensor_memory(a_scale_stage, W.a_scale_layout)
                y_scales = scales_in_tensor_memory(b_scale_stage, W.b_scale_layout)
                blackwell.tcgen05_mma_scaled(
                    x, y, total, x_scales, y_scales, a_type, b_type, use_acc=step > 0
                )
                blackwell.tcgen05_commit(empty)
            else:
                blackwell.tcgen05_mma(
                    x, y, total, use_acc=step > 0, multicast=W.multicast, mbarriers=[empty]
                )
            mbarrier.wait(empty, phase)
            phase ^= 1

        rows = m + gl.arange(0, W.tile_m, gl.SliceLayout(1, layout))
        columns = n + gl.arange(0, W.tile_n, gl.SliceLayout(0, layout))
        gl.store(c + rows[:, None] * W.n + columns[None, :], total.load(layout))

        more = m < 0
        if W.launch_control:
            mbarrier.expect(answered, 16)
            clc.try_cancel(response, answered)
            mbarrier.wait(answered, tiles % 2)
            answer = clc.load_result(response)
            more = answer.is_canceled()
            if more:
                m, n = answer.program_id(0) * W.tile_m, answer.program_id(1) * W.tile_n
            tiles += 1
