#include "emit/ptx/entry.h"
#include "emit/ptx/writer.h"
#include "src/plan/spec/contract_write.h"

static const char *const param_types[] = {"u32", "u64", "f32"};

static void print_signature(Emit *e, const Launch *launch)
{
    int last = launch->param_count - 1;
    while (launch->params[last].baked)
        last--;
    writer_line(e, "\n.visible .entry $(", launch->entry);
    for (int i = 0; i <= last; i++) {
        const Param *p = &launch->params[i];
        const char *end = i < last ? "," : ")";
        if (p->type == PARAM_TENSOR_MAP)
            writer_line(e, "  .param .align 64 .b8 $[128]$", p->name, end);
        else if (!p->baked)
            writer_line(e, "  .param .$ $$", param_types[p->type], p->name, end);
    }
    Shape cluster = launch->cluster;
    writer_line(e, ".maxntid $, 1, 1", launch->threads);
    writer_line(e, ".minnctapersm $", launch->resident_ctas);
    if (cluster.m * cluster.n * cluster.k > 1)
        writer_line(e, ".reqnctapercluster $, $, $", cluster.m, cluster.n, cluster.k);
}

static Val load_param(Emit *e, const Contract *contract, const Param *p)
{
    static const Type types[] = {S32, U64, F32, U64};
    int constant;
    if (p->baked && is_constant_formula(contract, p->value, &constant))
        return (Val){.type = (uint8_t)types[p->type], .k = constant};
    Val value = ptx_declare(e, p->name, types[p->type], 0);
    if (p->type == PARAM_TENSOR_MAP)
        op(e, "cvta.param.u64 $, $;", value, p->name);
    else
        op(e, "ld.param.$ $, [$];", param_types[p->type], value, p->name);
    return value;
}

void entry_open(Emit *e, Entry *entry, const Contract *contract, const Launch *launch)
{
    print_signature(e, launch);
    ptx_open_body(e);
    section(e, "Parameters");
    entry->launch = launch;
    for (int i = 0; i < launch->param_count; i++)
        entry->values[i] = load_param(e, contract, &launch->params[i]);
}

void entry_close(Emit *e)
{
    op(e, "ret;");
    ptx_close(e);
}

static const Val *find(const Entry *entry, const char *stem, const char *suffix)
{
    size_t length = strlen(stem);
    for (int i = 0; i < entry->launch->param_count; i++) {
        const char *name = entry->launch->params[i].name;
        if (*name == *stem && !strncmp(name, stem, length) && !strcmp(name + length, suffix))
            return &entry->values[i];
    }
    return NULL;
}

static Val require(Emit *e, const Val *value)
{
    if (!value && !writer_is_silent(e))
        writer_fail(e, "a kernel uses a parameter that its launch does not pass");
    return value ? *value : V(0);
}

Val param(Emit *e, const Entry *entry, const char *name)
{
    return require(e, find(entry, name, ""));
}

Val tensor_param(Emit *e, const Entry *entry, Tensor tensor, const char *suffix)
{
    return require(e, find(entry, tensor_name(tensor), suffix));
}

View view(const Entry *entry, Tensor tensor, DataType type)
{
    Val parts[PART_COUNT] = {[PART_COLUMN_STRIDE] = V(1)};
    for (Part part = 0; part < PART_COUNT; part++) {
        const Val *value = find(entry, tensor_name(tensor), part_suffix(part));
        if (value)
            parts[part] = *value;
    }
    return (View){type, parts[PART_DATA], parts[PART_BATCH_STRIDE], parts[PART_ROW_STRIDE],
                  parts[PART_COLUMN_STRIDE]};
}

Val view_address(View view, Val batch, Val row, Val column)
{
    Val element = add(add(mul(batch, view.batch_stride), mul(row, view.row_stride)),
                      mul(wide(column), view.column_stride));
    int bits = type_bits(view.type);
    return add(view.data, bits < 8 ? quot(element, 8 / bits) : mul(element, bits / 8));
}
