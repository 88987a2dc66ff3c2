"""What lives how long, and threads."""

import contextlib
import gc
import itertools
import os
import signal
import threading
import time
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


def test_a_world_closes_with_sends_under_way(world, another_world):
    got = np.zeros(1 << 18)
    with another_world(timeout=10) as other:
        other.isend(np.ones_like(got), (world.rank + 1) % world.size, 1)
        other.isend(np.ones_like(got), 0, 2)
        if world.rank == 0:
            time.sleep(0.3)
            other.recv(got, world.size - 1, 2)
    assert world.rank > 0 or got.all()


def test_a_world_that_is_closing_refuses_other_threads_and_can_be_aborted(world, another_world):
    if world.size == 1:
        return
    other, refusals = another_world(threads=True, quiet=True), []

    def meddle():
        while not other._callers:
            time.sleep(0.001)
        try:
            other.iprobe()
        except hem.ArgumentError as error:
            refusals.append(error)
        other.abort()

    meddler = threading.Thread(target=meddle)
    with pytest.raises(hem.Error) as caught, other:
        meddler.start() if world.rank == 0 else other.recv(bytearray(1), world.rank)
    assert caught.value.status == "HEM_ERR_ABORTED"
    if world.rank == 0:
        meddler.join()
        assert "closed" in str(refusals)


def test_a_grid_lasts_while_another_thread_makes_a_plan_of_it(world, another_world):
    with another_world(threads=True) as other:
        grid = other.grid(20)
        field = hem.Field(grid, np.zeros(grid.shape(1)), 1)
        maker = threading.Thread(target=other.halo_plan, args=(field,))
        if world.rank == 0 and world.size > 1:
            maker.start()
            while not other._callers:
                pass
            with pytest.raises(hem.ArgumentError, match="another thread"):
                grid.close()
        world.barrier()
        maker.join() if maker.ident else maker.run()


@contextlib.contextmanager
def soon_a_signal_for(handler):
    before = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize("threads", [False, True])
def test_a_signal_handler_may_abort(another_world, threads):
    other = another_world(threads=threads, quiet=True)
    with soon_a_signal_for(lambda *_: other.abort()), pytest.raises(hem.Error) as caught, other:
        other.recv(bytearray(1))
    assert caught.value.status == "HEM_ERR_ABORTED"


def test_ctrl_c_comes_out_of_a_close(world, another_world):
    if world.size == 1:
        return
    other = another_world(quiet=True)
    if world.rank > 0:
        with pytest.raises(hem.Error), other:
            other.recv(bytearray(1))
        return
    other.collective_start("barrier")
    with soon_a_signal_for(signal.default_int_handler), pytest.raises(KeyboardInterrupt):
        other.close()
    assert other.closed


def test_a_team_closes_though_its_requests_fail(world):
    with pytest.raises(hem.Error, match="buffer holds 1"), world.dup() as team:
        requests = [team.irecv(bytearray(1), team.rank) for _ in range(2)]
        for _ in requests:
            team.send(b"12", team.rank)
        team.progress()
    assert team.closed


def test_a_finalizer_on_another_thread_disturbs_no_call(world):
    things = [world.collective_plan("barrier") for _ in range(100)]
    things += [world.grid(4) for _ in range(100)] + [world.isend(b"", hem.NO_RANK) for _ in things]
    collector = threading.Thread(target=things.clear)
    collector.start()
    while collector.is_alive():
        world.send(b"", hem.NO_RANK)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_has_nothing_to_close(world):
    with world.irecv(bytearray(1), tag=8) as request:
        if (child := os.fork()) == 0:
            os._exit(not (world.closed and request.closed))
        request.cancel()
    assert os.waitpid(child, 0)[1] == 0
