#!/bin/bash
# The thread test again, with the whole library built under ThreadSanitizer.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

read -ra cc <<<"${CC:-cc}"
cc+=(-std=c11 -fsanitize=thread -pthread)
# The sanitizer needs a fixed layout of memory.
fixed=(setarch -R)

echo 'int main(void) {}' | "${cc[@]}" -x c - -o "$tmp/probe" 2>/dev/null
"${fixed[@]}" "$tmp/probe" 2>/dev/null || skip_all "ThreadSanitizer does not run here"

cd "$top_srcdir" || exit
shopt -s nullglob
ok "the library builds under ThreadSanitizer" \
    "${cc[@]}" -D_GNU_SOURCE -DPACKAGE_VERSION='"0"' -I. -Iinclude -I"$top_builddir" \
    src/{base,config,plan,runtime,api}/{,*/}*.c emit/{,*/}*.c tests/runtime/{threads,idle_driver}.c \
    -ldl -o "$tmp/threads"
ok "16 threads have no race" "${fixed[@]}" "$tmp/threads"

done_testing
