#include "api/enter.h"
#include "base/sized.h"
#include "coll/cache.h"
#include "coll/start.h"

__attribute__((noinline)) static hem_status run_slowly(hem_team *team, const char *name,
                                                       const hem_collective *call)
{
    const hem_status status = hem_enter_slowly(team, name, HEM_JOINS);
    if (status == HEM_OK && team->net->profile)
        hem_profile_add_bytes(team->net->profile, hem_collective_bytes(team, call));
    return hem_leave_slowly(team, name, HEM_JOINS,
                            status == HEM_OK ? hem_coll_run(team, call) : status);
}

/* As HEM_RETURN. The slow way gets a copy, so that the call may stay in registers. */
__attribute__((always_inline)) static inline hem_status run_as(hem_team *team, const char *name,
                                                               const hem_collective *call)
{
    if (hem_enter_at_once(team, name))
        return hem_leave(team, name, HEM_JOINS, hem_coll_run(team, call));
    const hem_collective copy = *call;
    return run_slowly(team, name, &copy);
}

hem_status hem_barrier(hem_team *team)
{
    const hem_collective call = {.kind = HEM_BARRIER};
    return run_as(team, __func__, &call);
}

hem_status hem_bcast(hem_team *team, void *data, size_t bytes, int root)
{
    const hem_collective call = {.kind = HEM_BCAST, .recv = data, .count = bytes, .root = root};
    return run_as(team, __func__, &call);
}

static inline hem_collective reduction(hem_collective_kind kind, const void *send, void *recv,
                                       size_t count, hem_type type, hem_op op)
{
    return (hem_collective){
        .kind = kind, .send = send, .recv = recv, .count = count, .type = type, .op = op};
}

hem_status hem_reduce(hem_team *team, const void *send, void *recv, size_t count, hem_type type,
                      hem_op op, int root)
{
    hem_collective call = reduction(HEM_REDUCE, send, recv, count, type, op);
    call.root = root;
    return run_as(team, __func__, &call);
}

hem_status hem_allreduce(hem_team *team, const void *send, void *recv, size_t count, hem_type type,
                         hem_op op)
{
    const hem_collective call = reduction(HEM_ALLREDUCE, send, recv, count, type, op);
    return run_as(team, __func__, &call);
}

hem_status hem_reduce_scatter(hem_team *team, const void *send, void *recv, size_t count,
                              hem_type type, hem_op op)
{
    const hem_collective call = reduction(HEM_REDUCE_SCATTER, send, recv, count, type, op);
    return run_as(team, __func__, &call);
}

hem_status hem_scan(hem_team *team, const void *send, void *recv, size_t count, hem_type type,
                    hem_op op)
{
    const hem_collective call = reduction(HEM_SCAN, send, recv, count, type, op);
    return run_as(team, __func__, &call);
}

hem_status hem_exscan(hem_team *team, const void *send, void *recv, size_t count, hem_type type,
                      hem_op op)
{
    const hem_collective call = reduction(HEM_EXSCAN, send, recv, count, type, op);
    return run_as(team, __func__, &call);
}

hem_status hem_gather(hem_team *team, const void *send, void *recv, size_t bytes, int root)
{
    const hem_collective call = {
        .kind = HEM_GATHER, .send = send, .recv = recv, .count = bytes, .root = root};
    return run_as(team, __func__, &call);
}

hem_status hem_scatter(hem_team *team, const void *send, void *recv, size_t bytes, int root)
{
    const hem_collective call = {
        .kind = HEM_SCATTER, .send = send, .recv = recv, .count = bytes, .root = root};
    return run_as(team, __func__, &call);
}

hem_status hem_allgather(hem_team *team, const void *send, void *recv, size_t bytes)
{
    const hem_collective call = {.kind = HEM_ALLGATHER, .send = send, .recv = recv, .count = bytes};
    return run_as(team, __func__, &call);
}

hem_status hem_alltoall(hem_team *team, const void *send, void *recv, size_t bytes)
{
    const hem_collective call = {.kind = HEM_ALLTOALL, .send = send, .recv = recv, .count = bytes};
    return run_as(team, __func__, &call);
}

hem_status hem_reduce_scatterv(hem_team *team, const void *send, void *recv, const size_t *counts,
                               hem_type type, hem_op op)
{
    hem_collective call = reduction(HEM_REDUCE_SCATTERV, send, recv, 0, type, op);
    call.recv_counts = counts;
    return run_as(team, __func__, &call);
}

hem_status hem_gatherv(hem_team *team, const void *send, size_t bytes, void *recv,
                       const size_t *recv_bytes, const size_t *recv_offsets, int root)
{
    const hem_collective call = {.kind = HEM_GATHERV,
                                 .send = send,
                                 .recv = recv,
                                 .count = bytes,
                                 .root = root,
                                 .recv_counts = recv_bytes,
                                 .recv_offsets = recv_offsets};
    return run_as(team, __func__, &call);
}

