#include "team/call.h"

const char *hem_call_name(hem_call call)
{
    static const char *const names[HEM_CALLS] = {
        [HEM_CALL_PLAN_RUN] = "hem_plan_run",
        [HEM_CALL_BARRIER] = "hem_barrier",
        [HEM_CALL_BCAST] = "hem_bcast",
        [HEM_CALL_ALLREDUCE] = "hem_allreduce",
        [HEM_CALL_INIT] = "hem_init",
        [HEM_CALL_FINALIZE] = "hem_finalize",
        [HEM_CALL_GRID_CREATE] = "hem_grid_create",
        [HEM_CALL_ID_GRID_CREATE] = "hem_id_grid_create",
        [HEM_CALL_HALO_PLAN] = "hem_halo_plan",
        [HEM_CALL_REVERSE_PLAN] = "hem_reverse_plan",
        [HEM_CALL_REDISTRIBUTE_PLAN] = "hem_redistribute_plan",
        [HEM_CALL_MESSAGE_PLAN] = "hem_message_plan",
    };
    return call < HEM_CALLS ? names[call] : "an unknown call";
}
