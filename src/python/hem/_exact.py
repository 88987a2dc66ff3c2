"""Exact sums of terms that come piece by piece."""

from hem import _hem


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

    def total(self, team: _hem.Handle) -> float:
        """Collective. The sum of what all ranks' accumulators hold, rounded once."""
        return _hem.total(team, self._sum)
