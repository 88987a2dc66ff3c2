#!/usr/bin/env bash
# Too little /dev/shm or System V memory, in namespaces of this test's own.
source "${srcdir:?}/tests/surroundings/common.sh"

if [[ ${1-} != inside ]]; then
    need unshare
    unshare --mount --ipc bash -c 'mount -t tmpfs hem /dev/shm && echo 1 >/proc/sys/kernel/shmmni' ||
        skip "mount and IPC namespaces need root"
    unshare --mount --ipc bash "$0" inside
    exit
fi

# UCX leaks a few blocks whenever it fails to open a worker.
export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0

# surroundings DEV_SHM_SIZE SYSTEM_V_PAGES
surroundings() {
    mount -t tmpfs -o "size=$1" hem /dev/shm
    echo "$2" >/proc/sys/kernel/shmall
}
plenty=1000000
# Recent UCX finds out by itself that /dev/shm is full, and leaves posix out.
recent=$(./ucx_dev_query --json | jq 'if .ucx_version | startswith("1.13.") then 0 else 1 end')

# assert_retreat RANKS PATH EXTENDED_REGEX: all finish; some say why, once, and nothing else.
assert_retreat() {
    assert_ok job "$1" $workload
    assert_lines "$1" "$out" "^$2$"
    assert_lines "$(wc -l <<<"$err")" "$err" "^hem, rank .: shared memory is short .*$3.*ipcs -l\)$"
    assert_equal "$(cut -d: -f1 <<<"$err" | sort | uniq -d)" ''
}

surroundings 16m $plenty
assert_quiet 2 'shared sysv' $workload
UCX_TLS=tcp assert_quiet 2 'tag tcp' $workload
fallocate -l 16MiB /dev/shm/ballast
assert_quiet 8 'shared sysv' $workload
if ((recent)); then
    UCX_TLS=posix,self,tcp assert_ok job 2 $workload
    assert_contains "$err" "'posix' is not available"
else
    UCX_TLS=posix,self,tcp assert_refused 2 'allow each rank.*/dev/shm.*unset UCX_TLS' $workload
fi

# UCX's queue takes 3 pages, or 9 in recent versions, and leaves not one for its buffers.
for pages in 3 9; do
    surroundings $((4 * pages))k 16
    assert_retreat 1 'self (self|tcp)' 'uses the network'
done

surroundings 256m 16
assert_retreat 2 'shared posix' 'shmget.*does without System V'
# A rank that has retreated to posix shares no memory with one that has not.
surroundings 256m $plenty
# shellcheck disable=SC2016
assert_ok job 2 bash -c '((PMI_RANK != 1)) || export UCX_TLS=^sysv; exec "$0"' $workload
assert_lines 2 "$out" '^tag tcp$'
assert_contains "$err" 'lanes inside the node are messages'

surroundings 256m 16
# One rank's failure is every rank's.
# shellcheck disable=SC2016
assert_refused 3 'shmget.*ipcs -l' bash -c '((PMI_RANK != 1)) || export UCX_TLS=sysv,tcp; exec "$0"' $workload

surroundings 4k 16
assert_retreat 2 'tag tcp' 'uses the network'

# There is room for two workers of 1,050 pages, but not for both arenas as they grow.
surroundings 4k 3000
UCX_TLS=sysv,self,tcp UCX_SYSV_HUGETLB_MODE=n assert_ok job 2 $workload
assert_lines 2 "$out" '^tag sysv$'
assert_matches "$err" 'shmget.*lanes inside the node are messages'
assert_lines "$(wc -l <<<"$err")" "$err" '^hem, rank .: shared memory is short'
assert_equal "$(cut -d: -f1 <<<"$err" | sort | uniq -d)" ''

# Which ranks get which kind of memory is a race, and every outcome has to work.
surroundings 16m 4000
assert_ok job 8 $workload
assert_lines 8 "$out" '^(shared|tag) '

for transports in sysv posix; do
    surroundings 256m $plenty
    UCX_TLS=$transports,self,tcp assert_status $((128 + 9)) job 3 $workload killed
    assert_equal "$(tail -n +2 /proc/sysvipc/shm)$(ls -A /dev/shm)" ''
    assert_equal "$(df --output=used /dev/shm | tail -1 | tr -d ' ')" 0
done
