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
#define KIND(x) printf("HEM_KIND_%s %d\n", #x, (int)HEM_##x);
int main(void) {
    $(printf 'SHOW(%s) ' "${names[@]}" | sed 's/SHOW(HEM_KIND_/KIND(/g')
    printf("%zu %zu %zu %zu %zu %zu %zu\n", sizeof(hem_team *), sizeof(hem_request *),
           sizeof(hem_f_grid), sizeof(hem_message), offsetof(hem_message, source),
           offsetof(hem_message, tag), offsetof(hem_message, bytes));
    printf("%zu %zu %zu %zu %zu\n", sizeof(hem_f_seam), offsetof(hem_f_seam, to),
           offsetof(hem_f_seam, flip), offsetof(hem_f_seam, offset), offsetof(hem_f_seam, negate));
    printf("%zu %zu %zu %zu\n", offsetof(hem_collective, root), offsetof(hem_collective, memory),
           offsetof(hem_transfer, memory), sizeof(hem_transfer));
    puts("$(grep -oP 'FIELD_WORDS = \K\d+' "$srcdir/src/fortran/fields.h")");
}
END
cat >"$tmp/f.f90" <<END
use iso_c_binding
use hem
implicit none
type(hem_team) team; type(hem_request) request; type(hem_grid) grid; type(hem_field) field
type(hem_message), target :: got
type(hem_seam), target :: seam
type(hem_collective), target :: c; type(hem_transfer), target :: t
$(for name in "${names[@]}"; do echo "print '(a, 1x, i0)', '$name', $name"; done)
print '(*(i0, :, 1x))', c_sizeof(team), c_sizeof(request), c_sizeof(grid), c_sizeof(got), &
  [loc(got%source), loc(got%tag), loc(got%bytes)] - loc(got)
print '(*(i0, :, 1x))', c_sizeof(seam), &
  [loc(seam%to), loc(seam%flip), loc(seam%offset), loc(seam%negate)] - loc(seam)
print '(*(i0, :, 1x))', [loc(c%root), loc(c%memory)] - loc(c), loc(t%memory) - loc(t), c_sizeof(t)
print '(i0)', c_sizeof(field)/8
end
END
assert_ok "${c[@]}" -I"$srcdir/include" -I"$srcdir/src" \
    "$tmp/c.c" -o "$tmp/c"
assert_ok "${fortran[@]}" "$tmp/f.f90" -o "$tmp/f"
in_fortran=$("$tmp/f")
in_c=$("$tmp/c")
assert_equal "$in_fortran" "$in_c"

# Every call of hem.h is in the module, or else in the manual's table of reasons.
calls=$(grep -oP '^[a-z].*?\b\Khem_\w+(?=\((?!\*))' "$srcdir/include/hem.h" | sort -u)
(($(wc -l <<<"$calls") > 100)) || fail "found too few calls in hem.h"
# shellcheck disable=SC2016
excused=$(sed -n '/^## Only in C/,$s/^| \([^|]*\) | [^|]\+ |$/\1/p' "$srcdir/docs/fortran.md" |
    grep -oP 'hem_\w+' | sort)
bound=$(grep -P '^ *public ::' "$srcdir/src/fortran/hem.F90" | grep -oP 'hem_\w+' | sort)
assert_equal "$(comm -23 <(echo "$calls") <(echo "$bound"))" "$excused"

# What programs that were compiled against 1.0 call.
exported=$(nm -D --defined-only .libs/libhem_fortran.so)
for type in i8 i16 i32 i64 logical r32 r64 c32 c64; do
    assert_contains "$exported" "__hem_MOD_field_$type"
done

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
