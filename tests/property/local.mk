draw_sources = \
    tests/property/choices.c \
    tests/property/draw.c tests/property/draw.h \
    tests/property/layers.c
check_PROGRAMS += tests/property/random
tests_property_random_SOURCES = \
    $(draw_sources) \
    src/cli/options.c \
    tests/property/main.c \
    tests/property/modes.c tests/property/modes.h \
    tests/property/pool.c tests/property/pool.h \
    tests/property/shrink.c
script_tests += tests/property/sample.sh
