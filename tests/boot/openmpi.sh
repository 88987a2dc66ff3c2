# shellcheck shell=bash
source "${srcdir:?}/tests/boot/common.sh"
need mpirun.openmpi
grep -q -- -DHAVE_PMIX=1 Makefile || skip "hem was built without PMIx"

check_launcher mpirun.openmpi --allow-run-as-root --oversubscribe --mca btl self,vader \
    --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0
