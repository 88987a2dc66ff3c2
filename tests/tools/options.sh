#!/bin/bash
# The command lines of hem_pingpong and hem_stencil.
source "${srcdir:?}/tests/lib.sh"

# refused TEXT TOOL ARGUMENT...
refused() {
    assert_status 2 limited "./$2" "${@:3}"
    assert_contains "$err" "$2: $1"
    assert_equal "$out" ""
}

for tool in hem_pingpong hem_stencil; do
    assert_ok ranks 2 "./$tool" --version
    assert_matches "$out" "^$tool \(hem\) [0-9.]+$"
    HEM_LANE=none assert_ok limited "./$tool" --help
    assert_matches "$out" "^Usage: $tool .*--size.*--json"
done
HEM_LANE=none assert_status 1 limited ./hem_stencil
assert_contains "$err" HEM_LANE
HEM_ON_ERROR=abort HEM_LANE=none assert_status 1 limited ./hem_stencil
assert_equal "$(grep -c HEM_LANE <<<"$err")" 1

refused "unknown or ambiguous option '--bogus'" hem_stencil --bogus
refused "unknown option '-q'" hem_stencil -q
refused "unexpected argument '200x200'" hem_stencil 200x200
refused "--size needs a value" hem_stencil --size
refused "--overlap takes no value" hem_stencil --overlap=yes
refused "--size needs extents" hem_stencil --size 200x0
refused "--size needs extents" hem_stencil --size 2,500x300
assert_contains "$err" "mixed separators and grouped digits are ambiguous"
refused "--iterations needs a whole number" hem_stencil --iterations 10.000
assert_contains "$err" "no separator of thousands"
refused "--size needs 2 or 3 extents" hem_stencil --size 200
refused "--size may have at most" hem_stencil --size 9999999999x9999999999
refused "--iterations needs a whole number" hem_stencil --iterations -5
refused "--iterations must be at least 1" hem_stencil -i 0
refused "--tolerance needs a number above 0" hem_stencil --tolerance 0
refused "--norm needs max, l2 or l2-exact" hem_stencil --norm l1
refused "--mode needs tag, am or plan, not 'rma'" hem_pingpong --mode rma
refused "--max-size needs a whole number of bytes" hem_pingpong --max-size 64q
refused "--size must be at most" hem_pingpong --size 1T
refused "--min-size is above --max-size" hem_pingpong --min-size 1KiB --max-size 1KB
refused "give --size, or" hem_pingpong --size 8 --max-size 16
refused "needs two ranks" hem_pingpong

assert_status 2 ranks 3 ./hem_pingpong --peer 3
assert_equal "$(grep -c -e '--peer must be below' <<<"$err")" 1

status=0
limited ./hem_stencil --size 4x4 --json >/dev/full 2>"$tmp/err" || status=$?
assert_equal "$status" 1
assert_contains "$(<"$tmp/err")" "cannot write the output"
