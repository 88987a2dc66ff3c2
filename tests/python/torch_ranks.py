"""Every rank of a job under torchrun runs this. Each can work out what the others have given."""

import functools
import os
import time
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from torch.distributed import ReduceOp, checkpoint
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.nn.parallel import DistributedDataParallel

import hem.torch

RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
RANKS = range(SIZE)
LAST, NEXT, PREVIOUS = SIZE - 1, (RANK + 1) % SIZE, (RANK - 1) % SIZE
LIMIT = timedelta(seconds=60)
LONG = 200_000  # rows, which take many chunks

FOLDS = {
    "SUM": torch.add,
    "AVG": torch.add,
    "PRODUCT": torch.mul,
    "MIN": torch.minimum,
    "MAX": torch.maximum,
    "BAND": torch.bitwise_and,
    "BOR": torch.bitwise_or,
    "BXOR": torch.bitwise_xor,
}
INTEGERS = [torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
REALS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
COMPLEX = [torch.complex64, torch.complex128]
REDUCTIONS = [
    *((op, dtype) for op in FOLDS if op != "AVG" for dtype in INTEGERS),
    *((op, dtype) for op in ("SUM", "AVG", "PRODUCT", "MIN", "MAX") for dtype in REALS),
    *((op, dtype) for op in ("SUM", "AVG") for dtype in COMPLEX),
]


def given(rank, rows=4, dtype=torch.float32, to=0):
    """Small whole numbers, so that every dtype reduces them exactly in any order."""
    generator = torch.Generator().manual_seed(100 * rank + to)
    real, imaginary = torch.randint(
        2 if dtype is torch.bool else 6, (2, rows, 3), generator=generator
    )
    return (real + 1j * imaginary if dtype.is_complex else real).to(dtype)


def reduced(op="SUM", ranks=RANKS, **how):
    total = functools.reduce(FOLDS[op], [given(rank, **how) for rank in ranks])
    return total / len(ranks) if op == "AVG" else total


def same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.fixture(scope="module", autouse=True)
def default_group():
    dist.init_process_group("hem", timeout=LIMIT)
    yield
    dist.destroy_process_group()


@pytest.fixture(params=["blocking", "wait", "poll", "future"])
def call(request):
    """Each way of seeing a collective to its end."""

    def complete(collective, *arguments, **options):
        work = collective(*arguments, **options, async_op=request.param != "blocking")
        if request.param == "blocking":
            return
        if request.param == "wait" or isinstance(work, torch.Future):
            work.wait()
        elif request.param == "future":
            work.get_future().wait()
        else:
            while not work.is_completed():
                os.sched_yield()

    return complete


@pytest.fixture(params=["dense", "transposed"])
def laid(request):
    """Copies a tensor into each layout."""
    return torch.clone if request.param == "dense" else lambda one: one.T.clone().contiguous().T


@pytest.fixture
def blank(laid):
    return lambda rows=4, dtype=torch.float32: laid(torch.full((rows, 3), 99).to(dtype))


@pytest.fixture(params=["equal", "uneven"])
def rows(request):
    """Of each rank. One of the uneven has none."""
    return [4 if request.param == "equal" else 2 * rank for rank in RANKS]


def test_the_place():
    assert isinstance(dist.group.WORLD, hem.torch.ProcessGroupHem)
    assert (dist.get_backend(), dist.get_rank(), dist.get_world_size()) == ("hem", RANK, SIZE)


def test_each_operator_on_each_dtype(call):
    for op, dtype in REDUCTIONS:
        tensor = given(RANK, 20, dtype)
        call(dist.all_reduce, tensor, getattr(ReduceOp, op))
        tolerances = {} if op == "AVG" else {"rtol": 0, "atol": 0}
        torch.testing.assert_close(tensor, reduced(op, rows=20, dtype=dtype), **tolerances)


def test_all_reduce(call, laid):
    for rows in 0, 1, 4, LONG:
        tensor = laid(given(RANK, rows))
        call(dist.all_reduce, tensor)
        same(tensor, reduced(rows=rows))


def test_all_reduce_of_a_view_leaves_the_rest(call):
    tensor, expected = given(RANK), given(RANK)
    for part in (slice(None), 1), (2, 0):
        call(dist.all_reduce, tensor[part])
        expected[part] = reduced()[part]
    same(tensor, expected)


def test_tensors_that_autograd_guards(call, laid):
    leaf = laid(given(RANK)).requires_grad_()
    with torch.inference_mode():
        inferred = laid(given(RANK))
    for tensor in leaf, inferred:
        call(dist.all_reduce, tensor)
        same(tensor, reduced())


def test_sparse_all_reduce(call):
    def dense(rank):
        return given(rank, 6) * (torch.arange(6) < 2 * rank)[:, None]

    for sparse_axes in 1, 2:
        tensor = dense(RANK).to_sparse(sparse_axes)
        call(dist.all_reduce, tensor)
        same(tensor.to_dense(), sum(map(dense, RANKS)))


def test_reduce(call, laid):
    for root in RANKS:
        tensor = laid(given(RANK))
        call(dist.reduce, tensor, root, ReduceOp.MAX)
        same(tensor, reduced("MAX") if RANK == root else given(RANK))


def test_broadcast(call, laid):
    for root, dtype in enumerate([torch.bool, torch.complex64, torch.float8_e4m3fn]):
        tensor = laid(given(RANK, dtype=dtype))
        call(dist.broadcast, tensor, root % SIZE)
        same(tensor, given(root % SIZE, dtype=dtype))


def test_a_root_only_reads(call):
    expected = given(0)[:1].expand(4, 3)
    tensor = expected if RANK == 0 else torch.zeros(4, 3)
    call(dist.broadcast, tensor, 0)
    same(tensor, expected)


def test_all_gather(call, laid, blank, rows):
    for dtype in torch.bfloat16, torch.bool, torch.complex64:
        outputs = [blank(count, dtype) for count in rows]
        call(dist.all_gather, outputs, laid(given(RANK, rows[RANK], dtype)))
        same(outputs, [given(rank, rows[rank], dtype) for rank in RANKS])


def test_all_gather_single(call, laid, blank):
    output = blank(4 * SIZE)
    call(dist.all_gather_single, output, laid(given(RANK)))
    same(output, torch.cat([given(rank) for rank in RANKS]))


def test_a_ranks_own_part_may_lie_in_the_whole(call):
    whole = torch.zeros(SIZE, 4, 3)
    whole[RANK] = given(RANK)
    call(dist.all_gather_single, whole, whole[RANK])
    same(whole, torch.stack([given(rank) for rank in RANKS]))
    whole = torch.stack([given(RANK, to=to) for to in RANKS])
    call(dist.reduce_scatter_single, whole[RANK], whole)
    same(whole[RANK], reduced(to=RANK))


def test_gather(call, laid, blank):
    outputs = [blank() for _ in RANKS] if RANK == LAST else None
    call(dist.gather, laid(given(RANK)), outputs, LAST)
    if outputs:
        same(outputs, [given(rank) for rank in RANKS])


def test_scatter(call, laid, blank):
    output = blank()
    inputs = [laid(given(LAST, to=to)) for to in RANKS] if RANK == LAST else None
    call(dist.scatter, output, inputs, LAST)
    same(output, given(LAST, to=RANK))


def test_reduce_scatter(call, laid, blank, rows):
    output, inputs = blank(rows[RANK]), [laid(given(RANK, rows[to], to=to)) for to in RANKS]
    call(dist.reduce_scatter, output, inputs, ReduceOp.MIN)
    same(output, reduced("MIN", rows=rows[RANK], to=RANK))


def test_reduce_scatter_single(call, laid, blank):
    output, whole = blank(), torch.cat([given(RANK, to=to) for to in RANKS])
    tensor = laid(whole)
    call(dist.reduce_scatter_single, output, tensor, ReduceOp.PRODUCT)
    same([output, tensor], [reduced("PRODUCT", to=RANK), whole])


def test_all_to_all(call, laid, blank, rows):
    outputs = [blank(rows[rank] + RANK) for rank in RANKS]
    call(dist.all_to_all, outputs, [laid(given(RANK, rows[RANK] + to, to=to)) for to in RANKS])
    same(outputs, [given(rank, rows[rank] + RANK, to=RANK) for rank in RANKS])


def test_all_to_all_single(call, laid, blank, rows):
    output = blank(sum(rows))
    tensor = laid(torch.cat([given(RANK, rows[RANK], to=to) for to in RANKS]))
    call(dist.all_to_all_single, output, tensor, rows if len(set(rows)) > 1 else None)
    same(output, torch.cat([given(rank, rows[rank], to=RANK) for rank in RANKS]))


def test_coalesced_lists(call, laid, blank):
    tensors = [laid(given(RANK, rows)) for rows in (2, 5)]
    outputs = [[blank(2), blank(5)] for _ in RANKS]
    call(dist.all_gather_coalesced, outputs, tensors)
    same(outputs, [[given(rank, 2), given(rank, 5)] for rank in RANKS])
    call(dist.all_reduce_coalesced, tensors, ReduceOp.MAX)
    same(tensors, [reduced("MAX", rows=2), reduced("MAX", rows=5)])


@pytest.mark.parametrize("async_ops", [False, True])
def test_the_coalescing_manager(async_ops, blank):
    def coalesced(collective, *lists):
        with dist._coalescing_manager(async_ops=async_ops) as manager:
            for arguments in zip(*lists):
                collective(*arguments)
        manager.wait()

    parts, wholes = [given(RANK, 2), given(RANK, 5)], [blank(2 * SIZE), blank(5 * SIZE)]
    coalesced(dist.all_gather_single, wholes, parts)
    coalesced(dist.reduce_scatter_single, parts, wholes)
    same(parts, [SIZE * given(RANK, 2), SIZE * given(RANK, 5)])
    coalesced(dist.all_reduce, parts)
    same(parts, [SIZE * reduced(rows=2), SIZE * reduced(rows=5)])


def test_objects():
    objects = [{"rank": rank, "text": "x" * 1000 * rank} for rank in RANKS]
    everyones, roots, mine = [None] * SIZE, [None] * SIZE if RANK == LAST else None, [None]
    dist.all_gather_object(everyones, objects[RANK])
    dist.gather_object(objects[RANK], roots, LAST)
    dist.scatter_object_list(mine, objects if RANK == LAST else None, LAST)
    assert (everyones, roots or objects, mine) == (objects, objects, [objects[RANK]])
    dist.broadcast_object_list(mine, LAST)
    assert mine == [objects[LAST]]
    if RANK == 0:
        dist.send_object_list([objects[0]], LAST)
    elif RANK == LAST:
        assert (dist.recv_object_list(mine, 0), mine) == (0, [objects[0]])


def test_a_barrier_waits_for_the_last(call):
    store = dist.group.WORLD.get_group_store()
    if RANK == LAST:
        time.sleep(0.1)
    store.add("arrivals", 1)
    call(dist.barrier)
    assert store.add("arrivals", 0) % SIZE == 0
    dist.barrier()


def test_send_and_recv(laid, blank):
    for rows in 0, 4, LONG:
        output = blank(rows)
        if RANK == 0:
            dist.send(laid(given(RANK, rows)), NEXT)
        assert dist.recv(output, PREVIOUS) == PREVIOUS
        if RANK != 0:
            dist.send(laid(given(RANK, rows)), NEXT)
        same(output, given(PREVIOUS, rows))


def test_tags_and_not_the_order_match_messages(blank):
    outputs = [blank() for _ in range(3)]
    works = [dist.irecv(outputs[tag], PREVIOUS, tag=tag) for tag in (2, 0, 1)]
    works += [dist.isend(given(RANK, to=tag), NEXT, tag=tag) for tag in range(3)]
    assert all(work.wait() for work in works)
    same(outputs, [given(PREVIOUS, to=tag) for tag in range(3)])


def test_any_source(blank):
    dist.barrier()
    if RANK != 0:
        dist.send(given(RANK), 0, tag=7)
        return
    outputs = [blank() for _ in range(1, SIZE)]
    sources = [dist.recv(output, tag=7) for output in outputs]
    assert sorted(sources) == list(range(1, SIZE))
    same(outputs, [given(source) for source in sources])


def test_a_batch_of_messages(laid, blank):
    output = blank(LONG)
    batch = [
        dist.P2POp(dist.isend, laid(given(RANK, LONG)), NEXT),
        dist.P2POp(dist.irecv, output, PREVIOUS),
    ]
    for work in dist.batch_isend_irecv(batch):
        work.wait()
    same(output, given(PREVIOUS, LONG))


def test_many_operations_at_once_end_in_any_order(laid):
    tensors = [laid(given(RANK, 1 + 500 * to, to=to)) for to in range(20)]
    works = [dist.all_reduce(tensor, async_op=True) for tensor in tensors[:-1]]
    dist.all_reduce(tensors[-1])
    for work in works[:: 1 if RANK % 2 else -1]:
        work.wait()
    same(tensors, [reduced(rows=1 + 500 * to, to=to) for to in range(20)])


def test_a_callback_may_wait_for_another_collective():
    def again(future):
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()[0]

    future = dist.all_reduce(given(RANK, LONG), async_op=True).get_future().then(again)
    same(future.wait(), SIZE * reduced(rows=LONG))


def test_a_messages_future_holds_up_no_other():
    output = torch.zeros(4, 3)
    received = dist.irecv(output, PREVIOUS).get_future()
    if RANK == LAST:
        time.sleep(0.1)
    summed = dist.all_reduce(given(RANK), async_op=True).get_future()
    same(summed.wait(), [reduced()])
    dist.barrier()
    dist.send(given(RANK), NEXT)
    same(received.wait(), [given(PREVIOUS)])


def test_a_groups_own_methods_take_a_tensor_and_an_operator():
    tensor = given(RANK)
    dist.group.WORLD.allreduce(tensor, ReduceOp.MAX).wait()
    dist.group.WORLD.allreduce([tensor]).wait()
    same(tensor, SIZE * reduced("MAX"))


def test_a_wait_that_times_out_may_be_repeated():
    tensor = given(RANK)
    if RANK == 0:
        work = dist.all_reduce(tensor, async_op=True)
        with pytest.raises(hem.Error, match="timed out after 0.05 s"):
            work.wait(timedelta(seconds=0.05))
        assert not work.is_completed()
        dist.send(torch.zeros(1), LAST)
        work.wait(LIMIT)
    else:
        if RANK == LAST:
            dist.recv(torch.zeros(1), 0)
        dist.all_reduce(tensor)
    same(tensor, reduced())


def test_refusals_leave_the_group_whole():
    refusals = {
        "move it to the CPU": lambda: dist.all_reduce(torch.zeros(1, device="meta")),
        "make it dense": lambda: dist.broadcast(given(0).to_sparse(), 0),
        "use SUM": lambda: dist.all_reduce(given(0), dist._make_nccl_premul_sum(2.0)),
        "(?i)average": lambda: dist.all_reduce(given(0).long(), ReduceOp.AVG),
        "one for each rank": lambda: dist.all_gather([given(0)], given(0)),
        "give split sizes": lambda: dist.all_to_all_single(*torch.zeros(2, SIZE + 1)),
    }
    for remedy, refused in refusals.items():
        with pytest.raises(hem.ArgumentError, match=remedy):
            refused()
    dist.barrier()


@pytest.mark.parametrize("timeout", [None, LIMIT / 2])
def test_a_group_of_some_ranks(timeout):
    members = [0, LAST]
    group = dist.new_group(members, timeout=timeout)
    if RANK in members:
        total, copy = given(RANK), given(RANK)
        dist.all_reduce(total, group=group)
        dist.broadcast(copy, LAST, group=group)
        same([total, copy], [reduced(ranks=members), given(LAST)])
        if RANK == LAST:
            dist.send(total, 0, group=group)
        else:
            assert dist.recv(copy, group=group) == LAST
    dist.destroy_process_group(group)
    dist.barrier()


def test_groups_do_not_wait_for_each_other():
    groups, tensors = [dist.new_group(), dist.new_group()], [given(RANK), given(RANK, to=1)]
    order = [0, 1] if RANK % 2 else [1, 0]
    for work in [dist.all_reduce(tensors[i], group=groups[i], async_op=True) for i in order]:
        work.wait()
    same(tensors, [reduced(), reduced(to=1)])


def test_functional_collectives():
    world, mine = dist.group.WORLD, given(RANK)
    whole = torch.cat([given(RANK, to=to) for to in RANKS])
    same(functional.all_reduce(mine, "max", world) + 0, reduced("MAX"))
    same(functional.broadcast(mine, LAST, world) + 0, given(LAST))
    same(functional.all_gather_tensor(mine, 1, world) + 0, torch.cat([*map(given, RANKS)], 1))
    same(functional.reduce_scatter_tensor(whole, "sum", 0, world) + 0, reduced(to=RANK))
    turned = functional.all_to_all_single(whole, None, None, world)
    same(turned + 0, torch.cat([given(rank, to=RANK) for rank in RANKS]))
    both = functional.all_reduce_coalesced([mine, 2 * mine], "sum", world)
    same([one + 0 for one in both], [reduced(), 2 * reduced()])
    same(mine, given(RANK))


def test_a_functional_result_goes_into_any_collective(call):
    total = functional.all_reduce(given(RANK), "sum", dist.group.WORLD)
    outputs = [torch.zeros(4, 3) for _ in RANKS]
    call(dist.all_gather, outputs, total)
    call(dist.all_reduce, total)
    same([*outputs, total + 0], [reduced()] * SIZE + [SIZE * reduced()])


def test_a_distributed_tensor():
    mesh, whole = init_device_mesh("cpu", (SIZE,)), given(0, 7).repeat(1, SIZE)
    by_rows = distribute_tensor(whole, mesh, [Shard(0)])
    same(by_rows.redistribute(mesh, [Shard(1)]).to_local() + 0, whole.chunk(SIZE, 1)[RANK])
    same((by_rows.T @ by_rows).redistribute(mesh, [Replicate()]).to_local() + 0, whole.T @ whole)


def network(sparse=False):
    torch.manual_seed(0)
    layers = torch.nn.Embedding(20, 8, sparse=sparse), torch.nn.Linear(8, 16), torch.nn.Tanh()
    return torch.nn.Sequential(*layers, torch.nn.Linear(16, 1)).double()


def losses_of(model, steps=8):
    torch.manual_seed(RANK)
    x, y, losses = torch.randint(20, (12,)), torch.rand(12, 1).double(), []
    for _ in range(steps):
        model.zero_grad()
        loss = torch.nn.functional.mse_loss(model(x), y)
        loss.backward()
        with torch.no_grad():
            for parameter in model.parameters():
                parameter.add_(parameter.grad, alpha=-0.1)
        losses.append(loss.item())
    return losses


@pytest.fixture(scope="module")
def like_gloos():
    gloo = dist.new_group(backend="gloo")
    losses = losses_of(DistributedDataParallel(network(), process_group=gloo))
    assert losses != pytest.approx(losses_of(network()))
    return pytest.approx(losses, rel=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bucket_cap_mb": 1e-4, "gradient_as_bucket_view": True},
        {"find_unused_parameters": True},
        {"static_graph": True},
    ],
)
def test_ddp(options, like_gloos):
    assert losses_of(DistributedDataParallel(network(), **options)) == like_gloos


