"""Whole programs: how they start, and how they end."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def job(ranks, *arguments):
    command = ["./hem_run", "-n", str(ranks), "--keep-going", sys.executable, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def outcome(process):
    try:
        return *process.communicate(timeout=40), process.returncode
    finally:
        process.terminate()


def test_the_heat_solver_does_not_depend_on_the_ranks():
    alone, together = (outcome(job(ranks, EXAMPLES / "heat.py")) for ranks in (1, 3))
    assert alone == together and alone[0].count("heat 837.000000000000") == 5


def test_the_profile_and_the_trace_have_the_users_names(tmp_path):
    program = """
import pathlib, sys, time, hem
with hem.init(profile=True, trace=pathlib.Path(sys.argv[1])) as world:
    plan = world.collective_plan("allreduce", bytearray(5))
    plan.set_name("Ångström")
    with world.region("step"):
        time.sleep(0.3 * world.rank)
        plan.run()
"""
    _, err, status = outcome(job(2, "-c", program, tmp_path / "trace"))
    assert status == 0 and " 1  plan Ångström" in err and "wait most for rank 1" in err
    events = json.loads((tmp_path / "trace").read_text())["traceEvents"]
    assert sorted(one["pid"] for one in events if one["name"] == "step") == [1, 2]


def test_numpy_is_not_needed_and_a_world_may_be_left_open():
    program = """
import sys; sys.modules["numpy"] = None
import array, hem
world = hem.init()
values = array.array("i", [1])
world.collective_start("allreduce", values)
world.irecv(bytearray(1))
world.barrier()
print(values[0])
"""
    assert outcome(job(2, "-X", "dev", "-c", program)) == ("2\n2\n", "", 0)


def test_an_uncaught_exception_tells_the_others_why():
    program = "import hem; w = hem.init(quiet=True); 1 / w.rank; w.barrier()"
    _, errors, status = outcome(job(2, "-c", program))
    assert status == 1
    assert "hem.Error: hem_" in errors and "hem_abort: ZeroDivisionError: division by" in errors


def test_ctrl_c_on_one_rank_ends_the_waits_of_all():
    program = """
import os, signal, hem
signal.signal(signal.SIGINT, signal.default_int_handler)
world = hem.init(quiet=True)
try:
    print(os.getpid(), flush=True)
    world.recv(bytearray(1))
except (KeyboardInterrupt, hem.Error) as error:
    print(getattr(error, "status", "interrupted"))
"""
    process = job(3, "-c", program)
    with contextlib.ExitStack() as stack:
        stack.callback(process.terminate)
        pids = [int(process.stdout.readline()) for _ in range(3)]
        time.sleep(0.3)  # until they wait
        os.kill(pids[0], signal.SIGINT)
        said = sorted(outcome(process)[0].split())
    assert said == ["HEM_ERR_ABORTED", "HEM_ERR_ABORTED", "interrupted"]


def test_a_world_from_mpi4py_keeps_mpi_moving():
    program = """
from mpi4py import MPI
import hem
comm = MPI.COMM_WORLD.Split(0, -MPI.COMM_WORLD.rank)
with hem.init(comm) as world:
    assert (world.rank, world.size) == (comm.rank, 2)
    data = bytearray(1 << 22)
    request = comm.Isend(data, 1) if comm.rank == 0 else comm.Recv(data, 0)
    print(world.allreduce(1))
    if request:
        request.Wait()
"""
    command = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    command += ["--mca", "pml", "ob1", "--mca", "btl", "self,tcp"]
    command += ["--mca", "btl_tcp_if_include", "lo", "--mca", "oob_tcp_if_include", "lo"]
    done = subprocess.run(
        [*command, sys.executable, "-c", program], capture_output=True, timeout=40, check=True
    )
    assert done.stdout.split() in ([b"2", b"2"], [b"22"])
