#include "src/plan/gemm/terms.h"

static void add_term(EpilogueTerms *terms, bool applies, EpilogueTerm term)
{
    if (!applies)
        return;
    term.is_late = terms->early < terms->count;
    int *vectors = term.is_late ? &terms->late_vectors : &terms->vectors;
    if (term.axis == AXIS_TOKEN || term.axis == AXIS_WEIGHT)
        *vectors = term.is_scale ? 1 : *vectors + 1;
    terms->has_elements |= term.axis == AXIS_ELEMENT;
    terms->early += !term.is_late && term.op != TERM_ACTIVATION;
    terms->list[terms->count++] = term;
}

/* clang-format off */
#define TERM(applies, op, axis, name, ...) \
    add_term(&p->terms, applies, (EpilogueTerm){TERM_##op, AXIS_##axis, name, __VA_ARGS__})
#define SCALE(tensor) TENSOR_##tensor, TYPE_F32, .is_scale = true

void list_terms(Planning *p)
{
    const Config *c = p->config;
    GateUpLayout rows = c->gate_up_layout == AUTO ? LAYOUT_PAIRS : c->gate_up_layout;
    GateUpLayout bias = c->bias_layout == AUTO ? (int)rows : c->bias_layout;
    bool each = p->b.widened;
    p->terms = (EpilogueTerms){0};
    TERM(c->use_alpha,              TIMES, SCALAR, "alpha",        NO_TENSOR, .type = TYPE_F32);
    TERM(p->a.scales == PER_TENSOR, TIMES, SCALAR, "scale",        SCALE(SCALE_A));
    TERM(p->b.scales == PER_TENSOR, TIMES, SCALAR, "scale",        SCALE(SCALE_B));
    TERM(p->a.has_global,           TIMES, SCALAR, "global_scale", SCALE(GLOBAL_SCALE_A), true);
    TERM(p->b.has_global && !each,  TIMES, SCALAR, "global_scale", SCALE(GLOBAL_SCALE_B), true);
    TERM(p->b.has_global && each,   TIMES, WEIGHT, "row_scale",    TENSOR_GLOBAL_SCALE_B, TYPE_F32, .layout = rows);
    TERM(p->a.scales == PER_ROW,    TIMES, TOKEN,  "token_scale",  SCALE(SCALE_A));
    TERM(p->b.scales == PER_ROW,    TIMES, WEIGHT, "weight_scale", SCALE(SCALE_B), .layout = rows);
    TERM(c->use_bias,               PLUS,  WEIGHT, "shift",        TENSOR_BIAS, c->c_type, .layout = bias);
    TERM(true,                 ACTIVATION, SCALAR, "x",            .tensor = NO_TENSOR);
    TERM(c->atomics,                TIMES, TOKEN,  "routing",      TENSOR_TOPK_WEIGHTS, .type = TYPE_F32);
    TERM(c->use_residual,           PLUS, ELEMENT, "out",          TENSOR_RESIDUAL, .type = c->c_type);
}
/* clang-format on */
