script_tests += tests/python/gpu.sh tests/python/install.sh tests/python/simulated.sh
EXTRA_DIST += \
	tests/python/benchmark.py \
	tests/python/benchmark_ops.py \
	tests/python/benchmark_waits.py \
	tests/python/conftest.py \
	tests/python/models.py \
	tests/python/test_bf12.py \
	tests/python/test_checkpoints.py \
	tests/python/test_distributed.py \
	tests/python/test_linear.py \
	tests/python/test_ops.py \
	tests/python/test_packed.py \
	tests/python/test_patch.py \
	tests/python/test_patch_habits.py \
	tests/python/test_patch_packed.py \
	tests/python/test_text.py \
	tests/python/test_warm_up.py \
	tests/python/pytest.sh \
	doc/examples/tensor_parallel.py
