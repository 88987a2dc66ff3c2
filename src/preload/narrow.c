/* A large-count call for an MPI that has none. The front library has all their names, so a program
   that looks for them at run time, as mpi4py does, finds and uses them. */
#include "back.h"

#include <limits.h>

typedef struct {
    void *buffer;
    int count, *counts, *places;
    MPI_Datatype type;
    const MPI_Datatype *types;
} narrow_side;

static bool narrow(int64_t wide, int *result)
{
    *result = (int)wide;
    return wide >= INT_MIN && wide <= INT_MAX;
}

/* Of the lists, or 0 where MPI does not read them. */
static int list_length(const collective *call)
{
    int is_inter = false, rank = 0, size = 0;
    PMPI_Comm_test_inter(call->comm, &is_inter);
    PMPI_Comm_rank(call->comm, &rank);
    if (is_inter && call->kind != HEM_REDUCE_SCATTERV)
        PMPI_Comm_remote_size(call->comm, &size);
    else
        PMPI_Comm_size(call->comm, &size);
    const bool is_rooted = call->kind == HEM_GATHERV || call->kind == HEM_SCATTERV;
    return !is_rooted || call->root == (is_inter ? MPI_ROOT : rank) ? size : 0;
}

static bool narrow_lists(const side *wide, int length, int *room, narrow_side *into)
{
    *into = (narrow_side){(void *)wide->buffer, 0, room, room + length, wide->type, wide->types};
    bool fits = narrow(wide->count, &into->count);
    for (int i = 0; i < length; i++) {
        fits &= !wide->counts || narrow(((const int64_t *)wide->counts)[i], &into->counts[i]);
        fits &= !wide->displacements ||
                narrow(((const int64_t *)wide->displacements)[i], &into->places[i]);
    }
    return fits;
}

#define ONE(side) (side).buffer, (side).count, (side).type
#define LIST(side) (side).buffer, (side).counts, (side).places, (side).type
#define TYPED_LIST(side) (side).buffer, (side).counts, (side).places, (side).types
#define OPERANDS send.buffer, recv.buffer, recv.count, recv.type, call->op
#define PASS(name, ...)                                                                            \
    case CALL_##name:                                                                              \
        return OWN(name)(__VA_ARGS__, call->comm)

static int pass(const collective *call, narrow_side send, narrow_side recv)
{
    switch (call->number) {
        PASS(Bcast, ONE(recv), call->root);
        PASS(Reduce, OPERANDS, call->root);
        PASS(Allreduce, OPERANDS);
        PASS(Reduce_scatter_block, OPERANDS);
        PASS(Reduce_scatter, send.buffer, recv.buffer, send.counts, recv.type, call->op);
        PASS(Scan, OPERANDS);
        PASS(Exscan, OPERANDS);
        PASS(Gather, ONE(send), ONE(recv), call->root);
        PASS(Gatherv, ONE(send), LIST(recv), call->root);
        PASS(Scatter, ONE(send), ONE(recv), call->root);
        PASS(Scatterv, LIST(send), ONE(recv), call->root);
        PASS(Allgather, ONE(send), ONE(recv));
        PASS(Allgatherv, ONE(send), LIST(recv));
        PASS(Alltoall, ONE(send), ONE(recv));
        PASS(Alltoallv, LIST(send), LIST(recv));
        PASS(Alltoallw, TYPED_LIST(send), TYPED_LIST(recv));
    default:
        return MPI_ERR_INTERN;
    }
}

int run_narrowed(const collective *call)
{
    const int length = call->kind >= HEM_REDUCE_SCATTERV ? list_length(call) : 0;
    const bool sends_none = call->kind == HEM_ALLTOALLV && call->send.buffer == MPI_IN_PLACE;
    int *const room = calloc(4 * (size_t)length + 1, sizeof *room);
    narrow_side send, recv;
    int error = room ? MPI_ERR_COUNT : MPI_ERR_NO_MEM;
    if (room && narrow_lists(&call->send, sends_none ? 0 : length, room, &send) &&
        narrow_lists(&call->recv, length, room + 2L * length, &recv))
        error = pass(call, send, recv);
    else
        PMPI_Comm_call_errhandler(call->comm, error);
    free(room);
    return error;
}
