# shellcheck shell=bash
source "${srcdir:?}/tests/embed/common.sh"
need mpiexec.mpich

check_mpi mpich mpiexec.mpich -launcher fork -hosts localhost -iface lo
