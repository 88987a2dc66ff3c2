"""The process group. Its methods have the names and the arguments by which torch calls them."""

import contextlib
import datetime
import functools
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

import hem
from hem.torch._operation import Operation, counts_of, op_of, unless_equal
from hem.torch._work import Completer, Work, open_apart

Tensors = list[Tensor]


def collective(arguments: int) -> Callable[[Callable[..., Tensors]], Callable[..., Work]]:
    """The body takes an Operation, so many of torch's arguments, and its options or None."""

    def wrap(body: Callable[..., Tensors]) -> Callable[..., Work]:
        @functools.wraps(body)
        def method(self: "ProcessGroupHem", *given: Any, opts: Any = None) -> Work:
            options = given[arguments] if len(given) > arguments else opts
            limit = getattr(options, "timeout", None)
            if limit is not None and limit.days < 0:
                limit = None  # torch's "unset"
            blocks = not getattr(options, "asyncOp", True)
            operation = Operation(self._team, blocks and not limit)
            with self._turn:
                result = body(self, operation, *given[:arguments], options)
            work = Work(self._completer.open, result, operation.requests, operation.finishers)
            if blocks and (limit or operation.finishers):
                work.wait(limit)
            return work

        return method

    return wrap


def listed(tensors: Any) -> Tensors:
    """torch's own groups also take a tensor by itself."""
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def only(items: Any) -> Any:
    if isinstance(items, Tensor):
        return items
    if len(items) != 1:
        raise hem.ArgumentError(f"there are {len(items)} tensors or lists: give one for each rank")
    return items[0]


