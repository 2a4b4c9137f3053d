/* Matrix products by wgmma, in every layout of shared memory, and by mma.sync. */
#include "src/sim/number.h"
#include "tests/sim/harness.h"
#include "tests/tap.h"

enum { M = 64, N = 64, DEPTH_BYTES = 128, TILE_BYTES = M * DEPTH_BYTES };

static struct {
    _Alignas(256) uint8_t operands[2][TILE_BYTES];
    float registers[128][N / 2]; /* by thread */
} memory;

static double element(int operand, uint32_t row, uint32_t k)
{
    return (int)((row * 73 + k * 151 + operand * 29 + row * k) * 2654435761U >> 29) - 4;
}

static uint32_t depth_of(Type type)
{
    return DEPTH_BYTES * 8 / type_info[type].bits;
}

static void fill_operand(int operand, Type type, bool mn_major)
{
    size_t bytes = type_info[type].bits / 8;
    for (uint32_t row = 0; row < M; row++)
        for (uint32_t k = 0; k < depth_of(type); k++) {
            size_t index = mn_major ? k * M + row : row * depth_of(type) + k;
            store_bytes(&memory.operands[operand][index * bytes], bytes,
                        number_encode(type, element(operand, row, k), ROUND_NEAREST, false));
        }
}

/* Runs the body, which leaves `count` accumulators in %f, and compares them with the product. */
static bool computes_product(Setup setup, FILE *out, char **body, uint32_t count, uint32_t depth)
{
    fprintf(out, "mad.wide.u32 %%d0, %%t, %zu, %%data;\n", sizeof memory.registers[0]);
    for (uint32_t i = 0; i < count; i++)
        fprintf(out, "st.global.f32 [%%d0+%u], %%f%u;\n", 2 * TILE_BYTES + 4 * i, i);
    fclose(out);
    setup.cluster = setup.grid = 1;
    setup.data = (Allocation){(uint8_t *)&memory, sizeof memory, NULL};
    memset(memory.registers, 0xff, sizeof memory.registers);
    Report report;
    bool right = harness_run(&setup, *body, &report) == FAULT_NONE;
    free(*body);
    if (!right)
        diag("%s", report.text);
    for (uint32_t thread = 0; thread < setup.threads; thread++)
        for (uint32_t i = 0; i < count; i++) {
            uint32_t row = thread / 32 * 16 + thread % 32 / 4 + i / 2 % 2 * 8;
            uint32_t column = i / 4 * 8 + thread % 4 * 2 + i % 2;
            double sum = 0;
            for (uint32_t k = 0; k < depth; k++)
                sum += element(0, row, k) * element(1, column, k);
            right = right && memory.registers[thread][i] == sum;
        }
    return right;
}

/*
 * Either way an operand is 64 lines of 128 bytes. TMA brings it as columns of `span` bytes, one
 * after another, and each descriptor picks 32 bytes of K from them.
 */
static uint64_t descriptor(uint32_t swizzle, bool mn_major, uint32_t step)
{
    uint64_t span = 16U << swizzle;
    uint64_t column = 64 * span;
    uint64_t start = mn_major ? step * 16 * span : step * 32 / span * column + step * 32 % span;
    bool crossed = mn_major && !swizzle;
    uint64_t leading = crossed ? 8 * span : column;
    uint64_t stride = crossed ? column : 8 * span;
    return start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 |
           (uint64_t)((4 - swizzle) % 4) << 62;
}

static void print_loads(FILE *out, uint32_t span)
{
    fprintf(out,
            "@%%leader mbarrier.init.shared.b64 [%%smem+32768], 1; bar.sync 0;\n"
            "@%%leader mbarrier.arrive.expect_tx.shared.b64 _, [%%smem+32768], %d;\n",
            2 * TILE_BYTES);
    for (int operand = 0; operand < 2; operand++)
        for (uint32_t x = 0; x < DEPTH_BYTES; x += span)
            fprintf(
                out,
                "@%%leader cp.async.bulk.tensor.2d.shared::cta.global.mbarrier::complete_tx::bytes"
                " [%%smem+%u], [%%map%d, {%u, 0}], [%%smem+32768];\n",
                operand * TILE_BYTES + x * 64, operand, x);
    fprintf(out, "wait: mbarrier.try_wait.parity.shared.b64 %%p0, [%%smem+32768], 0;\n"
                 "@!%%p0 bra wait; bfe.u32 %%r0, %%smem, 4, 14; cvt.u64.u32 %%d0, %%r0;\n");
}

