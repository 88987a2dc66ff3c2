#!/usr/bin/env bash
# tests/validate on two hosts ends with a table of hem beside each MPI.
source "${srcdir:?}/tests/hosts/cluster.sh"
source "$srcdir/tests/hosts/table.sh"
need mpirun.openmpi mpicc.openmpi mpiexec.mpich mpicc.mpich
export BUILD=$PWD
limit=200

start_cluster 1 2

# This machine need not be a healthy one.
capture limited "$rsh" host1 "$PWD/ucx_dev_query --check"
health=$status verdict='Every stage passed.'
((health == 0)) || verdict='Failed: The hosts'

# assert_validates HEADING_REGEX LAUNCHER...
assert_validates() {
    assert_status "$health" limited "$srcdir/tests/validate" "${@:2}"
    assert_verdict "$verdict"
    assert_contains "$out" 'host2: ok '
    assert_matches "$err" 'tag lane, tcp/eth0'
    assert_table "$1"
}

MPICC=mpicc.openmpi assert_validates 'Open MPI v[0-9.]+, UCX [0-9.]+, 4 ranks on 2 nodes' \
    "${mpirun[@]}" 2
# MPICH never yields a core, so it gets no more ranks than a small machine has cores.
MPICC=mpicc.mpich assert_validates 'MPICH Version: +[0-9.]+, UCX [0-9.]+, 2 ranks on 2 nodes' \
    "${hydra[@]}" 1
