#!/usr/bin/env bash
source "${srcdir:?}/tests/lib.sh"

expected=$(tests/fortran/serial)
for n in 1 2 4 6; do
    assert_ok ranks $n tests/fortran/suites
    assert_equal "$out" passed
    assert_ok ranks $n examples/jacobi_fortran
    assert_equal "$out" "$expected"
done

# It ends with its world still there.
LSAN_OPTIONS=detect_leaks=0 assert_fails ranks 2 tests/fortran/suites without-stat
assert_contains "$err" "HEM_ERR_ARGUMENT: hem_send"
assert_contains "$out" "written before"

assert_ok readelf -d .libs/libhem.so
[[ $out != *fortran* ]] || fail "libhem needs a Fortran library"
