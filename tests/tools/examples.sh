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

# These two fail if they miss the known answer. Each of 16 x 16 cells has a charge of 1 + ... + 5.
for count in 1 3 4; do
    assert_ok ranks $count examples/cg
    assert_matches "$out" '^Error [0-9.]+e-1[0-9] after [1-9][0-9] iterations$'
    assert_ok ranks $count examples/deposit
    assert_contains "$out" "Charge $((16 * 16 * 15)).000000 on the nodes"
done

# A wrong flow through any edge would lose mass.
for count in 1 2 3 4 5 6 7; do
    assert_ok ranks $count examples/cube "$tmp/cube.pgm"
    assert_contains "$out" 'Mass kept 1.000000000, '
    assert_equal "$out" "${on_one:=$out}"
done
assert_equal "$(head -1 "$tmp/cube.pgm") $(wc -c <"$tmp/cube.pgm")" "P5 128 96 255 $((14 + 128 * 96))"

# It fails if the product is wrong. Of size 1, most ranks own nothing.
for run in 1:263 2:263 4:263 6:263 6:1; do
    count=${run%:*} size=${run#*:}
    OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive assert_ok ranks "$count" examples/matmul "$size"
    assert_matches "$out" "^Verified $size x $size: [0-9.]+ GFLOP/s on $count rank.* speed-up [0-9.]+$"
done
assert_status 2 limited examples/matmul 12x

for run in 1:all 4:all 3:tcp; do
    count=${run%:*}
    UCX_TLS=${run#*:} assert_ok ranks "$count" examples/queue
    assert_equal "$out" "9592 primes below 100000"
    UCX_TLS=${run#*:} assert_ok ranks "$count" examples/lease
    assert_contains "$out" "The count is $count"
    ((count == 1)) || assert_contains "$out" "Rank $((count - 1)) lost the lock"
done

HEM_LANE=none assert_status 1 limited examples/hello
assert_matches "$err" '^hello: .*HEM_LANE'
