# shellcheck shell=bash
source "${srcdir:?}/tests/lib.sh"

# MPI leaves memory behind.
export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}detect_leaks=0

# check_mpi PKG_CONFIG_MODULE LAUNCHER...: this build's libhem serves that MPI.
check_mpi() {
    local compile includes link launcher=("${@:2}")
    local strict=(-Wall -Wextra -Wshadow -Wconversion -pedantic -Werror -I"$srcdir/include")
    need "${CXX:-c++}"
    pkg-config --exists "$1" || skip "pkg-config does not find $1"
    read -ra compile <<<"$CC $CFLAGS $LDFLAGS -O0"
    read -ra includes <<<"$(pkg-config --cflags-only-I "$1" | sed -E 's/(^| )-I/ -isystem/g')"
    # MPICH's flags name the system's UCX, which need not be the one that this build uses.
    read -ra link <<<"$(pkg-config --libs "$1" | sed -E 's/-luc[pst]\b//g')"
    link=(-pthread -L.libs "-Wl,-rpath,$PWD/.libs" -lhem "${link[@]}")

    assert_ok "${CXX:-c++}" -std=c++11 -fno-exceptions -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX \
        "${strict[@]}" "${includes[@]}" -x c++ -c "$srcdir/tests/embed/in_mpi.c" -o "$tmp/in_mpi.o"
    assert_ok "${compile[@]}" "$tmp/in_mpi.o" -o "$tmp/in_mpi" "${link[@]}"
    assert_ok limited "${launcher[@]}" -n 3 "$tmp/in_mpi"
    assert_equal "$(grep -c '^passed$' <<<"$out")" 3

    assert_ok "${compile[@]}" -std=c99 "${strict[@]}" "${includes[@]}" \
        "$srcdir/examples/mpi_jacobi.c" -o "$tmp/jacobi" "${link[@]}"
    assert_ok limited "${launcher[@]}" -n 4 "$tmp/jacobi" mpi
    assert_matches "$out" '^Checksum [0-9a-f]*[1-9a-f][0-9a-f]*$'
    local by_mpi=$out
    assert_ok limited "${launcher[@]}" -n 4 "$tmp/jacobi" hem
    assert_equal "$out" "$by_mpi"
}
