#!/usr/bin/env bash
# Exact sums against MPFR, on several numbers of ranks.
source "${srcdir:?}/tests/lib.sh"

for size in 1 2 3 5 8; do
    assert_ok ranks $size tests/exact/sums
    assert_equal "$(grep -c "^rank [0-9] of $size passed" <<<"$out")" $size
done
