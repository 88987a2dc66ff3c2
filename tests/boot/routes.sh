# shellcheck shell=bash disable=SC2016
# The boot layer alone, under hem_run, and under launchers that give it nothing to work with.
source "${srcdir:?}/tests/boot/common.sh"

assert_ok limited tests/boot/init
assert_ranks 1
assert_ok env SLURM_PROCID=0 SLURM_NTASKS=8 "$steps" bytes=8 # as in a batch script
assert_ranks 1

assert_fails env SLURM_STEP_NUM_TASKS=4 "$steps" bytes=8
assert_matches "$err" "^HEM_ERR_BOOTSTRAP: srun started 4 tasks.*--mpi=pmi2"
for variable in PMI_SIZE OMPI_COMM_WORLD_SIZE; do
    assert_fails env "$variable=2" "$steps" bytes=8
    assert_contains "$err" "neither PMIx nor PMI_FD"
done
for descriptor in 1 999 junk; do
    assert_fails env PMI_FD=$descriptor PMI_RANK=0 PMI_SIZE=2 "$steps" bytes=8
    assert_contains "$err" "cannot use PMI_FD"
done
assert_fails ranks 1 env PMI_RANK=1 "$steps" bytes=8
assert_contains "$err" "the launcher gives rank 1 and size 1"

check_launcher ./hem_run

# An outer launcher's variables do not mislead the ranks.
SLURM_STEP_NUM_TASKS=4 PMIX_RANK=0 PMIX_NAMESPACE=outer assert_ok ranks 2 "$steps" rounds=600
assert_ranks 2

assert_ok ranks 65 "$steps" bytes=8
assert_ranks 65

# Two programs in turn use the same keys.
assert_ok ranks 3 sh -c '$steps bytes=3000 >/dev/null && $steps bytes=8'
assert_ranks 3

assert_fails ranks 2 sh -c '$steps rounds=$((2 - PMI_RANK))'
assert_contains "$err" "HEM_ERR_PEER: rank 1 ended while rank 0 needed it"

# outlive SCRIPT: rank 1 runs it, and lives on until rank 0, which comes after "$tmp/go", has failed.
outlive() {
    rm -f "$tmp/go" "$tmp/failed"
    assert_fails ranks 2 --keep-going bash -c '
        await() { until [ -e "$1" ]; do sleep 0.01; done; }
        if [ $PMI_RANK = 1 ]; then '"$1"'; await "$tmp/failed"; exit; fi
        await "$tmp/go"; $steps bytes=8 bytes=8 || { touch "$tmp/failed"; exit 1; }'
}
outlive '$steps timeout=0.05 bytes=8; touch "$tmp/go"'
assert_matches "$err" "HEM_ERR_PEER: rank 1 .*gave up waiting"
outlive 'eval "exec $PMI_FD>&-"; touch "$tmp/go"'
assert_matches "$err" "HEM_ERR_PEER: rank 1 .*closed PMI_FD"
outlive 'touch "$tmp/go"; PMI_RANK=2 $steps bytes=8'
assert_contains "$err" "the launcher gives rank 2 and size 2"

# A second program claims rank 0 while the first waits for rank 1.
assert_ok ranks 2 sh -c '
    [ $PMI_RANK = 1 ] && { until [ -e "$tmp/refused" ]; do sleep 0.01; done; exec $steps bytes=8; }
    $steps warning=0.05 bytes=8 2>"$tmp/waiting" &
    until [ -s "$tmp/waiting" ]; do sleep 0.01; done
    $steps bytes=8; touch "$tmp/refused"; wait $!'
assert_ranks 2
assert_contains "$err" "another process is in hem_init as rank 0"

# Rank 0 is stopped for longer than its timeout, and finds rank 1 only after it has looked again.
assert_ok ranks 2 sh -c '
    [ $PMI_RANK = 0 ] && echo $$ >"$tmp/id" && exec $steps warning=0.01 timeout=1 bytes=8 2>"$tmp/log"
    until [ -s "$tmp/log" ]; do sleep 0.01; done
    read -r id <"$tmp/id"; kill -STOP $id; sleep 1.1; kill -CONT $id; sleep 0.05
    exec $steps bytes=8'
assert_ranks 2

# The server survives nonsense, and answers it.
assert_ok ranks 1 bash -c '
    trap "" PIPE # the launcher hangs up in the middle of the last line
    printf "what\ncmd=put key=k\ncmd=get key=k\ncmd=get_maxes\n%9999s" "" >&"$PMI_FD"
    head -n 4 <&"$PMI_FD" | cut -d " " -f 1,2'
assert_equal "$out" $'cmd=error rc=-1\ncmd=put_result rc=-1\ncmd=get_result rc=-1\ncmd=maxes rc=0'
