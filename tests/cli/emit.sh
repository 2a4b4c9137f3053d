#!/usr/bin/env bash
# The emitting command and explain, as a user meets them.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"
cd "$tmp" || exit 1

# refuses NAME STATUS MESSAGE ARGUMENT...: with nothing on the standard output.
refuses() {
    run sm100emit "${@:4}"
    has "$1" "$status, '${stdout:0:40}': $stderr" "$2, '': $3"
}

printf '\xef\xbb\xbftarget: sm_90a\r\nepilogue = relu\r\n' >cfg.txt
printf 'target = sm_90a\n\nmma_shpae = 64x64x16\n' >typo.txt
relu=$(sm100emit --config cfg.txt)
plain=$(sm100emit target=sm_90a)

has "a config gives PTX" "$relu" ".target sm_90a"
ok "whose epilogue matters" test "$relu" != "$plain"
ok "- is the standard input" test "$(sm100emit --config - <cfg.txt)" = "$relu"
ok "a word overrides the file, even from before it" \
    test "$(sm100emit epilogue=none --config cfg.txt)" = "$plain"

refuses "a typo" 2 "typo.txt:3: mma_shpae: unknown key; did you mean mma_shape?" --config typo.txt
refuses "a bad word" 2 "sm100emit: cta_group: cannot be '3'" cta_group=3
refuses "a repeated word" 2 "sm100emit: N: N is set twice" N=8 n=16
refuses "a choice that the target lacks" 2 "sm100emit: mma_shape: " target=sm_90a mma_shape=64x12x16
refuses "a file without --config" 2 "sm100emit: 'cfg.txt' is not a key=value word" cfg.txt
refuses "a missing file" 2 "sm100emit: cannot read none.txt: No such file" --config none.txt
refuses "a folder" 2 "sm100emit: cannot read .: Is a directory" --config .
refuses "an endless file" 2 "sm100emit: /dev/zero is larger than the limit" --config /dev/zero
refuses "two configs" 2 "sm100emit: --config is given twice" --config cfg.txt --config cfg.txt
refuses "an unknown option" 2 "sm100emit: unknown option --fast" N=8 --fast
refuses "an option without its argument" 2 "sm100emit: -o needs an argument" -o
CUDA_VISIBLE_DEVICES='' refuses "native without a GPU" 3 "sm100emit: " target=native

mkdir out
(umask 027 && sm100emit --config cfg.txt -o out/k.ptx)
ok "-o writes the same text" test "$(<out/k.ptx)" = "$relu"
is "under the umask" "$(stat -c %a out/k.ptx)" 640
run sm100emit --config typo.txt -o out/k.ptx
ok "a refusal leaves the old file" test "$(<out/k.ptx)" = "$relu"
(trap '' XFSZ && ulimit -f 1 && sm100emit target=sm_90a -o out/k.ptx 2>/dev/null)
ok "and so does a write that fails halfway" test "$?, $(<out/k.ptx)" = "2, $relu"
is "with no draft beside it" "$(ls -A out)" k.ptx
ln -s out/k.ptx link.ptx
sm100emit target=sm_90a -o link.ptx
ok "-o follows a link" test "$(<out/k.ptx)" = "$plain"
ln -s cfg.txt same.txt
refuses "an output that is the config" 2 "sm100emit: same.txt is an input" --config cfg.txt -o same.txt
# shellcheck disable=SC2094
refuses "or the standard input" 2 "sm100emit: cfg.txt is an input" --config - -o cfg.txt <cfg.txt
refuses "or a table" 2 "sm100emit: cfg.txt is an input" --table cfg.txt -o cfg.txt
refuses "or a shapes file" 2 "sm100emit: cfg.txt is an input" bench --shapes cfg.txt -o cfg.txt
refuses "or the simulated PTX" 2 "sm100emit: out/k.ptx is an input" \
    sim out/k.ptx --buffer y=4 --save y=out/k.ptx
ok "which are left as they were" test "$(sm100emit --config cfg.txt)" = "$relu"
refuses "a missing folder" 2 "sm100emit: cannot write no/k.ptx" --config cfg.txt -o no/k.ptx
sm100emit --config cfg.txt >/dev/full 2>/dev/null
is "a full standard output is a failure" $? 2

PTXAS=$tmp/none refuses "--cubin without ptxas" 3 "sm100emit: cannot run" --config cfg.txt --cubin
PTXAS=false refuses "a ptxas that fails" 1 "sm100emit: ptxas failed" --config cfg.txt --cubin
if command -v ptxas >/dev/null; then
    sm100emit --config cfg.txt --cubin -o k.cubin
    is "--cubin gives an ELF file" "$(head -c 4 k.cubin)" $'\x7fELF'
    ok "with the kernel's code" grep -qF ".text.$(grep -oP '\.entry \K\w+' <<<"$relu")" k.cubin
else
    skip "there is no ptxas on the PATH"
fi

table=$'odd "name\n.cfg'
printf '[row]\nM=64\nM_end=128\nN=512\nK=256\nmma_shape=64x64x16\nnum_pipeline_stages=3\n' >"$table"
problem=(target=sm_90a N=512 K=256 --table "$table")
explained=$(sm100emit explain M=127 "${problem[@]}")
has "explain names the table's row" "$explained" 'odd "name?.cfg:1'
ok "and shows its choice" grep -qE '^num_pipeline_stages *= 3\b' <<<"$explained"
ok "which needs the table no more" \
    test "$(sm100emit --config - <<<"$explained")" = "$(sm100emit M=127 "${problem[@]}")"
is "a miss goes to the planner" "$(sm100emit explain M=128 "${problem[@]}" | grep -c 'cfg:1')" 0

sm100emit M=127 "${problem[@]}" -o k.ptx
sm100emit explain --json M=127 "${problem[@]}" >k.json
ok "explain --json describes that kernel" python3 -c '
import json
plan = json.load(open("k.json"))
config = plan["config"]
assert (config["target"], config["N"], config["use_bias"]) == ("sm_90a", 512, False), config
assert config["num_pipeline_stages"] == 3 and len(config["mma_shape"]) == 3, config
assert "odd \"name?.cfg:1" in plan["origin"]
assert ".entry " + plan["launches"][0]["entry"] in open("k.ptx").read()'

cp "$top_builddir"/{sm100emit,libsm100emit-sim.so} .
ok "a copy of the program finds the simulator beside it" \
    ./sm100emit check target=sm_90a --device sim --shape 8x8x8
done_testing
