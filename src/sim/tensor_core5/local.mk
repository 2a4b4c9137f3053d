libsim_la_SOURCES += \
    src/sim/tensor_core5/census.c \
    src/sim/tensor_core5/family.c \
    src/sim/tensor_core5/launch_control.c \
    src/sim/tensor_core5/mma.c \
    src/sim/tensor_core5/mma_decode.c \
    src/sim/tensor_core5/pipe.c \
    src/sim/tensor_core5/tcgen05.h \
    src/sim/tensor_core5/tensor_memory.c \
    src/sim/tensor_core5/transfer.c
