"""One call of torch's, as collectives or messages on dense vectors."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist

import hem
from hem._hem import Array

# DLPack's kinds. Any other dtype can be moved, but not reduced.
KINDS = {
    **dict.fromkeys([torch.int8, torch.int16, torch.int32, torch.int64], 0),
    **dict.fromkeys([torch.uint8, torch.uint16, torch.uint32, torch.uint64], 1),
    **dict.fromkeys([torch.float16, torch.float32, torch.float64], 2),
    torch.bfloat16: 4,
    **dict.fromkeys([torch.complex64, torch.complex128], 5),
    torch.bool: 6,
}

OPS = {
    dist.ReduceOp.SUM: "sum",
    dist.ReduceOp.AVG: "average",
    dist.ReduceOp.PRODUCT: "product",
    dist.ReduceOp.MIN: "min",
    dist.ReduceOp.MAX: "max",
    dist.ReduceOp.BAND: "bit_and",
    dist.ReduceOp.BOR: "bit_or",
    dist.ReduceOp.BXOR: "bit_xor",
}


def op_of(options: Any) -> str:
    """Of torch's options, or of the operator that a group's methods also take in their place."""
    op = dist.ReduceOp.SUM if options is None else getattr(options, "reduceOp", options)
    op = getattr(op, "op", op)
    if op not in OPS:
        raise hem.ArgumentError(f"hem has no {op}: scale the tensor, and use SUM")
    return OPS[op]


def is_plain(tensor: torch.Tensor) -> bool:
    if tensor.layout is not torch.strided:
        raise hem.ArgumentError("only all_reduce takes a sparse tensor: make it dense")
    # A subclass that wraps its values, such as a functional collective's result, has no address.
    is_dense = tensor.is_contiguous() and tensor.data_ptr() != 0
    return is_dense and not tensor.is_conj() and not tensor.is_neg()


def plain_copy(tensor: torch.Tensor) -> torch.Tensor:
    copy = torch.empty(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    copy.copy_(tensor.detach())
    return copy


def array_of(tensor: torch.Tensor) -> Array:
    if tensor.is_cuda:
        # hem comes after CUDA's default stream alone.
        torch.cuda.current_stream(tensor.device).synchronize()
    elif not tensor.is_cpu:
        raise hem.ArgumentError(f"the tensor is on {tensor.device}: move it to the CPU or to CUDA")
    kind = KINDS.get(tensor.dtype, -1)
    return Array.at(
        tensor, tensor.data_ptr(), tensor.numel(), tensor.itemsize, kind, tensor.is_cuda
    )


def put(tensor: torch.Tensor, values: torch.Tensor) -> None:
    """In any thread and mode, as autograd does not see what other backends write."""
    with torch.inference_mode() if tensor.is_inference() else torch.no_grad():
        tensor.copy_(values)


def counts_of(tensors: Sequence[torch.Tensor], size: int) -> list[int]:
    if len(tensors) != size or any(one.dtype != tensors[0].dtype for one in tensors):
        raise hem.ArgumentError(f"give a list of {size} tensors of one dtype, one for each rank")
    return [one.numel() for one in tensors]


def unless_equal(counts: list[int]) -> list[int] | None:
    return counts if len(set(counts)) > 1 else None


class Operation:
    """Tensors that are not dense go through copies, which `finishers` put back."""

    __slots__ = ("_blocks", "_team", "finishers", "requests")

    def __init__(self, team: hem.Team, blocks: bool) -> None:
        self._team = team
        self._blocks = blocks
        self.requests: list[hem.Request] = []
        self.finishers: list[Callable[[], object]] = []

    def read(self, tensor: torch.Tensor) -> Array:
        return array_of(tensor if is_plain(tensor) else plain_copy(tensor))

    def written(self, tensor: torch.Tensor) -> Array:
        """It is read too."""
        if is_plain(tensor):
            return array_of(tensor)
        copy = plain_copy(tensor)
        self.finishers.append(lambda: put(tensor, copy))
        return array_of(copy)

    def read_all(self, tensors: Sequence[torch.Tensor]) -> Array:
        return array_of(torch.cat([one.detach().reshape(-1) for one in tensors]))

    def written_all(self, tensors: Sequence[torch.Tensor]) -> Array:
        counts = [one.numel() for one in tensors]
        joined = tensors[0].new_empty(sum(counts))

        def share_out() -> None:
            for tensor, part in zip(tensors, torch.split(joined, counts)):
                put(tensor, part.view(tensor.shape))

        self.finishers.append(share_out)
        return array_of(joined)

    def collective(self, name: str, *arrays: Array | None, **options: Any) -> None:
        if self._blocks:
            getattr(self._team, name)(*arrays, **options)
        else:
            self.requests.append(self._team.collective_start(name, *arrays, **options))

    def sum_sparse(self, tensor: torch.Tensor) -> None:
        """It blocks, since the ranks' counts come first."""
        own, team = tensor.detach().coalesce(), self._team
        counts = torch.zeros(team.size, dtype=torch.int64)
        team.allgather(array_of(torch.tensor([own._nnz()])), array_of(counts))

        def rows_of_all(rows: torch.Tensor) -> torch.Tensor:
            joined = rows.new_empty((int(counts.sum()), *rows.shape[1:]))
            values = (counts * rows.shape[1:].numel()).tolist()
            team.allgather(self.read(rows), array_of(joined), recv_counts=values)
            return joined

        indices, values = rows_of_all(own.indices().T).T, rows_of_all(own.values())
        total = torch.sparse_coo_tensor(indices, values, own.shape, check_invariants=False)
        self.finishers.append(lambda: put(tensor, total.coalesce()))
