#!/usr/bin/env bash
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

"$top_builddir/tests/config/key_list" >"$tmp/keys.md"
sed '1,/make refresh-doc/d' "$top_srcdir/doc/config.md" >"$tmp/documented.md"
ok "doc/config.md lists today's keys; if not, run make refresh-doc" \
    diff -u "$tmp/documented.md" "$tmp/keys.md"
done_testing
