#!/bin/bash
# shellcheck disable=SC2016
# hem_stencil's numbers: against an oracle, against the analytic solution, and across ranks.
source "${srcdir:?}/tests/lib.sh"
need jq awk

# solve RANKS OPTION...
solve() {
    assert_ok ranks "$1" ./hem_stencil --json "${@:2}"
    assert_json "$out" ".verified and .ranks == $1"
}

# matches_oracle SIZE ITERATIONS TOLERANCE
matches_oracle() {
    local oracle
    oracle=$(awk -v size="$1" -v iterations="$2" -v tolerance="$3" \
        -f "$srcdir/tests/tools/jacobi.awk")
    solve 2 --size "$1" --iterations "$2" --tolerance "$3"
    assert_json "$out" "$oracle as \$oracle | .iterations == \$oracle.iterations
        and (.error / \$oracle.error - 1 | fabs) < 1e-9
        and (.residual / \$oracle.residual - 1 | fabs) < 1e-9"
}

matches_oracle 23x14 1000 1e-3
assert_json "$out" '.converged and .size == [23, 14] and .rank_grid == [2, 1]'
matches_oracle 11x5x8 7 1e-9
assert_json "$out" '.converged == false and .iterations == 7'
assert_json "$out" 'keys == ["checksum", "converged", "deviation", "error", "image", "iterations",
    "memory", "norm", "overlap", "paths", "rank_grid", "ranks", "residual", "seconds_per_iteration",
    "size", "strong_scaling", "tolerance", "verified", "weak_scaling"]'
assert_json "$out" '[.strong_scaling, .weak_scaling] == [null, null]'
assert_json "$out" '.seconds_per_iteration | ([.compute, .halo, .reduction] | min > 0)
    and ((.compute + .halo + .reduction) / .total - 1 | fabs) < 1e-9'
assert_json "$out" '[.paths[] | [.lane, .device, .pairs]] == [["shared", "memory", 1]]'

# The scheme is of second order: half the spacing leaves a quarter of the error.
for sizes in "39,39 79,79" "19,19,9 39,39,19"; do
    solve 1 --size "${sizes% *}" --tolerance 1e-7
    coarse=$(jq .error <<<"$out")
    solve 1 --size "${sizes#* }" --tolerance 1e-7
    assert_json "$out" ".error < 0.02 and ($coarse / .error - 4 | fabs) < 0.15 and .paths == []"
done

# same_bits "OPTIONS" RUN...: each RUN is a lane, a number of ranks and perhaps --overlap.
same_bits() {
    local options run lane count overlap alone
    read -ra options <<<"$1"
    solve 1 "${options[@]}"
    alone=$(jq -c '[.checksum, .iterations, .residual, .error]' <<<"$out")
    for run in "${@:2}"; do
        read -r lane count overlap <<<"$run"
        HEM_LANE=${lane/shared/auto} solve "$count" "${options[@]}" ${overlap:+"$overlap"}
        assert_json "$out" "[.checksum, .iterations, .residual, .error] == $alone
            and ([.paths[].lane] | unique) - [\"$lane\"] == []"
    done
}

same_bits "--size 37x29 --tolerance 0.1" "shared 1 --overlap" "shared 2" "shared 3 --overlap" \
    "shared 4" "shared 7 --overlap" "tag 3" "tag 4 --overlap" "am 2 --overlap" "am 7"
assert_json "$out" '[.paths[].pairs] | add == 6'
same_bits "--size 13x12x11 --iterations 15" "shared 4 --overlap" "tag 7" "am 3 --overlap"
same_bits "--size 2x2 --iterations 5" "shared 7 --overlap" "tag 3"
five=$(jq .checksum <<<"$out")
solve 1 --size 2x2 --iterations 6
assert_json "$out" ".checksum != $five and (.checksum | test(\"^[0-9a-f]{16}$\"))"

# Every change is a multiple of one wave, so in L2 the residual falls by its eigenvalue each time.
for norm in l2 l2-exact; do
    solve 2 --size 23x14x5 --iterations 8 --norm $norm
    assert_json "$out" ".norm == \"$norm\" and (.residual
        / pow([5 / 24, 3 / 15, 1 / 6] | map(. * (-1 | acos) | cos) | add / 3; 7) - 1 | fabs) < 1e-12"
done
same_bits "--size 137x129 -i 9 --norm l2-exact" "shared 2" "shared 3 --overlap" "shared 4"
same_bits "--size 2x1 -i 2 --norm l2-exact" "shared 3"

# Blocks of several slices.
same_bits "--size 300x700 --iterations 4" "tag 2 --overlap" "shared 4 --overlap"

solve 3 --size 30x20 -i 20 --scaling both
assert_json "$out" '.seconds_per_iteration.total as $total | .iterations == 20
    and (.strong_scaling | .one_rank_seconds / (3 * $total) / .efficiency - 1 | fabs) < 1e-9
    and (.weak_scaling | .one_rank_seconds / $total / .efficiency - 1 | fabs) < 1e-9'
solve 7 --size 2x2x1 -i 3 --scaling weak
assert_json "$out" '.strong_scaling == null and .weak_scaling.efficiency > 0'
assert_ok ranks 2 ./hem_stencil -i 3 --scaling strong
assert_matches "$out" 'strong +[0-9]+% scaling efficiency; one rank takes [0-9.]+ us for the whole'

# One stale halo among many good ones is noticed.
FAULTY_CALL=10 assert_status 1 ranks 2 tests/tools/faulty_stencil --json --size 40x40 -i 100
assert_json "$out" '.verified == false'
assert_contains "$err" "the field is wrong"

# A tolerance that rounding may put out of reach still ends.
capture limited ./hem_stencil --json --size 12x12 --tolerance 1e-300
assert_json "$out" ".verified and .converged == ($status == 0)"
