#!/usr/bin/env bash
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/api/lanes.sh"

for lane in "${lanes[@]}"; do
    assert_ok on_lane "$lane" ranks 3 tests/api/costs
done
