python_files = \
	src/python/sm100emit/__init__.py \
	src/python/sm100emit/__main__.py \
	src/python/sm100emit/_background.py \
	src/python/sm100emit/_bf12.py \
	src/python/sm100emit/_call.py \
	src/python/sm100emit/_checkpoints.py \
	src/python/sm100emit/_codes.py \
	src/python/sm100emit/_forwards.py \
	src/python/sm100emit/_gradients.py \
	src/python/sm100emit/_held.py \
	src/python/sm100emit/_jobs.py \
	src/python/sm100emit/_native.pyi \
	src/python/sm100emit/_op.py \
	src/python/sm100emit/_ops.py \
	src/python/sm100emit/_pack.py \
	src/python/sm100emit/_packed.py \
	src/python/sm100emit/_packed_jobs.py \
	src/python/sm100emit/_packed_ops.py \
	src/python/sm100emit/_patch.py \
	src/python/sm100emit/_quantize.py \
	src/python/sm100emit/_schemes.py \
	src/python/sm100emit/_sharding.py \
	src/python/sm100emit/_simulator.py \
	src/python/sm100emit/_stock.py \
	src/python/sm100emit/_text.py \
	src/python/sm100emit/_warm_up.py \
	src/python/sm100emit/py.typed
EXTRA_DIST += $(python_files) src/python/sm100emit/_native.c setup.py MANIFEST.in

## The package as a wheel would install it, in python/ of the build tree. Tests use it from there.
python_include = $$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')
python-package: libsm100emit.la libsm100emit-sim.so sm100emit$(EXEEXT)
	$(AM_V_GEN)rm -rf python && $(MKDIR_P) python/sm100emit
	$(AM_V_at)cp $(python_files:%=$(srcdir)/%) .libs/libsm100emit.so.0 libsm100emit-sim.so \
		sm100emit$(EXEEXT) python/sm100emit
	$(AM_V_at)test ! -f "$(python_include)/Python.h" || \
		$(CC) $(AM_CFLAGS) $(CFLAGS) -I$(srcdir)/include -I"$(python_include)" -shared -fPIC \
		$(srcdir)/src/python/sm100emit/_native.c .libs/libsm100emit.so.0 -Wl,-rpath,'$$ORIGIN' \
		-o python/sm100emit/_native.abi3.so
.PHONY: python-package
check_DATA = python-package

mostlyclean-local:
	rm -rf python
