/* A collective as a plan, with lanes and scratch of its own. */
#include "plan/plan.h"

#include "coll/cache.h"

static void add_buffers(hem_plan *plan, const hem_shape *shape, const hem_collective *call)
{
    hem_plan_add_field(plan, (void *const[]){(void *)call->send}, 1);
    hem_plan_add_field(plan, &call->recv, 1);
    const size_t scratch_bytes = plan->program.schedule.scratch_bytes;
    HEM_PUSH(plan->buffers,
             scratch_bytes > 0 ? hem_schedule_keep(&plan->program.schedule, scratch_bytes) : NULL);
    if (plan->fields.failed)
        return;
    if (shape->in_place)
        plan->fields.at[HEM_SEND_BUFFER].first = HEM_RECV_BUFFER;
    else
        plan->apart = (hem_extents){shape->send_bytes, shape->recv_bytes};
}

static hem_status fill(hem_plan *plan, const hem_shape *shape, const hem_collective *call)
{
    hem_team *const team = plan->program.team;
    hem_schedule *const schedule = &plan->program.schedule;
    HEM_TRY(hem_coll_open(team));
    HEM_TRY(hem_program_set_memory(&plan->program, call->memory));
    if (call->send && call->recv)
        HEM_TRY(hem_shape_check_buffers(shape, call->send, call->recv));
    hem_coll coll = hem_shape_coll(shape, team, &team->collectives->nodes, schedule);
    hem_reducer *const reducer = hem_schedule_keep(schedule, sizeof *reducer);
    if (!reducer)
        return HEM_NO_MEMORY("a plan");
    *reducer = shape->reducer;
    coll.reducer = coll.reducer ? reducer : NULL;
    schedule->unit = coll.unit;
    hem_coll_add(coll);
    add_buffers(plan, shape, call);
    return HEM_OK;
}

hem_status hem_coll_plan(hem_team *team, hem_status mine, const hem_collective *call,
                         hem_plan **result)
{
    hem_shape shape = {0};
    hem_status status =
        hem_shape_compare(team, HEM_CALL_COLLECTIVE_PLAN,
                          mine == HEM_OK ? hem_shape_read(&shape, team, call) : mine, &shape);
    if (status == HEM_OK) {
        hem_plan *const plan = hem_plan_create(team);
        status = hem_plan_complete(team, HEM_CALL_COLLECTIVE_PLAN,
                                   plan ? fill(plan, &shape, call) : HEM_NO_MEMORY("a plan"), plan,
                                   result);
    }
    hem_shape_release(&shape);
    return status;
}
