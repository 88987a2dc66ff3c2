#include "api/enter.h"
#include "coll/cache.h"

hem_status hem_barrier(hem_team *team)
{
    static const hem_purpose purpose = {.call = HEM_CALL_BARRIER};
    HEM_RETURN(team, HEM_WAITS, hem_coll_run(team, &purpose, NULL, NULL));
}

static hem_status bcast(hem_team *team, void *data, size_t bytes, int root)
{
    HEM_TRY(hem_need_rank(team, root, "root"));
    HEM_TRY(hem_need_buffer(data, bytes, "data"));
    const hem_purpose purpose = {.call = HEM_CALL_BCAST, .root = root, .count = bytes};
    return hem_coll_run(team, &purpose, data, data);
}

hem_status hem_bcast(hem_team *team, void *data, size_t bytes, int root)
{
    HEM_RETURN(team, HEM_WAITS, bcast(team, data, bytes, root));
}

static hem_status allreduce(hem_team *team, const void *send, void *recv, size_t count,
                            hem_type type, hem_op op)
{
    const hem_reducer *reducer;
    HEM_TRY(hem_reducer_for(type, op, &reducer));
    const size_t bytes = count > HEM_MAX_BYTES ? count : count * reducer->size;
    HEM_TRY(hem_need_buffer(send, bytes, "send"));
    HEM_TRY(hem_need_buffer(recv, bytes, "recv"));
    HEM_TRY(send == recv ? HEM_OK : hem_need_apart(send, bytes, recv, bytes));
    const hem_purpose purpose = {
        .call = HEM_CALL_ALLREDUCE, .type = type, .op = op, .count = count};
    return hem_coll_run(team, &purpose, send, recv);
}

hem_status hem_allreduce(hem_team *team, const void *send, void *recv, size_t count, hem_type type,
                         hem_op op)
{
    HEM_RETURN(team, HEM_WAITS, allreduce(team, send, recv, count, type, op));
}
