"""Making a world, and ending those that are left at the program's end."""

import atexit
import contextlib
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

from hem import _hem
from hem._arrays import whole
from hem._errors import ArgumentError, Error
from hem._team import Team

Allgather = Callable[[bytes], Sequence[bytes]]

# Ending one is collective, so it cannot be left to the garbage collector.
_worlds: list[Team] = []


def _disown() -> None:
    """A forked child may not use them, not even to close them."""
    while _worlds:
        _worlds.pop()._forget()


os.register_at_fork(after_in_child=_disown)


@atexit.register
def _close_all() -> None:
    uncaught = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
    for world in reversed(_worlds):
        if uncaught or world._callers:
            world._close_after(uncaught or SystemExit("a thread was still in a call"))
        # The cause of a broken world has been raised or logged.
        with contextlib.suppress(Error):
            world.close()


def _joining(allgather: Allgather, size: int) -> Callable[[bytes], bytes]:
    def join(mine: bytes) -> bytes:
        parts = [bytes(part) for part in allgather(mine)]
        if [len(part) for part in parts] != [len(mine)] * size:
            raise ArgumentError(f"allgather must return what each of {size} ranks gave it")
        return b"".join(parts)

    return join


def _advancing(comm: Any) -> Callable[[], None]:
    """While a rank waits in hem, its peer may wait for a transfer of MPI's."""
    mpi = sys.modules["mpi4py.MPI"]
    level = mpi.Query_thread()

    def may_call() -> bool:
        """At THREAD_SERIALIZED, another thread may be inside MPI."""
        is_funneled = level < mpi.THREAD_SERIALIZED and mpi.Is_thread_main()
        return bool(is_funneled or level == mpi.THREAD_MULTIPLE)

    def advance() -> None:
        if not mpi.Is_finalized() and may_call():
            # A probe advances MPI only if it finds nothing.
            any(not mpi.COMM_WORLD.Iprobe(tag=tag) for tag in range(32767, -1, -1))

    if not isinstance(comm, mpi.Intracomm) or comm == mpi.COMM_NULL:
        raise ArgumentError(f"comm is {comm!r}: give an intracommunicator of mpi4py's")
    return advance


def init(
    comm: Any = None,
    *,
    rank: int = 0,
    size: int = 1,
    allgather: Allgather | None = None,
    timeout: float | None = None,
    stall_warning: float | None = None,
    threads: bool = False,
    progress_thread: bool = False,
    check: bool = False,
    quiet: bool = False,
    profile: bool = False,
    trace: str | os.PathLike[str] | None = None,
) -> Team:
    """Collective. Makes a world of the launcher's ranks, or of this process alone.

    Or it is of an mpi4py communicator's ranks; or of `size` ranks, if `allgather` takes each
    one's bytes and returns those of all. The other options are hem_options' own, and what is
    left out follows the HEM_* variables.
    """
    idle = None
    if comm is not None:
        if "mpi4py.MPI" not in sys.modules or allgather:
            raise ArgumentError("give either a communicator of mpi4py's, or allgather")
        idle = _advancing(comm)
        rank, size, allgather = comm.Get_rank(), comm.Get_size(), comm.allgather
    elif (rank, size) != (0, 1) and not allgather:
        raise ArgumentError("rank and size need allgather: give it too")
    if timeout == 0:
        raise ArgumentError("timeout is 0: give seconds, or -1 for no limit")
    world = Team()
    try:
        _hem.init(
            world,
            whole(rank, "rank"),
            whole(size, "size"),
            allgather and _joining(allgather, size),
            idle,
            timeout or 0,
            stall_warning or 0,
            threads,
            progress_thread,
            check,
            quiet,
            profile,
            None if trace is None else os.fsencode(trace),
        )
    finally:
        _worlds[:] = [one for one in [*_worlds, world] if not one.closed]
    world._open()
    return world
