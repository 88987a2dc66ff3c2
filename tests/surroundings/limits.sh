#!/usr/bin/env bash
# What a process is denied: file descriptors, locked memory and cross-memory attach.
source "${srcdir:?}/tests/surroundings/common.sh"
need prlimit setpriv

# Left alone, UCX 1.13 aborts at 6 to 8 and at 19.
for most in 6 8 12 19 20 40 64; do
    assert_refused 2 "of this process's $most file descriptors.*raise ulimit -n" \
        prlimit --nofile=$most $workload
done
assert_quiet 2 'shared sysv' prlimit --nofile=96 $workload
UCX_TLS=tcp assert_quiet 4 'tag tcp' prlimit --nofile=96 $workload
# shellcheck disable=SC2016
assert_refused 3 'raise ulimit -n' bash -c '((PMI_RANK != 1)) || ulimit -n 19; exec "$0"' $workload

# The host takes them later. Six ranks are the fewest that hem_init does not connect all to all.
assert_refused 6 'raise ulimit -n' prlimit --nofile=128 $workload hoard
UCX_TLS=tcp assert_ok job 2 prlimit --nofile=128 $workload hoard-late

# Root ignores the limit until it gives up a capability.
unprivileged=()
((EUID != 0)) || unprivileged=(setpriv --bounding-set=-ipc_lock)
assert_quiet 2 'shared sysv' prlimit --memlock=0 "${unprivileged[@]}" $workload

capture $workload no-attach
((status != 77)) || skip "$err"
assert_quiet 2 'shared sysv' $workload no-attach
# Only with this would UCX use cross-memory attach between hem's ranks.
UCX_CMA_MEMORY_INVALIDATE=y assert_ok job 2 $workload no-attach
