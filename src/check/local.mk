## Appends to libcheck_la_SOURCES, and its commands to sm100emit_SOURCES.
libcheck_la_SOURCES += \
    src/check/array.c src/check/array.h \
    src/check/case.c src/check/case.h \
    src/check/estimate.c src/check/estimate.h \
    src/check/flatmm.c \
    src/check/gemm.c \
    src/check/inputs.c \
    src/check/kind.h \
    src/check/layer.c \
    src/check/number.c src/check/number.h \
    src/check/parallel.c src/check/parallel.h \
    src/check/product.c src/check/product.h \
    src/check/random.h \
    src/check/rows.c src/check/rows.h \
    src/check/rowwise.c \
    src/check/bf12.c \
    src/check/bf12.h \
    src/check/packing.c \
    src/check/sample.c src/check/sample.h \
    src/check/subject.c src/check/subject.h \
    src/check/trial.c src/check/trial.h \
    src/check/verdict.c src/check/verdict.h
sm100emit_SOURCES += src/cli/check.c
