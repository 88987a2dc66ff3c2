#!/usr/bin/env bash
# Each allocation fails in turn. With --long, every scene does so on every lane and in both ways.
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/api/lanes.sh"

# scarce RANKS once|lasting [SCENE...]
scarce() {
    local counts log=$tmp/$BASHPID
    counts=$(limit=110 ranks "$1" tests/surroundings/scarcity "${@:2}" 2>"$log") ||
        fail "$*: $(grep -v 'shared memory is short' "$log" | tail -n 50)"
    echo "$*: ${counts//$'\n'/, }"
    # All the other scenes must have met an allocation.
    ! grep -v finalize <<<"$counts" | grep ' 0$' || fail "nothing was made to fail"
}

if [[ ${1-} == --long ]]; then
    for lane in "${lanes[@]}"; do
        on_lane "$lane" scarce 2 once
        on_lane "$lane" scarce 3 lasting
    done
    exit
fi

# Worlds with fewer transports start sooner. The jobs often sleep, so they run side by side.
# shellcheck disable=SC2031
export UCX_TLS=sysv,self
jobs=()
for play in '2 once split free grid own-grid id-grid line tagged active finalize collective' \
    '2 once halo reverse id-halo' '2 once redistribute message-plan collective-plan' \
    '3 lasting init split'; do
    read -ra arguments <<<"$play"
    scarce "${arguments[@]}" &
    jobs+=($!)
done
failed=0
for job in "${jobs[@]}"; do
    wait "$job" || failed=1
done
((!failed)) || fail "see above"
# With no devices named, hem_init lists them itself, and keeps to loopback.
(unset UCX_NET_DEVICES && scarce 2 once init)
