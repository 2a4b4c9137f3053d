/* Conversions between real numbers and the narrow float types, on every code. */
#include "src/sim/number.h"
#include "tests/tap.h"

#include <math.h>

/* The facts of each type, from its definition. */
static const struct Facts {
    Type type;
    uint32_t sign, largest_code, nan;
    double smallest, largest;
    uint32_t overflow; /* what a number that is too large becomes without .satfinite */
} all_facts[] = {
    {TYPE_F16, 0x8000, 0x7bff, 0x7fff, 0x1p-24, 65504, 0x7c00},
    {TYPE_BF16, 0x8000, 0x7f7f, 0x7fff, 0x1p-133, 0x1.fep127, 0x7f80},
    {TYPE_E4M3, 0x80, 0x7e, 0x7f, 0x1p-9, 448, 0x7e},
    {TYPE_E5M2, 0x80, 0x7b, 0x7f, 0x1p-16, 57344, 0x7c},
    {TYPE_E2M3, 0x20, 0x1f, 0x1f, 0.125, 7.5, 0x1f},
    {TYPE_E3M2, 0x20, 0x1f, 0x1f, 0.0625, 28, 0x1f},
    {TYPE_E2M1, 0x8, 0x7, 0x7, 0.5, 6, 0x7},
};

/* Whether a value and its negative round to these magnitudes. */
static bool rounds(const struct Facts *facts, double value, Rounding rounding, uint32_t positive,
                   uint32_t negative)
{
    return number_encode(facts->type, value, rounding, false) == positive &&
           number_encode(facts->type, -value, rounding, false) == (negative | facts->sign);
}

/* The gap from one code to the next doubles at each power of two after the subnormals. */
static bool decodes_every_code(const struct Facts *facts)
{
    uint32_t per_binade = 1U << type_info[facts->type].mantissa;
    double value = 0;
    double gap = facts->smallest;
    for (uint32_t code = 0; code <= facts->largest_code; code++) {
        if (number_decode(facts->type, code) != value ||
            number_decode(facts->type, code | facts->sign) != -value)
            return false;
        gap *= code > per_binade && code % per_binade == 0 ? 2 : 1;
        value += gap;
    }
    return number_decode(facts->type, facts->largest_code) == facts->largest;
}

static bool rounds_every_gap(const struct Facts *facts)
{
    for (uint32_t low = 0, high = 1; high <= facts->largest_code; low++, high++) {
        double start = number_decode(facts->type, low);
        double middle = (start + number_decode(facts->type, high)) / 2;
        uint32_t even = low % 2 ? high : low;
        if (!rounds(facts, start, ROUND_UP, low, low) ||
            !rounds(facts, nextafter(middle, 0), ROUND_NEAREST, low, low) ||
            !rounds(facts, middle, ROUND_NEAREST, even, even) ||
            !rounds(facts, nextafter(middle, INFINITY), ROUND_NEAREST, high, high) ||
            !rounds(facts, middle, ROUND_AWAY, high, high) ||
            !rounds(facts, middle, ROUND_ZERO, low, low) ||
            !rounds(facts, nextafter(start, INFINITY), ROUND_UP, high, low) ||
            !rounds(facts, middle, ROUND_DOWN, low, high))
            return false;
    }
    return true;
}

static bool handles_extremes(const struct Facts *facts)
{
    uint32_t largest = facts->largest_code;
    return rounds(facts, 2 * facts->largest, ROUND_NEAREST, facts->overflow, facts->overflow) &&
           rounds(facts, 2 * facts->largest, ROUND_DOWN, largest, facts->overflow) &&
           rounds(facts, INFINITY, ROUND_ZERO, facts->overflow, facts->overflow) &&
           number_encode(facts->type, -INFINITY, ROUND_NEAREST, true) == (largest | facts->sign) &&
           number_encode(facts->type, -NAN, ROUND_NEAREST, true) == facts->nan &&
           (bool)isnan(number_decode(facts->type, facts->nan)) == (facts->nan != largest);
}

static bool converts_every_scale(void)
{
    for (uint32_t code = 0; code < 0xff; code++) {
        double value = ldexp(1, (int)code - 127);
        if (number_decode(TYPE_UE8M0, code) != value ||
            number_encode(TYPE_UE8M0, value, ROUND_UP, false) != code ||
            number_encode(TYPE_UE8M0, 1.5 * value, ROUND_ZERO, false) != code ||
            number_encode(TYPE_UE8M0, 1.5 * value, ROUND_UP, true) != code + (code < 0xfe))
            return false;
    }
    return isnan(number_decode(TYPE_UE8M0, 0xff));
}

int main(void)
{
    for (size_t i = 0; i < sizeof all_facts / sizeof all_facts[0]; i++) {
        const char *name = type_info[all_facts[i].type].name;
        ok(decodes_every_code(&all_facts[i]), "%s: every code has its value", name);
        ok(rounds_every_gap(&all_facts[i]), "%s: every gap rounds in every mode", name);
        ok(handles_extremes(&all_facts[i]), "%s: overflow, infinity and NaN", name);
    }
    ok(converts_every_scale(), "ue8m0: every code");
    return done_testing();
}
