#!/usr/bin/env bash
# Collectives and teams on 1 to 12 ranks, and on each lane.
source "${srcdir:?}/tests/coll/common.sh"

smaller=(1 2 3 4) larger=(5 6 7 8 9)
[[ ${TEST_EFFORT-} != brief ]] || smaller=(1 2 4) larger=(6)

for size in "${smaller[@]}"; do
    suites shared "$size" algorithms calls teams started average
done
suites shared 3 slices
# Beside busy processes, each of the thousands of waits in `leaks` can cost a time slice.
limit=200 suites shared 2 leaks refusals mismatches sizes

export TEST_EFFORT=brief
for size in "${larger[@]}"; do
    suites shared "$size" algorithms teams
done
HWLOC_SYNTHETIC="package:2 l3:2 core:3 pu:1" suites shared 12 tree
suites shared 3 calls refusals mismatches
for lane in tag am tcp; do
    suites "$lane" 2 calls teams mismatches leaks
    suites "$lane" 3 algorithms teams started
done
