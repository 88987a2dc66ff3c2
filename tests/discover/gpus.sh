#!/bin/bash
# ucx_dev_query lists the GPUs of a stand-in for NVIDIA's driver, which cannot open a context.
source "${srcdir:?}/tests/lib.sh"
need jq

assert_ok limited ./ucx_dev_query --json
[[ $out != *'"cuda"'* ]] || skip "this UCX needs the real driver"

${CC:?} -shared -fPIC -x c -o "$tmp/libcuda.so.1" - <<'END'
#include <stdio.h>
#include <stdlib.h>

/* A device's handle is not its number. */
enum { FIRST_HANDLE = 7 };
static int gpus;

int cuInit(unsigned flags)
{
    gpus = atoi(getenv("GPUS"));
    return flags != 0 || gpus == 0;
}

int cuDeviceGet(int *device, int number)
{
    *device = FIRST_HANDLE + number;
    return number >= gpus;
}

int cuDeviceGetName(char *name, int capacity, int device)
{
    return snprintf(name, capacity, "Card %c", 'A' + device - FIRST_HANDLE) < 0;
}

int cuDeviceTotalMem_v2(size_t *bytes, int device)
{
    *bytes = (size_t)device << 30;
    return 0;
}
END

# query GPUS ARGUMENT...
query() {
    GPUS=$1 LD_LIBRARY_PATH=$tmp${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
        limited ./ucx_dev_query "${@:2}"
}

assert_ok query 0
[[ $out != *GPU* ]] || fail "a machine without a GPU has a list of them"
without=$out
assert_ok query 2 lo tcp
assert_equal "$out" "$without
GPUs:
    0 Card A, 7168 MiB, UCX cannot reach it
    1 Card B, 8192 MiB, UCX cannot reach it
Using tcp/lo"

assert_ok query 0 --json
assert_json "$out" 'keys == ["domains", "hem_version", "ucx_version", "using"]'
assert_ok query 2 --json
assert_json "$out" '.gpus == [
    {number: 0, name: "Card A", memory_bytes: 7516192768, reached_by_ucx: false},
    {number: 1, name: "Card B", memory_bytes: 8589934592, reached_by_ucx: false}]'
