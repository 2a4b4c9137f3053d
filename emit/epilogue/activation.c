#include "emit/epilogue/activation.h"

static const double LOG2_E = 1.4426950408889634;

/* Below this every function here is 0. Without the floor, -infinity would give 0 × infinity. */
static const double FLOOR = -1e12;

static Val exp2_of(Emit *e, Val x)
{
    return expr(e, F32, "ex2.approx.ftz.f32 $, $;", x);
}

/* x / (1 + 2^exponent). tanh.approx would be one instruction fewer, but loses the negative tail. */
static Val over_one_plus_exp2(Emit *e, Val x, Val exponent)
{
    return mul(max(x, FLOOR),
               expr(e, F32, "rcp.approx.ftz.f32 $, $;", add(exp2_of(e, exponent), 1.0)));
}

static Val swish(Emit *e, Val x, double slope)
{
    return over_one_plus_exp2(e, x, mul(x, -slope * LOG2_E));
}

/* (1 + tanh(y)) / 2 is the sigmoid of 2y. */
static Val gelu_tanh(Emit *e, Val x)
{
    double linear = -2 * 0.7978845608028654 * LOG2_E, cubic = 0.044715 * linear;
    return over_one_plus_exp2(e, x, mul(x, mad(mul(x, x), cubic, linear)));
}

/* relu(x) - |x| Φ(-|x|). The polynomial is log2 Φ(-a), fitted to give Φ within 6e-7. */
static Val gelu(Emit *e, Val x)
{
    static const double coefficients[] = {-1.80136525e-7, 2.33279903e-6, 2.31812286e-5,
                                          -7.49871409e-4, 8.04723808e-3, -5.33357831e-2,
                                          -0.458872072,   -1.15115,      -1};
    LET(e, a, min(expr(e, F32, "abs.f32 $, $;", x), 16.0));
    Val log_tail = V(coefficients[0]);
    for (int i = 1; i < COUNT_OF(coefficients); i++)
        log_tail = mad(a, log_tail, coefficients[i]);
    return mad(expr(e, F32, "neg.f32 $, $;", a), exp2_of(e, log_tail), max(x, 0.0));
}

void activate(Emit *e, const EpiloguePlan *plan, Val x, Val up)
{
    switch (plan->function) {
    case EPILOGUE_NONE:
        return;
    case EPILOGUE_RELU:
        set(e, x, max(x, 0.0));
        break;
    case EPILOGUE_SILU:
    case EPILOGUE_SWIGLU:
        set(e, x, swish(e, x, 1));
        break;
    case EPILOGUE_GELU:
    case EPILOGUE_GEGLU:
        SCOPE(e)
            set(e, x, gelu(e, x));
        break;
    case EPILOGUE_GELU_TANH:
    case EPILOGUE_GEGLU_TANH:
        set(e, x, gelu_tanh(e, x));
        break;
    case EPILOGUE_SWIGLU_CLAMPED:
        set(e, x, min(x, plan->limit));
        set(e, x, swish(e, x, plan->alpha));
        up = add(min(max(up, -plan->limit), plan->limit), plan->up_offset);
        break;
    }
    if (epilogue_is_gated(plan->function))
        set(e, x, mul(x, up));
}
