"""Exact sums of terms that come piece by piece."""

from hem import _hem
from hem._errors import ArgumentError
from hem._team import Team


class Accumulator:
    """Starts empty, and belongs to no world. One thread at a time may use it."""

    __module__ = "hem"

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._sum = _hem.accumulator()

    def add(self, values: object) -> None:
        _hem.accumulate(self._sum, values)

    def add_products(self, x: object, y: object) -> None:
        _hem.accumulate(self._sum, x, y)

    def total(self, team: Team) -> float:
        """Collective. The sum of what all ranks' accumulators hold, rounded once."""
        if not isinstance(team, Team):
            raise ArgumentError(f"team is a {type(team).__name__}: give a hem.Team")
        return _hem.total(team, self._sum)
