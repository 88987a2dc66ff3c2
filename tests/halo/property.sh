#!/usr/bin/env bash
# Runs random halo cases on each lane, number of ranks and kind of memory, each with seeds of its
# own. TEST_SEED is the first seed, and TEST_CASES the number of cases in each run. Every 16th
# seed is a large case, so each lane and kind of memory needs 16 in a row to be sure of one.
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/api/lanes.sh"

cases=${TEST_CASES:-8}
export TEST_SEED=${TEST_SEED:-1} TEST_CASES=$cases TEST_MEMORY CK_RUN_SUITE=property

# try LANE SIZE
try() {
    if ! on_lane "$1" ranks "$2" tests/halo/property >"$tmp/out"; then
        awk '/begins seed/ { last[$2] = $0 } END { for (r in last) print last[r] }' "$tmp/out"
        fail "on lane $1; repeat with the lowest seed above as TEST_SEED, and" \
            "TEST_CASES=1 TEST_MEMORY=$TEST_MEMORY ./hem_run -n $2 tests/halo/property"
    fi
    assert_equal "$(grep -c "^rank [0-9] of $2 passed 3" "$tmp/out")" "$2"
    ((TEST_SEED += TEST_CASES))
}

CK_RUN_SUITE=device assert_ok ranks 1 tests/halo/property

for lane in "${lanes[@]}"; do
    for TEST_MEMORY in host device mixed; do
        read -ra sizes < <(sizes_on "$lane")
        # Mixed memory has plans of both other kinds too.
        [[ ${TEST_EFFORT-}/$lane != brief/shared || $TEST_MEMORY == mixed ]] || sizes=(2 3)
        TEST_CASES=$((${#sizes[@]} == 1 ? 2 * cases : cases))
        for size in "${sizes[@]}"; do
            try "$lane" "$size"
        done
    done
done
