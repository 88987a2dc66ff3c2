#!/bin/bash
# hem.h serves C++ too.
source "${srcdir:?}/tests/lib.sh"
need "${CXX:-c++}"

# The library's own flags are needed to link it, if they name a sanitizer.
read -ra flags <<<"${CFLAGS:-} ${LDFLAGS:-}"
assert_ok "${CXX:-c++}" -std=c++11 -Wall -Wextra -pedantic -Werror -I"$srcdir/include" \
    -x c++ -c "$srcdir/examples/hello.c" -o "$tmp/hello.o"
read -ra compiler <<<"${CC:-cc}"
assert_ok "${compiler[@]}" "${flags[@]}" "$tmp/hello.o" -L.libs -Wl,-rpath,"$PWD/.libs" -lhem \
    -o "$tmp/hello"
assert_ok ranks 2 "$tmp/hello"
assert_contains "$out" "Hello from rank 1 of 2, which heard from rank 0"
