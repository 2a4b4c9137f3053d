libinternal_la_SOURCES += \
    src/base/error.c src/base/error.h \
    src/base/hash.c src/base/hash.h \
    src/base/math.h \
    src/base/text.c src/base/text.h
