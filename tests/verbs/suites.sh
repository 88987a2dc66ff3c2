#!/usr/bin/env bash
# In the guest: the suites on UCX's verbs transports. Without shared memory among UCX's transports,
# there are no shared lanes. Emulation is slow, so this is a selection.
source "${srcdir:?}/tests/lib.sh"

export UCX_NET_DEVICES=rxe0:1 UCX_TLS=rc_verbs,ud_verbs HEM_TIMEOUT=100
export TEST_LANE=tag TEST_TRANSPORTS=rc_verbs TEST_DEVICE=rxe0:1 TEST_EFFORT=brief TEST_SHORT=1
limit=200

sent_packets() {
    cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts
}

# passes PACKETS RANKS PROGRAM [ARGUMENT...]: the device must send at least so many packets. Merely
# starting and ending a job takes fewer than 100.
passes() {
    local before packets
    before=$(sent_packets) SECONDS=0
    assert_ok ranks "${@:2}"
    assert_equal "$(grep -c "^rank [0-9] of $2 passed" <<<"$out")" "$2"
    packets=$(($(sent_packets) - before))
    echo "${CK_RUN_SUITE-${CK_RUN_CASE-${*:3}}}: $packets packets in $SECONDS s"
    ((packets >= $1)) || fail "the device sent $packets packets, and not $1"
}

# On so slow a device UCX would copy everything. These are thresholds as on a fast one.
zero_copy() {
    UCX_ZCOPY_THRESH=4k UCX_RNDV_THRESH=32k "$@"
}

zero_copy passes 10000 2 tests/verbs/registrations
# The count does rise where UCX forgets its registrations.
CK_RUN_CASE=a_halo_that_is_packed UCX_IB_REG_METHODS=direct UCX_RCACHE_ENABLE=n \
    zero_copy assert_fails ranks 2 tests/verbs/registrations
assert_contains "$err" 'registered again'

CK_RUN_SUITE=messages zero_copy passes 3000 2 tests/api/suites
CK_RUN_SUITE=active_messages passes 1000 2 tests/api/suites
CK_RUN_SUITE=halos passes 3000 2 tests/api/suites
passes 1000 2 tests/coll/suites calls
CK_RUN_CASE=allreduce_of_every_length zero_copy passes 1000 3 tests/api/suites
CK_RUN_SUITE=access passes 1000 2 tests/one_sided/suites
CK_RUN_SUITE=streams passes 200 2 tests/one_sided/suites

CK_RUN_CASE=faces_of_many_chunks HEM_LANE=am TEST_LANE=am passes 1000 2 tests/api/suites
CK_RUN_CASE=faces_of_many_chunks UCX_TLS=ud_verbs TEST_TRANSPORTS=ud_verbs \
    passes 1000 2 tests/api/suites
