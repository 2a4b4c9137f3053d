#include "emit/rowwise/scales.h"
#include "emit/ptx/convert.h"
#include "src/plan/spec/gemm.h"

enum { MANTISSA_BITS = 23, EXPONENT_MASK = 0xFF << MANTISSA_BITS };

Scaler scaler_open(Emit *e, const Worker *w, const RowPass *plan)
{
    Scaler s = {plan, view(w->entry, TENSOR_SCALE_C, plan->out.scale_type), param(e, w->entry, "K"),
                V(1.0)};
    bool optional = plan->out.has_global;
    if (plan->out.scales != PER_TENSOR && !optional)
        return s;
    Val address = optional ? view(w->entry, TENSOR_GLOBAL_SCALE_C, TYPE_F32).data : s.scales.data;
    s.global = load_factor(e, "given_scale", address, optional);
    return s;
}

Val reciprocal(Emit *e, Val x)
{
    return expr(e, F32, "rcp.rn.f32 $, $;", x);
}

static Val scale_address(const Scaler *s, Val row, Val index)
{
    enum { LINE_BYTES = SCALE_TILE_BYTES / WARP };
    if (!s->plan->out.tiled)
        return address_of(s->scales, 0, row, index);
    Val across = cdiv(s->length, SCALE_TILE_COLUMNS * s->plan->out.block_k);
    Val tile = mad(wide(quot(row, SCALE_TILE_ROWS)), across, quot(index, SCALE_TILE_COLUMNS));
    Val in_line = mad(quot(rem(row, SCALE_TILE_ROWS), WARP), SCALE_TILE_COLUMNS,
                      rem(index, SCALE_TILE_COLUMNS));
    return add(mad(tile, SCALE_TILE_BYTES, s->scales.data),
               mad(rem(row, WARP), LINE_BYTES, in_line));
}

/* Each rounds the register `scale` to its format, and returns its code. */
static Val round_to_power_of_two(Emit *e, Val scale)
{
    Val bits = min(expr(e, S32, "mov.b32 $, $;", scale), EXPONENT_MASK);
    LET(e, exponent, shr(add(bits, (1 << MANTISSA_BITS) - 1), MANTISSA_BITS));
    set(e, scale, shl(exponent, MANTISSA_BITS));
    return exponent;
}

static Val round_to_e4m3(Emit *e, Val scale)
{
    LET(e, pair, pack_fp8(e, TYPE_E4M3, scale, scale));
    set(e, scale, unpack(e, TYPE_F16, expr(e, S32, "cvt.rn.f16x2.e4m3x2 $, $;", pair), 0));
    return ptx_let(e, "code", expr(e, S32, "cvt.u32.u16 $, $;", pair));
}

/* A scale is never less than its format's least, so zeros stay zeros and nothing overflows. */
Val find_scale(Emit *e, const Scaler *s, Val peak, Val row, Val row_length, Val column, Val stores)
{
    const RowPass *plan = s->plan;
    double largest = plan->to.type == TYPE_E2M1 ? 6 : plan->to.type == TYPE_E4M3 ? 448 : 57344;
    bool is_e4m3 = plan->out.scale_type == TYPE_E4M3, is_byte = is_microscaled(plan->out);
    Val divisor = plan->out.has_global ? mul(s->global, largest) : V(largest);
    VAR(e, scale, max(quot(peak, divisor), is_e4m3 ? 0x1p-9 : 0x1p-126));
    Val code = !is_byte ? scale : (is_e4m3 ? round_to_e4m3 : round_to_power_of_two)(e, scale);

    int block = MAX(plan->out.block_k, 1);
    Val end = row_length;
    if (plan->out.tiled) {
        code = choose(lt(column, row_length), code, 0);
        end = mul(cdiv(s->length, SCALE_TILE_COLUMNS * block), SCALE_TILE_COLUMNS * block);
    }
    WHEN(e, both(stores, lt(column, end)))
        op(e, "st.global.b$ [$], $;", is_byte ? 8 : 32, scale_address(s, row, quot(column, block)),
           code);
    return ptx_let(e, "to_code", reciprocal(e, mul(scale, s->global)));
}
