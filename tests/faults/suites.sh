#!/usr/bin/env bash
# Stalls, hem_abort, mismatches and misuse.
source "${srcdir:?}/tests/faults/common.sh"

# run LANE SUITE [RANKS]: the log callbacks must have taken every warning.
run() {
    CK_RUN_SUITE=$2 assert_ok on_lane "$1" ranks "${3:-3}" tests/faults/suites
    [[ $2 != stalls || $err != *waited* ]] || fail "a warning went to standard error"
}

for lane in "${lanes[@]}"; do
    aside run "$lane" stalls
    aside run "$lane" mismatches
    aside run "$lane" roots 4
done
for lane in shared tcp; do
    aside run $lane aborts
    aside run $lane misuse
done
all_passed
