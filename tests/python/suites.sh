#!/usr/bin/env bash
# The Python package, by the first interpreter that has pytest, NumPy and mpi4py.
source "${srcdir:?}/tests/lib.sh"

needed='import importlib.util as u; assert all(map(u.find_spec, ["pytest", "numpy", "mpi4py"]))'
for python in python3 /usr/bin/python3 ''; do
    [[ $python ]] || skip "no Python has pytest, NumPy and mpi4py"
    ! "$python" -c "$needed" 2>/dev/null || break
done

export PYTHONPATH=$PWD/python PYTHONPYCACHEPREFIX=$tmp OPENBLAS_NUM_THREADS=1
pytest=("$python" -m pytest -qx --tb=short -p no:cacheprovider)
sizes=(1 2 3 4)
[[ ${TEST_EFFORT-} != brief ]] || sizes=(2 3)
for size in "${sizes[@]}"; do
    assert_ok ranks "$size" "${pytest[@]}" "$srcdir"/tests/python/ranks_*.py
done
assert_ok limited "${pytest[@]}" "$srcdir/tests/python/test_jobs.py"
