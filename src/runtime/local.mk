libinternal_la_SOURCES += \
	src/runtime/binding.c \
	src/runtime/binding.h \
	src/runtime/card.c \
	src/runtime/card.h \
	src/runtime/choose.c \
	src/runtime/choose.h \
	src/runtime/context.c \
	src/runtime/context.h \
	src/runtime/cuda_constants.h \
	src/runtime/cuda_types.h \
	src/runtime/dispatch.c \
	src/runtime/dispatch.h \
	src/runtime/driver.c \
	src/runtime/driver.h \
	src/runtime/formulas.c \
	src/runtime/formulas.h \
	src/runtime/grid.c \
	src/runtime/grid.h \
	src/runtime/kernel.c \
	src/runtime/kernel.h \
	src/runtime/launch.c \
	src/runtime/launch.h \
	src/runtime/memo.c \
	src/runtime/memo.h \
	src/runtime/overlap.c \
	src/runtime/overlap.h \
	src/runtime/problem.c \
	src/runtime/problem.h \
	src/runtime/store.c \
	src/runtime/store.h \
	src/runtime/tensor_map.c \
	src/runtime/tensor_map.h \
	src/runtime/trace.c \
	src/runtime/trace.h

## The library finds the simulator beside itself.
libsm100emit_la_LDFLAGS += $(search_path)'$$ORIGIN'
