#!/usr/bin/env bash
# The API's, the one-sided and the collective suites under the UCX settings of job scripts and
# module files. With --long, every setting runs on every lane.
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/api/lanes.sh"

export TEST_EFFORT=brief TEST_SHORT=1
failures=()

# What UCX-Py and UCXX set for their users.
rapids='UCX_RNDV_THRESH=8192 UCX_RNDV_SCHEME=get_zcopy UCX_MAX_RNDV_RAILS=1 UCX_MEMTYPE_CACHE=n'
settings=(
    UCX_RNDV_THRESH={0,64,inf,auto}
    UCX_PROTO_ENABLE={y,n}{,' UCX_RNDV_THRESH=0'}
    "$rapids"
    'UCX_RNDV_THRESH=16384 UCX_RNDV_SCHEME=put_zcopy UCX_MEMTYPE_CACHE=n'
    'UCX_RNDV_THRESH=0 UCX_RNDV_SCHEME='{get_zcopy,put_zcopy,am}
    UCX_ZCOPY_THRESH={0,inf}
    'UCX_ZCOPY_THRESH=500 UCX_RNDV_THRESH=500 UCX_MAX_RNDV_RAILS=4 UCX_MAX_EAGER_RAILS=2'
    UCX_BCOPY_THRESH=32
    UCX_UNIFIED_MODE=y
    UCX_ADDRESS_VERSION=v2
    UCX_KEEPALIVE_INTERVAL=inf
    UCX_POSIX_USE_PROC_LINK=n
    'UCX_TCP_TX_SEG_SIZE=16k UCX_TCP_RX_SEG_SIZE=16k'
)
transports=(all {sm,posix,sysv,'mm,cma',tcp}',self' ^cma ^posix ^sysv ^sm)

# try LANE RANKS SETTINGS PROGRAM [ARGUMENT...]: a failure does not keep the others from running.
try() {
    local variables
    read -ra variables <<<"$3"
    capture on_lane "$1" limited env "${variables[@]}" ./hem_run -n "$2" "${@:4}"
    # Recent UCX has no put or get among its old protocols, and hem must name that cause.
    [[ $3 != *PROTO_ENABLE=n* || $4 != */one_sided/* || $err != *UCX_PROTO_ENABLE* ]] || return 0
    [[ $status == 0 && $(grep -c "^rank [0-9] of $2 passed" <<<"$out") == "$2" ]] ||
        failures+=("$3, lane $1, $2 ranks: ${*:4}")
}

# suites LANE RANKS SETTINGS
suites() {
    try "$@" tests/api/suites
    # One-sided access uses no lane.
    [[ $1 == tag || $1 == am ]] || try "$@" tests/one_sided/suites
    try "$@" tests/coll/suites algorithms calls
}

if [[ ${1-} == --long ]]; then
    for setting in "${settings[@]}"; do
        suites shared 3 "$setting"
        for lane in tag am tcp; do
            suites $lane 2 "$setting"
        done
    done
    for list in "${transports[@]}"; do
        lane=shared
        [[ $list != tcp,self && $list != ^sm ]] || lane=tcp
        suites $lane 2 "UCX_TLS=$list"
        suites $lane 2 "UCX_TLS=$list UCX_RNDV_THRESH=0"
    done
else
    suites shared 2 "$rapids UCX_TLS=sm,self UCX_UNIFIED_MODE=y"
    suites tcp 2 'UCX_RNDV_THRESH=0 UCX_ZCOPY_THRESH=0'
    try shared 2 UCX_RNDV_THRESH=0 tests/api/suites
    CK_RUN_CASE=a_part_is_whole_pages_where_a_message_has_been \
        try tcp 2 'UCX_PROTO_ENABLE=y UCX_RNDV_THRESH=0' tests/one_sided/suites
    try am 2 UCX_RNDV_THRESH=64 tests/api/suites
fi
((${#failures[@]} == 0)) || fail "$(printf '\n  %s' "${failures[@]}")"
