# shellcheck shell=bash
# Jobs with faults mostly sleep, so they run side by side.
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/api/lanes.sh"

started=0

# aside COMMAND...: starts it with a $tmp of its own, once fewer than $width (default 12) are running.
aside() {
    while (($(jobs -pr | wc -l) >= ${width:-12})); do
        wait -n || true
    done
    local own=$tmp/job$((++started))
    mkdir "$own"
    {
        echo "+ $*"
        TEST_NOTES=$own tmp=$own "$@"
        touch "$own/passed"
    } >"$own/log" 2>&1 &
}

# all_passed: waits for them, and shows the output of those that failed.
all_passed() {
    wait
    local job failed=0
    for ((job = 1; job <= started; job++)); do
        [[ -e $tmp/job$job/passed ]] || { cat "$tmp/job$job/log" && ((++failed)); }
    done
    ((failed == 0)) || fail "$failed of $started jobs"
}

# assert_survivors COUNT: so many ranks of the captured job passed. A victim's status hides those of
# the others, so a sanitizer's report has to be read.
assert_survivors() {
    assert_equal "$(grep -c ' passed 1$' <<<"$out")" "$1"
    [[ $err != *Sanitizer* ]] || fail "a sanitizer objects"
}
