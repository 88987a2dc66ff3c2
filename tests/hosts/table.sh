# shellcheck shell=bash disable=SC2154
# What tests/validate prints last, in the captured output.

# assert_verdict TEXT: it is the paragraph before the table.
assert_verdict() {
    local before=${out%$'\n\n== hem beside MPI\n'*}
    assert_equal "${before##*$'\n\n'}" "$1"
}

# assert_table HEADING_REGEX: every case has a row, whose speed-up is the ratio of its times.
assert_table() {
    local table=${out##*$'== hem beside MPI\n'}
    assert_matches "$table" "^$1"$'\n''case +hem us +MPI us +speed-up'$'\n'
    assert_equal "$(awk 'NR > 2 {
            hem = $(NF - 2); mpi = $(NF - 1); rounding = 0.006 * (1 + hem + $NF)
            print ((hem * $NF - mpi) ^ 2 <= rounding ^ 2 ? $1 : "wrong")
        }' <<<"$table" | uniq -c | xargs)" '2 halo 1 barrier 3 allreduce 2 alltoall 3 ping-pong'
}

# assert_no_table REGEX: one line says why.
assert_no_table() {
    assert_matches "${out##*$'== hem beside MPI\n'}" "^No table: $1[^"$'\n'"]*\$"
}
