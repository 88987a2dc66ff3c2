#!/usr/bin/env bash
# A real Slurm of one node starts hem_stencil.
source "${srcdir:?}/tests/hosts/cluster.sh"
start_cluster 1
start_slurm 1
alone=$(checksum_alone)

plugins=(pmi2)
[[ $(srun --mpi=list 2>&1) != *pmix* ]] || plugins+=(pmix)
for plugin in "${plugins[@]}"; do
    assert_ok limited srun --mpi="$plugin" -n 4 ./hem_stencil --json --iterations 20
    assert_json "$out" ".ranks == 4 and .verified and .checksum == $alone
        and [.paths[].lane] == [\"shared\"]"
done

assert_fails limited srun -n 3 ./hem_stencil
assert_equal "$(grep -c 'use srun --mpi=pmi2 or srun --mpi=pmix' <<<"$err")" 3
assert_equal "$out" ''
assert_ok limited srun -n 1 ./hem_stencil --json --iterations 20
assert_json "$out" ".ranks == 1 and .checksum == $alone"
[[ ${plugins[-1]} == pmix ]] || skip "this Slurm has no PMIx plug-in"
