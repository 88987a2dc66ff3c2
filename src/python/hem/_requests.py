"""Messages and collectives that are under way."""

from types import TracebackType

from hem import _hem
from hem._errors import ArgumentError, Error
from hem._owned import Estate, Owned


class Request(Owned):
    """It keeps its arrays alive until it has ended, even if it is dropped.

    The end of its `with` waits for it. `close` first withdraws a receive that is unmatched.
    """

    __module__ = "hem"

    def __init__(self, team: _hem.Handle, estate: Estate, *arrays: object) -> None:
        super().__init__(team, estate)
        self._arrays = arrays
        self._outcome: _hem.Message | Error | None = None

    def _end(self, blocks: bool) -> _hem.Message | None:
        if self._outcome is None:
            try:
                self._outcome = _hem.end(self, blocks)
            except Error as error:
                self._outcome = error if self.closed else None
                raise
            finally:
                if self.closed:
                    self._let_go()
        if isinstance(self._outcome, Error):
            raise self._outcome
        return self._outcome

    def wait(self) -> _hem.Message:
        """Tells what was received, if it is a receive."""
        message = self._end(blocks=True)
        assert message is not None
        return message

    def test(self) -> bool:
        """Advances it, and tells whether it has ended. A wait then returns at once."""
        return self._end(blocks=False) is not None

    def cancel(self) -> None:
        """Withdraws a receive that no message has matched. A wait then raises."""
        if not self.closed:
            _hem.cancel(self)

    def _free(self) -> None:
        if not self.test():
            raise ArgumentError("the request is under way: wait for it first")

    def _finish(self) -> None:
        try:
            if not self.closed:
                self.wait()
        except Error as error:
            if error.status != "HEM_ERR_CANCELED":
                raise

    def _settle(self) -> None:
        self.cancel()
        self._finish()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if error is None:
            self._finish()
        super().__exit__(kind, error, trace)

    def _let_go(self) -> None:
        self._arrays = ()
