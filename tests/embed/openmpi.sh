# shellcheck shell=bash
source "${srcdir:?}/tests/embed/common.sh"
need mpirun.openmpi

check_mpi ompi-c env TMPDIR="$tmp" mpirun.openmpi --allow-run-as-root --oversubscribe \
    --mca pml ob1 --mca btl "self,vader" --mca oob_tcp_if_include lo \
    --mca odls_base_sigkill_timeout 0
