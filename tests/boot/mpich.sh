# shellcheck shell=bash
source "${srcdir:?}/tests/boot/common.sh"
need mpiexec.mpich

check_launcher mpiexec.mpich -launcher fork -hosts localhost -iface lo
