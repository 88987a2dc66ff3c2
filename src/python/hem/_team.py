"""Teams: their making and ending, and all that is made from one."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import TracebackType
from typing import Any, Self

from hem import _hem, _plans
from hem._arrays import Held, pack, whole
from hem._errors import ArgumentError, Error
from hem._fields import Field
from hem._grids import Box, Grid
from hem._owned import Estate
from hem._plans import Plan, Recv, Send
from hem._requests import Request
from hem._seams import AnySeam


class Record:
    """What outlives a team that is dropped, since only all its ranks together can free it."""

    def __init__(self) -> None:
        self.estate = Estate()
        self.dropped: Team | None = None
        self.closed = False


def hold_both(send: object, recv: object) -> tuple[_hem.Array | None, ...]:
    first = None if send is None else _hem.Array(send, "send")
    return first, None if recv is None or recv is send else _hem.Array(recv, "recv")


class Team(_hem.Collectives):
    """An ordered set of ranks. hem.init gives the first, the world."""

    __module__ = "hem"
    rank: int
    size: int
    node_rank: int  # among the team's ranks on this node
    node_size: int

    def __init__(self, parent: "Team | None" = None) -> None:
        super().__init__(*([parent] if parent else []))
        self._is_world = parent is None
        self._record = Record()
        self._records: set[Record] = parent._records if parent else set()  # the world's
        # One for each call in which all its ranks have made teams.
        self._parts: list[Record] = []

    def __repr__(self) -> str:
        return f"<hem.Team, {'closed' if self.closed else f'rank {self.rank} of {self.size}'}>"

    # Making and ending

    def _open(self) -> None:
        self.rank, self.size, self.node_rank, self.node_size = _hem.place(self)
        self._records.add(self._record)

    def _free_dropped_parts(self) -> None:
        """Those that every rank has dropped."""
        if not self._parts:
            return
        gone = bytearray(part.closed or bool(part.dropped) for part in self._parts)
        self.allreduce(gone, op="min")
        for part, is_gone in zip(self._parts, gone):
            if is_gone and part.dropped:
                part.dropped.close()
        self._parts = [part for part, is_gone in zip(self._parts, gone) if not is_gone]

    def _derive(self, make: Callable[["Team"], None]) -> "Team | None":
        self._free_dropped_parts()
        made = Team(self)
        make(made)
        self._parts.append(made._record)
        made._record.closed = made.closed
        if made.closed:
            return None
        made._open()
        return made

    def split(self, color: int | None, key: int = 0) -> "Team | None":
        """Collective. Ranks of one color form a team, ordered by key; None joins none."""
        numbers = -1 if color is None else whole(color, "color"), whole(key, "key")
        return self._derive(lambda made: _hem.split(self, made, *numbers))

    def dup(self) -> "Team":
        """Collective. The same ranks, for traffic of its own."""
        copy = self.split(0)
        assert copy is not None
        return copy

    def node(self) -> "Team":
        """Collective. The ranks that can share memory with this one."""
        node = self._derive(lambda made: _hem.create(self, made))
        assert node is not None
        return node

    def create(self, ranks: Iterable[int]) -> "Team":
        """Collective over the listed ranks alone, which form a team in that order."""
        made = Team(self)
        _hem.create(self, made, pack("i", ranks, "ranks"))
        made._open()
        return made

    def close(self) -> None:
        """Collective. Frees it with all that was made from it, and raises if it has broken."""
        if self.closed:
            return
        if self._callers if self._is_world else self._users:
            raise ArgumentError("another thread is in a call of it: let that return first")
        ending = list(self._records) if self._is_world else [self._record]
        try:
            for record in ending:
                record.estate.settle(self._is_world)
        except BaseException:
            # In a broken world that fails too, which must not hide a Ctrl-C.
            with contextlib.suppress(Error):
                self._end(ending)
            raise
        self._end(ending)

    def _end(self, ending: list[Record]) -> None:
        try:
            _hem.free_team(self)
        finally:
            for record in ending if self.closed else []:
                record.estate.forget()
                record.closed, record.dropped = True, None
                self._records.discard(record)

    def abort(self, reason: str = "it gave no reason") -> None:
        """Breaks the world, so that every rank's calls raise. Any thread may call it."""
        _hem.abort(self, reason.encode(errors="replace").decode().replace("\0", " "))

    def _close_after(self, error: BaseException) -> None:
        """The other ranks may be waiting for what this one will never do."""
        self.abort(f"{type(error).__name__}: {error}")
        while self._callers if self._is_world else self._users:
            time.sleep(0.001)
        with contextlib.suppress(Error):
            self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if error is None or (isinstance(error, SystemExit) and not error.code):
            self.close()
        elif self._is_world:
            self._close_after(error)

    def __del__(self) -> None:
        if not self.closed:
            self._record.dropped = self

    def rank_in_world(self, rank: int) -> int:
        """The world's number for one of its ranks, as the texts of errors use it."""
        number = _hem.rank_in_world(self, whole(rank, "rank"))
        if number < 0:
            raise ArgumentError(f"the team has no rank {rank}")
        return number

    # Messages and collectives, beside the compiled ones

    def isend(self, data: object, dest: int, tag: int = 0) -> Request:
        held = _hem.Array(data, "data")
        request = Request(self, self._record.estate, held)
        request._is_send = True
        _hem.post(self, request, False, held, dest, tag)
        return request

    def irecv(self, data: object, source: int | None = None, tag: int | None = None) -> Request:
        held = _hem.Array(data, "data")
        request = Request(self, self._record.estate, held)
        _hem.post(self, request, True, held, source, tag)
        return request

    def probe(self, source: int | None = None, tag: int | None = None) -> _hem.Message:
        """Waits for the message that recv would take, and leaves it."""
        message = _hem.probe(self, True, source, tag)
        assert message is not None
        return message

    def iprobe(self, source: int | None = None, tag: int | None = None) -> _hem.Message | None:
        return _hem.probe(self, False, source, tag)

    def progress(self) -> None:
        """Advances the world's requests and started plans, without waiting."""
        _hem.progress(self)

    @contextlib.contextmanager
    def region(self, name: str) -> Iterator[None]:
        """Names a block, or a function that it decorates, in the profile and the trace."""
        _hem.region(self, name)
        try:
            yield
        finally:
            with contextlib.suppress(Error):  # the world has ended, or the next call tells
                _hem.region(self)

    def collective_start(
        self, name: str, send: object = None, recv: object = None, **options: Any
    ) -> Request:
        """Begins the collective that the method of that name runs, with its arguments."""
        held = hold_both(send, recv)
        request = Request(self, self._record.estate, *held)
        self._prepare(request, False, name, *arrays_for(name, held), **options)
        return request

    def sum_exact(self, values: object) -> float:
        """Collective. The sum of all ranks' float64 values, rounded once."""
        return _hem.sum_exact(self, values)

    def dot_exact(self, x: object, y: object) -> float:
        return _hem.sum_exact(self, x, y)

    # Grids and plans; making one is collective

    def grid(
        self,
        cells: int | Sequence[int],
        periodic: bool | Sequence[bool] = False,
        *,
        ranks: Sequence[int] | None = None,
        owned: slice | Box | Sequence[Box] | None = None,
        by_node: bool = False,
        seams: AnySeam | Iterable[AnySeam] = (),
    ) -> Grid:
        """hem splits it, with `ranks` along each axis where that is not 0.

        Or every rank gives what it owns: slices into the whole grid, or a list of such blocks.
        """
        grid = Grid(self, self._record.estate)
        grid._split(cells, periodic, ranks, owned, by_node, seams)
        return grid

    def id_grid(
        self,
        owned: Iterable[int],
        needed: Iterable[int] = (),
        *,
        owned_positions: Iterable[int] | None = None,
        needed_positions: Iterable[int] | None = None,
    ) -> Grid:
        """An unstructured grid. By default an array has the owned cells, then the needed."""
        grid = Grid(self, self._record.estate)
        grid._index((owned, owned_positions), (needed, needed_positions))
        return grid

    def halo_plan(self, *fields: Field) -> Plan:
        """Fills each ghost that some rank owns."""
        plan = Plan(self, self._record.estate)
        plan._of_fields(_plans.HALO, fields)
        return plan

    def reverse_plan(self, *fields: Field, op: str = "sum", update_ghosts: bool = False) -> Plan:
        """Reduces each of those ghosts into its owner, and may then fill them."""
        plan = Plan(self, self._record.estate)
        plan._of_fields(_plans.REVERSE, fields, op, update_ghosts)
        return plan

    def redistribute_plan(
        self,
        source: Field | Sequence[Field],
        target: Field | Sequence[Field],
        op: str = "replace",
    ) -> Plan:
        """Moves cells between two decompositions."""
        old, new = (list(f) if isinstance(f, Sequence) else [f] for f in (source, target))
        if len(old) != len(new):
            raise ArgumentError("give as many target fields as source fields")
        plan = Plan(self, self._record.estate)
        plan._of_fields(_plans.REDISTRIBUTE, old + new, op)
        return plan

    def message_plan(self, *transfers: Send | Recv) -> Plan:
        """A rank's n-th send to a peer goes to that peer's n-th receive from it."""
        plan = Plan(self, self._record.estate)
        plan._of_transfers(transfers)
        return plan

    def collective_plan(
        self, name: str, send: object = None, recv: object = None, **options: Any
    ) -> Plan:
        """A plan of the collective that the method of that name runs, with its arguments."""
        held = hold_both(send, recv)
        plan = Plan(self, self._record.estate)
        first = 1 if name == "bcast" else 0
        plan._bound = {first + i: [Held(one)] for i, one in enumerate(held) if one}
        places = [one.address for (one,) in plan._bound.values() if 0 not in one.layout.shape]
        # hem would take the two for one from then on, whatever is bound.
        if len(set(places)) < len(places):
            raise ArgumentError("send and recv overlap: give send alone, to work in place")
        self._prepare(plan, True, name, *arrays_for(name, held), **options)
        return plan


def arrays_for(name: str, held: tuple[_hem.Array | None, ...]) -> tuple[_hem.Array | None, ...]:
    """A barrier takes none and a broadcast one, and both refuse more."""
    if held[1] is not None:
        return held
    return () if held[0] is None and name != "bcast" else held[:1]
