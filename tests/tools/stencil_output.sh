#!/bin/bash
# hem_stencil's text, progress line and picture.
source "${srcdir:?}/tests/lib.sh"
need jq script

UCX_TLS=tcp assert_ok ranks 2 ./hem_stencil --size 30x20 --iterations 12
assert_matches "$out" '30x20 cells.*tag lane, transport tcp/lo.*iterations +12.*verified +yes'
[[ $err != *iteration* ]] || fail "progress was shown without a terminal"

assert_ok limited script -qec "./hem_stencil --size 8x8 --json >'$tmp/report'" /dev/null </dev/null
assert_matches "$out" $'\r +[0-9]+% +iteration 1, residual'
assert_json "$(<"$tmp/report")" '.converged and .tolerance == 1e-6'

# Five half-waves across and three down, whose nodes fall on cells at these sizes.
plus=++0--0++0--0++ minus=--0++0--0++0-- node=00000000000000
expected=$(printf '%s\n' $plus $plus $node $minus $minus $node $plus $plus)
picture=$tmp/$'caf\xe9 "1".png'
for size in 14x8 14x8x30; do
    assert_ok ranks 4 ./hem_stencil --json --size $size -i 20 --image "$picture"
    assert_json "$out" '.image | endswith("caf\ufffd \"1\".png")'
    assert_equal "$(tests/tools/png_signs "$picture")" "$expected"
done

assert_ok limited ./hem_stencil --size 4098x3 -i 1 --image "$picture"
assert_matches "$(tests/tools/png_signs "$picture")" '^[-0+]{1366}$'

# Were this not found before the run, the run would outlast its time limit.
assert_status 1 ranks 2 ./hem_stencil --iterations 1e12 --image "$tmp/missing/field.png"
assert_equal "$(grep -c "cannot write '$tmp/missing/field.png': No such" <<<"$err")" 1
assert_status 1 limited ./hem_stencil -i 1 --image /dev/full
assert_contains "$err" "No space left"
