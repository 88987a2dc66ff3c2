# shellcheck shell=bash disable=SC2016
# Of launchers within launchers, the innermost counts.
source "${srcdir:?}/tests/boot/common.sh"
need mpiexec.mpich
need_pmix

hydra=(mpiexec.mpich -launcher fork -hosts localhost -iface lo)
script=(sh -c '"$@"; exit' -) # stays between the launcher and the program
closing=(bash -c 'eval "exec $PMI_FD>&-"; "$@"; exit' -)

# joins COMMAND...: it runs the program as one job of 3 ranks.
joins() {
    assert_ok limited "$@" "$steps" bytes=8
    assert_ranks 3
}

# refuses TEXT COMMAND...
refuses() {
    # Hydra now and then dies of SIGPIPE, when it passes its input on to a job that has ended.
    for _ in {1..10}; do
        capture limited "${@:2}" "$steps" bytes=8
        ((status == 141)) || break
    done
    ((status > 0 && status < 124)) || fail "status $status, not an orderly failure"
    assert_contains "$err" "$1"
    [[ $out != *" of "[0-9]* ]] || fail "a rank ran: $out"
}

joins "${mpirun[@]}" -n 1 "${hydra[@]}" -n 3 "${script[@]}"
joins "${hydra[@]}" -n 1 "${mpirun[@]}" -n 3 "${script[@]}"
joins ./hem_run -n 1 "${mpirun[@]}" -n 3
joins ./hem_run -n 1 ./hem_run -n 3
joins ./hem_run -n 1 "${hydra[@]}" -n 3
joins "${hydra[@]}" -pmi-port -n 1 env -u PMI_ID "${hydra[@]}" -n 3
# Both Hydras give rank 0 the same variables.
joins "${hydra[@]}" -n 1 "${mpirun[@]}" -n 1 "${hydra[@]}" -n 3
joins env SLURM_STEP_NUM_TASKS=2 "${mpirun[@]}" -n 3

refuses "cannot use PMI_FD" "${mpirun[@]}" -n 1 "${hydra[@]}" -n 2 "${closing[@]}"
refuses "without -pmi-port" "${mpirun[@]}" -n 1 "${hydra[@]}" -pmi-port -n 2
refuses "without -pmi-port" ./hem_run -n 1 "${hydra[@]}" -pmi-port -n 2

# No ancestor has these variables, which is how it looks from inside a container.
pmix=(PMIX_RANK=0 PMIX_NAMESPACE=outer OMPI_COMM_WORLD_SIZE=1)
refuses "PMI_FD and PMIX_NAMESPACE tell of one launcher inside another" env "${pmix[@]}" PMI_FD=99
refuses "PMIX_NAMESPACE and SLURM_STEP_NUM_TASKS tell" env "${pmix[@]}" SLURM_STEP_NUM_TASKS=4
refuses "srun started 4 tasks" env "${pmix[@]}" "${script[@]}" env SLURM_STEP_NUM_TASKS=4
