script_tests += tests/witness/witnesses.py
late_tests += tests/witness/loop_lengths.py
EXTRA_DIST += \
    tests/witness/blackwell_configs.txt \
    tests/witness/catalog.py \
    tests/witness/cutlass_gemm.cu \
    tests/witness/forms.py \
    tests/witness/from_cutlass.py \
    tests/witness/from_triton.py \
    tests/witness/generate.py \
    tests/witness/packages.py \
    tests/witness/problem.py \
    tests/witness/requirements.txt \
    tests/witness/triton_kernels.py
