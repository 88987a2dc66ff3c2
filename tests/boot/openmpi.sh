# shellcheck shell=bash disable=SC2016
source "${srcdir:?}/tests/boot/common.sh"
need mpirun.openmpi
grep -q -- -DHAVE_PMIX=1 Makefile || skip "hem was built without PMIx"

# PMIx_Finalize leaves a few bytes of what PMIx_Init took.
echo leak:libpmix >"$tmp/leaks"
export LSAN_OPTIONS=suppressions=$tmp/leaks:print_suppressions=0

mpirun=(env TMPDIR="$tmp" mpirun.openmpi --allow-run-as-root --oversubscribe --mca btl "self,vader"
    --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0)
check_launcher "${mpirun[@]}"

# mpirun is killed while rank 0 waits.
assert_status 137 limited "${mpirun[@]}" -n 2 sh -c '
    [ $PMIX_RANK = 0 ] && exec $steps warning=0.01 bytes=8 2>"$tmp/orphan"
    until [ -s "$tmp/orphan" ]; do sleep 0.02; done
    kill -KILL $PPID'
eventually grep -q HEM_ERR_BOOTSTRAP "$tmp/orphan"
