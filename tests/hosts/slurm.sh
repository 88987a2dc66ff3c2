#!/usr/bin/env bash
# A real Slurm of one node starts hem_stencil. It lives in namespaces of its own, with loopback only.
source "${srcdir:?}/tests/hosts/common.sh"
PATH=$PATH:/usr/sbin
need munged mungekey slurmctld slurmd srun sinfo jq

if (($$ != 1)); then
    unshare --net --ipc --uts --pid --mount-proc --fork --kill-child bash "$0"
    exit
fi

daemons=()
finish() {
    (($? == 0)) || tail -n 30 "$tmp"/*.log
    kill -KILL "${daemons[@]}" || true
    wait 2>/dev/null
    rm -rf "$tmp"
}
trap finish EXIT

# start DAEMON [ARGUMENT...]
start() {
    "$@" >"$tmp/$1.log" 2>&1 &
    daemons+=($!)
}

# eventually COMMAND...
eventually() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail "never true: $*"
        sleep 0.1
    done
}

is_idle() {
    [[ $(sinfo --noheader --format=%T) == idle ]]
}

hostname localhost
ip link set lo up
# Slurm asks the resolver for configured families only, and 127.0.0.1 does not count as one.
ip address add 127.0.0.2/8 dev lo

mkdir "$tmp"/{state,spool}
export SLURM_CONF=$tmp/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$tmp/munge.socket
StateSaveLocation=$tmp/state
SlurmdSpoolDir=$tmp/spool
SlurmctldPidFile=$tmp/slurmctld.pid
SlurmdPidFile=$tmp/slurmd.pid
TmpFS=$tmp
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MessageTimeout=60
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=localhost Default=yes
END
# Version 2 would ask systemd for a scope. Version 1 is loaded and never used.
echo CgroupPlugin=cgroup/v1 >"$tmp/cgroup.conf"

mungekey --keyfile "$tmp/munge.key"
# --force, since munged wants its socket to be open to other users, and $tmp is not.
start munged --foreground --force --key-file "$tmp/munge.key" --socket "$tmp/munge.socket" \
    --pid-file "$tmp/munge.pid" --seed-file "$tmp/munge.seed"
eventually test -S "$tmp/munge.socket"
start slurmctld -D
start slurmd -D
eventually is_idle

assert_ok limited ./hem_stencil --json --iterations 20
alone=$(jq .checksum <<<"$out")

plugins=(pmi2)
[[ $(srun --mpi=list 2>&1) != *pmix* ]] || plugins+=(pmix)
for plugin in "${plugins[@]}"; do
    assert_ok limited srun --mpi="$plugin" -n 4 ./hem_stencil --json --iterations 20
    assert_json "$out" ".ranks == 4 and .verified and .checksum == $alone
        and [.paths[].lane] == [\"shared\"]"
done

assert_fails limited srun -n 3 ./hem_stencil
assert_equal "$(grep -c 'use srun --mpi=pmi2 or srun --mpi=pmix' <<<"$err")" 3
assert_equal "$out" ''
assert_ok limited srun -n 1 ./hem_stencil --json --iterations 20
assert_json "$out" ".ranks == 1 and .checksum == $alone"
[[ ${plugins[-1]} == pmix ]] || skip "this Slurm has no PMIx plug-in"
