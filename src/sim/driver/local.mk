libsim_la_SOURCES += \
    src/sim/driver/call.c \
    src/sim/driver/context.c \
    src/sim/driver/copy.c \
    src/sim/driver/device.c \
    src/sim/driver/driver.h \
    src/sim/driver/graph.c \
    src/sim/driver/launch.c \
    src/sim/driver/memory.c \
    src/sim/driver/module.c \
    src/sim/driver/object.c \
    src/sim/driver/stream.c \
    src/sim/driver/tensor_map.c

sm100emit_SOURCES += src/cli/sim.c src/cli/sim.h src/cli/sim_values.c
