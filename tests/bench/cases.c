#include "src/bench/cases.h"

#include "src/base/math.h"
#include "tests/tap.h"

static Status read_text(Cases *cases, const char *text, Error *err)
{
    Config base;
    config_init(&base);
    base.use_bias = true;
    cases_free(cases);
    return cases_read(cases, &base, text, "shapes", err);
}

static void test_lines(Cases *cases)
{
    Error err;
    read_text(cases,
              "\xEF\xBB\xBF# a comment\r\n"
              "1,16x32x64 swapAB=true\r\n"
              "M=16 N=32 K=64 weights_constant=true  # another\n"
              "16x32x64 fast_accum=true\n"
              "[mine] epilogue=relu\n"
              "2x3x4 use_bias=false",
              &err);
    if (!is_int(cases->count, 5, "each M of each line is a case"))
        bail_out(err.message);
    const BenchCase *c = cases->items;
    ok(c[1].config.m == 16 && c[1].config.n == 32 && c[1].config.k == 64 &&
           c[1].config.swap_ab == 1,
       "a shape and its words are read");
    ok(c[0].config.use_bias && !c[4].config.use_bias, "a line overrides the base");
    ok(c[4].config.epilogue == EPILOGUE_RELU && c[4].line == 6,
       "a group's words hold for its lines");
    is_str(c[4].group, "mine", "and so does its name");
    is_str(c[0].group, "gemm", "which is the kind by default");
    is_int(cases_of_problem(cases, 0), 1, "another M is another problem");
    is_int(cases_of_problem(cases, 1), 2, "other choices are not, but other accumulation is");
}

static void test_table(Cases *cases)
{
    Error err;
    read_text(cases,
              "op\tM\tN\tK\texperts\ttop_k\tpeer\tus\n"
              "swiglu\t1\t32\t64\t0\t-\tfused Triton\t8.8\n"
              "moe\t2\t32\t64\t8\t2\tsome layer\t9\n",
              &err);
    if (!is_int(cases->count, 2, "each row of a table is a case"))
        bail_out(err.message);
    const Config *moe = &cases->items[1].config;
    is_int(cases->items[0].config.epilogue, EPILOGUE_SWIGLU, "the op sets the epilogue");
    ok(moe->kind == KIND_MOE && moe->num_experts == 8 && moe->top_k == 2, "or the kind");
}

static void test_spellings(Cases *cases)
{
    static const char *const texts[] = {
        "M,N,K\r\n16,32,64\r\n,,\r\n",
        "sep=;\nM;N;K;\n16;32;64;\n",
        "\"M\",\"N\",\"K\",\"peer\"\n\"16\",\"32\",\"64\",\"one, two\"\n",
        ",M, N, K, epilogue\n0,16, 32, 64,\n",
        "M\tN\tK\tepilogue\tours_us\r16\t32\t64\t\t1.5\r",
        "M  N  K \n 16 32   64 ",
        "16,32,64",
        "16;32;64;",
        "16\t32\t64",
        "16x32x64,,\n,,",
        "\"16 x 32 x 64 use_alpha=true\",",
        "16×32×64",
    };
    for (int i = 0; i < COUNT_OF(texts); i++) {
        Error err = {0};
        const Config *c = read_text(cases, texts[i], &err) ? NULL : &cases->items->config;
        ok(c && cases->count == 1 && c->m == 16 && c->n == 32 && c->k == 64, "spelling %d %s", i,
           err.message);
    }
    read_text(cases, "8, 192x32x64\n3,365x32x64\n128,256,512x32x64", NULL);
    is_int(cases->count, 7,
           "a list is one where its digits spell no round number, or it has a space");
}

static void test_refusals(Cases *cases)
{
    static const char *const refusals[][2] = {
        {"", "no shape in it"},
        {"1x2x3\n1x2\n", "shapes:2: a shape is MxNxK"},
        {"1,x2x3", "shapes:1: "},
        {"0x2x3", "shapes:1: "},
        {"1,024x64x64", "'1,024' may be one M or several"},
        {"1,16,2,048x64x64", "may be one M or several"},
        {"16,384x64x64", "may be one M or several"},
        {"16x4,096x64", "N: cannot be '4,096'"},
        {"1,024,64,64", "a shape is MxNxK"},
        {"M,N,K\n\"1,024\",64,64", "M: cannot be '1,024'"},
        {"M=1 N=2", "give M=, N= and K="},
        {"1x2x3 colour=red", "colour"},
        {"[open", "ends in ']'"},
        {"[a name that is far too long for any group]", "at most 31"},
        {"1x2x3\nl6x2x3\n", "shapes:2: expected MxNxK"},
        {"-1x2x3\n[next]\n1x2x3", "shapes:1: expected MxNxK"},
        {"M N K\n1 2", "this row has 2"},
        {"op M N K\nint3 1 2 3", "not 'int3'"},
    };
    for (int i = 0; i < COUNT_OF(refusals); i++) {
        Error err;
        has_str(read_text(cases, refusals[i][0], &err) ? err.message : NULL, refusals[i][1],
                "refusal %d", i);
    }
}

int main(void)
{
    Cases cases = {0};
    test_lines(&cases);
    test_table(&cases);
    test_spellings(&cases);
    test_refusals(&cases);
    cases_free(&cases);
    return done_testing();
}
