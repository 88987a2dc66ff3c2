"""Bad input raises, names its cause, and leaves the world whole."""

import numpy as np
import pytest
from arrays import OnlyDLPack

import hem

X = np.ones(12)
FROZEN = np.broadcast_to(X, 12)
PAIRS = np.zeros(1, "f8,i8")
SHORT_PAIRS = np.zeros(1, np.dtype("f8,i4", align=True))


class Negated(OnlyDLPack):
    def is_neg(self):
        return True


def field(world, array, *arguments, **options):
    return hem.Field(world.grid((12 * world.size, 1), ranks=(0, 1)), array, *arguments, **options)


def copy(world, source, target):
    grid = world.grid(6 * world.size)
    return world.redistribute_plan(hem.Field(grid, source), hem.Field(grid, target))


CASES = [
    ("read-only", lambda w: w.allreduce(FROZEN)),
    ("read-only", lambda w: w.recv(b"1234")),
    ("read-only", lambda w: w.irecv(FROZEN)),
    ("None for any", lambda w: w.iprobe(-1)),
    ("read-only", lambda w: w.halo_plan(field(w, FROZEN[:, None]))),
    ("read-only", lambda w: w.collective_plan("allreduce", X).bind(FROZEN)),
    ("gaps", lambda w: w.allreduce(X[::2])),
    ("gaps", lambda w: w.send(OnlyDLPack(X[::-1]), 0)),
    ("gaps", lambda w: w.sum_exact(X[::2])),
    ("components of a cell have gaps", lambda w: field(w, np.ones((12, 1, 4))[..., ::2])),
    ("swapped", lambda w: w.allreduce(X.astype(">f8"))),
    ("swapped", lambda w: field(w, np.ones((12, 1), ">i4"))),
    ("does not know", lambda w: w.allreduce(X.astype(np.longdouble))),
    ("does not know", lambda w: w.allreduce(np.array([b"ab"]))),
    ("cannot describe", lambda w: w.bcast(np.zeros(1, "M8[s]"))),
    ("Python objects", lambda w: w.bcast(np.array([None]))),
    ("is a list", lambda w: w.allreduce([1.0])),
    ("not aligned", lambda w: w.allreduce(np.frombuffer(bytearray(17), offset=1))),
    ("differ in their dtypes", lambda w: w.allreduce(X, X.astype("i8"))),
    ("12 values in send and 11 in recv", lambda w: w.allreduce(X, np.ones(11))),
    ("in send and", lambda w: w.allgather(X, np.ones(w.size))),
    ("Fortran's order", lambda w: w.allreduce(np.ones((2, 2)), np.ones((2, 2), order="F"))),
    ("Fortran's order", lambda w: w.alltoall(np.ones((12, 12), order="F"))),
    ("counts reach to", lambda w: w.allgather(X, X.copy(), [13] * w.size)),
    ("counts reach to", lambda w: w.allgather(X[:1], X.copy(), [1] * w.size, [12] * w.size)),
    ("for each of the", lambda w: w.allgather(X, X.copy(), [1] * 9)),
    ("recv_counts is -1", lambda w: w.allgather(X, X.copy(), [-1] * w.size)),
    ("overlap", lambda w: w.allreduce(X[:6], X[1:7])),
    ("overlap", lambda w: w.collective_plan("allreduce", X[:6], X[:6])),
    ("op is 'mean'", lambda w: w.allreduce(X, op="mean")),
    ("pairs", lambda w: w.allreduce(PAIRS)),
    ("pairs", lambda w: w.allreduce(X, op="minloc")),
    ("use an integer type", lambda w: w.allreduce(X, op="bit_or")),
    ("root is 99", lambda w: w.bcast(X, 99)),
    ("root is 0.5", lambda w: w.bcast(X, root=0.5)),
    ("dest is 99", lambda w: w.send(X, 99)),
    ("tag is -1", lambda w: w.send(X, 0, -1)),
    ("send is 9223372036854775808", lambda w: w.allreduce(2**63)),
    ("no collective", lambda w: w.collective_start("iallreduce", X)),
    ("float64", lambda w: w.sum_exact(X.astype("f4"))),
    ("differ in their size", lambda w: w.dot_exact(X, X[1:])),
    (r"shape \(12, 1\), but .* \(14, 3\)", lambda w: field(w, X[:, None], 1)),
    ("ghost has 3 entries", lambda w: field(w, X[:, None], (1, 1, 1))),
    ("one for each of this rank's 1 blocks", lambda w: field(w, [X[:, None]] * 2)),
    ("not a hem.Field", lambda w: w.halo_plan(X)),
    ("laid out alike", lambda w: w.halo_plan(field(w, X[:, None])).bind(np.ones((13, 1)))),
    ("7 axes", lambda w: w.grid((2,) * 7)),
    ("cells is 2.5", lambda w: w.grid((2.5, 4))),
    ("slice without a step", lambda w: w.grid(8, owned=np.s_[::2,])),
    ("does not know", lambda w: w.allreduce(np.ones(2, "f4,f4")[["f0"]])),
    ("does not know", lambda w: w.allreduce(np.ones(2, "f8,i4,i4")[["f0", "f2"]], op="minloc")),
    ("does not know", lambda w: w.allreduce(np.ones(2, "f4,f4,i8")[["f1", "f2"]], op="minloc")),
    ("differ in their dtypes", lambda w: w.allreduce(PAIRS, SHORT_PAIRS, "minloc")),
    ("differ in their dtypes", lambda w: w.allgather(b"2", np.ones(w.size, bool))),
    ("laid out alike", lambda w: w.collective_plan("scan", PAIRS, op="minloc").bind(SHORT_PAIRS)),
    ("holds booleans", lambda w: w.reverse_plan(field(w, np.ones((12, 1), bool)))),
    ("give a hem.Team", lambda w: hem.Accumulator().total(w.grid(4))),
    ("no boxes", lambda w: hem.Field(w.id_grid([w.rank], [0]), X).owned()),
    ("an int or a float", lambda w: w.allreduce(np.int64(1))),
    ("fills overlaps", lambda w: copy(w, X[:6], X[1:7])),
    ("fills overlaps", lambda w: copy(w, X[:6], X[6:]).bind(X[6:])),
    (
        "fills overlaps",
        lambda w: w.message_plan(hem.Send(X, w.rank), hem.Recv(+X, w.rank)).bind(None, X),
    ),
    ("negated", lambda w: w.allreduce(Negated(X))),
    ("plan is idle", lambda w: w.collective_plan("barrier").wait()),
]


