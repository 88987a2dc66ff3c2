#!/usr/bin/env bash
# What pkg-config says of a staged install is enough to build a program and run it.
source "${srcdir:?}/tests/lib.sh"

assert_ok env -u MAKEFLAGS make install DESTDIR="$tmp/stage"
pc=$(find "$tmp/stage" -name hem.pc)
export PKG_CONFIG_LIBDIR=${pc%/*} PKG_CONFIG_SYSROOT_DIR=$tmp/stage PKG_CONFIG_PATH=

cat >"$tmp/user.c" <<'END'
#include <hem.h>
#include <stdio.h>

int main(void)
{
    hem_team *world;
    if (hem_init(NULL, &world) != HEM_OK)
        return 1;
    printf("%s on %d\n", hem_version(), hem_size(world));
    return hem_finalize(world) != HEM_OK;
}
END
read -ra compile <<<"$CC $CFLAGS $LDFLAGS -std=c99 -pedantic -Wall -Wextra -Werror"
read -ra flags <<<"$(pkg-config --cflags --libs hem)"
assert_ok "${compile[@]}" "$tmp/user.c" -o "$tmp/user" "${flags[@]}"

export LD_LIBRARY_PATH=${pc%/pkgconfig/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
version=$(pkg-config --modversion hem)
assert_ok limited "$tmp/user"
assert_equal "$out" "$version on 1"
assert_ok limited "$(find "$tmp/stage" -name hem_run)" -n 2 "$tmp/user"
assert_equal "$out" "$version on 2"$'\n'"$version on 2"
