#include "api/enter.h"
#include "rma/window.h"

hem_status hem_alloc(hem_team *team, size_t bytes, hem_memory kind, void **memory)
{
    HEM_RETURN(team, HEM_JOINS,
               hem_window_make(team, hem_need(memory, "memory"), bytes, kind, memory));
}

static hem_status free_memory(hem_team *team, const void *memory)
{
    HEM_TRY(hem_may_end(team) ? hem_join(team) : hem_refuse_handler());
    const hem_status status = hem_window_free(team, memory);
    team->joined = false;
    return status;
}

hem_status hem_free(hem_team *team, void *memory)
{
    if (!memory)
        return HEM_OK;
    if (!team)
        return hem_report(__func__, hem_refuse_null());
    HEM_RETURN_FREEING(team, free_memory(team, memory));
}

hem_status hem_put(hem_team *team, const void *memory, int rank, size_t offset, const void *data,
                   size_t bytes)
{
    HEM_RETURN_MOVING(team, HEM_WAITS, hem_bytes_with(rank, bytes),
                      hem_rma_move(team, memory, rank, offset, data, NULL, bytes));
}

hem_status hem_get(hem_team *team, const void *memory, int rank, size_t offset, void *data,
                   size_t bytes)
{
    HEM_RETURN_MOVING(team, HEM_WAITS, hem_bytes_with(rank, bytes),
                      hem_rma_move(team, memory, rank, offset, NULL, data, bytes));
}

hem_status hem_flush(hem_team *team, int rank)
{
    HEM_RETURN(team, HEM_WAITS, hem_rma_flush(team, rank));
}

hem_status hem_atomic_add32(hem_team *team, const void *memory, int rank, size_t offset,
                            uint32_t value, uint32_t *old)
{
    const hem_atomic atomic = {UCP_ATOMIC_OP_ADD, sizeof value, 0, value, old};
    HEM_RETURN_MOVING(team, HEM_WAITS, hem_bytes_with(rank, sizeof value),
                      hem_rma_atomic(team, memory, rank, offset, atomic));
}

hem_status hem_atomic_add64(hem_team *team, const void *memory, int rank, size_t offset,
                            uint64_t value, uint64_t *old)
{
    const hem_atomic atomic = {UCP_ATOMIC_OP_ADD, sizeof value, 0, value, old};
    HEM_RETURN_MOVING(team, HEM_WAITS, hem_bytes_with(rank, sizeof value),
                      hem_rma_atomic(team, memory, rank, offset, atomic));
}

hem_status hem_atomic_swap32(hem_team *team, const void *memory, int rank, size_t offset,
                             uint32_t value, uint32_t *old)
{
    const hem_atomic atomic = {UCP_ATOMIC_OP_SWAP, sizeof value, 0, value, old};
    HEM_RETURN_MOVING(team, HEM_WAITS, hem_bytes_with(rank, sizeof value),
                      hem_rma_atomic(team, memory, rank, offset, atomic));
}

hem_status hem_atomic_swap64(hem_team *team, const void *memory, int rank, size_t offset,
                             uint64_t value, uint64_t *old)
{
    const hem_atomic atomic = {UCP_ATOMIC_OP_SWAP, sizeof value, 0, value, old};
    HEM_RETURN_MOVING(team, HEM_WAITS, hem_bytes_with(rank, sizeof value),
                      hem_rma_atomic(team, memory, rank, offset, atomic));
}

hem_status hem_atomic_compare_swap32(hem_team *team, const void *memory, int rank, size_t offset,
                                     uint32_t expected, uint32_t value, uint32_t *old)
{
    const hem_atomic atomic = {UCP_ATOMIC_OP_CSWAP, sizeof value, expected, value, old};
    HEM_RETURN_MOVING(team, HEM_WAITS, hem_bytes_with(rank, sizeof value),
                      hem_rma_atomic(team, memory, rank, offset, atomic));
}

hem_status hem_atomic_compare_swap64(hem_team *team, const void *memory, int rank, size_t offset,
                                     uint64_t expected, uint64_t value, uint64_t *old)
{
    const hem_atomic atomic = {UCP_ATOMIC_OP_CSWAP, sizeof value, expected, value, old};
    HEM_RETURN_MOVING(team, HEM_WAITS, hem_bytes_with(rank, sizeof value),
                      hem_rma_atomic(team, memory, rank, offset, atomic));
}
