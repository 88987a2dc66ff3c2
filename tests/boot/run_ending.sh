# shellcheck shell=bash disable=SC2016
# How hem_run's jobs end.
source "${srcdir:?}/tests/boot/common.sh"

# all_gone: no process listed in $tmp/ids runs any more.
all_gone() {
    local id
    while read -r id; do
        ! grep -qs '^State:.[^Z]' "/proc/$id/status" || return 1
    done <"$tmp/ids"
}

# start SCRIPT: starts two ranks that run it, and waits until they have. Each has a child and, in
# a session of its own, a grandchild; both ignore SIGTERM. Sets $job.
# SCRIPT may end them by `tidy`, so that the job does not wait out a grace period that is long
# enough for a loaded machine.
start() {
    rm -f "$tmp/ids"
    env --default-signal ./hem_run -n 2 --grace "${grace:-0.05}" bash -c "$1"'
        tidy() { kill -KILL $! "$(<"$tmp/grandchild$PMI_RANK")"; }
        echo $PPID >"$tmp/parent"
        echo $$ >"$tmp/rank$PMI_RANK"
        (trap "" TERM; setsid sleep 30 & echo $! >"$tmp/grandchild$PMI_RANK"
            printf "%s\n" $! $BASHPID $$ >>"$tmp/ids"; wait) &
        until wait; do :; done' >"${to:-$tmp/out}" 2>"$tmp/err" &
    job=$!
    eventually has_lines "$tmp/ids" 6
}

# ends_with STATUS
ends_with() {
    echo "$job" >>"$tmp/ids"
    eventually all_gone
    assert_status "$1" wait "$job"
}

assert_status 7 ranks 3 --grace 0.05 sh -c '[ $PMI_RANK = 2 ] && exit 7; exec sleep 30'
assert_equal "$err" "hem_run: rank 2 failed first: it exited with status 7"

# A survivor has time to speak, and its own failure does not count.
assert_status 137 ranks 2 --grace 15 sh -c '
    [ $PMI_RANK = 1 ] && kill -KILL $$; $steps bytes=8; sleep 0.1; echo survived; exit 1'
assert_contains "$err" "rank 1 failed first: it was killed by signal 9"
assert_equal "$out" survived

assert_status 3 ranks 2 --keep-going --grace 0.01 sh -c '
    [ $PMI_RANK = 1 ] && echo $$ >"$tmp/failed" && exit 3
    $steps bytes=8; sleep 0.1; [ -d /proc/$(cat "$tmp/failed") ] || echo "reaped, and went on"'
assert_equal "$out" "reaped, and went on"

grace=1 start 'trap "echo got TERM; tidy" TERM; trap "tidy; exit 6" USR2'
kill -USR2 "$(<"$tmp/rank0")"
ends_with 6
assert_equal "$(<"$tmp/out")" "got TERM"

for signal in HUP INT QUIT TERM; do
    grace=30 start "trap 'echo got $signal; tidy; exit 5' $signal"
    kill -$signal "$job"
    ends_with 5
    assert_equal "$(<"$tmp/out")" "got $signal"$'\n'"got $signal"
done
grace=30 start 'trap tidy EXIT'
kill -INT "$job"
ends_with 130

# What ignores every request is killed in the end, after a signal as after a failure.
start 'trap "" TERM'
kill -TERM "$job"
ends_with 137
start 'trap "echo got USR1" USR1; trap "" TERM'
kill -USR1 "$job"
eventually has_lines "$tmp/out" 2
sleep 0.2 # by now a signal that ends the job would have done so
kill -KILL "$(<"$tmp/rank0")"
ends_with 137

grace=30 start :
kill -KILL "$job"
ends_with 137
grace=30 start :
kill -KILL "$(<"$tmp/parent")"
ends_with 137

# Output that nobody reads does not keep a job alive.
mkfifo "$tmp/full"
exec 3<>"$tmp/full"
to=$tmp/full start 'yes &'
kill -KILL "$job"
cat "$tmp/parent" >>"$tmp/ids"
ends_with 137

assert_ok ranks 2 --grace 0.05 sh -c 'setsid sleep 30 & echo $! >>"$tmp/ids"'
all_gone || fail "a job that succeeded left a process behind"

assert_ok limited nohup ./hem_run -n 1 --grace 0.01 sh -c 'kill -HUP $PPID $$; sleep 0.1'
