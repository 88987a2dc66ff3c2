#!/bin/bash
# The command line of ucx_dev_query, its forms of output, and its failures.
source "${srcdir:?}/tests/lib.sh"
need jq

query() {
    limited ./ucx_dev_query "$@"
}

assert_ok query --help
assert_contains "$out" "DEVICE TRANSPORT"
assert_ok query --version
assert_matches "$out" '^ucx_dev_query.* [0-9]+\.[0-9]+'
assert_status 2 query lo
assert_contains "$err" "DEVICE and TRANSPORT"
assert_status 2 query lo tcp extra

assert_ok query
list=$out
assert_ok query LO Tcp
assert_equal "$out" "$list"$'\nUsing tcp/lo'

UCX_MM_SEG_SIZE=16k assert_ok query -v memory mm
assert_matches "$out" $'\n    posix\n      memory types: host\n'
assert_matches "$out" 'am: +short [0-9]+ B, bcopy 16 KiB, zcopy none'
assert_matches "$out" 'get: +short none, bcopy unlimited, zcopy none'
assert_matches "$out" $'\nUsing posix/memory$'

assert_status 1 query lo rc
assert_equal "$out" "$list"
assert_matches "$err" "'lo'.*'rc'.*valid pairs.* lo tcp"
assert_status 1 query --json $'"\xff' tcp
assert_json "$out" '.using == null and any(.domains[]; .memory_types == ["host"])'

# UCX logs to stdout, and at this level it does so before main and after it.
UCX_LOG_LEVEL=debug capture query --json lo tcp >/dev/null
assert_contains "$err" DEBUG
assert_json "$out" '.using | .device == "lo" and .transport == "tcp" and .am.max_bcopy_bytes > 0'

# An interface that does not open, for this size must be a power of two.
UCX_MM_FIFO_SIZE=3 assert_status 1 query memory sysv
assert_contains "$out" "memory/sysv (does not open: Invalid parameter)"
assert_contains "$err" "cannot open sysv on memory (Invalid parameter)"

# A domain that does not open is listed, and a short name moves on to its next meaning.
UCX_POSIX_USE_PROC_LINK=perhaps assert_ok query --json memory mm
assert_json "$out" '.domains[] | select(.name == "posix") | .problem != null and .resources == []'
assert_json "$out" '.using.transport == "sysv"'

assert_fails limited sh -c './ucx_dev_query -v >/dev/full'
assert_contains "$err" 'No space left'
