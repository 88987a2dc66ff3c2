/* The collectives that have counts. wrappers.c reads this once for each width of those. */
#define GLUE_(a, b) a##b
#define GLUE(a, b) GLUE_(a, b)
#define ON(name) static int GLUE(on_, FORM(name))

/* `described` has the fields of a `collective` that differ, and the rest are the call's arguments.
 */
#define UNWRAP(...) __VA_ARGS__
#define RUN(name, hem_kind, described, ...)                                                        \
    int error;                                                                                     \
    const collective call = {CALL_##name, HEM_##hem_kind, LARGE, UNWRAP described, .comm = comm};  \
    if (run_on_hem(&call, &error))                                                                 \
        return error;                                                                              \
    if (!mpi_functions[GLUE(CALL_, FORM(name))])                                                   \
        return run_narrowed(&call);                                                                \
    return ((__typeof__(&GLUE(on_, FORM(name))))mpi_functions[GLUE(CALL_, FORM(name))])(__VA_ARGS__)

#define REDUCTION .send = {send, count, type}, .recv = {recv, count, type}, .op = op
#define SEND_ONE .send = {send, send_count, send_type}
#define RECV_ONE .recv = {recv, recv_count, recv_type}
#define SEND_LIST .send = {send, 0, send_type, send_counts, send_places}
#define RECV_LIST .recv = {recv, 0, recv_type, recv_counts, recv_places}

ON(Bcast)(void *recv, COUNT recv_count, MPI_Datatype recv_type, int root, MPI_Comm comm)
{
    RUN(Bcast, BCAST, (RECV_ONE, .root = root), recv, recv_count, recv_type, root, comm);
}

ON(Reduce)
(const void *send, void *recv, COUNT count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm)
{
    RUN(Reduce, REDUCE, (REDUCTION, .root = root), send, recv, count, type, op, root, comm);
}

#define PLAIN_REDUCTION(name, hem_kind)                                                            \
    ON(name)                                                                                       \
    (const void *send, void *recv, COUNT count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)       \
    {                                                                                              \
        RUN(name, hem_kind, (REDUCTION), send, recv, count, type, op, comm);                       \
    }

PLAIN_REDUCTION(Allreduce, ALLREDUCE)
PLAIN_REDUCTION(Reduce_scatter_block, REDUCE_SCATTER)
PLAIN_REDUCTION(Scan, SCAN)
PLAIN_REDUCTION(Exscan, EXSCAN)

ON(Reduce_scatter)
(const void *send, void *recv, const COUNT *counts, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    RUN(Reduce_scatter, REDUCE_SCATTERV,
        (.send = {send, 0, type, counts}, .recv = {recv, 0, type}, .op = op), send, recv, counts,
        type, op, comm);
}

#define ROOTED_MOVE(name, hem_kind)                                                                \
    ON(name)                                                                                       \
    (const void *send, COUNT send_count, MPI_Datatype send_type, void *recv, COUNT recv_count,     \
     MPI_Datatype recv_type, int root, MPI_Comm comm)                                              \
    {                                                                                              \
        RUN(name, hem_kind, (SEND_ONE, RECV_ONE, .root = root), send, send_count, send_type, recv, \
            recv_count, recv_type, root, comm);                                                    \
    }

#define MOVE_AMONG_ALL(name, hem_kind)                                                             \
    ON(name)                                                                                       \
    (const void *send, COUNT send_count, MPI_Datatype send_type, void *recv, COUNT recv_count,     \
     MPI_Datatype recv_type, MPI_Comm comm)                                                        \
    {                                                                                              \
        RUN(name, hem_kind, (SEND_ONE, RECV_ONE), send, send_count, send_type, recv, recv_count,   \
            recv_type, comm);                                                                      \
    }

ROOTED_MOVE(Gather, GATHER)
ROOTED_MOVE(Scatter, SCATTER)
MOVE_AMONG_ALL(Allgather, ALLGATHER)
MOVE_AMONG_ALL(Alltoall, ALLTOALL)

ON(Gatherv)
(const void *send, COUNT send_count, MPI_Datatype send_type, void *recv, const COUNT *recv_counts,
 const DISPLACEMENT *recv_places, MPI_Datatype recv_type, int root, MPI_Comm comm)
{
    RUN(Gatherv, GATHERV, (SEND_ONE, RECV_LIST, .root = root), send, send_count, send_type, recv,
        recv_counts, recv_places, recv_type, root, comm);
}

ON(Scatterv)
(const void *send, const COUNT *send_counts, const DISPLACEMENT *send_places,
 MPI_Datatype send_type, void *recv, COUNT recv_count, MPI_Datatype recv_type, int root,
 MPI_Comm comm)
{
    RUN(Scatterv, SCATTERV, (SEND_LIST, RECV_ONE, .root = root), send, send_counts, send_places,
        send_type, recv, recv_count, recv_type, root, comm);
}

ON(Allgatherv)
(const void *send, COUNT send_count, MPI_Datatype send_type, void *recv, const COUNT *recv_counts,
 const DISPLACEMENT *recv_places, MPI_Datatype recv_type, MPI_Comm comm)
{
    RUN(Allgatherv, ALLGATHERV, (SEND_ONE, RECV_LIST), send, send_count, send_type, recv,
        recv_counts, recv_places, recv_type, comm);
}

ON(Alltoallv)
(const void *send, const COUNT *send_counts, const DISPLACEMENT *send_places,
 MPI_Datatype send_type, void *recv, const COUNT *recv_counts, const DISPLACEMENT *recv_places,
 MPI_Datatype recv_type, MPI_Comm comm)
{
    RUN(Alltoallv, ALLTOALLV, (SEND_LIST, RECV_LIST), send, send_counts, send_places, send_type,
        recv, recv_counts, recv_places, recv_type, comm);
}

ON(Alltoallw)
(const void *send, const COUNT *send_counts, const DISPLACEMENT *send_places,
 const MPI_Datatype *send_types, void *recv, const COUNT *recv_counts,
 const DISPLACEMENT *recv_places, const MPI_Datatype *recv_types, MPI_Comm comm)
{
    RUN(Alltoallw, ALLTOALLV,
        (.send = {send, 0, MPI_DATATYPE_NULL, send_counts, send_places, send_types},
         .recv = {recv, 0, MPI_DATATYPE_NULL, recv_counts, recv_places, recv_types}),
        send, send_counts, send_places, send_types, recv, recv_counts, recv_places, recv_types,
        comm);
}
