# shellcheck shell=bash
# Only a node's leader reads every rank's records, and under PMIx not even their addresses.
source "${srcdir:?}/tests/boot/common.sh"
need_pmix

# Start-up links each of 12 ranks to those that are 1, 2 and 4 away.
size=12 links=6

# fetch_at_most ADDRESSES COMMAND...: the leader reads two records of each rank, and any other rank
# one of its predecessor's. Besides, each may fetch so many addresses.
fetch_at_most() {
    local rank count least
    assert_ok limited "${@:2}" -n $size tests/boot/fetches
    assert_equal "$(wc -l <<<"$out")" $size
    while read -r rank count; do
        least=$((rank == 0 ? 2 * size : 1))
        ((count >= least && count <= least + $1)) || fail "rank $rank fetched $count records"
    done <<<"$out"
}

fetch_at_most 0 ./hem_run
fetch_at_most $links "${mpirun[@]}"

# Each rank is a node of its own, so nobody else fetches the address for it.
alone=(unshare --map-root-user --ipc)
"${alone[@]}" true || skip "no IPC namespace can be made here"
UCX_TLS=tcp,self assert_ok limited "${mpirun[@]}" -n 6 "${alone[@]}" tests/boot/fetches at-exit
