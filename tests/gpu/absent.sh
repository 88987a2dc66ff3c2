#!/usr/bin/env bash
# What hem does where there is no GPU, or no CUDA module.
source "${srcdir:?}/tests/lib.sh"

export CUDA_VISIBLE_DEVICES='' TEST_REASON
assert_ok ldd .libs/libhem.so
[[ $out != *libcuda* ]] || fail "libhem links CUDA"
mock=$tmp/mock/libcuda.so.1
mkdir "$tmp/mock"
$CC -shared -fPIC -Wl,-soname,libcuda.so.1 "$srcdir/tests/gpu/mock_driver.c" -o "$mock"

if compgen -G '.libs/libhem-cuda-*.so'; then
    TEST_REASON='no GPU can be used ('
    assert_ok limited tests/gpu/absent "$mock"
    ldd .libs/libhem-cuda-*.so | grep -q 'libcuda.so.1 => /' || TEST_REASON="NVIDIA's driver"
    CK_RUN_CASE=asking_for_the_gpu_tells_why_there_is_none assert_ok limited tests/gpu/absent
fi

cp .libs/libhem.so.1 "$tmp"
TEST_REASON='CUDA module cannot be loaded'
LD_LIBRARY_PATH=$tmp${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
    assert_ok limited tests/gpu/absent "$mock"
