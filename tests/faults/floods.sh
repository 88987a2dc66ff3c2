#!/usr/bin/env bash
# A sender that outruns its receiver is held back, unless that would deadlock.
source "${srcdir:?}/tests/faults/common.sh"

# run LANE SUITE
run() {
    CK_RUN_SUITE=$2 assert_ok on_lane "$1" ranks 3 tests/faults/floods
    assert_equal "$err" ''
}

for lane in shared tcp; do
    aside run $lane bounds
    aside run $lane beyond
done
# A sanitizer has taken its address space already.
[[ $CFLAGS == *-fsanitize* ]] || aside assert_ok on_lane shared ranks 2 tests/faults/address_space
all_passed
