"""Heat spreads over a periodic plate: hem_run -n 4 python heat.py

The sums are exact, so every number of ranks prints the same digits.
"""

import numpy as np

import hem

CELLS, STEPS, RATE = (200, 150), 400, 0.2

with hem.init() as world:
    grid = world.grid(CELLS, periodic=True)
    rows, columns = np.ogrid[grid.block()]
    u = np.zeros(grid.shape(ghost=1))
    inner = u[1:-1, 1:-1]
    inner[:] = (rows - 100) ** 2 + (columns - 5) ** 2 < 20**2
    halo = world.halo_plan(hem.Field(grid, u, ghost=1))

    for step in range(STEPS + 1):
        if step % 100 == 0:
            heat = world.sum_exact(inner.copy())
            peak = world.allreduce(float(inner.max(initial=0)), op="max")
            if world.rank == 0:
                print(f"step {step:3}: heat {heat:.12f}, peak {peak:.15f}")
        halo.run()
        inner += RATE * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * inner)
