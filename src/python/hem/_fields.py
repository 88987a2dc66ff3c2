"""Arrays on a grid."""

import math
from collections.abc import Sequence

from hem import _hem
from hem._arrays import MAX_DIMS, Held, Layout, for_each_axis, pack, whole
from hem._errors import ArgumentError
from hem._grids import Box, Grid, Widths, boxes_in, sides

KINDS = ("scalar", "vector", "pair")


def hold_blocks(data: object) -> list[Held]:
    arrays = data if isinstance(data, list | tuple) else [data]
    return [Held(_hem.Array(one, "the field's array", False, False, True)) for one in arrays]


def cell_strides(layout: Layout, dims: int) -> tuple[int, ...]:
    """In values. That of an axis of one cell means nothing, so it is put out of the way."""
    step = layout.item_bytes
    for count, stride in reversed(list(zip(layout.shape, layout.strides))[dims:]):
        if count > 1 and stride != step:
            raise ArgumentError(
                "the components of a cell have gaps between them: make the array's last "
                "axes contiguous, or give a field for each"
            )
        step *= count
    axes = list(zip(layout.shape, layout.strides))[:dims]
    beyond = max([step, *(count * abs(stride) for count, stride in axes if count > 1)])
    if any(n > 1 and (not stride or stride % layout.item_bytes) for n, stride in axes):
        raise ArgumentError(
            f"the array has strides of {layout.strides} bytes, by which cells overlap or "
            "lie between values: give a copy of it"
        )
    return tuple((stride if n > 1 else beyond) // layout.item_bytes for n, stride in axes)


def read_kind(kind: str, along: int | None) -> tuple[int, int]:
    if str(kind).lower() not in KINDS:
        raise ArgumentError(f"kind is {kind!r}: give one of {', '.join(KINDS)}")
    number = KINDS.index(kind.lower())
    if (number == 0) != (along is None):
        raise ArgumentError("along is a component's axis: give it for a vector or a pair alone")
    return number, whole(along or 0, "along")


class Field:
    """An array with this rank's cells of a grid and their ghosts, or one for each block.

    It may have any strides. Axes beyond the grid's are a cell's components. `ghost` is what
    it has room for, and `depth` what is exchanged, by default all. Both are one width, one
    for each axis, or a pair for below and above on each.

    The rest is for seams. With a `shift` of -1 or 1 the values lie on each cell's lower or upper
    face. A `kind` of "vector" or "pair" is a component `along` an axis, of its `group`.
    """

    __module__ = "hem"

    def __init__(
        self,
        grid: Grid,
        data: object,
        ghost: Widths = 0,
        corners: bool = False,
        *,
        depth: Widths | None = None,
        staggered: bool | Sequence[bool] = False,
        shift: int | Sequence[int] = 0,
        kind: str = "scalar",
        along: int | None = None,
        group: int = 0,
        pseudo: bool = False,
    ) -> None:
        if not isinstance(grid, Grid):
            raise ArgumentError(f"grid is a {type(grid).__name__}: give a hem.Grid")
        dims = len(grid.cells)
        self._grid, self._data = grid, data
        self._held = hold_blocks(data)
        self._ghost = sides(ghost, dims, "ghost")
        self._depth = [] if depth is None else sides(depth, dims, "depth")
        self._staggered = [bool(one) for one in for_each_axis(staggered, dims, "staggered")]
        self._corners = corners
        self._shift = pack("i", for_each_axis(shift, dims, "shift"), "shift", MAX_DIMS)
        self._component = (*read_kind(kind, along), whole(group, "group"), bool(pseudo))
        if self._depth and not any(map(any, self._depth)) and any(map(any, self._ghost)):
            raise ArgumentError("depth is 0 on every side: leave the field out of the plan")
        self._check_shapes()
        self._strides, self._column_major = self._choose_layout()

    @property
    def grid(self) -> Grid:
        return self._grid

    @property
    def data(self) -> object:
        """To give a plan other arrays, use Plan.bind."""
        return self._data

    def _check_shapes(self) -> None:
        grid, first = self.grid, self._held[0].layout if self._held else None
        if first is None or len(self._held) != len(grid._blocks):
            raise ArgumentError(
                f"the field has {len(self._held)} arrays: give one for each of this rank's "
                f"{len(grid._blocks)} blocks"
            )
        for block, held in enumerate(self._held):
            wanted = grid.shape(self._ghost, self._staggered, block)
            wanted += first.shape[len(wanted) :]
            shape = held.layout.shape
            is_empty = any(cells.start == cells.stop for cells in grid.block(block))
            is_longer = not grid._structured and shape[:1] > wanted[:1]
            if shape != wanted and not (is_empty or is_longer):
                raise ArgumentError(
                    f"the array has the shape {shape}, but its block with these ghosts has "
                    f"{wanted}: make it by grid.shape(ghost)"
                )
            if held.layout.location_bytes or held.layout.type != first.type:
                raise ArgumentError("give all of a field's arrays one dtype, of numbers")

    def _choose_layout(self) -> tuple[tuple[int, ...], bool]:
        dims = len(self.grid.cells)
        layouts = [held.layout for held in self._held if 0 not in held.layout.shape]
        if all(layout.row_major for layout in layouts):
            return (), False
        if all(layout.column_major and len(layout.shape) == dims for layout in layouts):
            return (), True
        strides = {cell_strides(layout, dims) for layout in layouts}
        if len(strides) > 1:
            raise ArgumentError(
                "the blocks' arrays differ in their strides: make them all contiguous"
            )
        return strides.pop(), False

    def _packed(self) -> tuple[object, ...]:
        first = self._held[0].layout
        return (
            self.grid,
            pack("Q", (held.address for held in self._held), "addresses"),
            first.type,
            min(math.prod(first.shape[len(self.grid.cells) :]) or -1, 2**31 - 1),
            pack("i", sum(self._ghost, ()), "ghost", 2 * MAX_DIMS),
            pack("i", sum(self._depth, ()), "depth", 2 * MAX_DIMS),
            self._corners,
            pack("B", self._staggered, "staggered", MAX_DIMS),
            pack("q", self._strides, "strides", MAX_DIMS),
            self._column_major,
            min(held.layout.memory for held in self._held),
            self._shift,
            *self._component,
        )

    def _in_array(self, box: Box, block: int) -> Box:
        shifts = (
            below - cells.start for cells, (below, _) in zip(self.grid.block(block), self._ghost)
        )
        return tuple(slice(one.start + by, one.stop + by) for one, by in zip(box, shifts))

    def owned(self, block: int = 0) -> Box:
        """The block's cells, as slices into its array."""
        if not self.grid._structured:
            raise ArgumentError("a grid of ids has no boxes: index by the owned cells' positions")
        return self._in_array(self.grid.block(block), block)

    def parts(self, block: int = 0) -> tuple[Box, list[Box]]:
        """Those cut into an interior, whose update needs no ghost, and the strips around it."""
        self.grid.block(block)
        packed = b"".join(_hem.field_parts(self._packed(), block))
        boxes = boxes_in(packed, len(self.grid.cells))
        interior, *strips = (self._in_array(box, block) for box in boxes)
        return interior, strips
