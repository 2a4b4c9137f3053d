check_LTLIBRARIES = tests/runtime/librig.la
tests_runtime_librig_la_SOURCES = \
	tests/runtime/idle_driver.c tests/runtime/idle_driver.h \
	tests/runtime/kinds.c tests/runtime/kinds.h \
	tests/runtime/rig.c tests/runtime/rig.h \
	tests/runtime/soak.c
with_rig = tests/runtime/librig.la libinternal.la

c_tests += tests/runtime/arguments tests/runtime/faults tests/runtime/gpu \
	tests/runtime/loading tests/runtime/simulated tests/runtime/threads
check_PROGRAMS += tests/runtime/host_cost
script_tests += tests/runtime/declarations.sh tests/runtime/installed.sh tests/runtime/races.sh

tests_runtime_arguments_LDADD = $(with_rig)
tests_runtime_faults_LDADD = $(with_rig)
tests_runtime_faults_LDFLAGS = $(AM_LDFLAGS) \
	-Wl,--wrap=malloc,--wrap=reallocarray,--wrap=aligned_alloc,--wrap=calloc,--wrap=realloc,--wrap=free
tests_runtime_gpu_LDADD = $(with_rig)
tests_runtime_host_cost_LDADD = $(with_rig)
tests_runtime_loading_LDADD = $(with_rig)
tests_runtime_simulated_LDADD = $(with_rig)
tests_runtime_threads_LDADD = $(with_rig)
