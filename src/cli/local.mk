sm100emit_SOURCES += \
    src/cli/cli.h \
    src/cli/files.c \
    src/cli/main.c \
    src/cli/options.c
