#!/usr/bin/env bash
source "${srcdir:?}/tests/lib.sh"

assert_ok ranks 6 tests/halo/bricks
assert_equal "$(grep -c '^rank [0-9] of 6 passed 4' <<<"$out")" 6
