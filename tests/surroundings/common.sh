# shellcheck shell=bash disable=SC2154,SC2034
source "${srcdir:?}/tests/lib.sh"

workload=tests/surroundings/workload

# job RANKS COMMAND...: every rank gets to say what it saw.
job() {
    ranks "$1" --keep-going "${@:2}"
}

# assert_lines COUNT TEXT EXTENDED_REGEX: so many lines of the text match.
assert_lines() {
    assert_equal "$(grep -cE "$3" <<<"$2")" "$1"
}

# assert_quiet RANKS PATH COMMAND...: all ranks finish on that path, and none says anything.
assert_quiet() {
    assert_ok job "$1" "${@:3}"
    assert_lines "$1" "$out" "^$2$"
    assert_equal "$err" ''
}

# assert_refused RANKS EXTENDED_REGEX COMMAND...: all ranks fail with that text.
assert_refused() {
    assert_status 1 job "$1" "${@:3}"
    assert_lines "$1" "$out" "^HEM_ERR_.*$2"
    [[ $err != *Sanitizer* ]] || fail "a sanitizer objects"
}
