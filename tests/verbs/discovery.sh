#!/usr/bin/env bash
# In the guest: ucx_dev_query on the Soft-RoCE device, and --check on what can go wrong with it.
source "${srcdir:?}/tests/discover/findings.sh"

# devinfo KEY: the first word of that line of libibverbs' own tool.
devinfo() {
    awk -F ':\t+' -v key="$1" '$1 ~ "\t" key { sub(/[ ,].*/, "", $2); print $2 }' "$tmp/devinfo"
}

# assert_port STATE
assert_port() {
    ibv_devinfo -v >"$tmp/devinfo"
    assert_equal "$(devinfo state)" "PORT_${1^^}"
    assert_ok ./ucx_dev_query --json >/dev/null
    # shellcheck disable=SC2016
    assert_json "$out" '[.domains[].ports[]] == [{name: "rxe0:1", state: $state, link_layer: $layer,
        rate_bits_per_second: ($speed * $width * 1e9), mtu_bytes: $mtu, lid: $lid,
        gids: ($gids | split("\n")), numa_node: null}]' \
        --arg state "$1" --arg layer "$(devinfo link_layer)" --arg gids "$(devinfo GID)" \
        --argjson speed "$(devinfo active_speed)" --argjson width "$(devinfo active_width | tr -d X)" \
        --argjson mtu "$(devinfo active_mtu)" --argjson lid "$(devinfo port_lid)"
}

assert_port active
assert_ok ./ucx_dev_query rxe0:1 rc
assert_contains "$out" $'\n    ib/rxe0\n        rxe0:1/rc_verbs\n        rxe0:1/ud_verbs\n'
assert_contains "$out" "
Ports:
    rxe0:1 active, Ethernet, 2.5 Gb/s, MTU 4096, GID $(devinfo GID)
Using rc_verbs/rxe0:1"

# Root may lock memory past the limit, unless it gives up that right.
ulimit -l 8192
assert_finding locked_memory ok '8192 KiB; this process may lock' ''
assert_equal "$status" 0
plain=(setpriv --bounding-set -ipc_lock)
assert_finding locked_memory problem '8192 KiB' 'ulimit -l unlimited' "${plain[@]}"
assert_finding locked_memory ok 'no limit' '' prlimit --memlock=unlimited "${plain[@]}"

# Takes a folder and a command, which finds the folder empty.
# shellcheck disable=SC2016
over=(unshare --mount bash -ec 'mount -t tmpfs tmpfs "$0"; exec "$@"')
assert_finding verbs problem 'rxe0 is in the kernel' /dev/infiniband "${over[@]}" /dev/infiniband
modules=$(ldd .libs/libhem.so | awk '$1 ~ /^libuct/ { sub(/[^/]*$/, "ucx", $3); print $3 }')
assert_finding verbs problem 'UCX does not list rxe0' with-verbs "${over[@]}" "$modules"

# Soft-RoCE sits on no bus, so the file that gives a NUMA node is a stand-in.
mkdir -p "$tmp/rxe0/device"
cp -rL /sys/class/infiniband/rxe0/node_{type,guid} "$tmp/rxe0"
echo 3 >"$tmp/rxe0/device/numa_node"
# shellcheck disable=SC2016
assert_ok "${over[@]}" "$modules" bash -ec \
    'mount --bind "$0" /sys/class/infiniband/rxe0/; ./ucx_dev_query' "$tmp/rxe0"
assert_matches "$out" $'\n    verbs/rxe0 \\(does not open: .*\n    rxe0:1 active, .*, NUMA node 3$'

# A second device, whose link is down, with another MTU.
ip link add spare mtu 1500 type dummy
rdma link add rxe1 type rxe netdev spare
assert_finding ports note 'rxe1:1 is down' 'ip link set'
assert_equal "$status" 0
assert_ok ./ucx_dev_query -v >/dev/null
assert_matches "$out" $'\n    rxe1:1 down, Ethernet, [^\n]*, MTU 1024, GID (fe80:[0-9a-f:]+)\n +gids: +fe80:'
rdma link delete rxe1

ip link set dummy0 down
assert_port down
assert_json "$out" '.domains[] | select(.name == "rxe0") | .resources == []'
assert_status 1 ./ucx_dev_query rxe0:1 rc
assert_contains "$out" $'\nPorts:\n    rxe0:1 down, Ethernet'
assert_finding ports problem 'rxe0:1 is down' 'ip link set'
