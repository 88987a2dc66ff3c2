# shellcheck shell=bash
source "${srcdir:?}/tests/preload/common.sh"
need mpiexec.mpich

launcher=(mpiexec.mpich -launcher fork -hosts localhost -iface lo)
check_preload mpich

# An installation that has no library for this MPI.
mkdir -p "$tmp/part/.libs"
cp hem_preload "$tmp/part"
cp .libs/libhem-preload.so "$tmp/part/.libs"
preload[-1]=$tmp/part/hem_preload
on 2 "$tmp/cases" progress
assert_matches "$err" '^hem_preload: the program runs on its MPI alone, .*-mpich.so.*on the PATH$'
assert_equal "$(grep -c alone <<<"$err")" 1
