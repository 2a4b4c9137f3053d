#!/usr/bin/env bash
# The kinds that are made of several kernels, on the GPU.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

sm100emit explain target=native >/dev/null 2>&1 || skip_all "there is no GPU"
"$top_builddir/tests/moe/kernels" gpu
