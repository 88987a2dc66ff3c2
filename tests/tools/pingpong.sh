#!/bin/bash
# hem_pingpong's reports, and that it notices wrong data.
source "${srcdir:?}/tests/lib.sh"
need jq

for pair in tag:tag am:am plan:shared; do
    mode=${pair%:*}
    assert_ok ranks 2 ./hem_pingpong --json --mode "${mode^^}" --min-size 0 --max-size 5 -i 50
    assert_json "$out" "[.mode, .path.lane, .ranks, .peer] == [\"$mode\", \"${pair#*:}\", 2, 1]"
    assert_json "$out" '.path.device == "memory" and .verified'
    assert_json "$out" '[.results[].bytes] == [0, 1, 2, 4, 5]'
    assert_json "$out" 'all(.results[]; .iterations == 50)'
    assert_json "$out" 'all(.results[].latency_seconds; 0 <= .min and .min <= .median
                                                        and .median <= .p99)'
    assert_json "$out" '.results[4] | .bytes_per_second * .latency_seconds.median - 5 | fabs < 1e-9'

    UCX_TLS=tcp assert_ok ranks 3 ./hem_pingpong --json --mode "$mode" --size 300k -i 3
    assert_json "$out" '[.peer, .path.transport, .path.device, .results[].bytes]
                        == [2, "tcp", "lo", 307200]'

    # In a rally, which is what gets timed, and on the way back, which a rally does not cover.
    case $mode in
    tag) calls=1 ;;
    am) calls=3 ;;
    plan) calls="1 4" ;;
    esac
    for call in $calls; do
        FAULTY_CALL=$call assert_fails ranks 2 tests/tools/faulty_pingpong -m "$mode" -s 100 -i 9
        assert_contains "$err" "wrong data from rank"
        [[ $out != *verified* ]] || fail "damaged data passed as verified"
    done
done

# What UCX logs must not reach stdout.
UCX_LOG_LEVEL=info assert_ok ranks 3 ./hem_pingpong --json --peer 1 --size 8
assert_contains "$err" "UCX INFO"
assert_json "$out" 'keys == ["memory", "mode", "path", "peer", "ranks", "results", "verified"]
    and (.results[0] | keys == ["bytes", "bytes_per_second", "iterations", "latency_seconds"])
    and .peer == 1 and .results[0].iterations >= 10'

HEM_LANE=am assert_ok ranks 2 ./hem_pingpong --mode plan --size 1MiB -i 2
assert_matches "$out" 'plan mode: am lane, transport [a-z]+/memory.* 1048576 +2 .*All data verified'
