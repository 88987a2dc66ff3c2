# shellcheck shell=bash disable=SC2016
source "${srcdir:?}/tests/lib.sh"

limit=20
steps=tests/boot/steps
export tmp steps

# eventually COMMAND...: repeats it until it succeeds.
eventually() {
    local deadline=$((SECONDS + limit))
    until "$@"; do
        ((SECONDS < deadline)) || fail "never true: $*"
        sleep 0.01
    done
}

# has_lines FILE COUNT
has_lines() {
    [[ -f $1 && $(wc -l <"$1") -ge $2 ]]
}

# assert_ranks N: the captured output is one line "RANK of N" from each rank.
assert_ranks() {
    assert_equal "$(sort -n <<<"$out")" "$(seq -f "%g of $1" 0 $(($1 - 1)))"
}

# check_launcher COMMAND...: what must hold under every launcher.
check_launcher() {
    assert_ok limited "$@" -n 3 "$steps" bytes=1 cause bystander bytes=256 bytes=257 fork thread=5000 rounds=50
    assert_ranks 3
    assert_ok limited "$@" -n 2 tests/boot/init
    assert_ranks 2

    # Rank 1 exits with status 0 before rank 0 has connected.
    rm -f "$tmp/early"
    assert_fails limited "$@" -n 2 sh -c '
        [ "$PMI_RANK$PMIX_RANK" = 1 ] && echo $$ >"$tmp/early" && exit
        until [ -s "$tmp/early" ] && ! grep -qs "^State:.[^Z]" /proc/$(cat "$tmp/early")/status; do
            sleep 0.01
        done
        sleep 0.1; exec $steps bytes=8'
    assert_matches "$err" "HEM_ERR_(PEER|BOOTSTRAP): "

    # A late rank is no fault. It comes only once the other has logged its wait.
    assert_ok limited "$@" -n 2 sh -c '
        [ "$PMI_RANK$PMIX_RANK" = 0 ] && exec $steps warning=0.6 bytes=8 2>"$tmp/warning"
        until grep -qs "rank 0: hem_init has waited" "$tmp/warning"; do sleep 0.02; done
        exec $steps bytes=8'
    assert_ranks 2
}

# state_is REGEX ID...: the state of each process, such as T for stopped, matches.
state_is() {
    local id
    for id in "${@:2}"; do
        grep -qs "^State:.$1" "/proc/$id/status" || return 1
    done
}

# need_pmix: sets mpirun to Open MPI's launcher, which speaks PMIx.
need_pmix() {
    need mpirun.openmpi
    grep -q -- -DHAVE_PMIX=1 Makefile || skip "hem was built without PMIx"
    # shellcheck disable=SC2034
    mpirun=(env TMPDIR="$tmp" mpirun.openmpi --allow-run-as-root --oversubscribe --stdin none
        --mca btl "self,vader" --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0)
}
