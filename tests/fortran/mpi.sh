#!/usr/bin/env bash
# Each half of an MPI job makes a world of its own.
source "${srcdir:?}/tests/lib.sh"
need mpifort.openmpi mpirun.openmpi

read -ra flags <<<"$FCFLAGS -O0"

# run_with_mpi RANKS SOURCE
run_with_mpi() {
    assert_ok mpifort.openmpi "${flags[@]}" -I. -I"$srcdir/src/fortran" -J"$tmp" "$2" \
        -o "$tmp/program" -L.libs -lhem_fortran -lhem -Wl,-rpath,"$PWD/.libs"
    # Open MPI leaks.
    assert_ok limited env TMPDIR="$tmp" LSAN_OPTIONS=detect_leaks=0 mpirun.openmpi \
        --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader \
        --mca oob_tcp_if_include lo -n "$1" "$tmp/program"
}

run_with_mpi 4 "$srcdir/examples/from_mpi.f90"
assert_equal "$(sort <<<"$out")" "Half 0: the ranks add up to 2"$'\n'"Half 1: the ranks add up to 4"

cat >"$tmp/integers.f90" <<'END'
include 'hem_mpi.f90'
use mpi
use hem
use hem_mpi
type(hem_team) world
integer stat, rank
call hem_init_mpi(MPI_COMM_WORLD, world, stat=stat)
if (stat /= HEM_ERR_ARGUMENT .or. index(hem_last_error(), 'MPI_Init first') == 0) error stop 1
call MPI_Init(stat)
call hem_init_mpi(MPI_COMM_NULL, world, stat=stat)
if (stat /= HEM_ERR_ARGUMENT .or. index(hem_last_error(), 'MPI_COMM_NULL') == 0) error stop 2
call hem_init_mpi(MPI_COMM_WORLD, world)
call MPI_Comm_rank(MPI_COMM_WORLD, rank, stat)
if (hem_rank(world) /= rank .or. hem_size(world) /= 2) error stop 3
call MPI_Finalize(stat)
call hem_finalize(world)
end
END
run_with_mpi 2 "$tmp/integers.f90"

assert_ok readelf -d .libs/libhem_fortran.so
[[ $out != *libmpi* ]] || fail "libhem_fortran needs an MPI"
