"""Where a grid is joined to itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from hem._arrays import MAX_DIMS, for_each_axis, pack, whole
from hem._errors import ArgumentError

OPEN = (-(2**63), 2**63 - 1)


@dataclass(frozen=True)
class Seam:
    """The positions that it covers are copies of their images. Positions count half cells.

    `covers` has a slice for each axis, and image[to[a]] is offset[a] + x[a], or - x[a] with
    flip[a]. A component along a changes its sign if flip[a] != negate[a].
    """

    __module__ = "hem"
    covers: Sequence[slice]
    offset: int | Sequence[int] = 0
    flip: bool | Sequence[bool] = False
    to: Sequence[int] | None = None
    negate: bool | Sequence[bool] = False


@dataclass(frozen=True)
class Fold:
    """A tripolar fold at the upper end of axis y, on the pivot "T", "F" or "U"."""

    __module__ = "hem"
    x: int
    y: int
    pivot: str


@dataclass(frozen=True)
class Pole:
    """One end of axis y, round which axis x goes."""

    __module__ = "hem"
    x: int
    y: int
    upper: bool


@dataclass(frozen=True)
class Mirror:
    """A wall at one end of an axis."""

    __module__ = "hem"
    axis: int
    upper: bool


@dataclass(frozen=True)
class Cube:
    """FV3's cubed sphere, whose six tiles lie along the axis `tile`."""

    __module__ = "hem"
    x: int
    y: int
    tile: int


AnySeam = Seam | Fold | Pole | Mirror | Cube


def ends_of(covered: object) -> tuple[int, int]:
    if not isinstance(covered, slice) or covered.step is not None:
        raise ArgumentError(f"covers has {covered!r}: give a slice without a step for each axis")
    begin = OPEN[0] if covered.start is None else covered.start
    end = OPEN[1] if covered.stop is None else covered.stop
    if begin == end:
        raise ArgumentError(f"covers has {covered!r}, which is empty: leave that seam out")
    return begin, end


def pack_rule(seam: Seam, dims: int) -> tuple[bytes, ...]:
    covers = (end for one in for_each_axis(seam.covers, dims, "covers") for end in ends_of(one))
    to = range(dims) if seam.to is None else seam.to
    return (
        pack("q", covers, "covers", 2 * MAX_DIMS),
        pack("i", for_each_axis(to, dims, "to"), "to", MAX_DIMS),
        pack("B", map(bool, for_each_axis(seam.flip, dims, "flip")), "flip", MAX_DIMS),
        pack("q", for_each_axis(seam.offset, dims, "offset"), "offset", MAX_DIMS),
        pack("B", map(bool, for_each_axis(seam.negate, dims, "negate")), "negate", MAX_DIMS),
    )


def pack_seam(seam: AnySeam, dims: int) -> tuple[object, ...]:
    """A helper is its number in grids.c, and three integers."""
    match seam:
        case Seam():
            return pack_rule(seam, dims)
        case Fold(x, y, pivot) if str(pivot).upper() in ("T", "F", "U"):
            call = 0, x, y, "TFU".index(pivot.upper())
        case Pole(x, y, upper):
            call = 1, x, y, bool(upper)
        case Mirror(axis, upper):
            call = 2, axis, bool(upper), 0
        case Cube(x, y, tile):
            call = 3, x, y, tile
        case _:
            raise ArgumentError(
                f"a seam is {seam!r}: give a hem.Seam, Pole, Mirror or Cube, or a Fold on the "
                "pivot 'T', 'F' or 'U'"
            )
    return tuple(whole(one, "a seam's axis") for one in call)
