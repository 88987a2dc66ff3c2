"""torch's handle on an operation, and the thread that completes its futures."""

import datetime
import queue
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist

import hem
from hem._errors import error_for


class Completer:
    """Collectives' futures complete in order, on a thread that starts with the first of them."""

    def __init__(self) -> None:
        self._gates: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None

    def open(self, gate: Any) -> None:
        # A callback may start an operation and wait for its future.
        if threading.current_thread() is self._thread:
            gate.set_result(None)
            return
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="hem futures", daemon=True)
            self._thread.start()
        self._gates.put(gate)

    def _run(self) -> None:
        while (gate := self._gates.get()) is not None:
            gate.set_result(None)
            del gate  # and with it the tensors

    def stop(self) -> None:
        if self._thread is not None:
            self._gates.put(None)
            self._thread.join()
            self._thread = None


def open_apart(gate: Any) -> None:
    """A message may never come, so its future holds up no other."""
    threading.Thread(target=gate.set_result, args=[None], name="hem message", daemon=True).start()


class Work(dist.Work):
    def __init__(
        self,
        open_later: Callable[[Any], None],
        result: list[torch.Tensor],
        requests: Sequence[hem.Request],
        finishers: Sequence[Callable[[], object]],
    ) -> None:
        super().__init__()
        self._open_later = open_later
        self._result = result
        self._requests = requests
        self._finishers = finishers
        self._lock = threading.Lock()
        self._future: Any = None
        self._source = -1

    def _finish(self) -> None:
        """With the lock."""
        for request in self._requests:
            self._source = request.wait().source
        for finisher in self._finishers:
            finisher()
        self._requests = self._finishers = ()

    def is_completed(self) -> bool:
        """As in torch's own backends, a failure counts, and the wait raises it."""
        if not self._lock.acquire(blocking=False):
            return False
        try:
            if not all(request.test() for request in self._requests):
                return False
            self._finish()
        except hem.Error:
            pass
        finally:
            self._lock.release()
        return True

    def wait(self, timeout: datetime.timedelta | None = None) -> bool:
        if timeout:
            self._await_briefly(timeout.total_seconds())
        with self._lock:
            self._finish()
        return True

    def _await_briefly(self, seconds: float) -> None:
        began = time.monotonic()
        while not self.is_completed():
            waited = time.monotonic() - began
            if waited > seconds:
                text = (
                    f"the operation has timed out after {seconds:g} s: it may be waited for again"
                )
                raise error_for("HEM_ERR_TIMEOUT", text)
            time.sleep(min(waited / 8, 0.001))

    def result(self) -> list[torch.Tensor]:
        self.wait()
        return self._result

    def _source_rank(self) -> int:
        return self._source

    source_rank = _source_rank

    def get_future(self) -> Any:
        """Only a future from `then` can fail in a way that torch's C++ sees."""
        if self._future is None:
            gate: Any = torch.futures.Future()
            self._future = gate.then(lambda _: self.result())
            if self.is_completed():
                gate.set_result(None)
            else:
                self._open_later(gate)
        return self._future
