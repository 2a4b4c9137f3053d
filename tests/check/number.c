/* The number formats, on every code point. */
#include <float.h>
#include <math.h>

#include "src/base/math.h"
#include "src/check/number.h"
#include "src/check/random.h"
#include "src/config/field.h"
#include "tests/tap.h"

static const struct {
    DataType type;
    uint32_t code;
    double value;
} landmarks[] = {
    {TYPE_BF16, 0x3F80, 1},        {TYPE_BF16, 0xC040, -3},       {TYPE_BF16, 0x0001, 0x1p-133},
    {TYPE_BF16, 0x7F80, INFINITY}, {TYPE_F16, 0x3C00, 1},         {TYPE_F16, 0x7BFF, 65504},
    {TYPE_F16, 0x0001, 0x1p-24},   {TYPE_F16, 0xFC00, -INFINITY}, {TYPE_E4M3, 0x38, 1},
    {TYPE_E4M3, 0x7E, 448},        {TYPE_E4M3, 0x81, -0x1p-9},    {TYPE_E5M2, 0x3C, 1},
    {TYPE_E5M2, 0x7B, 57344},      {TYPE_E5M2, 0x01, 0x1p-16},    {TYPE_E5M2, 0x7C, INFINITY},
    {TYPE_E2M1, 0x1, 0.5},         {TYPE_E2M1, 0x5, 3},           {TYPE_E2M1, 0xF, -6},
    {TYPE_UE8M0, 127, 1},          {TYPE_UE8M0, 0, 0x1p-127},     {TYPE_UE8M0, 254, 0x1p127},
};

/* Each finite number encodes to itself, and the point halfway to the next goes to the even code. */
static bool rounds_every_code(DataType type)
{
    uint32_t sign = 1U << (type_bits(type) - 1);
    for (uint32_t code = 0; number_decode(type, code) < number_max(type); code++) {
        double value = number_decode(type, code);
        double next = number_decode(type, code + 1);
        double middle = (value + next) / 2;
        if (next - value != number_spacing(type, value) || number_encode(type, value) != code ||
            number_encode(type, -value) != (code | sign) ||
            number_encode(type, middle) != code + code % 2 ||
            number_encode(type, nextafter(middle, 0)) != code ||
            number_encode(type, nextafter(middle, INFINITY)) != code + 1)
            return false;
    }
    return true;
}

static bool rounds_like_float(void)
{
    Random random = {1};
    for (int i = 0; i < 100000; i++) {
        double value = ldexp(random_unit(&random) - 0.5, random_int(&random, -155, 128));
        if (number_round(TYPE_F32, value) != (float)value)
            return false;
    }
    return true;
}

int main(void)
{
    for (int i = 0; i < COUNT_OF(landmarks); i++)
        ok(number_decode(landmarks[i].type, landmarks[i].code) == landmarks[i].value,
           "%s %#x is %g", type_name(landmarks[i].type), landmarks[i].code, landmarks[i].value);

    static const DataType narrow[] = {TYPE_BF16, TYPE_F16, TYPE_E4M3, TYPE_E5M2, TYPE_E2M1};
    for (int i = 0; i < COUNT_OF(narrow); i++) {
        DataType type = narrow[i];
        double limit = type_bits(type) > 8 ? INFINITY : number_max(type);
        ok(rounds_every_code(type), "%s rounds to nearest even", type_name(type));
        ok(number_round(type, DBL_MAX) == limit && number_round(type, -INFINITY) == -limit,
           "%s overflows to %g", type_name(type), limit);
        ok(type == TYPE_E2M1 ? number_round(type, NAN) == 6 : isnan(number_round(type, NAN)),
           "%s takes NaN as the GPU does", type_name(type));
    }
    ok(rounds_like_float(), "f32 rounds as the host's float does");
    ok(number_round(TYPE_F16, 65519) == 65504 && isinf(number_round(TYPE_F16, 65520)),
       "f16 overflows half a step above its largest number");
    ok(number_round(TYPE_UE8M0, 4) == 4 && number_round(TYPE_UE8M0, 4.001) == 8 &&
           number_encode(TYPE_UE8M0, 0) == 0 && isnan(number_decode(TYPE_UE8M0, 255)),
       "ue8m0 rounds up to a power of two");
    return done_testing();
}
