sm100emit_SOURCES += src/cli/main.c
