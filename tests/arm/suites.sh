#!/usr/bin/env bash
# Usage: suites.sh HEM_RUN SYSROOT
# In a build for aarch64: a selection of the suites, under qemu-user. The launcher is a native one,
# and starts an emulator for each rank, so binfmt_misc is not needed.
source "${srcdir:?}/tests/coll/common.sh"
source "$srcdir/tests/threads/jobs.sh"

hem_run=$1
# This processor has ARMv8.0 and no more, so a later instruction would fault.
emulator=(qemu-aarch64 -cpu cortex-a53 -L "$2")
export UCX_NET_DEVICES=lo HEM_TIMEOUT=30 TEST_EFFORT=brief TEST_SHORT=1

# ranks N PROGRAM [ARGUMENT...]: in place of lib.sh's.
ranks() {
    limited "$hem_run" -n "$1" "${emulator[@]}" "${@:2}"
}

for unit in reduce copy halo_replay; do
    assert_ok limited "${emulator[@]}" "tests/unit/$unit"
    assert_matches "$out" '100%: Checks: [1-9]'
done

for lane in "${lanes[@]}"; do
    passes "$lane" 3 tests/api/suites
done

for lane in shared tag; do
    suites "$lane" 3 algorithms calls teams slices
    TEST_MEMORY=host TEST_SEED=1 TEST_CASES=16 CK_RUN_SUITE=property \
        assert_ok on_lane "$lane" ranks 3 tests/halo/property
    assert_equal "$(grep -c '^rank [0-9] of 3 passed 3' <<<"$out")" 3
done

passes shared 2 tests/one_sided/suites
passes shared 2 tests/exact/sums