static void check_wgmma(Type a, Type b, uint32_t swizzle, bool a_mn_major, bool b_mn_major)
{
    Setup setup = {.threads = 128, .seed = swizzle};
    for (int operand = 0; operand < 2; operand++) {
        fill_operand(operand, operand ? b : a, operand ? b_mn_major : a_mn_major);
        setup.maps[operand] = harness_map(memory.operands[operand], MAP_U8, DEPTH_BYTES, 64,
                                          DEPTH_BYTES, 16 << swizzle, 64, swizzle);
    }
    char *body = NULL;
    size_t bytes = 0;
    FILE *out = open_memstream(&body, &bytes);
    print_loads(out, 16U << swizzle);
    fprintf(out, "wgmma.fence.sync.aligned;\n");
    for (uint32_t step = 0; step < 4; step++) {
        fprintf(out, "add.u64 %%d1, %%d0, %lu; add.u64 %%d2, %%d0, %lu;\n",
                descriptor(swizzle, a_mn_major, step),
                descriptor(swizzle, b_mn_major, step) + TILE_BYTES / 16);
        fprintf(out, "wgmma.mma_async.sync.aligned.m64n%dk%u.f32.%s.%s {%%f0", N, depth_of(a) / 4,
                type_info[a].name, type_info[b].name);
        for (int i = 1; i < N / 2; i++)
            fprintf(out, ", %%f%d", i);
        fprintf(out, "}, %%d1, %%d2, %d, 1, 1", step > 0);
        if (type_info[a].bits == 16)
            fprintf(out, ", %d, %d", a_mn_major, b_mn_major);
        fprintf(out, ";\n");
    }
    fprintf(out, "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;\n");
    ok(computes_product(setup, out, &body, N / 2, depth_of(a)),
       "wgmma of %s-major %s and %s-major %s in rows of %u bytes", a_mn_major ? "M" : "K",
       type_info[a].name, b_mn_major ? "N" : "K", type_info[b].name, 16U << swizzle);
}

/* Lane l holds word l % 4 of row l / 4, in each 8 rows by 16 bytes of an operand. */
static void check_mma(Type a, Type b)
{
    fill_operand(0, a, false);
    fill_operand(1, b, false);
    char *body = NULL;
    size_t bytes = 0;
    FILE *out = open_memstream(&body, &bytes);
    fprintf(out,
            "shr.u32 %%r0, %%lane, 2; and.b32 %%r1, %%lane, 3; mad.lo.u32 %%r0, %%r0, 32, %%r1;\n"
            "mad.wide.u32 %%d0, %%r0, 4, %%data; mov.f32 %%f4, 0.0;\n"
            "ld.global.b32 %%r0, [%%d0]; ld.global.b32 %%r1, [%%d0+1024];\n"
            "ld.global.b32 %%r2, [%%d0+16]; ld.global.b32 %%r3, [%%d0+1040];\n"
            "ld.global.b32 %%r4, [%%d0+8192]; ld.global.b32 %%r5, [%%d0+8208];\n"
            "mma.sync.aligned.m16n8k%u.row.col.f32.%s.%s.f32 {%%f0, %%f1, %%f2, %%f3},\n"
            "{%%r0, %%r1, %%r2, %%r3}, {%%r4, %%r5}, {%%f4, %%f4, %%f4, %%f4};\n",
            depth_of(a) / 4, type_info[a].name, type_info[b].name);
    ok(computes_product((Setup){.threads = 32}, out, &body, 4, depth_of(a) / 4),
       "mma.sync of %s and %s", type_info[a].name, type_info[b].name);
}

int main(void)
{
    static const Type pairs[][2] = {{TYPE_BF16, TYPE_BF16},
                                    {TYPE_F16, TYPE_F16},
                                    {TYPE_TF32, TYPE_TF32},
                                    {TYPE_E4M3, TYPE_E5M2}};
    for (size_t i = 0; i < sizeof pairs / sizeof pairs[0]; i++) {
        int layouts = type_info[pairs[i][0]].bits == 16 ? 4 : 1;
        for (uint32_t swizzle = 0; swizzle < 4; swizzle++)
            for (int layout = 0; layout < layouts; layout++)
                check_wgmma(pairs[i][0], pairs[i][1], swizzle, layout & 1, layout & 2);
        check_mma(pairs[i][0], pairs[i][1]);
    }
    return done_testing();
}
