#!/usr/bin/env bash
# Usage: cycles.sh [COUNT]
source "${srcdir:?}/tests/lib.sh"

# Without its caches the C library counts only what is in use.
export GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1:glibc.pthread.stack_cache_size=0
# shellcheck disable=SC2034
limit=$((60 + 2 * ${1:-0}))
assert_ok ranks 2 tests/surroundings/cycles "${1:-12}"
UCX_TLS=tcp assert_ok ranks 3 tests/surroundings/cycles "${1:-12}"
