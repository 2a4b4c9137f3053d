#include "emit/emit.h"

#include "emit/gemm/prologue.h"
#include "emit/gemm/reduce.h"
#include "emit/moe/combine.h"
#include "emit/moe/sort.h"
#include "emit/ptx/writer.h"
#include "emit/rowwise/repack.h"
#include "emit/rowwise/row_pass.h"
#include "emit/sm100/kernel.h"
#include "emit/sm80/kernel.h"
#include "emit/sm90/kernel.h"
#include "src/plan/spec/contract_write.h"

static void emit_gemm(Emit *e, const Step *step, const Entry *entry)
{
    static void (*const main_loops[])(Emit *, Kernel *) = {
        [FAMILY_SM80] = sm80_kernel,
        [FAMILY_SM90] = sm90_kernel,
        [FAMILY_SM100] = sm100_kernel,
    };
    Kernel k = kernel_open(e, entry, &step->gemm);
    (step->kind == STEP_GEMM ? main_loops[step->gemm.op->family] : split_reduce_kernel)(e, &k);
}

static void emit_worker(Emit *e, const Step *step, const Entry *entry)
{
    Worker w = worker_open(e, entry, step->overlap);
    if (step->kind == STEP_ROW_PASS)
        row_pass_kernel(e, &w, &step->row_pass);
    else if (step->kind == STEP_REPACK)
        repack_kernel(e, &w, &step->repack);
    else if (step->kind == STEP_SORT)
        sort_kernel(e, &w, &step->sort);
    else
        combine_kernel(e, &w, &step->combine);
    pdl_release(e, w.overlap, PDL_AT_END);
}

static void emit_step(Emit *e, const Step *step, const Contract *contract, const Launch *launch)
{
    Entry entry;
    entry_open(e, &entry, contract, launch);
    (step->kind == STEP_GEMM || step->kind == STEP_SPLIT_REDUCE ? emit_gemm : emit_worker)(e, step,
                                                                                           &entry);
    entry_close(e);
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
    for (int i = 0; i < contract->launch_count; i++)
        emit_step(&e, &plan->steps[i], contract, &contract->launches[i]);
    return writer_finish(&e, err);
}
