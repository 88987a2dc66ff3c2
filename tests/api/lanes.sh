# shellcheck shell=bash
# The ways in which the API's tests make their ranks talk.

# shellcheck disable=SC2034
lanes=(shared tag am tcp)

# sizes_on LANE: the numbers of ranks to try.
sizes_on() {
    case ${TEST_EFFORT-}/$1 in
    brief/shared) echo 1 2 3 7 ;;
    brief/tag) echo 2 ;; # tcp has the same lane
    brief/*) echo 3 ;;
    *) echo 1 2 3 4 7 ;;
    esac
}

# on_lane LANE COMMAND...: also tells the tests, by TEST_*, which path they must find in use.
on_lane() (
    export TEST_LANE=$1 TEST_TRANSPORTS='sysv posix'
    case $1 in
    tag | am) export HEM_LANE=$1 ;;
    tcp) export UCX_TLS=tcp TEST_LANE=tag TEST_TRANSPORTS=tcp ;;
    esac
    "${@:2}"
)
