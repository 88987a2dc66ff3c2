#!/usr/bin/env bash
# Usage, in the build folder: torch.sh PREFIX, of a Python with torch and pytest.
# The backend of torch.distributed.
source "${srcdir:?}/tests/lib.sh"
export PYTHONPATH=$PWD/python PYTHONDONTWRITEBYTECODE=1 PATH=${1:?}/bin:$PATH
export UCX_NET_DEVICES=lo GLOO_SOCKET_IFNAME=lo OMP_NUM_THREADS=1

limit=300 assert_ok limited python -m pytest -qx --tb=short -p no:cacheprovider \
    "$srcdir/tests/python/test_torch.py"
