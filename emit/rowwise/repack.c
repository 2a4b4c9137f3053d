#include "emit/rowwise/repack.h"
#include "emit/ptx/convert.h"
#include "src/plan/spec/contract_write.h"
#include "src/plan/spec/gemm.h"

enum { WORD_BYTES = 4 };

typedef struct {
    View from, to;
    Val lines, length, segments;
    int grain;
} Matrix;

static Matrix matrix_of(Emit *e, const Entry *entry, Tensor t, RowAccess format)
{
    bool is_a = t == TENSOR_A;
    Matrix m = {.from = view(entry, t, format.type), .grain = format.alignment};
    m.to = (View){format.type, param(e, entry, is_a ? "a_packed" : "b_packed"), V(0),
                  param(e, entry, is_a ? "a_pitch" : "b_pitch"), V(1)};
    m.lines = param(e, entry, is_a ? "a_lines" : "b_lines");
    m.length = param(e, entry, is_a ? "a_length" : "b_length");
    m.segments = param(e, entry, is_a ? "a_segments" : "b_segments");
    return m;
}

/* Lanes take neighbouring pieces, of at least a word each. All loads come before any store. */
static void copy_segment(Emit *e, const Worker *w, const Matrix *m, Val segment)
{
    int bits = type_bits(m->from.type), piece = MAX(m->grain, WORD_BYTES), each = piece / m->grain;
    int pieces = SEGMENT_BYTES / WARP / piece, length = SEGMENT_BYTES * 8 / bits;
    LET(e, in_line, max(cdiv(m->length, length), 1));
    LET(e, line, quot(segment, in_line));
    LET(e, batch, quot(line, max(m->lines, 1)));
    LET(e, column,
        mad(narrow(sub(segment, mul(line, in_line))), length, mul(w->lane, piece * 8 / bits)));
    LET(e, left, sub(m->length, column));
    LET(e, from, address_of(m->from, batch, sub(line, mul(batch, m->lines)), column));
    LET(e, to, address_of(m->to, 0, line, column));

    REGS(e, grain, piece > WORD_BYTES ? U64 : S32, pieces * each);
    for (int i = 0; i < grain.count; i++) {
        int offset = i / each * WARP * piece + i % each * m->grain;
        set(e, at(grain, i), 0);
        WHEN(e, lt(offset * 8 / bits, left))
            op(e, "ld.global.u$ $, [$];", 8 * m->grain, at(grain, i), add(from, offset));
    }
    for (int i = 0; i < pieces; i++) {
        int offset = i * WARP * piece;
        WHEN(e, lt(offset * 8 / bits, left))
            op(e, "st.global.b$ [$], $;", 8 * piece, add(to, offset),
               join_grains(slice(grain, i * each, each)));
    }
}

void repack_kernel(Emit *e, const Worker *w, const Repack *plan)
{
    int warps = w->threads / WARP;
    LET(e, all_warps, mul(special(e, "%nctaid.x"), warps));
    VAR(e, segment, wide(mad(special(e, "%ctaid.x"), warps, w->warp)));
    pdl_wait(e, w->pdl);
    Val before = V(0);
    for (Tensor t = TENSOR_A; t <= TENSOR_B; t++) {
        if (!plan->operands[t].alignment)
            continue;
        section(e, "Repack $", tensor_name(t));
        Matrix m = matrix_of(e, w->entry, t, plan->operands[t]);
        if (!is_constant(before))
            set(e, segment, sub(segment, before));
        WHILE(e, lt(segment, m.segments)) {
            copy_segment(e, w, &m, segment);
            set(e, segment, add(segment, all_warps));
        }
        before = m.segments;
    }
}
