#!/usr/bin/env bash
# shellcheck disable=SC2016
# Jobs across test hosts.
source "${srcdir:?}/tests/hosts/common.sh"
export RUN_OPTIONS=--keep-going tmp

# Even, uneven, and dealt in turn.
for places in 1,1,2,2 1,2,2,2,3,3 1,2,3,1,2; do
    CK_RUN_SUITE=mixed assert_ok hosts "$places" tests/hosts/cases
    assert_equal "$err" ''
    TEST_EFFORT=brief assert_ok hosts "$places" tests/coll/suites algorithms teams
    CK_RUN_SUITE=traffic assert_ok hosts "$places" tests/api/suites
done

# The cable is pulled at the switch, so neither host sees its link go down. Rank 1 is late, and
# must not see rank 0's process end.
cut='touch "$tmp/ready$PMI_RANK"
    until [ -e "$tmp/ready0" -a -e "$tmp/ready1" ]; do sleep 0.02; done
    ip -n switch link set port2 nomaster; sleep "0.$((5 * PMI_RANK))"'
TEST_CUT=$cut HEM_TIMEOUT=3 CK_RUN_CASE=a_timeout_names_the_peer_beyond_a_cut \
    assert_ok hosts 1,2 unshare --pid --fork --mount-proc tests/hosts/cases
rm "$tmp"/ready?
TEST_CUT=$cut HEM_PEER_TIMEOUT=2 HEM_TIMEOUT=10 CK_RUN_CASE=a_peer_beyond_a_cut_does_not_answer \
    assert_ok hosts 1,2 unshare --pid --fork --mount-proc tests/hosts/cases

# bridge NAME ADDRESS: shell code for a bridge with a guest's cable in it.
bridge() {
    echo "ip link add $1 up type bridge; ip address add $2/24 dev $1
        ip link add guest up master $1 type veth peer inside; ip link set inside up"
}

# assert_listens_on ADDRESSES [--setup COMMAND]: those of both hosts, sorted. UCX listens on every
# device that it is given, whichever it then prefers.
assert_listens_on() {
    rm -f "$tmp/addresses"
    assert_ok hosts "${@:2}" 1,2 tests/boot/init 'ss -Hltn >>"$tmp/addresses"'
    assert_equal "$(awk '{ sub(/:[0-9]+$/, "", $4); print $4 }' "$tmp/addresses" | sort -u | xargs)" "$1"
}

wired='10.77.0.1 10.77.0.2 127.0.0.1'
for name in docker0 any0; do
    assert_listens_on "$wired" --setup "$(bridge $name 172.17.0.1)"
done
assert_listens_on "$wired" \
    --setup "[[ \$(ip netns identify) == host1 ]] || exit 0; $(bridge br-0123456789ab 172.18.0.1)"
second='host=$(ip netns identify | tr -dc 0-9)
    ip -n switch link add "second$host" up master bridge0 type veth peer eth1 netns "host$host"
    ip address add "10.78.0.$host/24" dev eth1; ip link set eth1 up'
assert_listens_on '10.77.0.1 10.77.0.2 10.78.0.1 10.78.0.2 127.0.0.1' --setup "$second"
UCX_NET_DEVICES=eth0 assert_listens_on '10.77.0.1 10.77.0.2' --setup "$second"

# The user's choice wins, whatever its name. Newer UCX hides a real bridge.
HEM_REPORT=1 UCX_NET_DEVICES=docker0 UCX_TLS=tcp assert_ok hosts \
    --setup "${second//eth1/docker0}" 1,1 tests/boot/init true
assert_contains "$err" 'rank 0: to 1: tag lane, tcp/docker0'

HEM_REPORT=1 HEM_REQUIRE=shm assert_ok hosts 1,1,2,1,1,2,3 tests/boot/init true
assert_matches "$err" 'rank 0: to 1,3-4: shared lane, [a-z]+/memory'
assert_contains "$err" 'rank 0: to 2,5-6: tag lane, tcp/eth0'
assert_contains "$err" 'rank 6: to 0-5: tag lane, tcp/eth0'

HEM_REQUIRE=rdma assert_fails hosts 1,1,2,2 tests/boot/init
assert_equal "$(grep -c 'HEM_REQUIRE is rdma, but .* by tcp/eth0' <<<"$err")" 4

# As in containers that share the host's network and nothing else.
HEM_REQUIRE=shm assert_fails hosts 1,1,2 unshare --ipc tests/boot/init
assert_equal "$(grep -c 'HEM_REQUIRE is shm, but .* one IPC namespace' <<<"$err")" 3

# In a big job the first rank of each host reports a sample.
places=$(printf '1,%.0s' {1..17} && printf '2,%.0s' {1..15})2
HEM_REPORT=1 assert_ok hosts "$places" tests/boot/init true
assert_equal "$(cut -d: -f1,2 <<<"$err" | sort | xargs -d'\n' printf '%s;')" \
    "$(printf 'hem, rank %s (a sample);' '0: to 1-2,4,8,16' '0: to 32' '17: to 0,16' '17: to 18-19,21,25')"
CK_RUN_SUITE=later assert_ok hosts "$places" bash -c \
    'case $PMI_RANK in 0) export HEM_REQUIRE=shm ;; 11) export UCX_TLS=tcp ;; esac
    exec tests/hosts/cases'
