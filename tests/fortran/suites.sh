#!/usr/bin/env bash
source "${srcdir:?}/tests/lib.sh"

expected=$(tests/fortran/serial)
for n in 1 2 4 6; do
    assert_ok ranks $n tests/fortran/suites
    assert_equal "$out" passed
    assert_ok ranks $n examples/jacobi_fortran
    assert_equal "$out" "$expected"
done

for n in 1 3 4; do
    assert_ok ranks $n tests/fortran/grids
    assert_equal "$out" passed
    assert_equal "$(grep -c 'no ghosts below and 2 above.*ghost=' <<<"$err")" $n
    assert_equal "$(grep -c 'ghost=' <<<"$err")" $n
    HEM_PROFILE=1 assert_ok ranks $n tests/fortran/direct
    assert_matches "$err" ' plan largest.* region once'
    assert_equal "$out" passed
done

assert_ok ranks 1 examples/fold
expected=$out
assert_contains "$out" 'Before: mass 25.000000000, 0% beyond'
assert_contains "$out" 'After: mass 25.000000000, 100% beyond'
for n in 2 3 4 5 6 7; do
    assert_ok ranks $n examples/fold
    assert_equal "$out" "$expected"
done

assert_ok ranks 2 tests/fortran/endings interrupted
assert_equal "$(grep -c 'went on' <<<"$out")" 2

# ends SCENE TEXT: the program ends there, with its world still in place, and says why once.
ends() {
    LSAN_OPTIONS=detect_leaks=0 assert_status 1 limited tests/fortran/endings "$1"
    assert_equal "$(grep -c "HEM_ERR_ARGUMENT: $2" <<<"$err")" 1
    assert_equal "$out" 'written before'
}
HEM_ON_ERROR='return' ends without-stat hem_send
HEM_ON_ERROR='exit' ends in-libhem hem_send
HEM_ON_ERROR='exit' ends in-module 'hem_allreduce: recv has 2 elements'
HEM_ON_ERROR='exit' ends in-set-up 'hem_halo_plan: field 1: the array is not allocated'
ulimit -c 0
HEM_ON_ERROR=abort assert_status 134 limited tests/fortran/endings in-module
assert_contains "$err" 'hem_allreduce: recv has 2 elements'

assert_ok readelf -d .libs/libhem.so
[[ $out != *fortran* ]] || fail "libhem needs a Fortran library"
