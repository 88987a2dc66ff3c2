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

# The server survives nonsense, and answers it.
assert_ok ranks 1 bash -c '
    trap "" PIPE # the launcher hangs up in the middle of the last line
    printf "what\ncmd=put key=k\ncmd=get key=k\ncmd=get_maxes\n%9999s" "" >&"$PMI_FD"
    head -n 4 <&"$PMI_FD" | cut -d " " -f 1,2'
assert_equal "$out" $'cmd=error rc=-1\ncmd=put_result rc=-1\ncmd=get_result rc=-1\ncmd=maxes rc=0'
