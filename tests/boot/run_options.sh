# shellcheck shell=bash disable=SC2016
# hem_run's command line, binding and report.
source "${srcdir:?}/tests/boot/common.sh"
need jq lscpu taskset

assert_ok ./hem_run --help
assert_contains "$out" "--keep-going"
assert_ok ./hem_run --version
assert_matches "$out" "^hem_run .*[0-9]"
for wrong in "" "true" "-n 2" "-n 0 true" "-n two true" "-n 4097 true" "-n 1 --grace 1e9 true"; do
    read -ra words <<<"$wrong"
    assert_status 2 ./hem_run "${words[@]}"
done
for option in -n -np --ranks; do
    assert_ok limited ./hem_run --no-bind $option 2 printf '%s|%s|%s\n' -np "a b" --help
    assert_equal "$out" $'-np|a b|--help\n-np|a b|--help'
done

assert_status 127 ranks 5 "$tmp/absent"
assert_equal "$err" "hem_run: cannot run $tmp/absent: No such file or directory"
assert_status 126 ranks 5 "$tmp"

# Ranks get the limit that hem_run was given, although it needs more itself.
assert_ok bash -c 'ulimit -Sn 32; exec ./hem_run -n 20 sh -c "ulimit -n"'
assert_equal "$(uniq <<<"$out")" 32
assert_fails bash -c 'ulimit -n 32; exec ./hem_run -n 20 sleep 20'
assert_contains "$err" "Too many open files"

assert_status 137 ranks 3 --json --keep-going sh -c \
    'printf unfinished >&2; [ "$PMI_RANK" != 1 ] || kill -KILL $$'
assert_json "${err##*$'\n'}" '.program == "sh" and .status == 137 and .first_failed_rank == 1 and
    [.ranks[] | [.rank, .status, .signal]] == [[0, 0, null], [1, 137, 9], [2, 0, null]]'

allowed=(awk '/Cpus_allowed_list/ { print $2 }' /proc/self/status)
all=$("${allowed[@]}")
# cpus LIST...: the processors of lists such as 0-3,8, one on each line.
cpus() {
    tr ', ' '\n' <<<"$*" | awk -F- '{ for (i = $1 + 0; i <= $NF; i++) print i }' | sort -n
}
cores=$(lscpu -p=CPU,CORE | grep -f <(cpus "$all" | sed 's/.*/^&,/') | cut -d, -f2 | sort -u | wc -l)

for count in 1 "$cores"; do
    assert_ok ranks "$count" --json "${allowed[@]}"
    assert_equal "$(cpus "$out")" "$(cpus "$all")" # each is used, and by one rank only
    assert_equal "$(jq -r '.ranks[].cpus' <<<"$err" | sort)" "$(sort <<<"$out")"
done
for options in "$((cores + 1))" "$cores --no-bind"; do
    read -ra words <<<"$options"
    assert_ok ranks "${words[@]}" --json "${allowed[@]}"
    assert_equal "$(uniq <<<"$out")" "$all"
    assert_json "$err" 'all(.ranks[]; .cpus == null)'
done
last=$(cpus "$all" | tail -n 1)
assert_ok limited taskset -c "$last" ./hem_run -n 2 "${allowed[@]}"
assert_equal "$(uniq <<<"$out")" "$last"

# A made-up machine, on which hwloc only pretends to bind.
HWLOC_SYNTHETIC="package:2 core:4 pu:2" assert_ok ranks 3 --json true
assert_json "$err" '[.ranks[].cpus] == ["0-3", "4-9", "10-15"]'
