c_tests += tests/moe/kernels tests/moe/plans
script_tests += tests/moe/gpu.sh
