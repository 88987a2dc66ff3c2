#!/usr/bin/env bash
# Allocations go on working when the node's System V ids run out.
source "${srcdir:?}/tests/lib.sh"

with_few_ids() {
    limited unshare --map-root-user --ipc \
        bash -ec 'echo 40 >/proc/sys/kernel/shmmni; exec "$@"' - "$@"
}

with_few_ids true || skip "no IPC namespace with a limit of its own can be made here"
CK_RUN_CASE=a_rank_can_have_1024_allocations \
    assert_ok with_few_ids ./hem_run -n 3 tests/one_sided/suites
assert_equal "$(grep -c ' passed 1$' <<<"$out")" 3
assert_equal "$(sed '/^hem, rank .: shared memory is short/d' <<<"$err")" ''
