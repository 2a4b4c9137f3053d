libinternal_la_SOURCES += \
	src/api/api.h \
	src/api/config.c \
	src/api/run.c \
	src/api/steps.c \
	src/api/warm_up.c
