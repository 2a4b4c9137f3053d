libcheck_la_SOURCES += \
    src/bench/activation.c src/bench/activation.h \
    src/bench/assembly.c src/bench/assembly.h \
    src/bench/bench.c src/bench/bench.h \
    src/bench/cases.c src/bench/cases.h \
    src/bench/cublaslt_api.h \
    src/bench/gpu.c src/bench/gpu.h \
    src/bench/case_group.c src/bench/case_group.h \
    src/bench/latency.c src/bench/latency.h \
    src/bench/peer.c src/bench/peer.h \
    src/bench/process.c src/bench/process.h \
    src/bench/race.c src/bench/race.h \
    src/bench/routing.c src/bench/routing.h \
    src/bench/tuning.c src/bench/tuning.h \
    src/bench/verify.c src/bench/verify.h \
    src/bench/workload.c src/bench/workload.h

sm100emit_SOURCES += \
    src/cli/bench.c \
    src/cli/bench_json.c \
    src/cli/bench_report.h \
    src/cli/bench_session.c src/cli/bench_session.h \
    src/cli/bench_table.c \
    src/cli/tune.c

EXTRA_DIST += src/bench/any_shape.py src/bench/draw_shapes.py src/bench/int4_peers.py \
    src/bench/report.py src/bench/torch_peers.py src/bench/shapes

model_sources = \
    src/bench/model/fit.c src/bench/model/fit.h \
    src/bench/model/timings.c src/bench/model/timings.h
check_PROGRAMS += cost_model
cost_model_SOURCES = src/bench/model/main.c $(model_sources)
EXTRA_DIST += src/bench/model/collect.py src/bench/model/timings.txt
