"""hem beside Gloo, in the same two processes: GLOO_SOCKET_IFNAME=lo torchrun --nproc-per-node 2 THIS.

Prints, for each case, the microseconds of hem and of Gloo, and the speed-up.
"""

import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist

import hem.torch  # noqa: F401

TURNS, BATCH_SECONDS = 9, 0.05
dist.init_process_group("hem")
groups = dist.group.WORLD, dist.new_group(backend="gloo")


def seconds(step: Callable[[], object], steps: int) -> float:
    step()
    dist.barrier()
    began = time.perf_counter()
    for _ in range(steps):
        step()
    slowest = torch.tensor((time.perf_counter() - began) / steps)
    dist.all_reduce(slowest, dist.ReduceOp.MAX)
    return float(slowest)


def compare(name: str, forms: list[Any], steps: int | None = None) -> None:
    counts = [steps or 2 + int(BATCH_SECONDS / seconds(form, 3)) for form in forms]
    turns = [[seconds(*pair) for pair in zip(forms, counts)] for _ in range(TURNS)]
    a, b = (statistics.median(side) * 1e6 for side in zip(*turns))
    if dist.get_rank() == 0:
        print(f"{name}\t{a:.1f}\t{b:.1f}\t{statistics.median(b / a for a, b in turns):.2f}")


def trainer(group: Any, width: int, losses: list[float]) -> Callable[[], None]:
    torch.manual_seed(0)
    layers = [layer for _ in range(3) for layer in (torch.nn.Linear(width, width), torch.nn.Tanh())]
    model = torch.nn.parallel.DistributedDataParallel(
        torch.nn.Sequential(*layers), process_group=group
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    torch.manual_seed(1 + dist.get_rank())
    x, y = torch.randn(2, 16, width)

    def step() -> None:
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(model(x), y)
        torch.autograd.backward(loss)
        optimizer.step()
        losses.append(loss.item())

    return step


for size in [*(8 << shift for shift in range(0, 23, 3)), 64 << 20]:
    values = torch.zeros(size // 4)
    sums = [functools.partial(dist.all_reduce, values, group=group) for group in groups]
    compare(f"allreduce {size} B", sums)
for width in (64, 256, 1024):
    histories: list[list[float]] = [[], []]
    steps = [trainer(group, width, losses) for group, losses in zip(groups, histories)]
    compare(f"DDP, 3 layers of {width}", steps, 20)
    assert histories[0] == histories[1], "the losses differ"
dist.destroy_process_group()
