#!/bin/bash
# A wheel built from a git URL, installed into a fresh environment and used outside the checkout.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

[ -n "${TEST_INSTALL:-}" ] || skip_all "it builds everything again; set TEST_INSTALL=1"
cd "$tmp" || exit
outer=$(command -v python3)
python3 -m venv fresh
PATH=$tmp/fresh/bin:$PATH

ok "pip builds a wheel from a git URL" pip wheel -q "git+file://$top_srcdir"
ok "it is one wheel for Python 3.10 and later" ls sm100emit-*-cp310-abi3-*.whl
ok "it installs with nothing else" pip install -q --no-index sm100emit-*.whl
is "the command is the wheel's" "$(command -v sm100emit)" "$tmp/fresh/bin/sm100emit"
is "it emits what the module does" "$(sm100emit target=sm_90a)" \
    "$(python -c 'import sm100emit; print(sm100emit.emit(target="sm_90a"))')"
ok "and checks a kernel in the simulator" sm100emit check --device sim --shape 40x72x64

if "$outer" -c 'import torch' 2>/dev/null; then
    is "its ops run under another environment's PyTorch" \
        "$(PYTHONPATH=$(echo fresh/lib/*/site-packages) SM100EMIT_DRIVER=sim "$outer" -c '
import sm100emit, torch
ones = torch.ones(8, 64, dtype=torch.bfloat16)
print(sm100emit.linear(ones, ones).sum().item())')" 4096.0
else
    skip "PyTorch is not installed"
fi

CC=no-such-compiler run pip wheel --no-cache-dir "git+file://$top_srcdir"
has "a build that lacks a tool says how to get it" "$stdout$stderr" "apt-get install build-essential"

done_testing
