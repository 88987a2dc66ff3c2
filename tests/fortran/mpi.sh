#!/usr/bin/env bash
# Each half of an MPI job makes a world of its own.
source "${srcdir:?}/tests/lib.sh"
need mpifort.openmpi mpirun.openmpi

read -ra flags <<<"$FCFLAGS -O0"
assert_ok mpifort.openmpi "${flags[@]}" -I. -J"$tmp" "$srcdir/examples/from_mpi.f90" \
    -o "$tmp/from_mpi" -L.libs -lhem_fortran -lhem -Wl,-rpath,"$PWD/.libs"
# Open MPI leaks.
assert_ok limited env TMPDIR="$tmp" LSAN_OPTIONS=detect_leaks=0 mpirun.openmpi --allow-run-as-root \
    --oversubscribe --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo \
    -n 4 "$tmp/from_mpi"
assert_equal "$(sort <<<"$out")" "Half 0: the ranks add up to 2"$'\n'"Half 1: the ranks add up to 4"
