#!/usr/bin/env bash
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/api/lanes.sh"

for lane in "${lanes[@]}"; do
    read -ra sizes < <(sizes_on "$lane")
    for size in "${sizes[@]}"; do
        assert_ok on_lane "$lane" ranks "$size" tests/halo/seams
        assert_equal "$(grep -c "^rank [0-9] of $size passed 9" <<<"$out")" "$size"
    done
done
