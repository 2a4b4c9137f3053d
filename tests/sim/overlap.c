/* What a dependent launch may read before its wait, after other launches in the same stream. */
#include "tests/sim/harness.h"
#include "tests/tap.h"

#define WAIT "griddepcontrol.wait;"
#define TRIGGER "griddepcontrol.launch_dependents;"
#define WRITE(offset) "@%leader st.global.u8 [%data+" #offset "], 1;"
#define READ(offset) "ld.global.u32 %r0, [%data+" #offset "];"

/* Runs the bodies as dependent launches, and returns how many passed. */
static int run_chain(const char *const *bodies)
{
    static _Alignas(16) uint8_t data[64];
    Overlap overlap = {0};
    Setup setup = {.threads = 32,
                   .cluster = 1,
                   .grid = 1,
                   .dependent = true,
                   .data = {data, sizeof data, NULL},
                   .overlap = &overlap};
    Report report;
    int passed = 0;
    while (bodies[passed] && harness_run(&setup, bodies[passed], &report) == FAULT_NONE)
        passed++;
    machine_forget_overlap(&overlap);
    return bodies[passed] && !strstr(report.text, "before griddepcontrol.wait") ? -1 : passed;
}

#define CHAIN(...) run_chain((const char *[]){__VA_ARGS__, NULL})

int main(void)
{
    is_int(CHAIN(READ(0)), 0, "a lone launch may read nothing");
    is_int(CHAIN(WAIT TRIGGER WRITE(17), READ(0) READ(32)), 2,
           "after a launch that waits first, what it did not write is settled");
    is_int(CHAIN(WAIT WRITE(17), READ(0)), 2, "an exit after the wait does as well as a trigger");
    is_int(CHAIN(WAIT TRIGGER WRITE(17), READ(16)), 1, "what it wrote is not settled");
    is_int(CHAIN(WAIT TRIGGER, WRITE(0)), 1, "nothing may be written early");
    is_int(CHAIN(TRIGGER WAIT, READ(0)), 1, "a launch that triggers first settles nothing");
    is_int(CHAIN(WAIT WRITE(0), TRIGGER WAIT WRITE(16), READ(32), READ(0)), 3,
           "writes stay in flight past launches that trigger first");
    is_int(CHAIN(WAIT WRITE(0), WAIT WRITE(16), READ(0)), 3, "a later wait settles them");
    return done_testing();
}
