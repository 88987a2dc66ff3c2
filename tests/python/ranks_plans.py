"""Plans, against slices of the whole grid."""

import numpy as np
import pytest
from arrays import OnlyDLPack

import hem

CELLS = (11, 7)
WHOLE = np.arange(1.0, 78).reshape(CELLS)


def with_ghosts(whole, block, ghost):
    wrapped = np.pad(whole, [*ghost, *[(0, 0)] * (whole.ndim - 2)], "wrap")
    return wrapped[tuple(slice(s.start, s.stop + sum(g)) for s, g in zip(block, ghost))]


LAYOUTS = {
    "rows": lambda shape: np.zeros(shape),
    "columns": lambda shape: np.zeros(shape, order="F"),
    "gaps": lambda shape: np.zeros([3 * n for n in shape])[::3, 1::3],
    "backwards": lambda shape: np.zeros(shape, "f4")[::-1, ::-1],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("wrap", [np.asarray, OnlyDLPack])
def test_a_halo_fills_any_layout(world, layout, wrap):
    ghost = [(2, 1), (0, 3)]
    grid = world.grid(CELLS, periodic=True)
    u, other = (LAYOUTS[layout](grid.shape(ghost)) for _ in range(2))
    field = hem.Field(grid, wrap(u), ghost, corners=True)
    u[field.owned()], other[field.owned()] = WHOLE[grid.block()], -WHOLE[grid.block()]
    with world.halo_plan(field) as halo:
        halo.run()
        halo.bind(wrap(other))
        halo.start()
        halo.wait()
    assert (u == with_ghosts(WHOLE, grid.block(), ghost)).all() and (other == -u).all()


def test_components_depth_and_parts(world):
    vectors = np.stack([WHOLE, -WHOLE, 2 * WHOLE], -1)
    grid = world.grid(CELLS, periodic=(True, True), ranks=(world.size, 1))
    u = np.zeros((*grid.shape(2), 3))
    field = hem.Field(grid, u, 2, True, depth=1)
    u[field.owned()] = vectors[grid.block()]
    world.halo_plan(field).run()
    assert (u[1:-1, 1:-1] == with_ghosts(vectors, grid.block(), [(1, 1)] * 2)).all()
    assert not u[0].any() and not u[:, -1].any()
    interior, strips = field.parts()
    covered = np.zeros(u.shape[:2])
    for part in (interior, *strips):
        covered[part] += 1
    assert (covered[field.owned()] == 1).all() and covered.sum() == WHOLE[grid.block()].size
    assert (grid.ranks, grid.coords()) == ((world.size, 1), (world.rank, 0))
    assert grid.neighbor(0, 1) == grid.rank_at((world.rank + 1, 0)) == (world.rank + 1) % world.size
    assert grid.team(0).size == world.size


def test_blocks_of_ones_own_are_redistributed(world):
    rows = [np.s_[i : i + 1, :] for i in range(world.rank, CELLS[0], world.size)]
    old, new = world.grid(CELLS, owned=rows), world.grid(CELLS, ranks=(1, 0))
    source = [WHOLE[row].copy() for row in rows]
    source[0].flags.writeable = False
    target = np.ones(new.shape())
    world.redistribute_plan(hem.Field(old, source), hem.Field(new, target), "sum").run()
    assert (target == WHOLE[new.block()] + 1).all()


def test_a_reverse_plan_counts_the_ghosts_of_ids(world):
    grid = world.id_grid(np.array([100 + world.rank]), [100, 100])
    counts = np.ones(grid.shape(), "i4")
    world.reverse_plan(hem.Field(grid, counts), update_ghosts=True).run()
    total = 1 + 2 * world.size
    assert counts.tolist() == [1 if world.rank else total, total, total]


def test_plans_of_messages_and_collectives_are_bound_in_their_order(world):
    after, before = (world.rank + 1) % world.size, (world.rank - 1) % world.size
    out, first, second = np.full(3, world.rank), np.zeros(3, int), np.zeros(3, int)
    ring = world.message_plan(hem.Send(out, after), hem.Recv(first, before))
    ring.bind(None, second)
    ring.start()
    while not ring.test():
        pass
    assert (second == before).all() and not first.any()
    for name, expected in (("allreduce", sum(range(world.size))), ("bcast", 0)):
        plan, values = world.collective_plan(name, first), out.copy()
        plan.bind(values)
        plan.run()
        assert (values == expected).all()


def test_a_block_of_one_axis_may_be_a_slice(world):
    mine = slice(world.rank, world.rank + 1)
    assert world.grid(world.size, owned=mine).block() == (mine,)


def test_arrays_may_interleave_and_change_places(world):
    grid, both = world.grid(2 * world.size), np.array([1, 2, 3, 4])
    plan = world.redistribute_plan(hem.Field(grid, both[::2]), hem.Field(grid, both[1::2]))
    plan.bind(both[1::2], both[::2])
    plan.run()
    assert both.tolist() == [2, 2, 4, 4]


def filled(world, seams, periodic=False, **component):
    whole = WHOLE[:10]
    grid = world.grid(whole.shape, periodic, seams=seams)
    u = np.zeros(grid.shape(2))
    field = hem.Field(grid, u, 2, True, **component)
    u[field.owned()] = whole[grid.block()]
    world.halo_plan(field).run()
    return whole, u, tuple(slice(s.start, s.stop + 4) for s in grid.block())


def test_seams_make_walls_folds_and_poles(world):
    walls = [hem.Mirror(0, False), hem.Mirror(0, True), hem.Mirror(1, False)]
    walls.append(hem.Seam([slice(None), slice(15, None)], offset=(0, 28), flip=(False, True)))
    whole, u, mine = filled(world, walls, kind="Vector", along=1)
    signs = [-1] * 2 + [1] * 7 + [-1] * 2
    assert (u == (np.pad(whole, 2, "symmetric") * signs)[mine]).all()

    ends = [hem.Pole(0, 1, False), hem.Fold(0, 1, "f")]
    whole, u, mine = filled(world, ends, (True, False), kind="vector", along=0)
    globe = np.hstack([-np.roll(whole, 5, 0)[:, 1::-1], whole, -whole[::-1, :-3:-1]])
    assert (u == np.pad(globe, [(2, 2), (0, 0)], "wrap")[mine]).all()


def test_what_cannot_cross_a_seam_is_refused(world):
    with pytest.raises(hem.ArgumentError, match="square tiles"):
        world.grid((6, 4, 5), seams=hem.Cube(2, 1, 0))
    with pytest.raises(hem.ArgumentError, match="pivot 'T', 'F' or 'U'"):
        world.grid((4, 4), seams=hem.Fold(0, 1, "V"))
    grid = world.grid((6, 4, 4), seams=hem.Cube(2, 1, 0))
    u = np.zeros(grid.shape())
    with pytest.raises(hem.ArgumentError, match="along is a component's axis"):
        hem.Field(grid, u, kind="vector")
    with pytest.raises(hem.ArgumentError, match="half a cell off"):
        world.halo_plan(hem.Field(grid, u, shift=(0, 0, -1)))
