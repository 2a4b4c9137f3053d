c_tests += tests/plan/automatic tests/plan/refusals tests/plan/small_m
EXTRA_DIST += tests/plan/planned.h
