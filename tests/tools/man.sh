#!/usr/bin/env bash
# Every installed tool has a man page, which says what its --help says.
source "${srcdir:?}/tests/lib.sh"

# shellcheck disable=SC2016
assert_ok env -u MAKEFLAGS make -s --no-print-directory \
    --eval 'programs: ; @echo $(bin_PROGRAMS)' programs
assert_contains "$out" hem_run
for tool in $out; do
    page=$srcdir/docs/man/$tool.1
    help=$("./$tool" --help)
    awk -f "$srcdir/tools/man.awk" <<<"$help" | diff - "$page" || fail "run: make man-pages"
    options=$(grep -oP '^ +(-., )?\K--[a-z-]+' <<<"$help") || fail "$tool lists no options"
    text=$(sed 's/\\-/-/g' "$page")
    for option in $options; do
        assert_contains "$text" "$option"
    done
done
