#!/usr/bin/env bash
# shellcheck disable=SC2016
# The report, the requirements and misspelt names, as far as one host shows them.
source "${srcdir:?}/tests/lib.sh"

# job RANKS [SHELL_CODE]: the code runs on rank 1 first.
job() {
    ranks "$1" --keep-going bash -c "((PMI_RANK != 1)) || { ${2-:}; }; exec tests/boot/init true"
}

# assert_all_refuse REGEX RANKS [SHELL_CODE]
assert_all_refuse() {
    assert_fails job "${@:2}"
    assert_equal "$(grep -cE "^HEM_ERR_.*$1" <<<"$err")" "$2"
}

HEM_REPORT=1 assert_ok job 5 'export HEM_LANE=am'
assert_matches "$err" 'rank 4: to 0,2-3: shared lane, [a-z]+/memory'
assert_matches "$err" 'rank 4: to 1: am lane, [a-z]+/memory'
assert_equal "$(wc -l <<<"$err")" 9
HEM_REPORT=1 assert_ok job 1
assert_equal "$err" 'hem, rank 0: the job has no other rank'

# Cross-memory attach takes the long messages once it claims to handle errors.
HEM_REPORT=1 UCX_TLS=sysv,cma UCX_CMA_MEMORY_INVALIDATE=y assert_ok job 2
assert_contains "$err" 'to 1: shared lane, sysv/memory, long messages cma/memory'

for requirement in none shm RDMA; do
    HEM_REQUIRE=$requirement assert_ok job 3
    assert_equal "$err" ''
done
HEM_REQUIRE=rdma assert_all_refuse 'UNSUPPORTED.*is rdma, but .* by tcp/lo' 5 'export UCX_TLS=tcp'
HEM_REQUIRE=shm assert_all_refuse 'is shm, but .* by tcp/lo: let UCX_TLS' 3 'export UCX_TLS=tcp'
UCX_TLS=tcp assert_all_refuse 'rank 1 would reach rank 0' 3 'export HEM_REQUIRE=shm'
assert_all_refuse 'HEM_REQUIRE is "ib": use none, shm or rdma' 2 'export HEM_REQUIRE=ib'

for devices in l0 lo,l0 l; do
    assert_all_refuse "names \"${devices#*,}\".*valid devices are: (.*,)?lo(,|$)" 2 \
        "export UCX_NET_DEVICES=$devices"
done
UCX_WARN_INVALID_CONFIG=n UCX_NET_DEVICES=lo,l0 assert_ok job 2
assert_all_refuse 'UCX_TLS is "tpc".*valid transports are: .*tcp' 2 'export UCX_TLS=tpc'
UCX_TLS=tpc,sm,self assert_ok job 2
assert_matches "$err" "'tpc' is not available.* tcp"

# What hem asks of TCP must give way to the user's wishes, and draw no warning where TCP is unused.
for wish in UCX_TLS=sm,self 'UCX_TLS=tcp UCX_TCP_RX_SEG_SIZE=16k'; do
    assert_ok ranks 2 bash -c "$wish exec ./hem_pingpong --size 100k -i 3"
    assert_equal "$err" ''
done
