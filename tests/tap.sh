# shellcheck shell=bash
# The Test Anything Protocol for bash tests, which begin:
#
#   # shellcheck source=tests/tap.sh
#   . "$(dirname "$0")/../tap.sh"
#
# It sets $top_srcdir, $top_builddir and an empty folder $tmp, and puts sm100emit on the PATH.

set -u
top_srcdir=${top_srcdir:-$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)}
top_builddir=${top_builddir:-$top_srcdir/build}
PATH=$top_builddir:$PATH
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
tap_count=0 tap_failures=0

diag() {
    printf '%s\n' "$@" | sed 's/^/# /'
}

# ok NAME COMMAND...: passes if the command does, and shows its output if not.
ok() {
    local name=$1 output
    shift
    tap_count=$((tap_count + 1))
    if output=$("$@" 2>&1); then
        echo "ok $tap_count - $name"
    else
        echo "not ok $tap_count - $name"
        tap_failures=$((tap_failures + 1))
        diag "$output"
        return 1
    fi
}

# is NAME GOT WANT
is() {
    ok "$1" test "$2" = "$3" || { diag " got: $2" "want: $3" && false; }
}

# has NAME TEXT PART
has() {
    ok "$1" test "${2/"$3"/}" != "$2" || { diag "  got: $2" "lacks: $3" && false; }
}

# run COMMAND...: sets $status, $stdout and $stderr.
# shellcheck disable=SC2034
run() {
    status=0
    stdout=$("$@" 2>"$tmp/stderr") || status=$?
    stderr=$(<"$tmp/stderr")
}

# skip WHY
skip() {
    tap_count=$((tap_count + 1))
    echo "ok $tap_count # SKIP $1"
}

# skip_all WHY
skip_all() {
    echo "1..0 # SKIP $1"
    exit 0
}

# The last command of a test.
done_testing() {
    echo "1..$tap_count"
    [ "$tap_failures" = 0 ]
}
