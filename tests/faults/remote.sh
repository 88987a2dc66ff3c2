#!/usr/bin/env bash
# Deaths that only TCP can tell of. tests/verbs/deaths.sh has the same over verbs.
source "${srcdir:?}/tests/hosts/common.sh"
export TEST_NOTES=$tmp

CK_RUN_CASE=a_neighbour_tells_a_rank_that_it_does_not_know \
    capture limited "$srcdir/tests/faults/on-nodes" 1,2,2,1,2,2,2,2,2,2,2,2,2,2,2 \
    tests/faults/remote 2
assert_equal "$(grep -c ' passed 1$' <<<"$out")" 14

# The kernel answers for a stopped rank, so the timeout does not count.
rm -f "$tmp"/*.[0-9]
HEM_PEER_TIMEOUT=1 CK_RUN_CASE=a_stopped_rank_goes_on \
    assert_ok limited "$srcdir/tests/faults/on-nodes" 1,2 tests/faults/remote 3

assert_ok "$srcdir/tests/faults/kill-at-start" 30 6 10000
