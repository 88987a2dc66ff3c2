#!/usr/bin/env bash
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/api/lanes.sh"
need jq

for lane in "${lanes[@]}"; do
    assert_ok on_lane "$lane" ranks 3 tests/api/costs
done

# With the second kind of hooks UCX replaces malloc and free; UCX 1.13 then hangs by itself.
if [[ $(./ucx_dev_query --json | jq -r .ucx_version) != 1.13.* ]]; then
    # LeakSanitizer does not see that free.
    export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0
    for hooks in bistro reloc; do
        UCX_MEM_EVENTS=y UCX_MEM_MMAP_HOOK_MODE=$hooks assert_ok on_lane shared ranks 2 tests/api/costs
    done
fi
