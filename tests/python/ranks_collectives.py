import array
import ctypes
import time

import numpy as np
import pytest
from arrays import OnlyDLPack, given_by, given_by_all

import hem


@pytest.fixture(params=["blocking", "started", "planned"])
def run(request, world):
    def call(name, *arrays, **options):
        if request.param == "blocking":
            getattr(world, name)(*arrays, **options)
        elif request.param == "started":
            world.collective_start(name, *arrays, **options).wait()
        else:
            with world.collective_plan(name, *arrays, **options) as plan:
                plan.run()

    return call


UFUNCS = {"sum": np.add, "product": np.multiply, "min": np.minimum, "MAX": np.maximum}
BITWISE = {"bit_and": np.bitwise_and, "bit_or": np.bitwise_or, "bit_xor": np.bitwise_xor}


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
)
def test_every_dtype_reduces_as_numpy_does(world, dtype):
    kind = np.dtype(dtype).kind
    ops = list({**UFUNCS, **BITWISE}.items())[: {"c": 2, "f": 4}.get(kind, 7)]
    every = (given_by_all(world, (3, 5), int) - 2).astype(dtype)
    for op, ufunc in ops:
        values = every[world.rank].copy()
        world.allreduce(values, op=op)
        assert (values == ufunc.reduce(every, dtype=dtype)).all()
        assert kind != "b" or values.view("u1").max() <= 1


def test_reductions(world, run):
    every, last = given_by_all(world, (world.size, 4)), world.size - 1
    mine, got = every[world.rank], np.zeros((world.size, 4))
    run("allreduce", mine, got, op="average")
    assert (got == every.sum(0) / world.size).all()
    run("scan", mine, got)
    assert (got == every[: world.rank + 1].sum(0)).all()
    run("exscan", mine, got, op="max")
    assert (got == every[: max(world.rank, 1)].max(0)).all()
    run("reduce_scatter", mine, got[0])
    assert (got[0] == every.sum(0)[world.rank]).all()
    got[:] = mine
    run("reduce", got, root=last)
    assert (got == (every.sum(0) if world.rank == last else mine)).all()


def test_moves(world, run):
    every, root = given_by_all(world, (world.size, 2), "i2"), world.size // 2
    mine = every[world.rank]
    got = mine.copy()
    run("barrier")
    run("bcast", got, root=root)
    assert (got == every[root]).all()
    run("alltoall", mine, got)
    assert (got == every[:, world.rank]).all()
    run("allgather", mine[0], got)
    assert (got == every[:, 0]).all()
    run("gather", mine[-1], got if world.rank == root else None, root=root)
    assert (got == every[:, -1 if world.rank == root else 0]).all()
    run("scatter", mine if world.rank == root else None, got[0], root=root)
    assert (got[0] == every[root, world.rank]).all()


def test_a_count_for_each_rank(world, run):
    counts = list(range(world.size))
    joined = np.repeat(counts, counts).astype("f4")
    mine, got = np.full(world.rank, world.rank, "f4"), np.zeros_like(joined)
    run("allgather", mine, got, recv_counts=counts)
    assert (got == joined).all()
    run("reduce_scatter", joined, mine, recv_counts=counts)
    assert (mine == world.rank * world.size).all()
    run("scatter", joined, mine, send_counts=counts)
    assert (mine == world.rank).all()
    rows = np.zeros((world.size, world.size), "f4")
    run("gather", mine, rows, recv_counts=counts, recv_offsets=[world.size * i for i in counts])
    assert world.rank > 0 or (rows == np.tril(np.ones_like(rows), -1) * np.c_[counts]).all()
    got = np.zeros(world.size * world.rank, "f4")
    run(
        "alltoall",
        joined + 10 * world.rank,
        got,
        send_counts=counts,
        recv_counts=[world.rank] * world.size,
    )
    assert (got == np.repeat(np.arange(world.size) * 10 + world.rank, world.rank)).all()


def test_a_block_may_lie_in_its_place(world):
    every = given_by_all(world, 3)
    for gather in (
        lambda rows: world.allgather(rows),
        lambda rows: world.allgather(rows[world.rank], rows),
    ):
        rows = every * (np.arange(world.size) == world.rank)[:, None]
        gather(rows)
        assert (rows == every).all()


