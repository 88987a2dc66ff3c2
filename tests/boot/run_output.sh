# shellcheck shell=bash disable=SC2016
# hem_run's standard streams.
source "${srcdir:?}/tests/boot/common.sh"
need script

# Each line is written in pieces while the other ranks write theirs.
ranks 4 bash -c 'for _ in {1..300}; do
    for _ in {1..5}; do printf $PMI_RANK; printf e$PMI_RANK >&2; done; echo; echo >&2
done' >"$tmp/out" 2>"$tmp/err"
assert_equal "$(sort "$tmp/out" | uniq -c | xargs)" "300 00000 300 11111 300 22222 300 33333"
assert_equal "$(grep -cxE '(e[0-3])\1{4}' "$tmp/err")" 1200

ranks 3 sh -c 'head -c 3000000 /dev/zero | tr "\0" $PMI_RANK; echo' >"$tmp/out"
assert_equal "$(tr -s 012 <"$tmp/out" | sort | xargs) $(wc -c <"$tmp/out")" "0 1 2 9000003"
assert_equal "$(ranks 1 head -c 70000000 /dev/zero | wc -c)" 70000000

assert_ok ranks 3 printf unfinished
assert_equal "$out" $'unfinished\nunfinished\nunfinished'
ranks 1 cat "$BASH" | cmp - "$BASH"
assert_equal "$(ranks 1 sh -c 'echo 1; echo 2 >&2; echo 3' 2>&1 | xargs)" "1 2 3"

assert_ok ranks 3 sh -c '[ $PMI_RANK != 0 ] || sleep 0.05; echo "$PMI_RANK:$(cat)"' <<<input
assert_equal "$(sort <<<"$out" | xargs)" "0:input 1: 2:"
ranks 2 "$steps" bytes=8 <&- >&- 2>&-

assert_status 141 bash -o pipefail -c 'env --default-signal=PIPE ./hem_run -n 2 yes | head -n 1'
assert_fails sh -c './hem_run -n 1 echo lost >/dev/full'
assert_contains "$err" "output was lost: No space left"
assert_fails bash -c 'ulimit -f 64; ./hem_run -n 1 head -c 100000 /dev/zero >"$tmp/long"'
assert_contains "$err" "output was lost: File too large"

assert_ok ranks 1 sh -c '[ ! -t 1 ] && [ ! -t 2 ]'

# On a terminal a progress line shows before it ends, and Ctrl-C reaches even a rank that has
# left the terminal's process group.
cat >"$tmp/rank" <<'END'
[[ $PMI_RANK == 1 && $# == 0 ]] && exec setsid bash "$0" detached
trap 'echo interrupted; left=10' INT
[[ -t 1 && -t 2 ]] && printf '\r50%%' >&2
for ((left = 2000; left > 0; left--)); do sleep 0.01; done
END
shown() {
    [[ $(grep -sc $'\r50%' "$tmp/screen") == 2 ]]
}
{ eventually shown && printf '\3'; } | limited env --default-signal=INT SHELL=/bin/sh \
    script -qec 'exec ./hem_run -n 2 bash "$tmp/rank"' /dev/null >"$tmp/screen"
assert_equal "$(grep -c interrupted "$tmp/screen")" 2
