"""Arrays that hem holds on to, and lists of numbers in C's layout."""

import array
import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

from hem import _hem
from hem._errors import ArgumentError

MAX_DIMS = 6
AUTO, HOST = 0, 1  # hem_memory


def export(source: Any, name: str) -> object:
    """Gives DLPack's capsule. The compiled part calls this."""
    if not hasattr(source, "__dlpack__"):
        raise ArgumentError(
            f"{name} is a {type(source).__name__}: give an array with the buffer protocol or DLPack"
        )
    # torch exports such a view without its sign.
    if hasattr(source, "is_neg") and source.is_neg():
        raise ArgumentError(f"{name} is a negated view: give its resolve_neg()")
    try:
        try:
            return source.__dlpack__(max_version=(1, 0), copy=False)
        except TypeError:  # a producer from before version 1
            return source.__dlpack__()
    except (BufferError, RuntimeError) as error:
        raise ArgumentError(f"{name} does not give its memory: {error}") from error


class Layout(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    item_bytes: int
    type: int  # hem_type
    location_bytes: int  # 0 unless its items are pairs
    is_bool: bool
    on_gpu: bool
    row_major: bool
    column_major: bool

    @property
    def size(self) -> int:
        """In bytes, without gaps."""
        return math.prod(self.shape) * self.item_bytes

    @property
    def memory(self) -> int:
        return AUTO if self.on_gpu else HOST


class Held:
    """An array whose memory stays where it is for as long as this lives."""

    __slots__ = ("address", "array", "layout", "read_only")

    def __init__(self, held: _hem.Array) -> None:
        self.array = held
        self.address, self.read_only, layout = held.describe()
        self.layout = Layout(*layout)

    def need_writable(self, name: str) -> None:
        if self.read_only:
            raise ArgumentError(f"{name} is read-only, but is to be written: give a copy of it")


def whole(value: Any, name: str, bits: int = 32) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ArgumentError(f"{name} is {value!r}: give a whole number") from None
    if number.bit_length() >= bits:
        raise ArgumentError(f"{name} is {number}: give less than 2^{bits - 1}")
    return number


def pack(code: str, values: Iterable[Any], name: str, length: int = 0) -> bytes:
    """As a C array of the type with that code, filled up with zeros to the length."""
    try:
        packed = array.array(code, iter(values))
    except (TypeError, OverflowError) as error:
        raise ArgumentError(f"{name} must be whole numbers: {error}") from None
    return packed.tobytes().ljust(length * packed.itemsize, b"\0")


def for_each_axis(value: Any, dims: int, name: str) -> list[Any]:
    """Takes one value for all axes, or one for each."""
    values = list(value) if isinstance(value, Iterable) else [value] * dims
    if len(values) != dims:
        raise ArgumentError(
            f"{name} has {len(values)} entries: give one, or one for each of {dims} axes"
        )
    return values
