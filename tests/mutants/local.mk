script_tests += tests/mutants/mutants.py
EXTRA_DIST += tests/mutants/harmless.py tests/mutants/mutations.py
