#!/usr/bin/env bash
# shellcheck disable=SC2016 # jq has variables too
source "${srcdir:?}/tests/faults/common.sh"
need jq

# assert_trace FILTER, of the list of events.
assert_trace() {
    [[ $(jq '.traceEvents | def named($name): map(select(.name == $name));
        def of($rank): map(select(.pid == $rank + 1));'"$1" "$tmp/trace") == true ]] ||
        fail "'$1' is not true of $(head -c 9000 "$tmp/trace")"
}

# No rank can leave an allreduce before the last has come, whatever its own clock says. Where the
# kernel lets it, each rank's is set off by hours.
late() {
    local apart=(env)
    unshare --time true && apart=(sh -c 'exec unshare --time --monotonic $((PMI_RANK * 7 % 4 * 9999)) "$@"' sh)
    seq 1000000 >"$tmp/trace"
    HEM_TRACE=$tmp/trace assert_ok ranks 4 "${apart[@]}" tests/profile/scenes late 3
    assert_equal "$err" ''
    assert_trace 'named("process_name") | map(.args.name) | sort == ["rank 0", "rank 1", "rank 2", "rank 3"]'
    assert_trace '[range(4) as $rank | of($rank) | named("hem_allreduce") | max_by(.ts)]
        | (map(.ts + .dur) | min) > .[3].ts - 20000 and .[3].ts - .[0].ts > 100000 and .[3].ts < 6e7'
    assert_trace 'of(3) | named("asleep") | length == 4 and all(.dur > 180000 and .cat == "region")'
    assert_trace 'of(0) | named("hem_recv")[0].args | .waiting_for == 3 and .waiting_us > 100000 and .bytes == 10'
    assert_trace 'of(0) | named("ring") | map(.args.call) | sort == ["hem_plan_start", "hem_plan_wait"]'
    assert_trace 'of(0) | named("hem_test") | any(.args.calls > 10)'
    assert_trace 'named("earlier events were dropped") == []'
}

names() {
    HEM_TRACE=$tmp/trace assert_ok tests/profile/scenes names
    assert_ok iconv -f UTF-8 -t UTF-16 -o /dev/null "$tmp/trace"
    assert_trace 'named("\"},\\ %s\n\u001b[2J é€😀") + named("x" * 255) +
        named("? ?? ??? ??" | gsub("[?]"; "\ufffd")) | length == 3'
}

many() {
    HEM_TRACE=$tmp/trace assert_ok tests/profile/scenes many
    assert_trace 'named("earlier events were dropped")[0].args == {dropped: 8929, kept: 131072}
        and (map(select(.ph == "X")) | length == 131072 and max_by(.ts).name == "hem_finalize")'
}

threads() {
    HEM_THREADS=1 HEM_TRACE=$tmp/trace assert_ok ranks 2 tests/profile/scenes threads 1
    assert_trace '(named("beside") | map(.tid)) as $beside | ($beside | unique | length) == 2 and
        (named("hem_barrier") | map(.tid)) == $beside and (named("hem_bcast") | map(.tid) - $beside | length) == 200'
}

death() {
    HEM_TRACE=$tmp/trace assert_status 137 ranks 3 --keep-going tests/profile/scenes death 1
    assert_trace 'named("the world broke") | length == 2 and all(.args.cause | contains("rank 1"))'
    assert_trace 'named("doomed") + named("hem_barrier") | map(.pid) | sort == [1, 1, 3, 3]'
}

torn() {
    HEM_TRACE=$tmp/trace assert_ok tests/profile/scenes torn 0
    assert_trace 'map(.name) == ["hem", "process_name", "hem_finalize"]'
    HEM_TRACE=$tmp/trace assert_ok limited tests/profile/scenes torn 1
    assert_contains "$err" 'this rank is missing from the file'
}

bad_files() {
    local file
    mkfifo "$tmp/pipe"
    for file in "$tmp/no/folder" "$tmp" "$tmp/pipe"; do
        HEM_TRACE=$file assert_fails ranks 2 tests/profile/scenes sizes
        assert_contains "$err" "HEM_TRACE is \"$file\", which cannot be written"
    done
    HEM_TRACE=Yes assert_fails tests/profile/scenes names
    assert_contains "$err" "give a file's name"
    HEM_TRACE=0 assert_ok tests/profile/scenes names
    [[ ! -e 0 ]] || fail "HEM_TRACE=0 has made a file"
}

width=3
aside late
aside death
aside threads
aside names
aside many
aside torn
aside bad_files
all_passed
