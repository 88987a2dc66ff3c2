#!/usr/bin/env bash
# The module has the constants and layouts of hem.h; what may compile against it, and what may not.
source "${srcdir:?}/tests/lib.sh"

read -ra fortran <<<"$FC $FCFLAGS -O0 -I."
read -ra c <<<"$CC -idirafter $("${fortran[@]}" -print-file-name=include)"
mapfile -t names < <({
    grep -oP '\bHEM_\w+(?= = )' "$srcdir/src/fortran/hem.F90"
    grep -oP '\bHEM_ERR_\w+' "$srcdir/include/hem.h"
} | sort -u)
((${#names[@]} > 20)) || fail "found only ${#names[@]} constants"

cat >"$tmp/c.c" <<END
#include "fortran/glue.h"
#include <stdio.h>
#define SHOW(x) printf("%s %d\n", #x, (int)(x));
int main(void) {
    $(printf 'SHOW(%s) ' "${names[@]}")
    printf("%zu %zu %zu %zu %zu %zu %zu\n", sizeof(hem_team *), sizeof(hem_request *),
           sizeof(hem_f_grid), sizeof(hem_message), offsetof(hem_message, source),
           offsetof(hem_message, tag), offsetof(hem_message, bytes));
    puts("$(grep -oP 'FIELD_WORDS = \K\d+' "$srcdir/src/fortran/plans.c")");
}
END
cat >"$tmp/f.f90" <<END
use iso_c_binding
use hem
implicit none
type(hem_team) team; type(hem_request) request; type(hem_grid) grid; type(hem_field) field
type(hem_message), target :: got
$(for name in "${names[@]}"; do echo "print '(a, 1x, i0)', '$name', $name"; done)
print '(*(i0, :, 1x))', c_sizeof(team), c_sizeof(request), c_sizeof(grid), c_sizeof(got), &
  [loc(got%source), loc(got%tag), loc(got%bytes)] - loc(got)
print '(i0)', c_sizeof(field)/8
end
END
assert_ok "${c[@]}" -I"$srcdir/include" -I"$srcdir/src" \
    "$tmp/c.c" -o "$tmp/c"
assert_ok "${fortran[@]}" "$tmp/f.f90" -o "$tmp/f"
in_fortran=$("$tmp/f")
in_c=$("$tmp/c")
assert_equal "$in_fortran" "$in_c"

# compiles STATEMENT
compiles() {
    printf '%s\n' 'use hem' 'type(hem_team) t; type(hem_request) r' 'real, target :: a(4)' \
        'real plain(4)' "$1" end >"$tmp/use.f90"
    "${fortran[@]}" -fsyntax-only "$tmp/use.f90"
}
assert_ok compiles 'call hem_isend(t, a, 0, 0, r)'
for array in 'a + 1' 'a([1, 3])' plain; do
    assert_fails compiles "call hem_isend(t, $array, 0, 0, r)"
done

# shellcheck disable=SC2016
sed -n '/^```fortran$/,/^```$/{/^```/!p}' "$srcdir/docs/fortran.md" >"$tmp/manual.f90"
assert_ok grep -q hem_halo_plan "$tmp/manual.f90"
assert_ok "${fortran[@]}" -fsyntax-only "$tmp/manual.f90"
