#!/usr/bin/env bash
# hem leaves its host's habits alone, and runs in the places where hosts run.
# shellcheck disable=SC2016
source "${srcdir:?}/tests/surroundings/common.sh"
need localedef mpirun.openmpi prlimit unshare

host=tests/surroundings/host late_host=tests/surroundings/late_host
# With these, the user would have asked for UCX's own ways.
unset UCX_HANDLE_ERRORS UCX_DEBUG_SIGNO

# Turkish has a decimal comma, and its capital of i is not I.
localedef -i tr_TR -f ISO-8859-9 "$tmp/tr" || skip "the package locales is not installed"
turkish=(env LOCPATH="$tmp" LC_ALL=tr UCX_KEEPALIVE_INTERVAL=0.5s)

HEM_ALGORITHM=RING HEM_TIMEOUT=1MIN assert_quiet 2 'shared sysv' "${turkish[@]}" $late_host work
# On UCX 1.13 the newer protocols divide by zero.
UCX_PROTO_ENABLE=y assert_quiet 2 'shared sysv' $host work

UCX_TLS=tcp assert_ok job 6 $host reopen "$tmp/reopened"
assert_equal "$out$err" ''
assert_equal "$(uniq -c "$tmp/reopened" | xargs)" '6 tag tcp'

HEM_THREADS=1 assert_ok limited $late_host reopen "$tmp/with-threads"

# PMIx has a thread and descriptors too. PMIx_Finalize leaves a few bytes of what PMIx_Init took.
grep -q -- -DHAVE_PMIX=1 Makefile || skip "hem was built without PMIx"
ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 TMPDIR=$tmp assert_ok limited mpirun.openmpi --allow-run-as-root \
    --oversubscribe --mca oob_tcp_if_include lo -n 2 "${turkish[@]}" $host reopen "$tmp/by-pmix"
assert_equal "$(uniq -c "$tmp/by-pmix" | xargs)" '2 shared sysv'

# UCX warns of the last name, from deep inside hem_init.
UCX_TLS=self,sysv,nonsense assert_ok limited "${turkish[@]}" $host callbacks
assert_status $((128 + 15)) ranks 2 sh -c '[ $PMI_RANK = 1 ] && exec sleep 20; exec $0 wait' $host

# Discovery still tries posix, and says why that fails.
assert_ok job 2 prlimit --fsize=65536 $host work
assert_lines 2 "$out" '^shared sysv$'
assert_lines 0 "$err" '^hem'
# UCX leaks a few blocks whenever it fails to open a worker.
ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 UCX_TLS=posix,self \
    assert_refused 2 'raise ulimit -f' prlimit --fsize=65536 $workload

# A site's list of transports counts wherever it is given, and loses only posix.
echo UCX_TLS=tcp >"$tmp/ucx.conf"
UCX_CONFIG_DIR=$tmp assert_ok job 2 $workload
assert_lines 2 "$out" '^tag tcp$'
UCX_TLS=^tcp assert_quiet 2 'shared sysv' prlimit --fsize=65536 $workload
UCX_TLS=^sysv assert_quiet 2 'shared posix' $workload

# valgrind writes five lines for each system call that it does not know. It cannot run a sanitizer.
if [[ $CFLAGS != *-fsanitize* ]]; then
    need valgrind
    assert_ok job 2 valgrind -q --tool=none $workload slow
    assert_lines 0 "$(grep 'WARNING' <<<"$err" | sort | uniq -d)" .
fi

unshare --map-root-user --mount mount -t tmpfs hem /dev/shm || skip "user namespaces are not allowed"
assert_quiet 2 'shared sysv' unshare --map-root-user $workload
UCX_TLS=sm,self assert_quiet 2 'shared sysv' unshare --map-root-user $workload
assert_quiet 1 'self sysv' unshare --map-root-user --mount \
    sh -c 'mount -t tmpfs hem /dev/shm && exec $0 watched' $host
