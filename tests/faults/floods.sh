#!/usr/bin/env bash
# A sender that outruns its receiver is held back, unless that would deadlock.
source "${srcdir:?}/tests/faults/common.sh"

# run LANE SUITE
run() {
    CK_RUN_SUITE=$2 assert_ok on_lane "$1" ranks 3 tests/faults/floods
    assert_equal "$err" ''
}

export TEST_ADDS=${TEST_ADDS:-20000}
for lane in shared tcp; do
    aside run $lane bounds
    aside run $lane beyond
done
all_passed
