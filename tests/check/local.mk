c_tests += tests/check/number tests/check/reference
EXTRA_DIST += tests/check/support.h
