# shellcheck shell=bash
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/api/lanes.sh"

# suites LANE RANKS SUITE...
suites() {
    assert_ok on_lane "$1" ranks "$2" tests/coll/suites "${@:3}"
    assert_equal "$(grep -c "^rank [0-9]* of $2 passed" <<<"$out")" "$2"
}
