#!/usr/bin/env bash
# libhem exports the functions that hem.h declares, each with a version, and nothing else.
source "${srcdir:?}/tests/lib.sh"

$CC -E -P "$srcdir/include/hem.h" | grep -oP '\bhem_\w+(?=\()' | sort >"$tmp/declared"
nm --dynamic --defined-only .libs/libhem.so | awk '$2 != "A" { print $3 }' |
    sed 's/@@HEM_[0-9.]*$//; t; s/$/ (no version)/' | sort >"$tmp/exported"
assert_ok grep -x hem_init "$tmp/declared"
assert_ok diff "$tmp/declared" "$tmp/exported"
