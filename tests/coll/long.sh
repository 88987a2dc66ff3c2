#!/usr/bin/env bash
# What is too long for the quick suite. It needs 7 GiB of memory.
source "${srcdir:?}/tests/coll/common.sh"

export TEST_EFFORT=long HEM_TIMEOUT=120
limit=600

suites shared 3 huge
suites tag 2 huge
suites shared 3 leaks
suites shared 3 slices
for size in 5 6 7 8 9; do
    suites shared "$size" algorithms calls teams
done
for lane in tag am tcp; do
    suites "$lane" 5 algorithms calls teams refusals mismatches
done
