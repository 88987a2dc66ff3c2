#!/bin/bash
# --memory where no GPU is to be had: the host needs none, and cuda fails with the reason.
source "${srcdir:?}/tests/lib.sh"
need jq
export CUDA_VISIBLE_DEVICES=

if compgen -G '.libs/libhem-cuda-*.so' >/dev/null; then
    reason='(--memory cuda finds no GPU \(|cannot use a GPU: )[A-Za-z]'
else
    reason='--memory cuda is not in this build: configure hem with nvcc'
fi

# The loader's log shows whether a program so much as looks for the driver.
seeks_driver='libcuda\.so[.1]* \[0\]; +dynamically loaded by [^ ]*(hem_[a-z]+|matmul) '

while read -r -a command; do
    LD_DEBUG=files LD_DEBUG_OUTPUT=$tmp/loader \
        assert_ok ranks 2 "${command[0]}" --memory host "${command[@]:1}" </dev/null
    [[ ${command[-1]} != --json ]] || assert_json "$out" '.memory == "host" and .verified
        and all(.path // .paths[]?; .gpu_route == "unused")'
    assert_status 1 grep -E -q "$seeks_driver" "$tmp"/loader.*

    # A program that gives up does not end its world first.
    ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 LD_DEBUG=files LD_DEBUG_OUTPUT=$tmp/loader \
        assert_fails ranks 2 "${command[0]}" --memory cuda "${command[@]:1}" </dev/null
    assert_matches "$err" "$reason"
    assert_equal "$out" ""
    [[ $reason == *nvcc ]] || assert_ok grep -E -q "$seeks_driver" "$tmp"/loader.*
    rm "$tmp"/loader.*
    assert_status 2 limited "${command[0]}" --memory disk "${command[@]:1}"
    assert_matches "$err" 'host( or |\|)cuda'
done <<'END'
./hem_pingpong -s 8 -i 2 --json
./hem_collbench allreduce -s 8 -i 2 --json
./hem_stencil -s 8x8 -i 2 --json
examples/matmul 9
END
