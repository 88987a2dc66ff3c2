# shellcheck shell=bash disable=SC2016,SC2034
# Test hosts on which launchers can start their daemons. The script that sources this file starts
# again as the cluster's head node, and as the first process of a PID namespace, so that no daemon
# outlives it.
source "${srcdir:?}/tests/hosts/common.sh"
source "$srcdir/tests/hosts/wiring.sh"
need hostname jq

if [[ ${OUTSIDE-} == '' ]]; then
    OUTSIDE=$(readlink /proc/self/ns/mnt) \
        unshare --net --ipc --uts --pid --mount-proc --fork --kill-child bash "$0"
    exit
fi
[[ $OUTSIDE != "$(readlink /proc/self/ns/mnt)" ]] || fail "unset OUTSIDE"

PATH=$PATH:/usr/sbin
rsh=$(realpath "$srcdir/tests/hosts/rsh")
# This is how the tests keep off real interfaces, and here there are none.
unset UCX_NET_DEVICES
trap '(($? == 0)) || tail -n 10 "$tmp"/*.log; rm -rf "$tmp"' EXIT

# Each is followed by the number of ranks on each of two hosts.
srun=(srun --nodes 2 --ntasks-per-node)
# A host cannot enter the other's PID namespace, so the head node starts both daemons.
mpirun=(mpirun.openmpi --allow-run-as-root --mca plm_rsh_agent "$rsh" --mca plm_rsh_no_tree_spawn 1
    --mca mpi_yield_when_idle 1 --host 'host1:2,host2:2' --bind-to none -N)
hydra=(mpiexec.mpich -launcher rsh -launcher-exec "$rsh" -hosts 'host1,host2' -ppn)

# start NAME COMMAND...: a daemon, whose log is shown if the test fails.
start() {
    "${@:2}" &>"$tmp/$1.log" &
}

# eventually COMMAND...
eventually() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail "never true: $*"
        sleep 0.05
    done
}

# boot HOST: gives it a name, a disk in /run/local, and processes of its own, since hem would
# otherwise see a death on another host in /proc. Ignoring SIGCHLD makes its first process reap.
boot() {
    start "host$1" on "$1" unshare --uts --pid --mount-proc --fork bash -ec '
        hostname "$0"
        mount -t tmpfs local /run/local
        mount -t tmpfs shm /dev/shm
        touch "/run/$0.up"
        exec env --ignore-signal=CHLD sleep infinity' "host$1"
    echo $! >"/run/host$1.pid"
    echo "10.77.0.$1 host$1" >>/run/hosts
    eventually test -e "/run/host$1.up"
}

# start_cluster HOST...
start_cluster() {
    local host head=254
    add_switch
    mkdir /run/local
    export TMPDIR=/run/local
    printf '%s\n' '127.0.0.1 localhost' "10.77.0.$head head" >/run/hosts
    mount --bind /run/hosts /etc/hosts
    hostname head
    ip netns attach "host$head" $$
    plug_in $head
    for host; do add_host "$host"; done
    for host; do boot "$host"; done
    await_links $head "$@"
}

configure_slurm() {
    export SLURM_CONF=$tmp/slurm.conf
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=head
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$tmp/munge.socket
StateSaveLocation=/run/local
SlurmdSpoolDir=/run/local
SlurmctldPidFile=/run/local/slurmctld.pid
SlurmdPidFile=/run/local/slurmd.pid
TmpFS=/run/local
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MessageTimeout=60
SchedulerParameters=sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=$1 CPUs=4
PartitionName=all Nodes=ALL Default=yes
END
    # Version 2 would ask systemd for a scope. Version 1 is loaded and never used.
    echo CgroupPlugin=cgroup/v1 >"$tmp/cgroup.conf"
}

slurm_is_idle() {
    [[ $(sinfo --noheader --format=%T) == idle ]]
}

# start_slurm HOST...: slurmctld on the head node, and a slurmd on each host.
start_slurm() {
    need munged mungekey slurmctld slurmd srun sinfo
    local name names=("${@/#/host}")
    configure_slurm "$(IFS=, && echo "${names[*]}")"
    mungekey --keyfile "$tmp/munge.key"
    # --force, since munged wants its socket to be open to other users, and $tmp is not.
    start munged munged --foreground --force --key-file "$tmp/munge.key" \
        --socket "$tmp/munge.socket" --pid-file "$tmp/munge.pid" --seed-file "$tmp/munge.seed"
    eventually test -S "$tmp/munge.socket"
    start slurmctld slurmctld -D
    for name in "${names[@]}"; do
        start "slurmd-$name" "$rsh" "$name" "SLURM_CONF=$SLURM_CONF exec slurmd -D"
    done
    eventually slurm_is_idle
}

# checksum_alone: hem_stencil's after 20 iterations on one rank, in JSON.
checksum_alone() {
    limited "$rsh" host1 "$PWD/hem_stencil --json --iterations 20" | jq -e .checksum
}
