# shellcheck shell=bash
source "${srcdir:?}/tests/preload/common.sh"
need mpirun.openmpi

launcher=(env TMPDIR="$tmp" mpirun.openmpi --allow-run-as-root --oversubscribe --mca pml ob1
    --mca btl "self,vader" --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0)
check_preload openmpi

# By way of a shell, into a Python that loads its MPI late.
/usr/bin/python3 -c 'import mpi4py' || skip "there is no mpi4py"
on 2 sh -c '/usr/bin/python3 -c "from mpi4py import MPI; MPI.COMM_WORLD.Barrier()"'
assert_row MPI_Barrier 2 0
