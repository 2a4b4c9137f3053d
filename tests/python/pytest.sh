# shellcheck shell=bash
# Runs pytest on the package that `make python-package` puts in the build tree.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

[[ ${CC:-} != *-fsanitize* ]] || skip_all "Python cannot load a sanitized library"
[ -f "$top_builddir/python/sm100emit/_native.abi3.so" ] || skip_all "Python.h was missing"
for module in torch transformers accelerate pytest; do
    python3 -c "import importlib.util as it; exit(not it.find_spec('$module'))" ||
        skip_all "$module is not installed"
done

run_pytest() {
    PYTHONPATH=$top_builddir/python${PYTHONPATH:+:$PYTHONPATH} python3 -m pytest -q -p no:cacheprovider -p no:logging \
        -W ignore::DeprecationWarning --tb=short "$top_srcdir/tests/python" "$@"
}
