#include "src/check/estimate.h"

#include <float.h>
#include <math.h>

#include "src/check/number.h"

/* The relative error of the GPU's approximate exponentials and reciprocals: 8 fp32 steps. */
static const double APPROXIMATION = 0x1p-20;

/* Adds the rounding of one fp32 operation, unless it has exact inputs and an exact result. */
static Estimate rounded(double value, double error)
{
    if (!isfinite(value))
        return estimate_exact(value);
    if (error > 0 || (float)value != value)
        error += FLT_EPSILON * (fabs(value) + error) + FLT_TRUE_MIN;
    return (Estimate){value, error};
}

static const Estimate ANYTHING = {0, INFINITY};

Estimate estimate_add(Estimate x, Estimate y)
{
    if (isinf(x.error) || isinf(y.error))
        return ANYTHING;
    return rounded(x.value + y.value, x.error + y.error);
}

/* Times infinity, such a number gives either infinity or NaN. */
static bool has_unsure_sign(Estimate x)
{
    return x.error > 0 && fabs(x.value) <= x.error;
}

Estimate estimate_mul(Estimate x, Estimate y)
{
    if ((isinf(x.value) && has_unsure_sign(y)) || (isinf(y.value) && has_unsure_sign(x)))
        return ANYTHING;
    double error = fabs(x.value) * y.error + fabs(y.value) * x.error + x.error * y.error;
    return rounded(x.value * y.value, error);
}

Estimate estimate_div(Estimate x, Estimate y)
{
    if (has_unsure_sign(y))
        return ANYTHING;
    double ratio = x.value / y.value;
    return rounded(ratio, (x.error + fabs(ratio) * y.error) / (fabs(y.value) - y.error));
}

Estimate estimate_between(double low, double high)
{
    if (low == high || isnan(low))
        return estimate_exact(low);
    return isinf(high - low) ? ANYTHING : (Estimate){(low + high) / 2, (high - low) / 2};
}

Estimate estimate_round(DataType type, Estimate x)
{
    return estimate_between(number_round(type, x.value - x.error),
                            number_round(type, x.value + x.error));
}

/* x times a weight from 0 to 1. At minus infinity, the weight's fall wins. */
static double weighted(double x, double weight)
{
    return weight == 0 ? 0 : x * weight;
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double silu(const Config *config, double x)
{
    (void)config;
    return weighted(x, sigmoid(x));
}

static double gelu(const Config *config, double x)
{
    (void)config;
    return weighted(x, erfc(-x / M_SQRT2) / 2);
}

static double gelu_tanh(const Config *config, double x)
{
    (void)config;
    return weighted(x, (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2);
}

static double clamped_silu(const Config *config, double x)
{
    double gate = x > config->swiglu_limit ? config->swiglu_limit : x;
    return weighted(gate, sigmoid(config->swiglu_alpha * gate));
}

static double (*const curves[])(const Config *config, double x) = {
    [EPILOGUE_SWIGLU] = silu,
    [EPILOGUE_GEGLU] = gelu,
    [EPILOGUE_GEGLU_TANH] = gelu_tanh,
    [EPILOGUE_SWIGLU_CLAMPED] = clamped_silu,
    [EPILOGUE_SILU] = silu,
    [EPILOGUE_GELU] = gelu,
    [EPILOGUE_GELU_TANH] = gelu_tanh,
};

/*
 * The input's error moves the result by what it does at its two ends, plus what the curve bends in
 * between. The weight's own error is absolute, and fades once the weight has reached 0 or 1.
 */
static Estimate follow_curve(const Config *config, Estimate x)
{
    double (*curve)(const Config *, double) = curves[config->epilogue];
    double y = curve(config, x.value);
    if (!isfinite(y))
        return estimate_exact(y);
    double error = APPROXIMATION * (fabs(y) + fmin(fabs(x.value), 8)) + FLT_MIN;
    if (x.error > 0) {
        double below = fabs(curve(config, x.value - x.error) - y);
        double above = fabs(curve(config, x.value + x.error) - y);
        error += fmax(below, above) + fmin(x.error * x.error, 1);
    }
    return (Estimate){y, error};
}

/* NaN stays NaN. */
static Estimate clamp(Estimate x, double low, double high)
{
    if (x.value + x.error < low)
        return estimate_exact(low);
    if (x.value - x.error > high)
        return estimate_exact(high);
    return (Estimate){x.value < low ? low : x.value > high ? high : x.value, x.error};
}

Estimate estimate_activation(const Config *config, Estimate x, Estimate up)
{
    if (config->epilogue == EPILOGUE_NONE)
        return x;
    if (config->epilogue == EPILOGUE_RELU)
        return clamp(x, 0, INFINITY);
    if (config->epilogue == EPILOGUE_SWIGLU_CLAMPED) {
        up = clamp(up, -config->swiglu_limit, config->swiglu_limit);
        up = estimate_add(up, estimate_exact(config->swiglu_up_offset));
    }
    Estimate y = follow_curve(config, x);
    return epilogue_is_gated(config->epilogue) ? estimate_mul(y, up) : y;
}
