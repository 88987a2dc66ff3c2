#!/usr/bin/env bash
# Exact sums against MPFR, on several numbers of ranks.
source "${srcdir:?}/tests/lib.sh"

sizes=(1 2 3 5 8)
[[ ${TEST_EFFORT-} != brief ]] || sizes=(1 2 5)
for size in "${sizes[@]}"; do
    assert_ok ranks "$size" tests/exact/sums
    assert_equal "$(grep -c "^rank [0-9] of $size passed" <<<"$out")" "$size"
done
