#!/bin/bash
# The Python tests on CPU tensors, through the simulator. Arguments go to pytest.
# shellcheck source=tests/python/pytest.sh
. "$(dirname "$0")/pytest.sh"

SM100EMIT_DRIVER=sim run_pytest "$@"
