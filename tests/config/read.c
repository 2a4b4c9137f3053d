/* Spellings that read alike, and the messages for what is refused. */
#include "src/base/hash.h"
#include "src/base/math.h"
#include "src/config/field.h"
#include "src/config/reader.h"
#include "src/config/write.h"
#include "tests/tap.h"

typedef struct {
    const char *text, *result; /* the config as written back, or the message */
} Case;

#define MMA "mma_shape = 256x128x16\n"

static const Case accepted[] = {
    {"", ""},
    {"mma_shape=256x128x16", MMA},
    {"MMA_Shape : 256 X 128 X 16", MMA},
    {"mma_shape = 256×128×16", MMA},
    {"mma_shape\u00a0=\u00a0256,128,16", MMA},
    {"mma_shape = (256, 128, 16,),", MMA},
    {"mma_shape = [256, 128, 16]", MMA},
    {"mma_shape = Index(256, 128, 16),", MMA},
    {"mma_shape = IndexList[3](256, 128, 16)", MMA},
    {"mma_shape = Index[Int, Int, Int](Int(256), Int(128), Int(16))", MMA},
    {"mma_shape: IndexList[Int(3)] = Index(256, 128, 16),", MMA},
    {"\"mma_shape\": '256x128x16',", MMA},
    {"\xef\xbb\xbf# é\r\n\r\n\tmma_shape\t=\t256x128x16 # a = b\r\n", MMA},
    {"cluster_shape = 2x1\routput_tile_shape = (128, 64)\r",
     "cluster_shape = 2x1x1\noutput_tile_shape = 128x64\n"},
    {"use_bias = True\nuse_residual = 1\natomics = YES\ntranspose_b = False",
     "transpose_b = false\nuse_bias = true\nuse_residual = true\natomics = true\n"},
    {"cta_group: Int = Int(2),", "cta_group = 2\n"},
    {"rasterize_order = RasterOrder.AlongN", "raster_order = AlongN\n"},
    {"raster_order = along_m", "raster_order = AlongM\n"},
    {"raster_order = RasterOrder(0)", "raster_order = AlongN\n"},
    {"a_type = DType.bfloat16\nBDataType = bf16_t\nODataType = torch.float32",
     "a_type = bf16\nb_type = bf16\nc_type = f32\n"},
    {"id_type = int64", "id_type = i64\n"},
    {"pdl_level = PDLLevel.OFF", "pdl_level = off\n"},
    {"pdl_level = PDLLevel.ON", "pdl_level = overlap_at_end\n"},
    {"pdl_level: PDLLevel = PDLLevel(Int(3))", "pdl_level = no_wait_overlap_at_end\n"},
    {"a_swizzle = TensorMapSwizzle.SWIZZLE_128B\nb_swizzle = 64",
     "a_swizzle = 128\nb_swizzle = 64\n"},
    {"AB_swapped = true\nnum_k_partitions = 3", "swapAB = true\nnum_split_k = 3\n"},
    {"m = 0\nn = 1073741824\nk = 7", "M = 0\nN = 1073741824\nK = 7\n"},
    {"num_pipeline_stages: Optional[Int] = None\nk_group_size = 0\nswapAB = automatic", ""},
    {"num_clc_pipeline_stages = 0", "num_clc_pipeline_stages = 0\n"},
    {"epilogue = None", "epilogue = none\n"},
    {"target = SM_100A", "target = sm_100a\n"},
    {"swiglu_limit = 7.0\nswiglu_alpha = 1.702\nnorm_offset = -1e-3", "norm_offset = -0.001\n"},
    {"register_swiglu = true", "epilogue = swiglu\nstore_path = register\n"},
    {"register_swiglu = false\nepilogue = relu", "epilogue = relu\nstore_path = tma\n"},
    {"epilogue = none\nregister_swiglu = true", "epilogue = none\nstore_path = register\n"},
    {"Block_K = 64\nBlock_M = 16\nBlock_N = 256", "block_tile_shape = 16x256x64\n"},
    {"Block_N = 64", "block_tile_shape = 32x64x512\n"},
};

