sm100emit_SOURCES += src/cli/diff.c src/cli/diff.h src/cli/emit.c src/cli/main.c src/cli/options.c

## Tests call these too.
libcheck_la_SOURCES += src/cli/cli.h src/cli/files.c src/cli/ptxas.c src/cli/ptxas.h
