"""Which rank owns which cells."""

import array
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from hem import _hem
from hem._arrays import MAX_DIMS, for_each_axis, pack, whole
from hem._errors import ArgumentError
from hem._owned import Owned
from hem._seams import AnySeam, pack_seam

if TYPE_CHECKING:
    from hem._team import Team

Box = tuple[slice, ...]
Widths = int | Sequence[int | tuple[int, int]]


def boxes_in(packed: bytes, dims: int) -> list[Box]:
    """Of C's hem_box."""
    values = array.array("q", packed)
    return [
        tuple(
            slice(values[i], values[i] + values[i + MAX_DIMS]) for i in range(first, first + dims)
        )
        for first in range(0, len(values), 2 * MAX_DIMS)
    ]


def pack_box(box: Sequence[slice], cells: Sequence[int]) -> bytes:
    if len(box) != len(cells) or any(
        not isinstance(one, slice) or one.step not in (None, 1) for one in box
    ):
        raise ArgumentError(
            f"a block is {box!r}: give a slice without a step for each of {len(cells)} axes"
        )
    starts = [one.start or 0 for one in box]
    stops = [end if one.stop is None else one.stop for one, end in zip(box, cells)]
    counts = [stop - start for start, stop in zip(starts, stops)]
    return b"".join(pack("q", part, "a block", MAX_DIMS) for part in (starts, counts))


def sides(widths: Widths, dims: int, name: str) -> list[tuple[int, int]]:
    """Below and above, along each axis."""
    pairs = (for_each_axis(one, 2, name) for one in for_each_axis(widths, dims, name))
    return [(whole(below, name), whole(above, name)) for below, above in pairs]


class Grid(Owned):
    """Make one by Team.grid or Team.id_grid. Plans go on working without it."""

    __module__ = "hem"
    _team: "Team"
    _blocks: list[Box]
    _structured = True
    cells: tuple[int, ...]  # of the whole grid; on one of ids, of this rank's array

    def _split(
        self,
        cells: int | Sequence[int],
        periodic: bool | Sequence[bool],
        ranks: Sequence[int] | None,
        owned: slice | Box | Sequence[Box] | None,
        by_node: bool,
        seams: AnySeam | Iterable[AnySeam],
    ) -> None:
        counts = cells if isinstance(cells, Iterable) else [cells]
        self.cells = tuple(whole(count, "cells", 64) for count in counts)
        dims = len(self.cells)
        if not 1 <= dims <= MAX_DIMS:
            raise ArgumentError(f"the grid has {dims} axes: give 1 to {MAX_DIMS}")
        boxes: Any = (owned,) if isinstance(owned, slice) else owned
        if boxes is not None and (not boxes or isinstance(boxes[0], slice)):
            boxes = [boxes or (slice(0, 0),) * dims]
        along = for_each_axis(0 if ranks is None else ranks, dims, "ranks")
        wraps = for_each_axis(periodic, dims, "periodic")
        _hem.grid_create(
            self._team,
            self,
            dims,
            pack("q", self.cells, "cells", MAX_DIMS),
            pack("B", map(bool, wraps), "periodic", MAX_DIMS),
            pack("i", along, "ranks", MAX_DIMS),
            boxes and b"".join(pack_box(box, self.cells) for box in boxes),
            by_node,
            tuple(
                pack_seam(one, dims) for one in (seams if isinstance(seams, Iterable) else [seams])
            ),
        )
        packed = (_hem.grid_block(self, i) for i in range(len(boxes) if boxes else 1))
        self._blocks = boxes_in(b"".join(packed), dims)

    def _index(self, *lists: tuple[Iterable[int], Iterable[int] | None]) -> None:
        """The owned ids and their positions, and then the needed ones."""
        ids = [pack("q", some, "ids") for some, _ in lists]
        places = [at if at is None else pack("q", at, "positions") for _, at in lists]
        first = length = 0
        for some, at in zip(ids, places):
            count = len(some) // 8
            if at is not None and len(at) != len(some):
                raise ArgumentError("give as many positions as there are ids")
            last = first + count - 1 if at is None else max(array.array("q", at or bytes(8)))
            length = max(length, last + 1 if count else 0)
            first += count
        _hem.id_grid_create(self._team, self, *ids, *places)
        self.cells, self._blocks = (length,), [(slice(0, length),)]
        self._structured = False

    def _free(self) -> None:
        _hem.grid_free(self)

    def block(self, index: int = 0) -> Box:
        """One of this rank's blocks, as slices into the whole grid."""
        if not 0 <= index < len(self._blocks):
            raise ArgumentError(f"there is no block {index}: this rank has {len(self._blocks)}")
        return self._blocks[index]

    def shape(
        self, ghost: Widths = 0, staggered: bool | Sequence[bool] = False, block: int = 0
    ) -> tuple[int, ...]:
        """The shape of a field's array for one of this rank's blocks."""
        dims = len(self.cells)
        return tuple(
            below + cells.stop - cells.start + bool(more) + above
            for cells, (below, above), more in zip(
                self.block(block),
                sides(ghost, dims, "ghost"),
                for_each_axis(staggered, dims, "staggered"),
            )
        )

    @property
    def ranks(self) -> tuple[int, ...]:
        """How many there are along each axis, where hem has split the grid."""
        return tuple(array.array("i", _hem.grid_coords(self))[: len(self.cells)])

    def coords(self, rank: int | None = None) -> tuple[int, ...]:
        """A rank's place among them; by default this one's."""
        rank = self._team.rank if rank is None else whole(rank, "rank")
        return tuple(array.array("i", _hem.grid_coords(self, rank))[: len(self.cells)])

    def rank_at(self, coords: Sequence[int]) -> int:
        """Periodic axes wrap around, and beyond the end of another lies NO_RANK."""
        place = for_each_axis(coords, len(self.cells), "coords")
        return _hem.grid_rank_at(self, pack("i", place, "coords", MAX_DIMS))

    def neighbor(self, axis: int, distance: int) -> int:
        return _hem.grid_neighbor(self, whole(axis, "axis"), whole(distance, "distance"))

    def team(self, axis: int) -> "Team":
        """Collective. The ranks that differ from this one only along the axis."""
        number = whole(axis, "axis")
        line = self._team._derive(lambda made: _hem.grid_team(self, made, number))
        assert line is not None
        return line
