# shellcheck shell=bash
source "${srcdir:?}/tests/lib.sh"

# A sanitizer's runtime must come first, and MPI leaves memory behind.
preload=(./hem_preload)
if [[ $CFLAGS == *-fsanitize=address* ]]; then
    export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}detect_leaks=0
    preload=(env "LD_PRELOAD=$($CC -print-file-name=libasan.so)" ./hem_preload)
fi

# on RANKS PROGRAM [ARGUMENT...]
on() {
    # shellcheck disable=SC2154 # the caller's
    HEM_REPORT=1 assert_ok limited "${launcher[@]}" -n "$1" "${preload[@]}" "${@:2}"
}

# assert_row CALL ON_HEM ON_MPI [REASONS]
assert_row() {
    assert_equal "$(grep "^hem_preload: $1 " <<<"$err" | tr -s ' ')" "hem_preload: $*"
}

# check_preload SUFFIX_OF_ITS_COMPILERS, with the array `launcher` set.
check_preload() {
    local program
    need "mpicc.$1" "mpifort.$1"
    for program in compare cases; do
        assert_ok "mpicc.$1" -std=c11 -D_GNU_SOURCE -O1 -pthread "$srcdir/tests/preload/$program.c" \
            -o "$tmp/$program"
    done
    assert_ok "mpifort.$1" -w "$srcdir/tests/preload/bindings.f90" -o "$tmp/bindings"

    on 2 "$tmp/compare"
    assert_equal "$(grep -cE '^hem_preload: MPI_\w+ +[1-9][0-9]+ +(0|[0-9]+  no data[^;]*)$' <<<"$err")" 16
    [[ ${TEST_EFFORT-} == brief ]] || on 3 "$tmp/compare"

    HEM_PROFILE=1 on 2 "$tmp/bindings"
    assert_matches "$err" 'rank 0: +2 +4 [-0-9. ]+ MPI_Allreduce'
    assert_equal "$(grep -c ' MPI_Finalize$' <<<"$err")" 1
    assert_row MPI_Allreduce 4 0
    for program in Barrier Bcast Scan; do
        assert_row MPI_$program 2 0
    done

    HEM_STALL_WARNING=0.2 on 2 "$tmp/cases" communicators progress left_to_mpi mixed_counts stall
    assert_row MPI_Allreduce 6004 2 the operator and datatype: 2
    assert_row MPI_Barrier 4 4 'one rank alone: 2; an intercommunicator: 2'
    assert_row MPI_Bcast 0 6 wrong arguments: 6
    assert_matches "$err" 'rank 0 has waited [0-9.]+ s in MPI_Allreduce for rank 1 '
    assert_matches "$err" 'rank 0 has waited [0-9.]+ s in MPI_Barrier for '

    HEM_CHECK=1 on 2 "$tmp/cases" in_the_gaps
    on 2 "$tmp/cases" threads
    assert_matches "$err" 'MPI_Allreduce +1[0-9]{3} '
    on 2 "$tmp/cases" mismatch
    assert_matches "$err" 'is in MPI_(Allreduce of 1 HEM_I32 by HEM_SUM|Barrier), but rank . in MPI_'

    HEM_PRELOAD_SKIP='scan, mpi_BARRIER;init' on 2 "$tmp/bindings"
    assert_row MPI_Allreduce 4 0
    assert_row MPI_Scan 0 2 HEM_PRELOAD_SKIP: 2
    assert_row MPI_Barrier 0 2 HEM_PRELOAD_SKIP: 2
    assert_equal "$(grep HEM_PRELOAD_SKIP <<<"$err" | grep -v '^hem_preload: MPI_' | cut -d, -f1)" \
        "hem_preload: HEM_PRELOAD_SKIP has 'init'"

    HEM_LANE=none on 2 "$tmp/cases" progress
    assert_equal "$(grep -c 'runs on its MPI alone, since hem cannot start: .*HEM_LANE' <<<"$err")" 1
    assert_row MPI_Barrier 0 2 hem was not running: 2

    [[ ${TEST_EFFORT-} == long ]] || return 0
    on 2 "$tmp/cases" too_many
    assert_row MPI_Allreduce 2044 16 all of hem\'s 1,023 teams were in use: 16
    limit=200 on 2 "$tmp/cases" huge
}
