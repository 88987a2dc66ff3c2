#!/usr/bin/env bash
# hem leaves its host's habits alone, and runs in the places where hosts run.
# shellcheck disable=SC2016
source "${srcdir:?}/tests/surroundings/common.sh"
need localedef

host=tests/surroundings/host late_host=tests/surroundings/late_host
# With these, the user would have asked for UCX's own ways.
unset UCX_HANDLE_ERRORS UCX_DEBUG_SIGNO

# Turkish has a decimal comma, and its capital of i is not I.
localedef -i tr_TR -f ISO-8859-9 "$tmp/tr" || skip "the package locales is not installed"
turkish=(env LOCPATH="$tmp" LC_ALL=tr UCX_KEEPALIVE_INTERVAL=0.5s)

assert_quiet 2 'shared sysv' "${turkish[@]}" $late_host work
# On UCX 1.13 the newer protocols divide by zero.
UCX_PROTO_ENABLE=y assert_quiet 2 'shared sysv' $host work

UCX_TLS=tcp assert_ok job 6 $host reopen "$tmp/reopened"
assert_equal "$out$err" ''
assert_equal "$(uniq -c "$tmp/reopened" | xargs)" '6 tag tcp'

# UCX warns of the last name, from deep inside hem_init.
UCX_TLS=self,sysv,nonsense assert_ok limited "${turkish[@]}" $host callbacks
assert_status $((128 + 15)) ranks 2 sh -c '[ $PMI_RANK = 1 ] && exec sleep 20; exec $0 wait' $host
