# shellcheck shell=bash disable=SC2016
source "${srcdir:?}/tests/boot/common.sh"
need_pmix

check_launcher "${mpirun[@]}"

# mpirun is killed while rank 0 waits.
assert_status 137 limited "${mpirun[@]}" -n 2 sh -c '
    [ $PMIX_RANK = 0 ] && exec $steps warning=0.01 bytes=8 2>"$tmp/orphan"
    until [ -s "$tmp/orphan" ]; do sleep 0.02; done
    kill -KILL $PPID'
eventually grep -q HEM_ERR_BOOTSTRAP "$tmp/orphan"
