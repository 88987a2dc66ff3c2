# shellcheck shell=bash
# Makes test hosts, for a process that has a network and a mount namespace of its own.
#
# Host N is a network namespace "hostN" and an IPC namespace. Its eth0 is 10.77.0.N, and leads to
# "portN" of a bridge in the namespace "switch". The namespaces are named in a private /run, so they
# end with the job, and none has a way to this machine's own interfaces.

# on HOST COMMAND...: replaces this process. ip also mounts the host's own sysfs, which UCX reads.
on() {
    exec ip netns exec "host$1" nsenter --ipc="/run/ipc$1" "${@:2}"
}

add_switch() {
    mount -t tmpfs hosts /run
    ip netns add switch
    ip -n switch link add bridge0 up type bridge
}

# plug_in HOST
plug_in() {
    ip -n switch link add "port$1" up master bridge0 type veth peer eth0 netns "host$1"
    printf '%s\n' "address add 10.77.0.$1/24 dev eth0" 'link set eth0 up' 'link set lo up' |
        ip -n "host$1" -batch -
}

# add_host HOST
add_host() {
    touch "/run/ipc$1"
    unshare --ipc="/run/ipc$1" true
    ip netns add "host$1"
    plug_in "$1"
}

# await_links HOST...: a link comes up a moment after it is told to, and UCX passes over one that
# has not.
await_links() {
    local namespace deadline=$((SECONDS + 20))
    for namespace in "${@/#/host}" switch; do
        while [[ $(ip -n "$namespace" link show up) == *NO-CARRIER* ]]; do
            ((SECONDS < deadline)) || { echo "$0: a link of $namespace stays down" >&2 && exit 1; }
            sleep 0.02
        done
    done
}
