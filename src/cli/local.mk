sm100emit_SOURCES += \
    src/cli/cli.h \
    src/cli/emit.c \
    src/cli/files.c \
    src/cli/main.c \
    src/cli/options.c \
    src/cli/ptxas.c src/cli/ptxas.h
