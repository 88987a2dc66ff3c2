#!/usr/bin/env bash
# When a rank dies, the call of every other rank returns HEM_ERR_PEER and names it.
source "${srcdir:?}/tests/faults/common.sh"

declare -A status_of=([kill]=137 [crash]=139 [exit]=0 [zombie]=0)

# survive LANE MANNER CASE [RANKS [WRAPPER...]]
survive() {
    CK_RUN_CASE=$3 assert_status "${status_of[$2]}" \
        on_lane "$1" ranks "${4:-4}" --keep-going "${@:5}" tests/faults/death "$2"
    assert_survivors $((${4:-4} - 1))
}

# Without --keep-going the job ends, although the survivors would stay for long.
end_the_job() {
    CK_RUN_CASE=an_allreduce assert_status 139 ranks 4 --grace 1 bash -c \
        '((PMI_RANK == 1)) && exec tests/faults/death crash; tests/faults/death; exec sleep 100'
    assert_contains "$err" "rank 1 failed first: it was killed by signal 11"
}

aside end_the_job
for lane in shared tcp; do
    aside survive $lane zombie rare_tests
    aside survive $lane kill a_chain_of_receives_and_then_a_new_world
    aside survive $lane zombie waits_that_name_nobody
    aside survive $lane crash long_sends
    aside survive $lane exit a_team_without_the_victim
    aside survive $lane crash a_set_up_call
    aside survive $lane exit finalize
    aside survive $lane kill a_first_access
    aside survive $lane kill a_first_contact 6
done
for lane in "${lanes[@]}"; do
    aside survive "$lane" zombie an_allreduce
    aside survive "$lane" kill buffers_that_were_handed_back
done
# With no pids in common, only the beacon can tell, or UCX.
own_pids=(unshare --map-root-user --pid --fork --mount-proc)
"${own_pids[@]}" true || { all_passed && skip "no PID namespace can be made here"; }
aside survive shared exit an_allreduce 4 "${own_pids[@]}"
aside survive tcp exit a_first_contact 6 "${own_pids[@]}"
all_passed
