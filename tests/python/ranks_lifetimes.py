"""What lives how long, and threads."""

import gc
import itertools
import threading
import weakref

import numpy as np
import pytest

import hem


@pytest.mark.parametrize("end", ["close", "drop"])
def test_things_end_in_any_order(another_world, end):
    for order in list(itertools.permutations(range(5)))[::17]:
        world = another_world()
        team = world.dup()
        grid = team.grid(20, periodic=True)
        u = np.zeros(grid.shape(1))
        plan, array = team.halo_plan(hem.Field(grid, u, 1)), weakref.ref(u)
        plan.start()
        things = [world, team, grid, plan, team.irecv(np.zeros(1))]
        del team, grid, plan, u
        for index in order:
            if end == "close":
                things[index].close()
            things[index] = None
        world.close()
        gc.collect()
        assert array() is None


def test_what_is_closed_refuses(world):
    with world.dup() as team:
        plan, grid = team.collective_plan("barrier"), team.grid(9)
    for call in (team.barrier, plan.run, lambda: grid.ranks, lambda: team.isend(b"", 0)):
        with pytest.raises(hem.ArgumentError, match="closed"):
            call()


def test_a_dropped_request_keeps_its_array_until_it_has_ended(world):
    data = np.zeros(1)
    array = weakref.ref(data)
    world.irecv(data, world.rank, tag=77)
    del data
    gc.collect()
    assert array() is not None
    world.send(np.ones(1), world.rank, tag=77)
    for _ in range(3):
        world.isend(b"", hem.NO_RANK).wait()
    assert array() is None


def test_an_array_in_use_cannot_be_resized(world):
    data = bytearray(8)
    with world.collective_plan("bcast", data), pytest.raises(BufferError):
        data.extend(bytes(10**6))
    data.extend(bytes(10**6))


def test_dropped_teams_are_freed_once_every_rank_has_dropped_them(world):
    kept = world.dup()
    if world.rank > 0:
        del kept
    for _ in range(1100 if world.size < 3 else 3):  # a rank can be in 1,024
        world.dup()
    assert world.rank > 0 or not kept.closed


@pytest.mark.parametrize("threads", [False, True])
def test_a_wait_lets_other_threads_run(world, another_world, threads):
    with another_world(threads=threads) as other:
        got = np.zeros(1)
        waiter = threading.Thread(target=other.recv, args=(got, (world.rank + 1) % world.size))
        if world.rank == 0 and (threads or world.size > 1):
            waiter.start()
            while not other._callers:
                pass
            if not threads:
                with pytest.raises(hem.ArgumentError, match="threads=True"):
                    other.progress()
        world.barrier()
        if world.rank == 1 % world.size and (threads or world.size > 1):
            other.send(np.ones(1), 0)
        if waiter.ident:
            waiter.join()
            assert got == 1
