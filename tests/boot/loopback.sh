# shellcheck shell=bash disable=SC2016
# A job on one host listens on loopback only.
source "${srcdir:?}/tests/boot/common.sh"

# Lists the addresses on which a process listens. 0A is the state LISTEN.
cat >"$tmp/listeners" <<'END'
for inode in $(readlink /proc/"$1"/fd/* | sed -n 's/^socket:\[\(.*\)\]$/\1/p'); do
    cat /proc/net/tcp* | awk -v inode="$inode" '$4 == "0A" && $10 == inode { print $2 }'
done >>"$tmp/addresses"
END

for count in 1 2; do
    rm -f "$tmp/addresses"
    assert_ok ranks $count env -u UCX_NET_DEVICES tests/boot/init 'sh "$tmp/listeners" $PPID'
    assert_matches "$(cut -d: -f1 "$tmp/addresses" | sort -u)" '^(0100007F|7F000001)$'
done