def test_ddp_with_sparse_gradients(like_gloos):
    assert losses_of(DistributedDataParallel(network(sparse=True))) == like_gloos


def test_ddp_with_a_hook(like_gloos):
    model = DistributedDataParallel(network())
    model.register_comm_hook(None, default_hooks.allreduce_hook)
    assert losses_of(model) == like_gloos


def test_ddp_with_uneven_inputs():
    def losses_on(group):
        model = DistributedDataParallel(network(), process_group=group)
        with model.join():
            return losses_of(model, 2 + 2 * RANK)

    assert losses_on(None) == pytest.approx(losses_on(dist.new_group(backend="gloo")), rel=1e-12)


def test_fsdp(like_gloos):
    assert losses_of(fully_shard(network(), mesh=init_device_mesh("cpu", (SIZE,)))) == like_gloos


def test_a_checkpoint_is_saved_in_the_background(tmp_path):
    folder, loaded = [tmp_path], {"tensor": torch.zeros(4, 3)}
    dist.broadcast_object_list(folder, 0)
    checkpoint.async_save({"tensor": given(0)}, checkpoint_id=folder[0]).result()
    checkpoint.load(loaded, checkpoint_id=folder[0])
    same(loaded["tensor"], given(0))


def test_a_second_start_on_the_same_store():
    dist.destroy_process_group()
    dist.init_process_group("hem", timeout=LIMIT)
    tensor = given(RANK)
    dist.all_reduce(tensor)
    same(tensor, reduced())
