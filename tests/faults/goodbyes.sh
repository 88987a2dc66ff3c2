#!/usr/bin/env bash
# Ranks end their worlds while keepalives are on their way. Where hem_finalize closed its endpoints
# one by one, UCX 1.13 aborted one such job in 50.
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/api/lanes.sh"

export UCX_KEEPALIVE_INTERVAL=200us CK_RUN_SUITE=property TEST_CASES=1 TEST_MEMORY=mixed
for job in {1..300}; do
    TEST_SEED=$((469 + job % 8)) assert_ok on_lane tcp ranks 7 tests/halo/property
done
