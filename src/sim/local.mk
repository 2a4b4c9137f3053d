libsim_la_SOURCES += \
    src/sim/core/clock.c src/sim/core/clock.h src/sim/core/cluster.c src/sim/core/core.h \
    src/sim/core/machine.c src/sim/core/memory.c src/sim/core/memory.h src/sim/core/order.c \
    src/sim/core/overlap.c src/sim/core/overlap.h src/sim/core/report.c src/sim/core/run.h \
    src/sim/core/shadow.c src/sim/core/shadow.h src/sim/core/warp.c src/sim/families.c \
    src/sim/heap.c src/sim/heap.h src/sim/isa/alu.c src/sim/isa/alu.h src/sim/isa/barrier.c \
    src/sim/isa/box.c src/sim/isa/box.h src/sim/isa/bulk.c src/sim/isa/collective.c \
    src/sim/isa/compare.c src/sim/isa/control.c src/sim/isa/convert.c src/sim/isa/copy.c \
    src/sim/isa/families.h src/sim/isa/fence.c src/sim/isa/groups.h src/sim/isa/integer.c \
    src/sim/isa/load_store.c src/sim/isa/logic.c src/sim/isa/matrix.c src/sim/isa/matrix.h \
    src/sim/isa/mbarrier.c src/sim/isa/mbarrier.h src/sim/isa/mma.c src/sim/isa/move.c \
    src/sim/isa/real.c src/sim/isa/reduction.c src/sim/isa/reduction.h src/sim/isa/wgmma.c \
    src/sim/machine.h src/sim/number.c src/sim/number.h src/sim/parse/body.c \
    src/sim/parse/decode.c src/sim/parse/decode.h src/sim/parse/lexer.c src/sim/parse/lexer.h \
    src/sim/parse/module.c src/sim/parse/operand.c src/sim/parse/parser.h src/sim/parse/symbols.c \
    src/sim/program.h src/sim/sim.h
