c_tests += tests/sim/kernels tests/sim/products tests/sim/numbers tests/sim/overlap tests/sim/fuzz
tests_sim_overlap_LDADD = libsim.la
tests_sim_kernels_LDADD = libsim.la
tests_sim_products_LDADD = libsim.la
tests_sim_numbers_LDADD = libsim.la
tests_sim_fuzz_LDADD = libsim.la

EXTRA_DIST += tests/sim/harness.h tests/sim/cases.h tests/sim/cases
