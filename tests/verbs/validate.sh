#!/usr/bin/env bash
# tests/validate runs its stages under the given launcher, and names those that fail.
source "${srcdir:?}/tests/lib.sh"
export BUILD=$PWD
limit=300
validate=$srcdir/tests/validate

assert_status 2 "$validate"
BUILD=$tmp assert_status 1 "$validate" ./hem_run -n 2
assert_contains "$err" 'bootstrap test'

assert_status 1 "$validate" false
assert_contains "$out" 'Failed: tests/api/suites'

# This machine need not be a healthy one.
capture ./ucx_dev_query --check
verdict='Every stage passed.'
((status == 0)) || verdict='Failed: The hosts'

# UCX_TLS must reach the ranks although the launcher passes nothing on.
UCX_TLS=tcp assert_status "$status" limited "$validate" env -i PATH="$PATH" ./hem_run -n 2
assert_equal "${out##*$'\n\n'}" "$verdict"
assert_contains "$out" "$HOSTNAME: ok "
assert_equal "$(grep -c '^rank [01] of 2 passed' <<<"$out")" 6
assert_matches "$out" '== Tagged messages[^=]*tcp'
