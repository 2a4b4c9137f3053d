# shellcheck shell=bash
# What the golden tests share.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

# each_golden FUNCTION: calls it in ptx_golden with the NAME of each NAME.cfg.
each_golden() {
    local config
    cd "$top_srcdir/ptx_golden" || exit 1
    for config in *.cfg; do
        "$1" "${config%.cfg}"
    done
    done_testing
}
