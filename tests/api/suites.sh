#!/usr/bin/env bash
# Runs the API's suites on each lane and on several numbers of ranks.
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/api/lanes.sh"

for lane in "${lanes[@]}"; do
    for size in $(sizes_on "$lane"); do
        assert_ok on_lane "$lane" ranks "$size" tests/api/suites
        assert_equal "$(grep -c "^rank [0-9] of $size passed" <<<"$out")" "$size"
        # Neither hem nor UCX has anything to say about a correct program.
        assert_equal "$(grep -v ' passed ' <<<"$out")$err" ''
    done
done