def rows_of(tensor: Tensor, splits: Sequence[int], size: int) -> list[int]:
    """In values. Without splits, the ranks share the first axis equally."""
    if not splits and len(tensor) % size != 0:
        raise hem.ArgumentError(f"{size} ranks cannot share {len(tensor)} rows: give split sizes")
    row = math.prod(tensor.shape[1:])
    return [rows * row for rows in splits or [len(tensor) // size] * size]


class ProcessGroupHem(dist.ProcessGroup):
    # It is its own backend, for the parts of torch that ask a group for one.
    supports_splitting = False

    @property
    def _device_types(self) -> list[torch.device]:
        return [torch.device("cpu"), torch.device("cuda")]

    def _get_backend(self, device: torch.device) -> Any:
        return self

    def __init__(self, team: hem.Team, store: Any, timeout: datetime.timedelta) -> None:
        super().__init__(team.rank, team.size)  # type: ignore[call-arg,arg-type,unused-ignore]
        self.timeout = timeout
        self._team, self._store = team, store
        self._turn = threading.Lock()  # one thread at a time makes a team's collective calls
        self._completer = Completer()
        self._name = self._description = ""

    def create_team(self, ranks: Sequence[int]) -> hem.Team:
        with self._turn:
            return self._team.create(ranks)

    def shutdown(self) -> None:
        self._completer.stop()
        with contextlib.suppress(hem.Error):  # which its operations have raised
            self._team.close()

    def abort(self) -> None:
        self._team.abort("its process group was aborted")

    def getBackendName(self) -> str:
        return "hem"

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    def get_group_store(self) -> Any:
        return self._store

    @collective(0)
    def barrier(self, run: Operation, options: Any) -> Tensors:
        run.collective("barrier")
        return []

    @collective(1)
    def broadcast(self, run: Operation, tensors: Tensors, options: Any) -> Tensors:
        root = options if isinstance(options, int) else options.rootRank if options else 0
        hold = run.read if root == self._team.rank else run.written
        run.collective("bcast", hold(only(tensors)), root=root)
        return listed(tensors)

    @collective(1)
    def allreduce(self, run: Operation, tensors: Tensors, options: Any) -> Tensors:
        self._allreduce_one(run, only(tensors), op_of(options))
        return listed(tensors)

    @collective(1)
    def allreduce_coalesced(self, run: Operation, tensors: Tensors, options: Any) -> Tensors:
        for tensor in tensors:
            self._allreduce_one(run, tensor, op_of(options))
        return tensors

    @staticmethod
    def _allreduce_one(run: Operation, tensor: Tensor, op: str) -> None:
        if tensor.layout is torch.sparse_coo and op == "sum":
            run.sum_sparse(tensor)
        else:
            run.collective("allreduce", run.written(tensor), op=op)

    @collective(1)
    def reduce(self, run: Operation, tensors: Tensors, options: Any) -> Tensors:
        root = options.rootRank if options else 0
        run.collective("reduce", run.written(only(tensors)), op=op_of(options), root=root)
        return tensors

    def _allgather_one(self, run: Operation, outputs: Tensors, tensor: Tensor) -> None:
        counts = unless_equal(counts_of(outputs, self._team.size))
        run.collective("allgather", run.read(tensor), run.written_all(outputs), recv_counts=counts)

    @collective(2)
    def allgather(self, run: Operation, outputs: Any, inputs: Tensors, options: Any) -> Tensors:
        self._allgather_one(run, only(outputs), only(inputs))
        return listed(only(outputs))

    @collective(2)
    def allgather_coalesced(
        self, run: Operation, outputs: list[Tensors], inputs: Tensors, options: Any
    ) -> Tensors:
        if any(len(of_rank) != len(inputs) for of_rank in outputs):
            raise hem.ArgumentError("give each rank's list as many tensors as there are inputs")
        for index, tensor in enumerate(inputs):
            self._allgather_one(run, [of_rank[index] for of_rank in outputs], tensor)
        return [tensor for of_rank in outputs for tensor in of_rank]

    @collective(2)
    def all_gather_single_coalesced(
        self, run: Operation, outputs: Any, inputs: Any, options: Any
    ) -> Tensors:
        for output, tensor in zip(listed(outputs), listed(inputs), strict=True):
            run.collective("allgather", run.read(tensor), run.written(output))
        return listed(outputs)

    @collective(2)
    def gather(self, run: Operation, outputs: Any, inputs: Tensors, options: Any) -> Tensors:
        is_root = options.rootRank == self._team.rank
        blocks = self._equal_blocks(only(outputs)) if is_root else []
        recv = run.written_all(blocks) if is_root else None
        run.collective("gather", run.read(only(inputs)), recv, root=options.rootRank)
        return blocks

    @collective(2)
    def scatter(self, run: Operation, outputs: Tensors, inputs: Any, options: Any) -> Tensors:
        is_root = options.rootRank == self._team.rank
        send = run.read_all(self._equal_blocks(only(inputs))) if is_root else None
        run.collective("scatter", send, run.written(only(outputs)), root=options.rootRank)
        return outputs

    def _equal_blocks(self, tensors: Tensors) -> Tensors:
        if unless_equal(counts_of(tensors, self._team.size)):
            raise hem.ArgumentError("the tensors differ in size: give all ranks' the same")
        return tensors

    @collective(2)
    def reduce_scatter(self, run: Operation, outputs: Any, inputs: Any, options: Any) -> Tensors:
        counts = unless_equal(counts_of(only(inputs), self._team.size))
        send, recv = run.read_all(only(inputs)), run.written(only(outputs))
        run.collective("reduce_scatter", send, recv, op=op_of(options), recv_counts=counts)
        return listed(outputs)

    @collective(2)
    def reduce_scatter_single_coalesced(
        self, run: Operation, outputs: Any, inputs: Any, options: Any
    ) -> Tensors:
        for output, tensor in zip(listed(outputs), listed(inputs), strict=True):
            run.collective(
                "reduce_scatter", run.read(tensor), run.written(output), op=op_of(options)
            )
        return listed(outputs)

    @collective(2)
    def alltoall(self, run: Operation, outputs: Tensors, inputs: Tensors, options: Any) -> Tensors:
        sent, received = (counts_of(side, self._team.size) for side in (inputs, outputs))
        send, recv = run.read_all(inputs), run.written_all(outputs)
        run.collective("alltoall", send, recv, send_counts=sent, recv_counts=received)
        return outputs

    @collective(4)
    def all_to_all_single(
        self,
        run: Operation,
        output: Tensor,
        tensor: Tensor,
        output_splits: Sequence[int],
        input_splits: Sequence[int],
        options: Any,
    ) -> Tensors:
        """With counts always, since some ranks may give splits and others none."""
        sent = rows_of(tensor, input_splits, self._team.size)
        received = rows_of(output, output_splits, self._team.size)
        send, recv = run.read(tensor), run.written(output)
        run.collective("alltoall", send, recv, send_counts=sent, recv_counts=received)
        return [output]

    # The forms for one tensor, and the names that torch had before 2.13.
    all_gather_single = _allgather_base = all_gather_single_coalesced
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    reduce_scatter_single = _reduce_scatter_base = reduce_scatter_single_coalesced
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single

    def send(self, tensors: Tensors, dest: int, tag: int = 0) -> Work:
        request = self._team.isend(Operation(self._team, False).read(only(tensors)), dest, tag)
        return Work(open_apart, tensors, [request], [])

    def recv(self, tensors: Tensors, source: int | None, tag: int = 0) -> Work:
        run = Operation(self._team, False)
        request = self._team.irecv(run.written(only(tensors)), source, tag)
        return Work(open_apart, tensors, [request], run.finishers)

    def recv_anysource(self, tensors: Tensors, tag: int = 0) -> Work:
        return self.recv(tensors, None, tag)
