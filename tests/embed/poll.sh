#!/usr/bin/env bash
# hem in a host's own poll loop.
source "${srcdir:?}/tests/lib.sh"
# UCX 1.22 tries cross-memory attach by a read that misleads AddressSanitizer in forked ranks.
[[ $CFLAGS != *-fsanitize=address* ]] || export UCX_TLS=^cma
source "$srcdir/tests/api/lanes.sh"

for lane in shared tcp; do
    # UCX's keepalive timer would wake the descriptor too.
    UCX_KEEPALIVE_INTERVAL=100s assert_ok on_lane $lane ranks 2 tests/embed/wake
    assert_equal "$(grep -c 'passed 5$' <<<"$out")" 2

    # The ranks send 1 to 5, 6 to 10 and 11 to 15.
    assert_ok on_lane $lane limited examples/poll_loop
    assert_equal "$(sort <<<"$out")$err" "$(printf 'Rank %d heard %d of 120\n' 0 65 1 15 2 40)"
done
