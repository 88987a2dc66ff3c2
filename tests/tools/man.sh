#!/usr/bin/env bash
# Every installed tool has a man page, which says what its --help says.
source "${srcdir:?}/tests/lib.sh"

# shellcheck disable=SC2016
for tool in $(env -u MAKEFLAGS make -s --eval 'programs: ; @echo $(bin_PROGRAMS)' programs); do
    page=$srcdir/docs/man/$tool.1
    "./$tool" --help | awk -f "$srcdir/tools/man.awk" | diff - "$page" || fail "run: make man-pages"
    for option in $("./$tool" --help | grep -oE '^ +(-., )?--[a-z-]+' | grep -oE -- '--.*'); do
        assert_contains "$(sed 's/\\-/-/g' "$page")" "$option"
    done
done
