## Appends to c_tests, script_tests and EXTRA_DIST.
