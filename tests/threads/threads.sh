#!/usr/bin/env bash
# Many callers, the progress thread, and ranks as threads.
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/threads/jobs.sh"

passes shared 2 tests/threads/callers
TEST_SHORT=1 passes tcp 2 tests/threads/callers
TEST_SHORT=1 HEM_PROGRESS_THREAD=1 passes am 3 tests/threads/callers

passes shared 2 tests/threads/random
TEST_SHORT=1 TEST_SEED=2 HEM_PROGRESS_THREAD=1 passes tcp 3 tests/threads/random

passes tcp 2 tests/threads/background
TEST_SHORT=1 passes shared 3 tests/threads/background

survives shared 3 tests/threads/death
HEM_PROGRESS_THREAD=1 survives tcp 2 tests/threads/death

assert_ok on_lane shared limited tests/threads/ranks 3
assert_equal "$out$err" '3 threads passed as ranks'
TEST_SHORT=1 assert_ok on_lane tcp limited tests/threads/ranks 2
assert_equal "$out$err" '2 threads passed as ranks'
