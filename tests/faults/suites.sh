#!/usr/bin/env bash
# Faults that every process survives.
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
    aside run $lane 'early ends'
    aside run $lane 'ended handles'
    aside run $lane clocks
    aside run $lane hearing
done
all_passed
