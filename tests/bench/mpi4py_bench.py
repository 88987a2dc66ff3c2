"""hem beside mpi4py, in the same two processes: mpiexec -n 2 python THIS.

Prints, for each case, the microseconds of hem and of mpi4py, and the speed-up.
"""

import statistics
import time
from collections.abc import Callable, Iterator

import numpy as np
from mpi4py import MPI

import hem

Case = tuple[str, Callable[[], object], Callable[[], object]]
TURNS, STEPS = 21, 500
comm = MPI.COMM_WORLD
world = hem.init(comm)
peer = 1 - world.rank


def seconds(step: Callable[[], object]) -> float:
    step()
    comm.Barrier()
    began = time.perf_counter()
    for _ in range(STEPS):
        step()
    return float(comm.allreduce((time.perf_counter() - began) / STEPS, MPI.MAX))


def messages(count: int) -> Iterator[Case]:
    out, back = np.ones(count), np.ones(count)

    def ours() -> None:
        if peer:
            world.send(out, peer)
        world.recv(back, peer)
        if not peer:
            world.send(out, peer)

    def theirs() -> None:
        if peer:
            comm.Send(out, peer)
        comm.Recv(back, peer)
        if not peer:
            comm.Send(out, peer)

    size = f"{out.nbytes} B"
    yield f"allreduce {size}", lambda: world.allreduce(out, back), lambda: comm.Allreduce(out, back)
    yield f"ping-pong {size}", ours, theirs


def halo(side: int) -> Case:
    """Periodic, and split along the rows, which mpi4py sends where they lie."""
    grid = world.grid((2 * side, side), periodic=True, ranks=(2, 1))
    u = np.random.default_rng(world.rank).random(grid.shape(ghost=1))
    v = u.copy()
    plan = world.halo_plan(hem.Field(grid, u, ghost=1))

    def theirs() -> None:
        comm.Sendrecv(v[1, 1:-1], peer, 0, v[-1, 1:-1], peer)
        comm.Sendrecv(v[-2, 1:-1], peer, 0, v[0, 1:-1], peer)
        v[1:-1, 0], v[1:-1, -1] = v[1:-1, -2], v[1:-1, 1]

    plan.run()
    theirs()
    assert (u == v).all()
    return f"halo {side}^2", plan.run, theirs


for name, ours, theirs in [
    *(case for count in (1, 8, 64, 512) for case in messages(count)),
    *(halo(side) for side in (16, 64, 256)),
]:
    turns = [(seconds(ours), seconds(theirs)) for _ in range(TURNS)]
    a, b = (statistics.median(side) * 1e6 for side in zip(*turns))
    if world.rank == 0:
        print(f"{name}\t{a:.2f}\t{b:.2f}\t{statistics.median(b / a for a, b in turns):.2f}")
