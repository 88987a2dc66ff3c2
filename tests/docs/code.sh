#!/usr/bin/env bash
# shellcheck disable=SC2016
# Every ```c block of the manual compiles. One that begins with #include is a whole file. Any other
# is the body of a function, and may use what given.h declares.
source "${srcdir:?}/tests/lib.sh"
need mpicc
pages=("$srcdir/README.md" "$srcdir"/docs/*.md)

awk -v folder="$tmp" '
    /^```c$/ {
        getline
        whole = /^#include/
        file = folder "/" (whole ? "whole" NR : "fragments") ".c"
        if (!whole)
            print "#include \"given.h\"\nvoid fragment" NR "(void) {" >file
        print "#line " FNR " \"" FILENAME "\"" >file
    }
    /^```$/ && file {
        if (!whole)
            print "}" >file
        file = ""
    }
    file { print >file }' "${pages[@]}"
assert_equal "$(cat "$tmp"/*.c | grep -c '^#line')" "$(cat "${pages[@]}" | grep -c '^ *```c *$')"
assert_ok mpicc -std=c11 -Wall -Werror -fsyntax-only -I"$srcdir/include" -I"$srcdir/tests/docs" \
    "$tmp"/*.c

# C that is only indented would escape this test.
awk 'FNR == 1 { fenced = 0 } /^```/ { fenced = !fenced }
    !fenced && /^    .*hem_[a-z_0-9]+\(.*;/ { print FILENAME ":" FNR ": " $0; found = 1 }
    END { exit found }' "${pages[@]}" || fail 'put those lines in a ```c block'
