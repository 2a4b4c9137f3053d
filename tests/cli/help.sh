#!/usr/bin/env bash
# Every command has a --help, and the manuals know each option in it.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

man_page=$(sed 's/\\-/-/g' "$top_srcdir/doc/sm100emit.1")

documents() {
    local option missing=()
    while read -r option; do
        grep -qwe "$option" <<<"$1" || missing+=("$option")
    done < <(grep -oP '^  (-., | {4})\K--[a-z-]+' <<<"$stdout")
    echo "missing: ${missing[*]}"
    [ ${#missing[@]} = 0 ]
}

for command in '' explain check bench tune sim; do
    run sm100emit ${command:+"$command"} --help
    has "sm100emit $command --help" "$status $stdout" "0 Usage: sm100emit $command"
    ok "doc/commands.md has its options" documents "$(<"$top_srcdir/doc/commands.md")"
    ok "and so has the man page" documents "$man_page"
done

has "--help lists the keys" "$(sm100emit --help)" "store_path = tma or register"
ok "--version" grep -qE '^sm100emit [0-9]+\.[0-9]+\.[0-9]+$' <(sm100emit --version)

cp "$top_builddir"/{sm100emit,libsm100emit-sim.so} "$tmp"
ok "a copy of the program finds the simulator beside it" \
    "$tmp/sm100emit" check target=sm_90a --device sim --shape 8x8x8
done_testing
