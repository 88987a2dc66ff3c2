#!/usr/bin/env bash
# In the guest: ranks that are killed or stopped. $TEST_STOP is the seconds of the stop that a job
# must outlast; UCX's own limit is 30.
source "${srcdir:?}/tests/lib.sh"
export UCX_NET_DEVICES=rxe0:1 UCX_TLS=rc_verbs,ud_verbs,sysv,self HEM_TIMEOUT=never
stop=${TEST_STOP:-40}
limit=$((stop + 100))

# survive COUNT CASE NODE,... SECONDS
survive() {
    TEST_NOTES=$(mktemp -dp "$tmp") CK_RUN_CASE=$2 \
        capture limited "$srcdir/tests/faults/on-nodes" "$3" tests/faults/remote "$4"
    assert_equal "$(grep -c ' passed 1$' <<<"$out")" "$1"
}

survive 14 a_neighbour_tells_a_rank_that_it_does_not_know 1,2,2,1,2,2,2,2,2,2,2,2,2,2,2 2
survive 1 a_lone_rank_that_is_killed_does_not_answer 1,2 30
UCX_TLS=ud_verbs HEM_PEER_TIMEOUT=2 survive 1 a_lone_rank_that_is_killed_does_not_answer 1,2 5
HEM_PEER_TIMEOUT=2s survive 1 a_stop_beyond_the_timeout_is_not_called_a_death 1,2 5
survive 3 a_stopped_rank_goes_on 1,1,2 "$stop"
HEM_PEER_TIMEOUT=1 HEM_TIMEOUT=60 assert_ok "$srcdir/tests/faults/kill-at-start" 15 4 150000
