#!/usr/bin/env bash
# hem_preload, on programs that it can do nothing for.
source "${srcdir:?}/tests/preload/common.sh"

assert_status 2 ./hem_preload
assert_status 127 ./hem_preload "$tmp/missing"
assert_contains "$err" 'cannot run'
assert_status 3 "${preload[@]}" sh -c 'echo "$@"; exit 3' sh --help 'a b'
assert_equal "$out$err" '--help a b'

$CC -static -x c - -o "$tmp/static" <<<'int main(void) { return 0; }'
PATH=$tmp:$PATH assert_status 126 ./hem_preload static
assert_contains "$err" 'static is linked statically'

# A stub, as serial builds of solvers have.
$CC -shared -fPIC -x c - -o "$tmp/libstub.so" <<<'int MPI_Barrier(int comm) { return comm + 1; }'
$CC -x c - -o "$tmp/serial" -L"$tmp" -Wl,-rpath,"$tmp" -lstub \
    <<<'int MPI_Barrier(int comm); int main(void) { return MPI_Barrier(4); }'
assert_status 5 "${preload[@]}" "$tmp/serial"
assert_contains "$err" "does not know that MPI's ABI"
