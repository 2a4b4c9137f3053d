#!/usr/bin/env bash
# ptxas takes each golden file without a spill, a warning or a note on performance: the oldest that
# doc/api.md promises for its target, 12.8, and the one on the PATH. ./dev installs ptxas-VERSION.
# shellcheck source=tests/golden/golden.sh
. "$(dirname "$0")/golden.sh"

target_of() {
    awk '$1 == ".target" { print $2; exit }' "$1"
}

oldest_for() {
    case $(target_of "$1") in
    sm_100a | sm_120) echo 12.8 ;;
    sm_100f | sm_103a | sm_121) echo 12.9 ;;
    *) grep -qE '^ *mma\.sync.*\.e[45]m[23]' "$1" && echo 12.4 || echo 12.0 ;;
    esac
}

assembles_cleanly() {
    local log
    log=$("$1" -v -arch "$(target_of "$2")" "$2" -o "$tmp/cubin" 2>&1) || { echo "$log" && return 1; }
    grep -q 'spill stores' <<<"$log" &&
        ! grep -iE '[1-9][0-9]* bytes (spill|stack)|C75[0-9]{2}|performance|warning' <<<"$log"
}

# Told the version, the planner changes only the kernels that it could not read.
assembles_under() {
    sm100emit --config "$2.cfg" "cuda_version=$1" -o "$tmp/old.ptx" &&
        assembles_cleanly "ptxas-$1" "$tmp/old.ptx"
}

assemble() {
    local oldest version
    ok "$1" assembles_cleanly ptxas "$1.ptx"
    oldest=$(oldest_for "$1.ptx")
    for version in $(printf '%s\n' "$oldest" 12.8 | sort -u | sed -n "/$oldest/,\$p"); do
        if command -v "ptxas-$version" >/dev/null; then
            ok "$1, under $version" assembles_under "$version" "$1"
        else
            skip "there is no ptxas-$version on the PATH"
        fi
    done
}

command -v ptxas >/dev/null || skip_all "there is no ptxas on the PATH"

# sm_100a names an MMA's scales by their number, and other producers by their block.
spellings_agree() {
    sm100emit "scaling=$1" mma_shape="128x128x$2" -o "$tmp/counted.ptx"
    sed "s/scale_vec::.X/$3/; s/^.version .*/.version 8.8/" "$tmp/counted.ptx" >"$tmp/block.ptx"
    sed -i 's/^.version .*/.version 8.8/' "$tmp/counted.ptx"
    grep -q scale_vec "$tmp/counted.ptx" &&
        ptxas -arch sm_100a "$tmp/counted.ptx" -o "$tmp/counted.cubin" &&
        ptxas -arch sm_100a "$tmp/block.ptx" -o "$tmp/block.cubin" &&
        cmp "$tmp/counted.cubin" "$tmp/block.cubin"
}
ok "mxfp8's two spellings give one cubin" spellings_agree mxfp8 32 block32
ok "and so do mxfp4's" spellings_agree mxfp4 64 block32
ok "and nvfp4's" spellings_agree nvfp4 64 block16
each_golden assemble
