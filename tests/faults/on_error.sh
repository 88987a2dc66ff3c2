#!/usr/bin/env bash
# HEM_ON_ERROR ends a program at its first failed call, and the other ranks learn why.
source "${srcdir:?}/tests/faults/common.sh"
ulimit -c 0
export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0

# ends STATUS TEXT ARGUMENT...: each rank has one line.
ends() {
    assert_status "$1" ranks 3 --keep-going tests/faults/careless "${@:3}"
    assert_equal "$out" ''
    assert_contains "$err" "hem_run: rank 1 failed first"
    assert_equal "$(grep -c '^hem[:,]' <<<"$err")" 3
    assert_contains "$(grep -v '^hem, rank [02]' <<<"$err")" "HEM_ERR_ARGUMENT: $2"
}

all_tell() {
    ends "$@"
    assert_equal "$(grep -cF "${2#*: }" <<<"$err")" 3
}

goes_on() {
    assert_ok ranks 3 tests/faults/careless "$@"
    assert_equal "$(uniq -c <<<"$out" | xargs)$err" '3 reached the end'
}

refused() {
    assert_fails ranks 2 --keep-going tests/faults/careless none
    assert_equal "$out" ''
    assert_equal "$(grep -c 'HEM_BUFFER_LIMIT is "lots": give a size' <<<"$err")" 2
}

HEM_ON_ERROR=Exit aside all_tell 1 'hem_send: dest is 77' rank
HEM_ON_ERROR=ABORT aside all_tell 134 'hem_send: dest is 77' rank
HEM_ON_ERROR='return' aside all_tell 1 'hem_progress: a handler may not wait' handler by-option
aside ends 1 'hem_plan_run: its handle is NULL' handle by-option
HEM_ON_ERROR=exit HEM_BUFFER_LIMIT='1.5 MiB' aside goes_on cancel
HEM_ON_ERROR=exit HEM_BUFFER_LIMIT=lots aside refused
aside goes_on rank
all_passed
