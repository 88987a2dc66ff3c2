#!/bin/bash
# The examples print what they should, alone and on several ranks.
source "${srcdir:?}/tests/lib.sh"

assert_ok limited examples/hello
assert_equal "$out" "Hello from rank 0 of 1, which heard from rank 0"
assert_ok ranks 3 examples/hello
assert_equal "$(sort <<<"$out")" \
    "$(printf 'Hello from rank %d of 3, which heard from rank %d\n' 0 2 1 0 2 1)"

# The first n odd numbers add up to n squared.
for count in 1 4; do
    assert_ok ranks $count examples/service
    assert_equal "$(sort <<<"$out")" \
        "$(seq -f 'Rank %g was told: 1 4 9 16 25 36 49 64' 0 $((count - 1)))"
done

assert_ok limited examples/jacobi
assert_matches "$out" '^Mean temperature 25.00 after [0-9]+ iterations$'
alone=$out
assert_ok ranks 4 examples/jacobi
assert_equal "$out" "$alone"
(($(wc -l <"$srcdir/examples/jacobi.c") < 80)) || fail "the Jacobi example has grown too long"

HEM_LANE=none assert_status 1 limited examples/hello
assert_matches "$err" '^hello: .*HEM_LANE'
