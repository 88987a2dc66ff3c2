#!/usr/bin/env bash
# A rank that is killed makes the call of every other rank return HEM_ERR_PEER.
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/api/lanes.sh"

# survive LANE RANKS CASE
survive() {
    local output status=0
    output=$(CK_RUN_CASE=$3 on_lane "$1" ranks "$2" --keep-going tests/api/faults 2>&1) || status=$?
    printf '+ %s\n%s\n' "$*" "$output"
    assert_equal "$status" $((128 + 9))
    assert_equal "$(grep -c ' passed 1$' <<<"$output")" $(($2 - 1))
    # The victim's status hides those of the others, so a sanitizer's report has to be read.
    [[ $output != *Sanitizer* ]] || fail "a sanitizer objects to $*"
}

# The jobs mostly sleep, so those of a lane run side by side.
for lane in "${lanes[@]}"; do
    jobs=()
    for call in recv send allreduce halo; do
        survive "$lane" 2 "killed_before_$call" &
        jobs+=($!)
    done
    # Here not every rank is the victim's partner.
    survive "$lane" 4 killed_before_allreduce &
    jobs+=($!)
    failed=0
    for job in "${jobs[@]}"; do
        wait "$job" || failed=1
    done
    ((!failed)) || fail "on the $lane lane"
done
