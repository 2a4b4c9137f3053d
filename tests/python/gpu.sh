#!/bin/bash
# The Python tests on a GPU. Arguments go to pytest.
# shellcheck source=tests/python/pytest.sh
. "$(dirname "$0")/pytest.sh"

SM100EMIT_DRIVER=gpu sm100emit explain target=native >/dev/null 2>&1 || skip_all "there is no GPU"
SM100EMIT_DRIVER=gpu run_pytest "$@"
