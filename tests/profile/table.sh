#!/usr/bin/env bash
source "${srcdir:?}/tests/faults/common.sh"
export HEM_PROFILE=1

# assert_row NAME AWK_CONDITION, in the names of the table's columns.
assert_row() {
    name=$1 awk '{
        ranks = $4; calls = $5; bytes = $6; least = $7; mean = $8; greatest = $9
        waiting = $10; moving = $11; late = $12
        for (i = 1; i <= 12; i++) sub(/^[^ ]+ +/, "")
        if ($0 == ENVIRON["name"]) found += '"$2"'
    } END { exit found != 1 }' <<<"$err" || fail "'$2' is not true of the row $1"
}

# A busy machine only makes ranks later, so there are no upper bounds.
late() {
    local size=$1 late=$2 row
    assert_ok env "${@:3}" timeout 60 ./hem_run -n "$size" tests/profile/scenes late "$late"
    for row in hem_allreduce 'plan ring' hem_recv; do
        assert_row "$row" "ranks == $size && late == $late && greatest > 0.1 && least < mean &&
            waiting > moving"
    done
    assert_row hem_allreduce "calls == 2 * ranks && mean > 0.1"
    assert_row 'plan ring' "calls == ranks && bytes == 100 * ranks"
    assert_row hem_recv "bytes == 10 * ranks"
    assert_row hem_test "bytes == 10 * ranks && calls > ranks && waiting > 0"
    assert_row 'region asleep' "calls == 4 * ranks && greatest >= 0.8 && waiting == 0"
    assert_row 'all calls and plans' "late == $late && greatest > 0.5"
    assert_matches "$err" "wait most for rank $late, which is late by (0\.[4-9]|[1-9])"
}

sizes() {
    assert_ok env "$@" timeout 60 ./hem_run -n 3 tests/profile/scenes sizes
    local row
    for row in hem_bcast=6,33 hem_allreduce=3,144 hem_alltoall=3,45 hem_allgatherv=6,6 \
        hem_alltoallv=3,18 hem_scatterv=3,6 hem_sendrecv=3,54 hem_send=6,0 hem_am_send=3,18 \
        'plan 1 (hem_message_plan)=2,200' 'plan 2 (hem_message_plan)=6,600' 'region twice=3,600'; do
        assert_row "${row%=*}" "calls \",\" bytes == \"${row#*=}\""
    done
    assert_equal "$(grep -c 'profile of 3 ranks' <<<"$err")" 1
}

probes() {
    HEM_TRACE=$tmp/trace HEM_LANE=tag UCX_TLS=tcp,self assert_ok ranks 2 tests/profile/scenes probes 1
    assert_row hem_iprobe 'bytes == 0 && late == 1'
    assert_equal "$(grep -c '"hem_put"' "$tmp/trace")" 6
}

names() {
    assert_ok tests/profile/scenes names
    assert_row 'region "},\ %s??[2J é€😀' 'calls == 1'
    assert_row 'region deep' 'calls == 61'
    assert_equal "$(grep -ac 'give each hem_region_begin' <<<"$err")" 1
    assert_contains "$err" 'no one rank holds the others up'
    HEM_PROFILE=off assert_ok tests/profile/scenes names
    assert_equal "$err" ''
}

many() {
    assert_ok tests/profile/scenes many
    assert_row 'region (all others)' "calls == 140000 - $(grep -c 'region [0-9]' <<<"$err")"
}

threads() {
    HEM_PROGRESS_THREAD=1 assert_ok ranks 2 tests/profile/scenes threads 1
    assert_row hem_bcast 'calls == 200 && bytes == 800'
    assert_row hem_barrier 'calls == 2 && late == 1'
    assert_row 'region beside' 'calls == 2 && bytes == 0 && waiting > 0.05'
}

on_one_rank() {
    # shellcheck disable=SC2016
    assert_fails ranks 2 sh -c 'HEM_PROFILE=$PMI_RANK exec tests/profile/scenes sizes'
    assert_contains "$err" HEM_PROFILE
}

# In a tree most ranks wait for the root, which itself only waits.
width=3
aside late 6 5 HEM_ALGORITHM=binomial
aside late 3 1 UCX_TLS=tcp,self HEM_LANE=tag
aside late 2 0 HEM_THREADS=1
aside sizes HEM_CHECK=0
aside sizes HEM_CHECK=1 HEM_LANE=am
aside probes
aside names
aside many
aside threads
aside on_one_rank
all_passed
