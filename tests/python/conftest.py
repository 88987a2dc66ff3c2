"""The files named ranks_* run on every rank of a job at once, and share its world."""

import pytest

import hem


@pytest.fixture(scope="session")
def world():
    with hem.init(timeout=30) as made:
        yield made


@pytest.fixture
def another_world(world):
    """Makes one of the same ranks, for a test to break or to close."""

    def allgather(mine):
        joined = bytearray(len(mine) * world.size)
        world.allgather(mine, joined)
        return [joined[i : i + len(mine)] for i in range(0, len(joined), len(mine))]

    def make(**options):
        other = hem.init(rank=world.rank, size=world.size, allgather=allgather, **options)
        world.barrier()
        return other

    return make
