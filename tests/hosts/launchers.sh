#!/usr/bin/env bash
# shellcheck disable=SC2016
# Slurm, Open MPI's mpirun and Hydra each start jobs on two hosts, and a rank is killed under each.
# A LAUNCHER is one of cluster.sh's, with its number of ranks on each host and any more options.
source "${srcdir:?}/tests/hosts/cluster.sh"
need mpirun.openmpi mpiexec.mpich
# No timeout of hem's may end a job that would hang.
unset HEM_TIMEOUT
limit=20
victim='[ "${PMIX_RANK-$PMI_RANK}" = 1 ]'

# assert_starts DAEMON LAUNCHER...: that daemon starts two ranks on each host, in its PID namespace.
assert_starts() {
    assert_ok limited "${@:2}" sh -c \
        'echo "$(hostname) $(cat /proc/$PPID/comm) $(readlink /proc/$$/ns/pid)"'
    assert_equal "$(sort <<<"$out" | uniq -c | awk '{ print $1, $2, $3 }' | xargs)" \
        "2 host1 $1 2 host2 $1"
    assert_equal "$(cut -d' ' -f3 <<<"$out" | sort -u | wc -l)" 2
}

# assert_solves LAUNCHER...
assert_solves() {
    # A barrier that lets one host run ahead spoils only some rounds.
    assert_ok limited "$@" tests/boot/steps rounds=100 bytes=5000
    assert_ok limited "$@" env HEM_REPORT=1 ./hem_stencil --json --iterations 20
    assert_json "$out" ".ranks == 4 and .verified and .checksum == $alone
        and ([.paths[].lane] | sort) == [\"shared\", \"tag\"]"
    local rank others=(2-3 0-1)
    for rank in 0 1 2 3; do
        assert_contains "$err" "rank $rank: to $((rank ^ 1)): shared lane, sysv/memory"
        assert_contains "$err" "rank $rank: to ${others[rank / 2]}: tag lane, tcp/eth0"
    done
}

no_rank_is_left() {
    ! grep -qsxE 'death|init|tail' /proc/[0-9]*/comm
}

assert_has_ended() {
    [[ $err != *'timeout: sending'* ]] || fail "the job hangs"
    eventually no_rank_is_left
}

assert_has_failed() {
    assert_has_ended
    ((status != 0)) || fail "the launcher reports success"
}

# kill_a_rank SHELL_CODE LAUNCHER...: rank 1 is killed while the others are in an allreduce. Each of
# them runs the code if it has got HEM_ERR_PEER in time, with a text that names rank 1.
kill_a_rank() {
    local notes
    notes=$(mktemp -d "$tmp/notes.XXXXXX")
    capture limited "${@:2}" env TEST_NOTES="$notes" HEM_QUIET=0 CK_RUN_CASE=an_allreduce sh -c \
        "$victim && exec tests/faults/death kill; tests/faults/death && $1"
    [[ -e $notes/death.1 ]] || fail "the job ended before rank 1 was killed"
}

# kill_a_rank_early LAUNCHER...: before hem_init, but only once the other host has started its ranks.
# After a sooner death Hydra can leave those running, whatever the program.
kill_a_rank_early() {
    rm -f "$tmp"/started*
    capture limited "$@" sh -c '
        touch "$0${PMIX_RANK-$PMI_RANK}"
        '"$victim"' || exec tests/boot/init
        until [ -e "${0}3" ]; do sleep 0.02; done
        kill -KILL $$' "$tmp/started"
}

# assert_a_death_ends_the_job LAUNCHER...: although the others would stay for ever.
assert_a_death_ends_the_job() {
    kill_a_rank 'exec tail -f /dev/null' "$@"
    assert_has_failed
    kill_a_rank_early "$@"
    assert_has_failed
}

# assert_survivors RANKS LAUNCHER...: the pause gives a launcher that would end them the time to.
assert_survivors() {
    kill_a_rank 'sleep 1 && echo "${PMIX_RANK-$PMI_RANK} lives"' "${@:2}"
    assert_has_ended
    assert_equal "$(awk '/ lives$/ { print $1 }' <<<"$out" | sort | xargs)" "$1"
}

# assert_the_others_learn NAME OPTION...: the options make that launcher spare the survivors.
assert_the_others_learn() {
    local -n launcher=$1
    assert_survivors '0 2 3' "${launcher[@]}" 2 "${@:2}"
    # With one rank on each host, only the network can tell of the death.
    assert_survivors 0 "${launcher[@]}" 1 "${@:2}"
    assert_matches "$err" 'rank 0 saw: (Connection reset|Endpoint timeout)'
}

start_cluster 1 2
start_slurm 1 2
alone=$(checksum_alone)

for plugin in pmi2 pmix; do
    assert_starts slurmstepd "${srun[@]}" 2 --mpi=$plugin
    assert_solves "${srun[@]}" 2 --mpi=$plugin
    assert_a_death_ends_the_job "${srun[@]}" 2 --mpi=$plugin --kill-on-bad-exit
    # Without that option Slurm tells nobody of a rank that never arrives.
    HEM_TIMEOUT=1 kill_a_rank_early "${srun[@]}" 2 --mpi=$plugin
    assert_has_failed
    assert_contains "$err" 'HEM_ERR_TIMEOUT: hem_init'
done
# The PMIx plug-in ends the step when it loses a rank, whatever the options.
kill_a_rank 'exec tail -f /dev/null' "${srun[@]}" 2 --mpi=pmix
assert_has_failed
assert_the_others_learn srun --mpi=pmi2
assert_has_failed

# Neither of the other two takes a death by a signal well, so a shell turns that into an exit status.
shell=(sh -c '"$@"; exit' sh)

assert_starts orted "${mpirun[@]}" 2
assert_solves "${mpirun[@]}" 2
assert_a_death_ends_the_job "${mpirun[@]}" 2
assert_the_others_learn mpirun --mca orte_abort_on_non_zero_status 0 \
    --mca orte_allowed_exit_without_sync 1 "${shell[@]}"

assert_starts hydra_pmi_proxy "${hydra[@]}" 2
assert_solves "${hydra[@]}" 2
assert_a_death_ends_the_job "${hydra[@]}" 2
# Hydra tells of a death by SIGUSR1.
assert_the_others_learn hydra -disable-auto-cleanup env --ignore-signal=USR1 "${shell[@]}"
assert_has_failed
