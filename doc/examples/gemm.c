/* cc gemm.c $(pkg-config --cflags --libs sm100emit) -I/usr/local/cuda/include -lcuda */
#include <cuda.h>
#include <sm100emit.h>
#include <stdio.h>

/* Fills `count` bf16 elements of new device memory. */
static void *filled(size_t count, unsigned short bits)
{
    CUdeviceptr address = 0;
    if (cuMemAlloc(&address, 2 * count) || cuMemsetD16(address, bits, count))
        return NULL;
    return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

int main(void)
{
    enum { M = 20, N = 96, K = 128, ONE = 0x3F80, HALF = 0x3F00, SIXTY_FIVE = 0x4282 };
    CUcontext context = NULL;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        return 3;

    sm100emit_problem problem = sm100emit_problem_of(M, N, K);
    problem.a.data = filled((size_t)M * K, ONE);
    problem.b.data = filled((size_t)N * K, HALF);
    problem.c.data = filled((size_t)M * N, 0);
    problem.bias.data = filled(N, ONE);

    sm100emit_config *config = NULL;
    sm100emit_error err;
    if (sm100emit_config_parse("epilogue = relu", NULL, &config, &err) ||
        sm100emit_run(config, &problem, &err)) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    sm100emit_config_free(config);

    unsigned short c[M][N] = {{0}};
    cuMemcpyDtoH(c, (CUdeviceptr)problem.c.data, sizeof c);
    printf("relu(128 * 0.5 + 1) is %s\n", c[M - 1][N - 1] == SIXTY_FIVE ? "65" : "wrong");
    return c[M - 1][N - 1] != SIXTY_FIVE;
}
