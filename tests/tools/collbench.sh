#!/bin/bash
# hem_collbench's reports and command line, and that it notices wrong data.
source "${srcdir:?}/tests/lib.sh"
need jq

assert_ok ranks 3 ./hem_collbench all --json --min-size 0 --max-size 10 -i 2 --root 1
assert_json "$out" 'del(.results) == {ranks: 3, type: "f32", op: "sum", root: 1, in_place: false,
                                      plan: false, memory: "host", verified: true}
    and (.results | map(.collective) | unique | length == 16)
    and all(.results[]; keys == ["algorithm", "bytes", "collective", "iterations", "latency_seconds"]
                        and .iterations == 2)
    and all(.results[].latency_seconds; keys == ["avg", "max", "min"]
                                        and 0 < .min and .min <= .avg and .avg <= .max)
    and (def sizes(name): [.results[] | select(.collective == name).bytes];
         sizes("barrier") == [0] and sizes("scan") == [0, 4, 8, 12]
         and sizes("gatherv") == [0, 1, 2, 4, 8, 10])'

assert_ok ranks 3 ./hem_collbench all --json -s 1000 -i 2 -r 2 --in-place --plan -t i16 -o maxloc
assert_json "$out" '.in_place and .plan and .verified and (.results | length == 16)'

# Every operator and every type, and more ranks than give a value at one index.
for pair in i8:product i32:logical-and i64:bit-and u8:logical-or u16:bit-or u32:logical_xor \
    u64:BitXor f16:product f32:min f64:minloc bf16:max complex-f32:product complex-f64:sum; do
    assert_ok ranks 2 ./hem_collbench allreduce -s 4k -i 1 --type "${pair%:*}" --op "${pair#*:}"
done
assert_ok ranks 9 ./hem_collbench scan -s 1k -i 1 --type bf16

HEM_ALGORITHM=halving assert_ok ranks 2 ./hem_collbench Reduce_Scatter -a pairwise allreduce -s 8
assert_matches "$out" '^# allreduce on 2 ranks, sum of f32
# Size +Avg Latency\(us\) +Min Latency\(us\) +Max Latency\(us\) +Iterations +Algorithm
8( +[0-9]+\.[0-9]{2}){3} +[0-9]{2,} +doubling

# reduce-scatter on .* pairwise

# All data verified.$'
assert_ok ranks 2 ./hem_collbench allreduce --algorithm ring -s 8 -i 1 --json
assert_json "$out" '[.results[].algorithm] == ["ring"]'
assert_ok ranks 2 ./hem_collbench barrier -i 1
[[ $out == '# barrier'* && $out != *verified* ]] || fail "a barrier has no data to verify"

# noticed CALL ARGUMENT...: call 1 is checked alone, 2 and 3 warm up, and 4 is timed.
noticed() {
    FAULTY_CALL=$1 assert_fails ranks 2 tests/tools/faulty_collbench -s 96 -i 1 "${@:2}"
    assert_contains "$err" "wrong data from $2 of 96 bytes"
    [[ $out != *verified* ]] || fail "damaged data passed as verified"
}
noticed 1 bcast
noticed 4 allreduce --type complex-f64
noticed 4 reduce --root 1 --op minloc
noticed 4 alltoallv --plan
noticed 5 scan --in-place

# refused TEXT ARGUMENT...
refused() {
    assert_status 2 limited ./hem_collbench "${@:2}"
    assert_equal "$(grep -c -F -e "hem_collbench: $1" <<<"$err")" 1
    assert_equal "$out" ""
}
refused "name a collective"
refused "unknown collective 'allreduse'" bcast allreduse
refused "--algorithm needs auto, dissemination" bcast --algorithm fastest
refused "--op bit-and does not apply to --type f32" allreduce --op bit-and
refused "--root must be below the number of ranks, 1" bcast --root 1
refused "--min-size is above --max-size" bcast --min-size 9 --max-size 8
refused "give --size, or" bcast --size 8 --max-size 16

HEM_LANE=none assert_ok limited ./hem_collbench --help
assert_matches "$out" '^Usage: hem_collbench .*--algorithm.*--json'
