#!/usr/bin/env bash
# tests/validate runs its stages under the given launcher, names those that fail, and compares hem
# with an MPI where it can.
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/hosts/table.sh"
need mpicc.openmpi mpirun.openmpi
export BUILD=$PWD MPICC=mpicc.openmpi
limit=300
validate=$srcdir/tests/validate
on_loopback=(TMPDIR="$tmp" OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl='self,vader')
mpirun=(env "${on_loopback[@]}" mpirun.openmpi --allow-run-as-root --oversubscribe
    --mca mpi_yield_when_idle 1)

assert_status 2 "$validate"
BUILD=$tmp assert_status 1 "$validate" ./hem_run -n 2
assert_contains "$err" 'bootstrap test'

MPICC=$tmp/mpicc assert_status 1 "$validate" false
assert_contains "$out" 'Failed: tests/api/suites'

# A launcher that starts nothing leaves only the comparison to fail.
MPICC=$tmp/mpicc assert_ok "$validate" true
assert_no_table "there is no $tmp/mpicc.*MPICC"
MPICC=false assert_status 1 "$validate" true
assert_verdict 'Failed: Compiling with MPI'
assert_no_table 'false cannot compile'

# This machine need not be a healthy one.
capture ./ucx_dev_query --check
health=$status verdict='Every stage passed.'
((health == 0)) || verdict='Failed: The hosts'

# UCX_TLS must reach the ranks although the launcher passes nothing on.
UCX_TLS=tcp assert_status "$health" limited "$validate" \
    env -i PATH="$PATH" "${on_loopback[@]}" ./hem_run -n 2
assert_verdict "$verdict"
assert_contains "$out" "$HOSTNAME: ok "
assert_equal "$(grep -c '^rank [01] of 2 passed' <<<"$out")" 8
assert_matches "$out" '== Tagged messages[^=]*tcp'
assert_no_table 'the MPI of mpicc.openmpi does not join ranks.*Give the launcher'

assert_status "$health" limited "$validate" "${mpirun[@]}" -n 3
assert_verdict "$verdict"
assert_table 'Open MPI v[0-9.]+, UCX [0-9.]+, 3 ranks on 1 node'

# A failure of hem's inside the benchmark is not laid to the launcher.
UCX_TLS=tcp HEM_REQUIRE=rdma assert_status 1 limited "$validate" "${mpirun[@]}" -n 2
assert_contains "$out" 'Failed: hem beside MPI'
assert_equal "$(compgen -G 'validate.*')" ''
