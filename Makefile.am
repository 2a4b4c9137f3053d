## Each folder's local.mk appends its files, named from the top folder, to these:
##
##   libinternal_la_SOURCES   all of libsm100emit; it may call libc only, so not libm
##   libcheck_la_SOURCES      the host reference and the benchmark, for the program and the tests
##   libsim_la_SOURCES        the simulator
##   sm100emit_SOURCES        the commands
##   c_tests                  TAP programs: tests/x/y is built from tests/x/y.c and links the
##                            first two libraries
##   script_tests             TAP scripts: NAME.sh or NAME.py, executable
##   late_tests               scripts that start last, since they reuse what an earlier one caches
##   check_PROGRAMS, EXTRA_DIST, CLEANFILES

ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -I$(srcdir)/include
## Without contraction, every compiler rounds the reference and the simulator alike.
AM_CFLAGS = -std=c11 -Wall -Wextra $(WERROR) -fvisibility=hidden -ffp-contract=off
## Compile each file once: the static library below takes the position-independent objects.
AM_LIBTOOLFLAGS = --tag=disable-static

noinst_LTLIBRARIES = libinternal.la libcheck.la libsim.la
libinternal_la_SOURCES =
libinternal_la_LIBADD = -ldl -lpthread
libcheck_la_SOURCES =
libcheck_la_LIBADD = -lm
libsim_la_SOURCES =
libsim_la_LIBADD = -lm -lpthread

include_HEADERS = include/sm100emit.h
lib_LTLIBRARIES = libsm100emit.la libsm100emit-sim.la
libsm100emit_la_SOURCES =
libsm100emit_la_LIBADD = libinternal.la
libsm100emit_la_LDFLAGS = -version-info 1:0:1 -shared
libsm100emit_sim_la_SOURCES =
libsm100emit_sim_la_LIBADD = libsim.la
libsm100emit_sim_la_LDFLAGS = -module -avoid-version -shared

## An archive would offer the hidden names too, so it holds one object, in which they are local.
lib_LIBRARIES = libsm100emit.a
libsm100emit_a_SOURCES =
libsm100emit_a_LIBADD = libsm100emit.o
libsm100emit.o: libinternal.la
	$(AM_V_GEN)$(LD) -r --whole-archive .libs/libinternal.a -o $@.new && \
	    $(OBJCOPY) --localize-hidden $@.new && mv $@.new $@

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = sm100emit.pc

## dlopen finds the simulator beside the program, or where it is installed. The old tag, RPATH,
## also holds when a sanitizer makes the call.
search_path = -Wl,--disable-new-dtags -Wl,-rpath,
bin_PROGRAMS = sm100emit
sm100emit_SOURCES =
sm100emit_LDFLAGS = $(search_path)'$$ORIGIN:$(libdir)'
AM_LDFLAGS = $(search_path)'$$ORIGIN/../..'
LDADD = libcheck.la libinternal.la

noinst_DATA = libsm100emit-sim.so
libsm100emit-sim.so: libsm100emit-sim.la
	$(AM_V_GEN)cp -f .libs/$@ $@.new && mv -f $@.new $@

c_tests =
script_tests =
check_PROGRAMS = $(c_tests)
late_tests =
TESTS = $(script_tests) $(c_tests) $(late_tests)
AM_TESTS_ENVIRONMENT = export top_srcdir='$(abs_srcdir)' top_builddir='$(abs_builddir)' CC='$(CC)';
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(srcdir)/build-aux/tap-driver.sh

EXTRA_DIST = $(script_tests) $(late_tests) tests/tap.h tests/tap.py tests/tap.sh \
    .clang-format .clang-tidy CHANGELOG.md LICENSE README.md dev doc pyproject.toml
CLEANFILES = $(noinst_DATA) libsm100emit.o

include src/base/local.mk
include src/config/local.mk
include src/plan/local.mk
include emit/local.mk
include src/runtime/local.mk
include src/api/local.mk
include src/check/local.mk
include src/bench/local.mk
include src/sim/local.mk
include src/sim/driver/local.mk
include src/sim/tensor_core5/local.mk
include src/cli/local.mk
include doc/local.mk

## The slowest tests start first.
include tests/witness/local.mk
include src/python/local.mk
include tests/config/local.mk
include tests/cli/local.mk
include tests/golden/local.mk
include tests/plan/local.mk
include tests/emit/local.mk
include tests/layout/local.mk
include tests/sm100/local.mk
include tests/runtime/local.mk
include tests/check/local.mk
include tests/property/local.mk
include tests/fingerprint/local.mk
include tests/moe/local.mk
include tests/bench/local.mk
include tests/sim/local.mk
include tests/sim_driver/local.mk
include tests/mutants/local.mk
include tests/python/local.mk
