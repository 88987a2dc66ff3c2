# shellcheck shell=bash
# What every test script starts with:  source "${srcdir:?}/tests/lib.sh"
# The working folder is the build folder. $tmp is an empty folder that is removed at the end.

set -euo pipefail

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

# fail TEXT: ends the test, naming the line of the script that led here.
fail() {
    echo "FAIL: ${BASH_SOURCE[-1]##*/}:${BASH_LINENO[-2]}: $*" >&2
    exit 1
}

# skip REASON
skip() {
    echo "SKIP: $*" >&2
    exit 77
}

# need PROGRAM...: skips the test unless all are installed.
need() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

# limited COMMAND...: stops it, with status 124, after $limit seconds (default 60).
limited() {
    timeout --foreground --verbose --kill-after=5 "${limit:-60}" "$@"
}

# ranks N [HEM_RUN_OPTION...] PROGRAM [ARGUMENT...]
ranks() {
    limited ./hem_run -n "$@"
}

# capture COMMAND...: runs and logs it, and leaves its results in $status, $out and $err.
capture() {
    echo "+ $*"
    status=0
    "$@" >"$tmp/.out" 2>"$tmp/.err" || status=$?
    out=$(<"$tmp/.out") err=$(<"$tmp/.err")
    printf '%s' "${out:+$out$'\n'}" "${err:+$err$'\n'}"
}

# assert_status STATUS COMMAND...; this and the next two capture the command.
assert_status() {
    capture "${@:2}"
    ((status == $1)) || fail "status $status, not $1, from: ${*:2}"
}

# assert_ok COMMAND...
assert_ok() {
    assert_status 0 "$@"
}

# assert_fails COMMAND...: an orderly failure, not a crash, a missing program or the time limit.
assert_fails() {
    capture "$@"
    ((status > 0 && status < 124)) || fail "status $status, not an orderly failure, from: $*"
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"
}

# assert_contains TEXT PART
assert_contains() {
    [[ $1 == *"$2"* ]] || fail "'$2' is not in '$1'"
}

# assert_matches TEXT EXTENDED_REGEX
assert_matches() {
    [[ $1 =~ $2 ]] || fail "/$2/ does not match '$1'"
}

# assert_json TEXT FILTER [JQ_OPTION...]: TEXT is one JSON value, for which FILTER gives true.
assert_json() {
    [[ $(jq "${@:3}" "$2" <<<"$1") == true ]] || fail "'$2' is not true of '$1'"
}
