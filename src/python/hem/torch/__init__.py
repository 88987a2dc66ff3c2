"""Importing this makes "hem" a backend of torch.distributed."""

import datetime
import os
from typing import Any

import torch.distributed as dist

import hem
from hem.torch._group import ProcessGroupHem

__all__ = ["ProcessGroupHem"]


def _world_by_store(store: Any, rank: int, size: int, timeout: datetime.timedelta) -> hem.Team:
    # The store may outlive a group, and a failed worker.
    prefix = f"hem/{os.environ.get('TORCHELASTIC_RESTART_COUNT', '0')}"

    def allgather(mine: bytes) -> list[bytes]:
        turn = store.add(f"{prefix}/turn/{rank}", 1)
        store.set(f"{prefix}/{turn}/{rank}", mine)
        return list(store.multi_get([f"{prefix}/{turn}/{other}" for other in range(size)]))

    return hem.init(
        rank=rank,
        size=size,
        allgather=allgather,
        timeout=timeout.total_seconds() or -1,
        progress_thread=True,
        quiet=True,
    )


def _create(options: Any, _backend_options: object) -> ProcessGroupHem:
    """A group is a team of the default one's world, unless it needs a timeout of its own."""
    default = dist.group.WORLD if options.global_ranks_in_group else None
    timeout = options.timeout
    if isinstance(default, ProcessGroupHem) and timeout in (
        default.timeout,
        dist.constants.default_pg_timeout,
    ):
        team = default.create_team(options.global_ranks_in_group)
        timeout = default.timeout
    else:
        team = _world_by_store(options.store, options.group_rank, options.group_size, timeout)
    return ProcessGroupHem(team, options.store, timeout)


dist.Backend.register_backend("hem", _create, extended_api=True, devices=["cpu", "cuda"])
