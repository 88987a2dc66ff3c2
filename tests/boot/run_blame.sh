# shellcheck shell=bash disable=SC2016
# hem_run names the rank that caused a failure, whichever ends first.
source "${srcdir:?}/tests/boot/common.sh"

# blames RANK STATUS SCRIPT0 SCRIPT1 [OPTION...]: rank 1 runs its script, whose last line comes only
# once rank 0 has run its own and been reaped. `say` sends hem_run a word as the library does.
blames() {
    rm -f "$tmp/id" "$tmp/ready"
    assert_status "$2" ranks 2 --grace 15 "${@:5}" bash -c '
        say() { echo "cmd=hem_$1" >&"$PMI_FD"; }
        if [ $PMI_RANK = 0 ]; then
            echo $$ >"$tmp/id"
            until [ -e "$tmp/ready" ]; do sleep 0.01; done
            '"$3"'
        fi
        '"${4%;*}"'; touch "$tmp/ready"
        until [[ -s $tmp/id && ! -d /proc/$(<"$tmp/id") ]]; do sleep 0.01; done
        '"${4##*;}"
    assert_matches "$(grep ^hem_run: <<<"$err")" "^hem_run: rank $1 failed first: [^:]*$"
}

ulimit -c 0
blames 1 7 'exit 1' 'say failure; exit 7'
blames 1 7 'say failure; exit 1' 'say failure; say bystander; exit 7' --keep-going
blames 1 137 'say bystander; exit 1' ':; kill -KILL $$'
blames 1 3 'say bystander; kill -ABRT $$' ':; exit 3'
blames 1 139 'say bystander; say failure; kill -SEGV $$' ':; kill -SEGV $$'
blames 0 1 'say bystander; exit 1' 'say bystander; exit 2'

# Its status would only be hem_run's own signal.
blames 1 1 'say bystander; exit 1' 'say failure; exec sleep 30' --grace 0.2
assert_contains "$err" "it broke the world, and ran on"
blames 0 1 'say bystander; exit 1' ':; exec sleep 30' --grace 0.2

# A rank that recovers is not to blame for a later failure.
blames 0 5 'say bystander; exit 5' 'say failure; exit 0'
blames 0 5 'exit 5' 'say failure; say recovered; exit 1'
assert_status 5 ranks 2 --grace 15 sh -c '
    [ $PMI_RANK = 0 ] && { $steps bytes=8 bystander bytes=8; exit 5; }
    $steps bytes=8 cause bytes=8 bytes=8'
assert_contains "$err" "rank 0 failed first"

# The library's own words. A script around rank 1 ends only once the two others have been reaped.
outlast='[ $PMI_RANK = 1 ] || { echo $$ >>"$tmp/others"; exec tests/boot/culprit "$1"; }
    [ "$1" != setting ] || export HEM_LANE=none
    tests/boot/culprit "$1"; status=$?
    for id in $(cat "$tmp/others"); do while [ -d /proc/$id ]; do sleep 0.01; done; done
    exit $status'
for fault in abort:7 timeout:7 exit:7 kill:137 setting:7; do
    rm -f "$tmp/others"
    assert_status "${fault#*:}" ranks 3 --grace 15 sh -c "$outlast" - "${fault%:*}"
    assert_contains "$err" "hem_run: rank 1 failed first"
done
