# shellcheck shell=bash disable=SC2154
# Jobs of Check suites, on the lanes of api/lanes.sh.
source "${srcdir:?}/tests/api/lanes.sh"

# passes LANE RANKS PROGRAM: on every rank, and with nothing else said.
passes() {
    assert_ok on_lane "$1" ranks "$2" "$3"
    assert_equal "$(grep -c "^rank [0-9]* of $2 passed" <<<"$out")" "$2"
    assert_equal "$(grep -v ' passed ' <<<"$out")$err" ''
}

# survives LANE RANKS PROGRAM: one rank is killed, and the others pass.
survives() {
    assert_status $((128 + 9)) on_lane "$1" ranks "$2" --keep-going "$3"
    assert_equal "$(grep -c ' passed 1$' <<<"$out")" $(($2 - 1))
    [[ $err != *Sanitizer* ]] || fail "a sanitizer objects to $*"
}