static const Case refused[] = {
    {"\n\nmma_shpae = 1", "c:3: mma_shpae: unknown key; did you mean mma_shape?"},
    {"bias = true", "c:1: bias: unknown key; did you mean use_bias?"},
    {"colour = red", "c:1: colour: unknown key; `sm100emit --help` lists the keys"},
    {"M = 1\r\nm = 1", "c:2: M: M is set twice, first on line 1; keep one"},
    {"swapAB = 1\nAB_swapped = 1",
     "c:2: AB_swapped: swapAB is set twice, first on line 1; keep one"},
    {"store_path = tma\nregister_swiglu = 1",
     "c:2: register_swiglu: store_path is set twice, first on line 1; keep one"},
    {"Block_M = 8\nblock_tile_shape = 1x1x1",
     "c:2: block_tile_shape: block_tile_shape is set twice, first on line 1; keep one"},
    {"cta_group = 3", "c:1: cta_group: cannot be '3'; use a whole number, 1 or 2"},
    {"N = 4,096", "c:1: N: cannot be '4,096'; use a whole number, 0 to 1073741824"},
    {"N = -1", "c:1: N: cannot be '-1'; use a whole number, 0 to 1073741824"},
    {"K = 18446744073709551617",
     "c:1: K: cannot be '18446744073709551617'; use a whole number, 0 to 1073741824"},
    {"block_swizzle_size = 3", "c:1: block_swizzle_size: cannot be '3'; use 0, 1, 2, 4 or 8"},
    {"a_type = f32", "c:1: a_type: cannot be 'f32'; use bf16, f16, e4m3, e5m2, e2m1 or bf12"},
    {"accum_type = f16", "c:1: accum_type: cannot be 'f16'; use f32"},
    {"use_bias = auto", "c:1: use_bias: cannot be 'auto'; use false or true"},
    {"use_bias =", "c:1: use_bias: has no value; use false or true"},
    {"use_bias = sí", "c:1: use_bias: cannot be 's\\xc3\\xad'; use false or true"},
    {"mma_shape = 64x8", "c:1: mma_shape: cannot be '64x8'; use MxNxK with sides of 1 to 1024"},
    {"mma_shape = 1x2x3x", "c:1: mma_shape: cannot be '1x2x3x'; use MxNxK with sides of 1 to 1024"},
    {"mma_shape = (1,2,3", "c:1: mma_shape: cannot be '(1,2,3'; use MxNxK with sides of 1 to 1024"},
    {"swiglu_limit = 0", "c:1: swiglu_limit: cannot be '0'; use a positive number"},
    {"swiglu_alpha = 1,7", "c:1: swiglu_alpha: cannot be '1,7'; use a number"},
    {"swiglu_alpha = 1e39", "c:1: swiglu_alpha: cannot be '1e39'; use a number"},
    {"M=1, N=2", "c:1: M: '1, N=2' holds a second setting; put each on a line of its own"},
    {"use_bias", "c:1: expected `key = value`, not 'use_bias'"},
    {"[row]", "c:1: [row] belongs in a tuning table; pass that with --table"},
    {"[gemm]", "c:1: unknown section [gemm]; a config has none, a tuning table [row]"},
};

static Config config;
static Error err;

static Status read_afresh(const char *text, size_t length)
{
    config_init(&config);
    return config_read(&config, text, length, "c", &err);
}

static void is_written_as(const char *want, const char *name)
{
    Text out = {0};
    config_write(&config, NULL, &out);
    is_str(out.data, want, "%s", name);
    text_free(&out);
}

static const char *name_of(const Case *c)
{
    static Excerpt name;
    name = span_excerpt(span_of(c->text));
    *strchrnul(name.text, '#') = '\0';
    return name.text;
}

static void test_cases(void)
{
    for (const Case *c = accepted; c < accepted + COUNT_OF(accepted); c++) {
        if (read_afresh(c->text, strlen(c->text)))
            ok(false, "%s", err.message);
        else
            is_written_as(c->result, name_of(c));
    }
    for (const Case *c = refused; c < refused + COUNT_OF(refused); c++) {
        bool as_bad_config = read_afresh(c->text, strlen(c->text)) == SM100EMIT_ECONFIG;
        is_str(as_bad_config ? err.message : NULL, c->result, "refuses %s", name_of(c));
    }
}

static void test_limits(void)
{
    read_afresh("M\0=\0001\0", 6);
    has_str(err.message, "UTF-16", "UTF-16 is named");
    char brackets[4 * MAX_SETTING_BYTES] = "M=";
    memset(brackets + 2, '(', sizeof brackets - 2);
    read_afresh(brackets, sizeof brackets);
    has_str(err.message, "at most 1024 bytes", "a long setting is refused");
    brackets[0] = '#';
    ok(!read_afresh(brackets, sizeof brackets), "a long comment is not");
}

static void test_words(void)
{
    const char *file = "\nM = 1\nN = 2\nepilogue = geglu";
    read_afresh(file, strlen(file));
    config_read_words(&config, (const char *[]){"M=5", "register_swiglu=true"}, 2, &err);
    const char *overridden = "M = 5\nN = 2\nepilogue = geglu\nstore_path = register\n";
    is_written_as(overridden, "words override the file, and keep its epilogue");

    config_read_words(&config, (const char *[]){"K=1", "k=2"}, 2, &err);
    is_str(err.message, "K: K is set twice; keep one", "a word may not come twice");
    is_written_as(overridden, "a failure changes nothing");

    config_refuse(&config, FIELD_N, &err, "is %s", "odd");
    is_str(err.message, "c:3: N: is odd", "a later refusal names the line");
    is_int(err.line, 3, "and so does the error");
    config_refuse(&config, FIELD_M, &err, "is odd");
    is_str(err.message, "M: is odd", "but not a line that a word overrode");

    config_read(&config, "?", 1, "a\nb", &err);
    has_str(err.message, "a?b:1: ", "a file's name stays on one line");
}

static void test_tables_agree(void)
{
    bool named = true;
    for (DataType type = TYPE_BF16; type <= TYPE_I64; type++)
        named &= strcmp(type_name(type), "?") != 0;
    ok(named, "every type has a name");

    const char *one = "M = 1\nuse_bias = yes", *other = "\nuse_bias: true\nm: Int(1)";
    read_afresh(one, strlen(one));
    uint64_t hash = config_hash(&config);
    read_afresh(other, strlen(other));
    ok(config_hash(&config) == hash, "the hash ignores order and spelling");
    config_read_word(&config, "evict_weights=0", &err);
    ok(config_hash(&config) != hash, "and covers the last field");
    read_afresh("epilogue = relu", strlen("epilogue = relu"));
    ok(config_hash(&config) == hash_string("relu", hash_string("epilogue", 0)),
       "but nothing of a key that is not set, so a new key renames no kernel");
}

int main(void)
{
    test_cases();
    test_limits();
    test_words();
    test_tables_agree();
    return done_testing();
}
