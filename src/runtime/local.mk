libinternal_la_SOURCES += \
	src/runtime/cuda_constants.h \
	src/runtime/cuda_types.h \
	src/runtime/driver.c \
	src/runtime/driver.h
