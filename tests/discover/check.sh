#!/bin/bash
# ucx_dev_query --check finds faults that are brought about in a mount namespace or by seccomp.
# tests/verbs has those that need an RDMA device.
source "${srcdir:?}/tests/discover/findings.sh"

assert_status 2 limited ./ucx_dev_query --check lo tcp

# It fails where a start would, with the same remedy.
assert_finding start ok 'two ranks start' ''
for cause in 'export UCX_NET_DEVICES=mlx9_9:1' 'ulimit -n 40' 'export HEM_LANE=none'; do
    # shellcheck disable=SC2016
    with=(bash -c "$cause"' && exec "$0" "$@"')
    assert_finding start problem 'does not start' '^hem_init: ' "${with[@]}"
    remedy=$(jq -r '.findings[-1].remedy' <<<"$out")
    assert_fails limited "${with[@]}" ./hem_run -n 2 examples/hello
    assert_contains "$err" "${remedy##*: }"
done

unshare=(unshare --mount)
((EUID == 0)) || unshare+=(--map-root-user)
"${unshare[@]}" true || skip "this user cannot make a mount namespace"

# Runs shell code, then a command, on what looks like a machine with no RDMA device and no GPU.
# shellcheck disable=SC2016
after=("${unshare[@]}" bash -ec '
    mount -t tmpfs tmpfs "$0"
    mkdir "$0/shm"
    touch "$0/null"
    mount --bind /dev/null "$0/null"
    mount --rbind "$0" /dev
    mount -t tmpfs -o size=64g tmpfs /dev/shm
    for class in /sys/class/infiniband*; do
        [[ ! -d $class ]] || mount -t tmpfs tmpfs "$class"
    done
    eval "$1"
    exec "${@:2}"' "$tmp")

# Neither a low limit nor a UCX without verbs and CUDA hurts there.
assert_ok limited "${after[@]}" 'ulimit -l 64' ./ucx_dev_query --check
assert_equal "$(grep -c '^ok ' <<<"$out")" 7
assert_contains "$out" "locked_memory: the limit is 64 KiB"
assert_contains "$out" "/dev/shm has 65536 MiB free"

small='mount -t tmpfs -o size=3m tmpfs /dev/shm'
assert_finding shared_memory problem 'has 3 MiB free' shm-size "${after[@]}" "$small"
assert_finding shared_memory problem 'Read-only' tmpfs "${after[@]}" \
    'mount -t tmpfs -o ro tmpfs /dev/shm'
assert_finding shared_memory ok 'no limit' '' "${after[@]}" 'mount -t tmpfs -o size=0 tmpfs /dev/shm'
assert_status 1 limited "${after[@]}" "$small" ./ucx_dev_query --check
assert_matches "$out" $'\nproblem +shared_memory: [^\n]*\n +To mend: clear it'
# What the finding warns of is real.
UCX_TLS=posix assert_fails limited "${after[@]}" "$small" ./hem_run -n 2 ./hem_pingpong --size 8

assert_finding cross_memory_attach note 'not permitted' ptrace_scope \
    "${after[@]}" : tests/discover/without_cma
assert_equal "$status" 0
# hem does without it, as the finding says.
assert_ok limited tests/discover/without_cma ./hem_run -n 2 ./hem_pingpong --size 4MiB -i 3

# An empty file stands in for the GPU.
assert_finding cuda problem 'NVIDIA GPU' with-cuda "${after[@]}" 'touch /dev/nvidia0'
