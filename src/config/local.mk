libinternal_la_SOURCES += \
	src/config/config.c \
	src/config/config.h \
	src/config/field.c \
	src/config/field.h \
	src/config/fields.h \
	src/config/format.c \
	src/config/format.h \
	src/config/reader.c \
	src/config/reader.h \
	src/config/span.c \
	src/config/span.h \
	src/config/table.c \
	src/config/table.h \
	src/config/types.h \
	src/config/value.c \
	src/config/value.h \
	src/config/write.c \
	src/config/write.h
