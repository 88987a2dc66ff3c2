"""Transfers that are arranged once and run many times."""

import contextlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

from hem import _hem
from hem._arrays import Held, pack, whole
from hem._errors import ArgumentError
from hem._fields import Field
from hem._owned import Owned

HALO, REVERSE, REDISTRIBUTE, MESSAGES = range(4)  # as in plans.c

# hem_op, of those that work on a field's values.
OPS = {
    "sum": 1,
    "product": 2,
    "min": 3,
    "max": 4,
    "bit_and": 7,
    "bit_or": 8,
    "bit_xor": 9,
    "logical_and": 10,
    "logical_or": 11,
    "logical_xor": 12,
    "replace": 13,
}


class Send(NamedTuple):
    """A transfer of Team.message_plan."""

    data: object
    dest: int


class Recv(NamedTuple):
    """A transfer of Team.message_plan."""

    data: object
    source: int


def check_apart(arrays: dict[int, list[Held]], filled: Collection[int]) -> None:
    """Arrays with gaps may interleave, so only their first byte counts."""
    starts = [(one.address, n, one.layout) for n, blocks in arrays.items() for one in blocks]
    end = filled_end = 0
    for start, number, layout in sorted(one for one in starts if one[2].size):
        if start < (end if number in filled else filled_end):
            raise ArgumentError("an array that the plan fills overlaps another: give separate ones")
        stop = start + (layout.size if layout.row_major or layout.column_major else 1)
        end = max(end, stop)
        filled_end = stop if number in filled else filled_end


class Plan(Owned, _hem.Plan):
    """It keeps its arrays alive, and touches them only while it runs."""

    __module__ = "hem"
    # By hem's number for each, in the order in which the user gave them.
    _bound: dict[int, list[Held]]
    _filled: Collection[int] = ()  # those that may overlap no other
    _stream: object = None

    def _of_fields(
        self, kind: int, fields: Sequence[Field], op: str = "sum", update: bool = False
    ) -> None:
        number = OPS.get(str(op).lower())
        if number is None:
            raise ArgumentError(f"op is {op!r}: give one of {', '.join(OPS)}")
        for index, field in enumerate(fields):
            if not isinstance(field, Field):
                raise ArgumentError(f"field {index} is not a hem.Field: wrap its array in one")
            if kind != REDISTRIBUTE or 2 * index >= len(fields):
                for held in field._held:
                    held.need_writable(f"the array of field {index}")
            if number == OPS["sum"] and kind != HALO and field._held[0].layout.is_bool:
                raise ArgumentError(f"field {index} holds booleans: give op='logical_or'")
        self._bound = {index: field._held for index, field in enumerate(fields)}
        if kind == REDISTRIBUTE:
            self._filled = range(len(fields) // 2, len(fields))
            check_apart(self._bound, self._filled)
        packed = tuple(field._packed() for field in fields)
        _hem.plan_create(self._team, self, kind, packed, number, update)

    def _of_transfers(self, transfers: Sequence[Send | Recv]) -> None:
        self._bound, packed = {}, []
        for index, transfer in enumerate(transfers):
            if not isinstance(transfer, Send | Recv):
                raise ArgumentError(f"transfer {index} is neither a hem.Send nor a hem.Recv")
            receives = isinstance(transfer, Recv)
            held = Held(_hem.Array(transfer.data, f"transfer {index}", receives, True))
            peer = whole(transfer[1], "a transfer's rank")
            packed.append((peer, receives, held.address, held.layout.size, held.layout.memory))
            self._bound[index] = [held]
        self._filled = {index for index, one in enumerate(transfers) if isinstance(one, Recv)}
        _hem.plan_create(self._team, self, MESSAGES, tuple(packed), 0, False)

    def bind(self, *arrays: object) -> None:
        """Points it at other arrays, given in the order of its own. None keeps one.

        Each must have the shape, the strides and the dtype of the one that it replaces.
        """
        self._estate.reap()
        if self.closed or len(arrays) > len(self._bound):
            raise ArgumentError(f"the plan has {len(self._bound)} arrays to bind")
        changes = [
            (number, self._like(old, new))
            for (number, old), new in zip(self._bound.items(), arrays)
            if new is not None
        ]
        if self._filled:
            check_apart(self._bound | dict(changes), self._filled)
        for number, blocks in changes:
            _hem.plan_bind(self, number, pack("Q", (one.address for one in blocks), ""))
            self._bound[number] = blocks

    @staticmethod
    def _like(old: list[Held], data: object) -> list[Held]:
        arrays = data if isinstance(data, list | tuple) else [data]
        new = [
            Held(_hem.Array(one, "the array", not like.read_only, False, like.layout.type > 0))
            for one, like in zip(arrays, old)
        ]
        if len(arrays) != len(old) or any(a.layout != b.layout for a, b in zip(new, old)):
            raise ArgumentError(
                "the array differs from the plan's in its shape, strides, dtype or device: "
                f"give one with the shape {old[0].layout.shape} that is laid out alike"
            )
        for one, like in zip(new, old):
            one.read_only = like.read_only
        return new

    def set_cuda_stream(self, stream: object) -> None:
        """Ties a plan on a GPU to a stream: torch's, CuPy's, or the number of any."""
        number = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
        _hem.plan_set_cuda_stream(self, whole(number, "the stream", 65))
        self._stream = stream

    def set_name(self, name: str) -> None:
        """Names it in the profile and the trace."""
        _hem.plan_set_name(self, name)

    def _free(self) -> None:
        with contextlib.suppress(RuntimeError):  # it is idle, or its world has broken
            self.test()
        _hem.plan_free(self)

    def _settle(self) -> None:
        with contextlib.suppress(ArgumentError):  # it is idle
            self.wait()

    def _let_go(self) -> None:
        self._bound = {}
