"""How the things that are made from a team end."""

import contextlib
import weakref
from types import TracebackType
from typing import Self

from hem import _hem
from hem._errors import Error


class Estate:
    """What goes with a team, unless it is closed first."""

    def __init__(self) -> None:
        self.living: weakref.WeakSet[Owned] = weakref.WeakSet()
        # Dropped while hem could still touch their arrays.
        self._orphans: list[Owned] = []
        self._reap_at = 1

    def adopt(self, orphan: "Owned") -> None:
        self._orphans.append(orphan)

    def reap(self) -> None:
        """Only once they have doubled, so that those which last cost little."""
        if len(self._orphans) < self._reap_at:
            return
        orphans, self._orphans = self._orphans, []
        self._orphans += [one for one in orphans if not one._end_if_done()]
        self._reap_at = 2 * len(self._orphans) or 1

    def settle(self, with_world: bool) -> None:
        """Ends all that is under way, which hem_team_free would refuse, even if some fails."""
        failure = None
        for one in [*self._orphans, *self.living]:
            try:
                if not (with_world and one._is_send):
                    one._settle()
            except Error as error:
                failure = failure or error
        if failure:
            raise failure

    def forget(self) -> None:
        for one in [*self._orphans, *self.living]:
            one._forget()
            one._let_go()
        self._orphans.clear()


class Owned(_hem.Handle):
    """A grid, a plan or a request."""

    _is_send = False  # which goes on during hem_finalize, and may never be received

    def __init__(self, team: _hem.Handle, estate: Estate) -> None:
        super().__init__(team)
        self._team = team
        self._estate = estate
        estate.reap()
        estate.living.add(self)

    def _free(self) -> None:
        """Raises ArgumentError if that cannot be done yet."""
        raise NotImplementedError

    def _settle(self) -> None:
        """Waits until it can."""

    def _let_go(self) -> None:
        """Of its arrays."""

    def _end_if_done(self) -> bool:
        with contextlib.suppress(Error):
            if not self.closed:
                self._free()
        return self.closed

    def close(self) -> None:
        """Frees it, after waiting for it if it is under way."""
        try:
            self._settle()
        finally:
            if not self.closed:
                self._free()
            self._let_go()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        # After a failure here, the peers may never do their part.
        if error is None:
            self.close()
        else:
            self._end_if_done()

    def __del__(self) -> None:
        if not self._end_if_done():
            self._estate.adopt(self)
