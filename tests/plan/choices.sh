#!/usr/bin/env bash
# Prints the file of choices, with each problem's kernel as it is chosen now.
set -euo pipefail

while IFS= read -r line; do
    problem=${line%% ->*}
    if [ "$problem" = "$line" ]; then
        echo "$line"
        continue
    fi
    read -ra words <<<"$problem"
    kernels=$(sm100emit target=sm_90a "${words[@]}" -o - |
        sed -n 's/^\.visible \.entry .*_\([0-9]*x[0-9]*x[0-9]*_.*\)_[0-9a-f]\{16\}($/\1/p' | uniq)
    printf '%-64s -> %s\n' "${words[*]}" "${kernels//$'\n'/, }"
done <"$1"
