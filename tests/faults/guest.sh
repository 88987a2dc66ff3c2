#!/usr/bin/env bash
# hem ends no process unasked, keeps off standard output, and leaves signals as they were.
source "${srcdir:?}/tests/faults/common.sh"

imports=$(nm --dynamic --undefined-only .libs/libhem.so | awk '{ sub(/@.*/, "", $2); print $2 }')
assert_ok grep -x ucp_worker_create <<<"$imports"
enders='_?_exit|_Exit|quick_exit|__assert.*|raise|v?errx?|error|pthread_exit|ucs_fatal.*'
assert_status 1 grep -xE "$enders|stdout|(__)?v?printf(_chk)?|puts|putchar|signal" <<<"$imports"

# Only HEM_ON_ERROR may.
assert_equal "$(nm --print-file-name .libs/libinternal.a | grep -E ' U (exit|abort)$' |
    grep -v on_error)" ''

# With these, the user would have asked for UCX's own ways.
unset UCX_HANDLE_ERRORS UCX_DEBUG_SIGNO UCX_LOG_FILE

# quietly LANE [ARGUMENT]
quietly() {
    assert_ok on_lane "$1" ranks 3 tests/faults/guest "$tmp/stdout" "${@:2}"
    assert_equal "$(<"$tmp/stdout")" ""
    [[ ${UCX_LOG_LEVEL:-} ]] || assert_equal "$out" ""
}

debugging() {
    UCX_LOG_LEVEL=debug quietly "$@" >/dev/null
    assert_contains "$err" "UCX DEBUG"
}

stalling() {
    HEM_STALL_WARNING=100ms HEM_NONSENSE=1 quietly "$@"
    assert_contains "$err" "hem, rank 0: HEM_NONSENSE is ignored"
    assert_contains "$err" "hem, rank 2: rank 2 has waited"
}

for lane in shared tcp; do
    aside debugging $lane
    aside stalling $lane exit
    aside quietly $lane handler
done
HEM_PROGRESS_THREAD=1 aside quietly shared handler
all_passed
