# shellcheck shell=bash
source "${srcdir:?}/tests/lib.sh"

need ip unshare nsenter
unshare --net --mount --ipc true 2>/dev/null || skip "making namespaces needs root"

# hosts [--setup COMMAND] HOST,... PROGRAM [ARGUMENT...]
hosts() {
    limited "$srcdir/tests/hosts/run" "$@"
}
