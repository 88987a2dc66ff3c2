# shellcheck shell=bash
# For the tests of ucx_dev_query --check.
source "${srcdir:?}/tests/lib.sh"
need jq
# UCX probes CMA by reading a peer's stack over its own iovec. Between forked ranks that succeeds,
# and AddressSanitizer then follows the overwritten iovec.
[[ ${CFLAGS-} != *-fsanitize=address* ]] || export UCX_TLS=^cma

# assert_finding CHECK VERDICT TEXT REMEDY [WRAPPER...]: the texts are regular expressions. The
# status must be 1 if, and only if, some finding is a problem.
assert_finding() {
    capture limited "${@:5}" ./ucx_dev_query --check --json
    # shellcheck disable=SC2016
    assert_json "$out" '(any(.findings[]; .verdict == "problem") == ($status == 1)) and $status < 2
        and (.findings[] | select(.check == $check) | .verdict == $verdict and (.text | test($text))
            and (.remedy == null) == ($verdict == "ok") and (.remedy // "" | test($remedy)))' \
        --argjson status "$status" --arg check "$1" --arg verdict "$2" --arg text "$3" \
        --arg remedy "$4"
}
