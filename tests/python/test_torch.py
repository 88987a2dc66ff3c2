"""The backend of torch.distributed: a job under torchrun, and jobs that go wrong."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

import hem.torch

SIZE = 3
BRIEF = timedelta(seconds=1)
# Importing torch takes longer than any of these jobs.
FORK = multiprocessing.get_context("fork")


def test_all_that_works_under_torchrun():
    torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={SIZE}"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    tests = ["-m", "pytest", "-qx", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider"]
    with subprocess.Popen([*torchrun, *tests, Path(__file__).with_name("torch_ranks.py")]) as run:
        try:
            assert run.wait(200) == 0
        finally:
            run.terminate()


@pytest.fixture
def job(tmp_path):
    """Runs a function of the rank on each, and gives their exit codes."""
    processes = []

    def main(body, rank, timeout):
        store = dist.FileStore(str(tmp_path / "store"), SIZE)
        dist.init_process_group("hem", store=store, rank=rank, world_size=SIZE, timeout=timeout)
        body(rank)
        dist.destroy_process_group()

    def run(body, timeout=timedelta(minutes=10)):
        for rank in range(SIZE):
            processes.append(FORK.Process(target=main, args=(body, rank, timeout)))
            processes[-1].start()
        deadline = time.monotonic() + 40
        for process in processes:
            process.join(max(deadline - time.monotonic(), 0))
        return [process.exitcode for process in processes]

    yield run
    for process in processes:
        process.kill()


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


WAITS = {
    "blocking": lambda: dist.all_reduce(torch.ones(4)),
    "work": lambda: dist.all_reduce(torch.ones(4), async_op=True).wait(),
    "future": lambda: dist.all_reduce(torch.ones(4), async_op=True).get_future().wait(),
    "recv": lambda: dist.recv(torch.ones(4), 1),
    "barrier": dist.barrier,
}


@pytest.mark.parametrize("wait", WAITS)
def test_a_killed_worker_is_named(job, wait):
    def body(rank):
        dist.barrier()
        if rank == 1:
            time.sleep(0.2)
            die()
        with pytest.raises(RuntimeError, match="rank 1 (has died|is gone)"):
            WAITS[wait]()

    assert job(body) == [0, -signal.SIGKILL, 0]


def test_a_worker_that_is_killed_in_ddps_backward_is_named(job):
    def body(rank):
        model = DistributedDataParallel(torch.nn.Linear(4, 4))
        for _ in range(3):
            model(torch.ones(4)).sum().backward()
        loss = model(torch.ones(4)).sum()
        if rank == 1:
            time.sleep(0.2)
            loss.register_hook(die)
        with pytest.raises(RuntimeError, match="rank 1 (has died|is gone)"):
            loss.backward()

    assert job(body) == [0, -signal.SIGKILL, 0]


@pytest.mark.parametrize("wait", ["blocking", "future", "recv"])
def test_the_default_groups_timeout(job, wait):
    over = FORK.Barrier(SIZE)

    def body(rank):
        if rank != 1:
            with pytest.raises(RuntimeError, match="has waited 2 s"):
                WAITS[wait]()
        over.wait()

    assert job(body, 2 * BRIEF) == [0] * SIZE


def test_a_groups_own_timeout_leaves_the_others_whole(job):
    def body(rank):
        dist.barrier()
        group = dist.new_group([0, 1], timeout=BRIEF)
        if rank == 0:
            with pytest.raises(hem.Error, match="has waited 1 s .* rank 1"):
                dist.barrier(group)
        ones = torch.ones(1)
        dist.all_reduce(ones)
        assert ones == SIZE

    assert job(body) == [0] * SIZE


def test_a_barriers_own_timeout(job):
    over = FORK.Event()

    def body(rank):
        if rank == 0:
            with pytest.raises(hem.Error, match="timed out after 0.1 s"):
                dist.barrier(timeout=BRIEF / 10)
            over.set()
        over.wait()

    assert job(body) == [0] * SIZE


def test_ranks_that_disagree_are_told(job):
    def body(rank):
        with pytest.raises(hem.Error) as caught:
            dist.all_reduce(torch.ones(4 + rank))
        assert caught.value.status == "HEM_ERR_MISMATCH"

    assert job(body) == [0] * SIZE
