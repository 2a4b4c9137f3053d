#!/usr/bin/env bash
# Prints the man page, which is made of the help texts. Run it in the build folder.
set -euo pipefail

section() {
    printf '.SH %s\n.nf\n' "$1"
    ./sm100emit "${@:2}" --help | sed 's/\\/\\e/g; s/-/\\-/g; s/^/\\\&/'
    echo .fi
}

cat <<END
.TH SM100EMIT 1 "" "$(./sm100emit --version)"
.SH NAME
sm100emit \\- write, check and time GEMM kernels as PTX
END
section DESCRIPTION
for command in explain check bench tune sim; do
    section "${command^^}" "$command"
done
cat <<'END'
.SH ENVIRONMENT
.TP
.B PTXAS
The assembler to run, in place of ptxas from the PATH.
.SH SEE ALSO
.BR ptxas (1),
and the manual in the doc folder of the source.
END
