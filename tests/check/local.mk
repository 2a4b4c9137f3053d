c_tests += \
    tests/check/activations \
    tests/check/code_points \
    tests/check/edges \
    tests/check/layers \
    tests/check/number \
    tests/check/reference \
    tests/check/rows
script_tests += tests/check/command.sh tests/check/gpu.sh tests/check/sabotage.sh
check_PROGRAMS += tests/check/large
EXTRA_DIST += tests/check/kernels.h tests/check/support.h
