// A CUTLASS product on pairs of CTAs. The program builds the kernel's one parameter, with no
// driver, and prints the words with which `sm100emit sim` launches the kernel's PTX.
#define CUTLASS_ENABLE_DIRECT_CUDA_DRIVER_CALL

#include <cstdio>
#include <string>
#include <vector>

#include <cutlass/cutlass.h>

#include <cutlass/device_kernel.h>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

namespace gemm = cutlass::gemm;
namespace epilogue = cutlass::epilogue;
using cute::Int;
using cutlass::arch::OpClassTensorOp;
using cutlass::arch::Sm100;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;

using Input = cutlass::bfloat16_t;
using LayoutA = std::conditional_t<MN_MAJOR, ColumnMajor, RowMajor>;
using LayoutB = std::conditional_t<MN_MAJOR, RowMajor, ColumnMajor>;
using Tile = cute::Shape<Int<TILE_M>, Int<TILE_N>, Int<64>>;
using Cluster = cute::Shape<Int<CLUSTER_M>, Int<CLUSTER_N>, Int<1>>;

using MainLoop =
    gemm::collective::CollectiveBuilder<Sm100, OpClassTensorOp, Input, LayoutA, 8, Input, LayoutB,
                                        8, float, Tile, Cluster, gemm::collective::StageCount<4>,
                                        gemm::KernelTmaWarpSpecialized2SmSm100>::CollectiveOp;
using Epilogue = epilogue::collective::CollectiveBuilder<
    Sm100, OpClassTensorOp, Tile, Cluster, epilogue::collective::EpilogueTileAuto, float, float,
    void, RowMajor, 4, float, RowMajor, 4, epilogue::TmaWarpSpecialized2Sm>::CollectiveOp;
using Kernel = gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, MainLoop, Epilogue>;

template __global__ void cutlass::device_kernel<Kernel>(CUTLASS_GRID_CONSTANT const Kernel::Params);

#ifndef __CUDA_ARCH__

// Stand-ins for the buffers, which are known by their addresses.
alignas(256) static char buffers[3][256];
static std::vector<std::string> maps;
constexpr uint64_t map_tag = 0x70616d2061207369;

template <class Number> static std::string by(const Number *numbers, unsigned count)
{
    std::string text = std::to_string(numbers[0]);
    for (unsigned i = 1; i < count; i++)
        text += "x" + std::to_string(numbers[i]);
    return text;
}

// Leaves a tag and a number where the map belongs.
CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                void *address, const cuuint64_t *sizes, const cuuint64_t *strides,
                                const cuuint32_t *box, const cuuint32_t *, CUtensorMapInterleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion,
                                CUtensorMapFloatOOBfill)
{
    *map = {{map_tag, 0, maps.size()}};
    char buffer = "abc"[(static_cast<char *>(address) - buffers[0]) / sizeof *buffers];
    maps.push_back(std::string(1, buffer) +
                   (type == CU_TENSOR_MAP_DATA_TYPE_FLOAT32 ? ",type=f32" : ",type=bf16") +
                   ",size=" + by(sizes, rank) + ",stride=" + by(strides, rank - 1) + ",box=" +
                   by(box, rank) + ",swizzle=" + std::to_string(swizzle ? 16 << swizzle : 0));
    return CUDA_SUCCESS;
}

template <class Stride> static Stride dense(int rows, int columns)
{
    if constexpr (cute::is_static<decltype(cute::get<0>(Stride{}))>::value)
        return {Int<1>{}, rows, 0};
    else
        return {columns, Int<1>{}, 0};
}

static Kernel::Params make_params(int m, int n, int k)
{
    Kernel::Arguments arguments{gemm::GemmUniversalMode::kGemm, {m, n, k, 1}};
    arguments.mainloop.ptr_A = reinterpret_cast<Input *>(buffers[0]);
    arguments.mainloop.dA = dense<Kernel::StrideA>(m, k);
    arguments.mainloop.ptr_B = reinterpret_cast<Input *>(buffers[1]);
    arguments.mainloop.dB = dense<Kernel::StrideB>(n, k);
    arguments.epilogue.ptr_D = reinterpret_cast<float *>(buffers[2]);
    arguments.epilogue.dD = dense<Kernel::StrideD>(m, n);
    arguments.hw_info.sm_count = 8;
    return Kernel::to_underlying_arguments(arguments, nullptr);
}

int main()
{
    const Kernel::Params params = make_params(SIZE_M, SIZE_N, SIZE_K);
    FILE *file = fopen("params", "wb");
    if (!file || fwrite(&params, sizeof params, 1, file) != 1 || fclose(file))
        return 1;

    dim3 grid = Kernel::get_grid_shape(params);
    printf("--grid\n%ux%ux%u\n--block\n%u\n--cluster\n%dx%d\n--shared\n%d\n", grid.x, grid.y,
           grid.z, Kernel::get_block_shape().x, CLUSTER_M, CLUSTER_N, Kernel::SharedStorageSize);
    std::string argument = "@params";
    for (size_t at = 0; at + sizeof(CUtensorMap) <= sizeof params; at += 64) {
        uint64_t words[3];
        memcpy(words, reinterpret_cast<const char *>(&params) + at, sizeof words);
        if (words[0] != map_tag)
            continue;
        printf("--map\nmap%zu=%s\n", at, maps.at(words[2]).c_str());
        argument += "," + std::to_string(at) + ":map" + std::to_string(at);
    }
    puts(argument.c_str());
    return 0;
}

#endif
