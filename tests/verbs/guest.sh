#!/usr/bin/env bash
# Runs the tests that need an RDMA device in one guest, since each start takes long.
source "${srcdir:?}/tests/lib.sh"
PATH=$PATH:/usr/sbin:/sbin
need qemu-system-x86_64 busybox modprobe apt-get rdma ibv_devinfo jq

# The last ends by taking the link down.
# shellcheck disable=SC2016
VERBS_GUEST_CACHE=$PWD/tests/verbs/cache VERBS_GUEST_TIMEOUT=860 "$srcdir/tests/verbs/in-guest" \
    bash -ec 'bash "$0/suites.sh"; bash "$0/deaths.sh"; bash "$0/discovery.sh"' "$srcdir/tests/verbs"