hem_status hem_scatterv(hem_team *team, const void *send, const size_t *send_bytes,
                        const size_t *send_offsets, void *recv, size_t bytes, int root)
{
    const hem_collective call = {.kind = HEM_SCATTERV,
                                 .send = send,
                                 .recv = recv,
                                 .count = bytes,
                                 .root = root,
                                 .send_counts = send_bytes,
                                 .send_offsets = send_offsets};
    return run_as(team, __func__, &call);
}

hem_status hem_allgatherv(hem_team *team, const void *send, void *recv, const size_t *recv_bytes,
                          const size_t *recv_offsets)
{
    const hem_collective call = {.kind = HEM_ALLGATHERV,
                                 .send = send,
                                 .recv = recv,
                                 .recv_counts = recv_bytes,
                                 .recv_offsets = recv_offsets};
    return run_as(team, __func__, &call);
}

hem_status hem_alltoallv(hem_team *team, const void *send, const size_t *send_bytes,
                         const size_t *send_offsets, void *recv, const size_t *recv_bytes,
                         const size_t *recv_offsets)
{
    const hem_collective call = {.kind = HEM_ALLTOALLV,
                                 .send = send,
                                 .recv = recv,
                                 .send_counts = send_bytes,
                                 .send_offsets = send_offsets,
                                 .recv_counts = recv_bytes,
                                 .recv_offsets = recv_offsets};
    return run_as(team, __func__, &call);
}

static inline hem_status read_call(const hem_collective *given, hem_collective *call)
{
    HEM_TRY(hem_need(given, "collective"));
    if (given->struct_size == sizeof *call || given->struct_size == 0) {
        *call = *given;
        return HEM_OK;
    }
    return hem_read_struct("hem_collective", given, 0, call, sizeof *call);
}

static hem_status run(hem_team *team, const hem_collective *given)
{
    hem_collective call;
    const hem_status read = read_call(given, &call);
    if (read != HEM_OK)
        return hem_coll_admit(team, read);
    return (unsigned)call.kind <= HEM_ALLTOALLV ? hem_coll_run(team, &call)
                                                : hem_coll_run_any(team, &call);
}

/* One that blocks goes by its own name. */
static void note(hem_profile *profile, const hem_team *team, const hem_collective *given,
                 bool blocks)
{
    hem_collective call;
    if (read_call(given, &call) != HEM_OK || call.kind < HEM_BARRIER || call.kind > HEM_ALLTOALLV)
        return;
    if (blocks)
        hem_profile_file_under(
            profile, hem_profile_row_of(profile, hem_call_name((hem_call)call.kind)), true);
    hem_profile_add_bytes(profile, hem_collective_bytes(team, &call));
}

hem_status hem_collective_run(hem_team *team, const hem_collective *collective)
{
    HEM_RETURN_NOTING(team, HEM_JOINS, note(profile, team, collective, true),
                      run(team, collective));
}

static hem_status start(hem_team *team, const hem_collective *given, hem_request **request)
{
    hem_collective call;
    HEM_TRY(hem_coll_admit(team, request ? read_call(given, &call) : hem_need(request, "request")));
    return hem_coll_start(team, &call, request);
}

hem_status hem_collective_start(hem_team *team, const hem_collective *collective,
                                hem_request **request)
{
    HEM_RETURN_NOTING(team, HEM_JOINS, note(profile, team, collective, false),
                      start(team, collective, request));
}

static hem_status find_algorithm(hem_team *team, const hem_collective *given,
                                 hem_algorithm *algorithm)
{
    hem_collective call;
    HEM_TRY(read_call(given, &call));
    HEM_TRY(hem_need(algorithm, "algorithm"));
    return hem_coll_algorithm(team, &call, algorithm);
}

hem_status hem_collective_algorithm(hem_team *team, const hem_collective *collective,
                                    hem_algorithm *algorithm)
{
    HEM_RETURN(team, HEM_WAITS, find_algorithm(team, collective, algorithm));
}

hem_status hem_collective_plan(hem_team *team, const hem_collective *collective, hem_plan **plan)
{
    hem_collective call;
    const hem_status read = plan ? read_call(collective, &call) : hem_need(plan, "plan");
    HEM_RETURN(team, HEM_JOINS, hem_coll_plan(team, read, &call, plan));
}

/* The operator outlasts the team, through which it may yet be freed. */
static hem_status add_operator(hem_team *team, hem_reducer own, hem_op *op)
{
    hem_handle_outlive(team);
    return hem_operator_add(team->operators, own, op);
}

hem_status hem_op_create(hem_team *team, hem_op_function function, void *arg, size_t value_bytes,
                         bool commutes, hem_op *op)
{
    const hem_reducer own = {
        .size = value_bytes, .ordered = !commutes, .function = function, .arg = arg};
    HEM_RETURN(team, HEM_LOCAL, add_operator(team, own, op));
}

hem_status hem_op_free(hem_team *team, hem_op op)
{
    if (!team)
        return hem_report(__func__, hem_refuse_null());
    HEM_RETURN_FREEING(team, hem_operator_remove(team->operators, op));
}
