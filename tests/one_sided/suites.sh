#!/usr/bin/env bash
# One-sided access and streams, over shared memory and TCP.
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/threads/jobs.sh"

for lane in shared tcp; do
    passes $lane 2 tests/one_sided/suites
    size=8
    [[ ${TEST_EFFORT-}/$lane != brief/tcp ]] || size=3
    TEST_SHORT=1 passes $lane $size tests/one_sided/suites
    CK_RUN_CASE=all_ranks_add_to_one_counter passes $lane 7 tests/one_sided/suites
    for case in stream_recv stream_send atomic_loop; do
        CK_RUN_CASE=$case survives $lane 2 tests/one_sided/death
    done
done
TEST_SHORT=1 passes shared 1 tests/one_sided/suites
TEST_SHORT=1 CK_RUN_SUITE=access HEM_PROGRESS_THREAD=1 passes tcp 2 tests/one_sided/suites
