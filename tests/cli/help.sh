#!/usr/bin/env bash
# The help texts, and the pages that are made from them.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"
cd "$top_builddir" || exit 1

for command in '' explain check bench tune sim; do
    run sm100emit ${command:+"$command"} --help
    has "sm100emit $command --help" "$status $stdout" "0 Usage: sm100emit $command"
    has "is in the man page" "$(<sm100emit.1)" "Usage: sm100emit $command"
done
has "--help lists the keys" "$(sm100emit --help)" "store_path = tma or register"
ok "--version" grep -qE '^sm100emit [0-9]+\.[0-9]+\.[0-9]+$' <(sm100emit --version)

for page in doc/{commands,config}.md; do
    "$top_srcdir/doc/refresh.sh" "$top_srcdir/$page" >"$tmp/page"
    ok "$page is current; if not, run make refresh-doc" diff -u "$top_srcdir/$page" "$tmp/page"
done
done_testing