@pytest.mark.parametrize(("words", "call"), CASES)
def test_it_is_refused(world, words, call):
    with pytest.raises(hem.ArgumentError, match=words):
        call(world)
    assert world.allreduce(1) == world.size and (X == 1).all()


def test_wrong_names_are_type_errors(world):
    for call in (
        lambda: world.allreduce(X, root=0),
        lambda: world.allreduce(X, send=X),
        lambda: world.barrier(X),
    ):
        with pytest.raises(TypeError):
            call()


def test_a_mismatch_has_hems_text(world, another_world):
    if world.size == 1:
        return
    both = "HEM_F32.* HEM_F64|HEM_F64.* HEM_F32"
    with pytest.raises(hem.Error, match=both) as caught, another_world(quiet=True) as other:
        other.allreduce(np.ones(2, "f4" if world.rank else "f8"))
    assert caught.value.status == "HEM_ERR_MISMATCH"


def test_lists_must_fit_the_blocks(world):
    if world.size == 1:
        return
    ones, other = [1] * world.size, (world.rank + 1) % world.size
    with pytest.raises(hem.ArgumentError, match="two blocks overlap"):
        world.allgather(X[:1], X.copy(), ones, [0] * world.size)
    with pytest.raises(hem.ArgumentError, match="this rank's count is 1"):
        world.gather(X[:0], root=other, recv_counts=ones)
    with pytest.raises(hem.ArgumentError, match="this rank's count is 1"):
        world.scatter(None, X[:0], root=other, send_counts=ones)


def test_a_field_keeps_its_grid_and_its_array(world):
    for name in ("grid", "data"):
        with pytest.raises(AttributeError):
            setattr(field(world, X[:, None]), name, None)
