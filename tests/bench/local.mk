c_tests += tests/bench/cases tests/bench/tuning
script_tests += tests/bench/bench.sh tests/bench/peer.sh tests/bench/report.sh tests/bench/tune.sh
EXTRA_DIST += \
    tests/bench/common.sh \
    tests/bench/cublaslt_declarations.c \
    tests/bench/cublaslt_mock.c
