#!/usr/bin/env bash
# An installation serves pkg-config and CMake, and has a whole manual, also after it has been moved.
source "${srcdir:?}/tests/lib.sh"
need cmake
unset MAKEFLAGS

assert_ok make -s install DESTDIR="$tmp/stage"
mv "$tmp/stage" "$tmp/moved"
pc=$(find "$tmp/moved" -name hem.pc)
libdir=${pc%/pkgconfig/*}
hem_run=$(find "$tmp/moved" -name hem_run)
export PKG_CONFIG_LIBDIR=${pc%/*} PKG_CONFIG_PATH=
version=$(pkg-config --modversion hem)

assert_ok bash "$srcdir/tests/docs/links.sh" "$(find "$tmp/moved" -name README.md -printf %h)"

for tool in "${hem_run%/*}"/*; do
    assert_ok limited "$tool" --version
    assert_contains "$out" "$version"
done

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

# by_pkg_config [OPTION]
by_pkg_config() {
    local compile flags
    read -ra compile <<<"$CC $CFLAGS $LDFLAGS -std=c99 -pedantic -Wall -Wextra -Werror"
    assert_ok pkg-config "$@" --cflags --libs hem
    assert_contains "$out" "-L$libdir "
    read -ra flags <<<"$out"
    assert_ok "${compile[@]}" "$tmp/user.c" -o "$tmp/user" "${flags[@]}"
    LD_LIBRARY_PATH=$libdir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} assert_ok limited "$tmp/user"
    assert_equal "$out" "$version on 1"
}
PKG_CONFIG_SYSROOT_DIR=$tmp/moved by_pkg_config
# pkg-config takes the prefix to lie two folders above the file, which lib/TRIPLET does not fit.
[[ ${libdir##*/} != lib* ]] || by_pkg_config --define-prefix

cp "$srcdir/examples/jacobi.f90" "$tmp"
cat >"$tmp/CMakeLists.txt" <<'END'
cmake_minimum_required(VERSION 3.19)
project(user C)

# Whether find_package(hem ARGUMENT...) succeeds. It forgets the folder where it does not.
function(expect wanted)
    set(hem_DIR "${folder}" CACHE PATH "" FORCE)
    find_package(hem ${ARGN} QUIET NO_DEFAULT_PATH)
    if((wanted AND NOT hem_FOUND) OR (hem_FOUND AND NOT wanted))
        message(SEND_ERROR "find_package(hem ${ARGN}) gives '${hem_FOUND}'")
    endif()
endfunction()
expect(YES 1.0 COMPONENTS hem)
expect(NO COMPONENTS nonsense)
expect(NO COMPONENTS hem nonsense)
expect(YES OPTIONAL_COMPONENTS nonsense)
expect(${fortran} COMPONENTS fortran)
expect(${fortran} COMPONENTS Fortran)
expect(YES 1.0...<99)
expect(NO 0.1...<1.0)
expect(NO 99)

set(hem_DIR "${folder}" CACHE PATH "" FORCE)
find_package(hem REQUIRED)
get_target_property(headers hem::hem INTERFACE_INCLUDE_DIRECTORIES)
message(STATUS "headers in ${headers}")
add_executable(in_c user.c)
target_link_libraries(in_c hem::hem)
if(fortran)
    enable_language(Fortran)
    add_executable(in_fortran jacobi.f90)
    target_link_libraries(in_fortran hem::fortran)
endif()
END
fortran=NO
[[ ! -e .libs/libhem_fortran.so ]] || fortran=YES
FFLAGS=${FCFLAGS-} assert_ok cmake -S "$tmp" -B "$tmp/cmake" -Dfolder="$libdir/cmake/hem" \
    -Dfortran=$fortran
assert_contains "$out" "headers in $tmp/moved/"
assert_ok cmake --build "$tmp/cmake"
assert_ok limited "$hem_run" -n 2 "$tmp/cmake/in_c"
assert_equal "$out" "$version on 2"$'\n'"$version on 2"
if [[ $fortran == YES ]]; then
    assert_ok limited "$tmp/cmake/in_fortran"
    assert_contains "$out" 'Mean temperature'
fi

assert_ok make -s uninstall DESTDIR="$tmp/moved"
assert_equal "$(find "$tmp/moved" ! -type d)" ''