def test_numbers_and_pairs(world):
    assert world.allreduce(world.rank + 1) == world.size * (world.size + 1) // 2
    assert world.allreduce(world.rank / 2, op="max") == (world.size - 1) / 2
    for layout in ("f8,i8", "f8,i4", "f4,i4", "i2,i4"):
        pairs = np.array([(-world.rank, world.rank), (7, world.rank)], np.dtype(layout, align=True))
        world.allreduce(pairs, op="minloc")
        assert pairs.tolist() == [(1 - world.size, world.size - 1), (7, 0)]


def test_other_kinds_of_array(world):
    for values in (array.array("d", [1]), (ctypes.c_int16 * 1)(1), bytearray([1])):
        world.allreduce(values)
        assert values[0] == world.size
    by_columns = np.asfortranarray(given_by(world.rank, (3, 4)))
    world.allreduce(OnlyDLPack(by_columns))
    assert (by_columns == given_by_all(world, (3, 4)).sum(0)).all()
    records = np.array([(world.rank, b"name")], [("O", "i1"), ("text", "S5")])
    world.bcast(records, world.size - 1)
    assert records.tolist() == [(world.size - 1, b"name")]


def test_many_are_in_flight(world):
    values = [np.full(1 + i * 1000, i) for i in range(20)]
    requests = [world.collective_start("allreduce", one) for one in values]
    world.barrier()
    assert all(request.test() for request in reversed(requests))
    assert [one[-1] for one in values] == [i * world.size for i in range(20)]


def test_exact_sums(world):
    terms = np.array([1e200, world.rank + 1, -1e200])
    exact = world.size * (world.size + 1) / 2
    assert world.sum_exact(terms) == exact
    assert world.dot_exact(terms, np.full(3, 2.0)) == 2 * exact
    accumulator = hem.Accumulator()
    accumulator.add(terms[:2])
    accumulator.add_products(terms[2:], np.ones(1))
    assert accumulator.total(world) == exact
    accumulator.reset()
    assert accumulator.total(world) == 0


def test_messages(world):
    after, before = (world.rank + 1) % world.size, (world.rank - 1) % world.size
    got = np.zeros(5)
    assert world.sendrecv(given_by(world.rank, 4), after, got, send_tag=9) == (before, 9, 32)
    assert (got[:4] == given_by(before, 4)).all()
    world.barrier()
    sending = world.isend(b"text", after, tag=3)
    assert world.probe(tag=3).bytes == 4 and world.iprobe(tag=4) is None
    with pytest.raises(hem.Error, match="buffer holds 2") as caught:
        world.recv(bytearray(2), before, 3)
    assert caught.value.status == "HEM_ERR_TRUNCATED"
    sending.wait()
    receiving = world.irecv(got, tag=5)
    receiving.cancel()
    for _ in range(2):
        with pytest.raises(hem.Error, match="canceled"):
            receiving.wait()
    world.send(got, hem.NO_RANK)


def test_teams(world):
    with world.split(world.rank % 2, -world.rank) as half, world.node() as node:
        members = list(range(world.rank % 2, world.size, 2))[::-1]
        assert [half.rank_in_world(rank) for rank in range(half.size)] == members
        assert half.allreduce(world.rank) == sum(members)
        assert (node.rank, node.size) == (world.node_rank, world.node_size)
    assert world.split(None) is None
    if world.rank % 2 == 0:
        with world.create(members) as evens:
            assert evens.allreduce(1) == len(members)


def test_an_empty_array_may_lie_anywhere(world):
    empty = memoryview(bytearray(9))[1:].cast("d")[:0]
    world.allreduce(empty)
    assert world.sum_exact(empty) == 0


def test_the_end_of_a_with_waits_for_a_receive(world):
    got = bytearray(1)
    with world.irecv(got, (world.rank - 1) % world.size, 6):
        time.sleep(0.02 * world.rank)
        world.send(b"1", (world.rank + 1) % world.size, 6)
    assert got == b"1"


def test_an_alltoall_in_place_may_leave_a_rank_out(world, run):
    counts = [int(rank > 0 and world.rank > 0) for rank in range(world.size)]
    values = np.full(sum(counts), world.rank)
    run("alltoall", values, recv_counts=counts)
    assert values.tolist() == np.flatnonzero(counts).tolist()
