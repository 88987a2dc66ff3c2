#include "team/call.h"

const char *hem_call_name(hem_call call)
{
    static const char *const names[HEM_CALLS] = {
        [HEM_CALL_PLAN_RUN] = "hem_plan_run",
        [HEM_BARRIER] = "hem_barrier",
        [HEM_BCAST] = "hem_bcast",
        [HEM_REDUCE] = "hem_reduce",
        [HEM_ALLREDUCE] = "hem_allreduce",
        [HEM_REDUCE_SCATTER] = "hem_reduce_scatter",
        [HEM_SCAN] = "hem_scan",
        [HEM_EXSCAN] = "hem_exscan",
        [HEM_GATHER] = "hem_gather",
        [HEM_SCATTER] = "hem_scatter",
        [HEM_ALLGATHER] = "hem_allgather",
        [HEM_ALLTOALL] = "hem_alltoall",
        [HEM_REDUCE_SCATTERV] = "hem_reduce_scatterv",
        [HEM_GATHERV] = "hem_gatherv",
        [HEM_SCATTERV] = "hem_scatterv",
        [HEM_ALLGATHERV] = "hem_allgatherv",
        [HEM_ALLTOALLV] = "hem_alltoallv",
        [HEM_CALL_INIT] = "hem_init",
        [HEM_CALL_FINALIZE] = "hem_finalize",
        [HEM_CALL_TEAM_SPLIT] = "the making of a team",
        [HEM_CALL_TEAM_FREE] = "hem_team_free",
        [HEM_CALL_COLLECTIVE_PLAN] = "hem_collective_plan",
        [HEM_CALL_CHECK] = "a collective such as hem_barrier",
        [HEM_CALL_ALLOC] = "hem_alloc",
        [HEM_CALL_FREE] = "hem_free",
        [HEM_CALL_GRID_CREATE] = "hem_grid_create",
        [HEM_CALL_ID_GRID_CREATE] = "hem_id_grid_create",
        [HEM_CALL_HALO_PLAN] = "hem_halo_plan",
        [HEM_CALL_REVERSE_PLAN] = "hem_reverse_plan",
        [HEM_CALL_REDISTRIBUTE_PLAN] = "hem_redistribute_plan",
        [HEM_CALL_MESSAGE_PLAN] = "hem_message_plan",
    };
    return call < HEM_CALLS ? names[call] : "an unknown call";
}
