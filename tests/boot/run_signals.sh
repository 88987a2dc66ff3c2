# shellcheck shell=bash disable=SC2016
# Signals that suspend hem_run's job, or warn it.
source "${srcdir:?}/tests/boot/common.sh"
need script setsid
trap '[[ -z ${job:-} ]] || kill -KILL "$job"; rm -rf "$tmp"' EXIT

# start [WRAPPER...]: two ranks that log their signals, each with a child in a session of its own.
# Sets $job, $supervisor and the array $ids.
start() {
    rm -f "$tmp/ids"
    "$@" env --default-signal ./hem_run -n 2 --grace 1.5 bash -c '
        for signal in TSTP TERM ALRM URG XCPU RTMIN+1; do trap "echo $signal" $signal; done
        echo $PPID >"$tmp/parent"
        setsid sleep 30 & printf "%s\n" $! $$ >>"$tmp/ids"
        until wait; do :; done' >"$tmp/out" &
    job=$!
    eventually has_lines "$tmp/ids" 4
    mapfile -t ids <"$tmp/ids"
    supervisor=$(<"$tmp/parent")
}

logged() {
    [[ $(grep -cx "$1" "$tmp/out") == 2 ]]
}

is_gone() {
    ! state_is '[^Z]' "$1"
}

# Without a shell's job control, where the kernel drops these signals.
start setsid
for signal in TSTP TTIN TTOU; do
    kill -$signal "$job"
    eventually state_is T "$job" "${ids[@]}"
    kill -CONT "$job"
    eventually state_is '[RS]' "$job" "${ids[@]}"
    [[ $signal != TSTP ]] || eventually logged TSTP
done
for signal in ALRM URG XCPU RTMIN+1; do
    kill -s $signal "$job"
    eventually logged $signal
done

# A job that is killed while it is suspended leaves nothing.
kill -TSTP "$job"
eventually state_is T "$job" "${ids[@]}"
kill -KILL "$job"
for id in "${ids[@]}" "$supervisor"; do
    eventually is_gone "$id"
done

# The grace period stands still, whether hem_run suspends the job or a scheduler stops all of it.
for stop in TSTP STOP; do
    start
    kill -TERM "$job"
    eventually logged TERM
    if [[ $stop == TSTP ]]; then targets=("$job"); else targets=("$supervisor" "${ids[@]}"); fi
    kill -$stop "${targets[@]}"
    sleep 1.6
    kill -CONT "${targets[@]}"
    sleep 0.05
    [[ $(grep -cx TERM "$tmp/out") == 2 ]] || fail "the grace period ran on after SIG$stop"
    state_is '[^Z]' "${ids[@]}" || fail "the job was killed after SIG$stop"
    kill -KILL "$job"
done
job=

# Ctrl-Z and fg in a shell with job control. Rank 1 has left the terminal's session.
cat >"$tmp/shell" <<'END'
set -m
./hem_run -n 2 sh -c '[ $PMI_RANK = 1 ] && set -- setsid
    exec "$@" sh -c "echo \$\$ >>$tmp/ranks; exec cat $tmp/gate"' -
echo "stopped with $?"
read -r
fg
echo "ended with $?"
END
mkfifo "$tmp/gate"
type_keys() {
    eventually has_lines "$tmp/ranks" 2
    mapfile -t ids <"$tmp/ranks"
    printf '\32'
    eventually state_is T "${ids[@]}"
    echo
    eventually state_is '[RS]' "${ids[@]}"
    until is_gone "${ids[0]}" && is_gone "${ids[1]}"; do : <>"$tmp/gate" && sleep 0.01; done
    eventually grep -q ended "$tmp/screen"
}
type_keys | limited env --default-signal SHELL=/bin/sh script -qec 'bash "$tmp/shell"' /dev/null \
    >"$tmp/screen"
assert_matches "$(<"$tmp/screen")" "stopped with 148.*ended with 0"
