#include "emit/emit.h"
#include "emit/gemm/prologue.h"
#include "emit/gemm/reduce.h"
#include "emit/moe/combine.h"
#include "emit/moe/sort.h"
#include "emit/ptx/writer.h"
#include "emit/rowwise/packing.h"
#include "emit/rowwise/repack.h"
#include "emit/rowwise/row_pass.h"
#include "emit/sm100/kernel.h"
#include "emit/sm80/kernel.h"
#include "emit/sm90/kernel.h"
#include "src/plan/spec/contract_write.h"

static void emit_kernel(Emit *e, const KernelSpec *spec, const Entry *entry)
{
    static void (*const main_loops[])(Emit *, Kernel *) = {
        [FAMILY_SM80] = sm80_kernel, [FAMILY_SM90] = sm90_kernel, [FAMILY_SM100] = sm100_kernel};
    if (spec->kind == KERNEL_GEMM || spec->kind == KERNEL_SPLIT_REDUCE) {
        Kernel k = kernel_open(e, entry, &spec->gemm);
        (spec->kind == KERNEL_GEMM ? main_loops[k.g->op->family] : split_reduce_kernel)(e, &k);
        return;
    }
    Worker w = worker_open(e, entry, spec->pdl);
    if (spec->kind == KERNEL_ROW_PASS)
        row_pass_kernel(e, &w, &spec->row_pass);
    else if (spec->kind == KERNEL_REPACK)
        repack_kernel(e, &w, &spec->repack);
    else if (spec->kind == KERNEL_BF12)
        packing_kernel(e, &w, spec->bf12);
    else if (spec->kind == KERNEL_SORT)
        sort_kernel(e, &w, &spec->sort);
    else
        combine_kernel(e, &w, &spec->combine);
    pdl_release(e, w.pdl, PDL_AT_END);
}

Status emit_ptx(const Plan *plan, Text *out, Error *err)
{
    const Contract *contract = &plan->contract;
    Emit e;
    writer_init(&e, out);
    text_add(out, "// Written by sm100emit.\n//\n");
    contract_write_comment(contract, out);
    writer_line(&e, "\n.version $.$", plan->ptx_version / 10, plan->ptx_version % 10);
    writer_line(&e, ".target $", config_word(FIELD_TARGET, plan->config.target));
    writer_line(&e, ".address_size 64");
    writer_line(&e, "\n.extern .shared .align 1024 .b8 dynamic_shared[];");
    for (int i = 0; i < contract->launch_count; i++) {
        Entry entry;
        entry_open(&e, &entry, contract, &contract->launches[i]);
        emit_kernel(&e, &plan->kernels[i], &entry);
        entry_close(&e);
    }
    return writer_finish(&e, err);
}
