#!/usr/bin/env bash
# The GPU suite on the test double. A bundle runs it on a real GPU.
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/api/lanes.sh"

# suite LANE RANKS ROUTE
suite() {
    TEST_ROUTE=$3 assert_ok on_lane "$1" ranks "$2" tests/gpu/suites
    assert_equal "$(grep -c "^rank [0-9] of $2 passed" <<<"$out")" "$2"
}

HEM_REPORT=1 CK_RUN_SUITE=plans suite shared 2 ipc
assert_equal "$(grep 'rank 0: .*GPU' <<<"$err")" \
    $'hem, rank 0: to 1: GPU route ipc\nhem, rank 0: to 1: GPU route staged'
TEST_NO_IPC=1 suite shared 2 staged
assert_equal "$err" ''
CK_RUN_SUITE=plans suite tag 2 staged
TEST_SHORT=1 suite tag 2 ucx
CK_RUN_SUITE=messages suite shared 2 ucx

export TEST_SHORT=1
suite shared 1 ipc
suite shared 4 ipc

assert_status 137 ranks 3 --keep-going tests/gpu/suites death
assert_equal "$(grep -c ' passed 1$' <<<"$out")" 2
