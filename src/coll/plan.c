/* A collective as a plan, with lanes and scratch of its own. */
#include "plan/plan.h"

#include "coll/cache.h"

/* A buffer that this rank does not use may be anything. */
static hem_status add_buffers(hem_plan *plan, const hem_shape *shape, const hem_collective *call)
{
    void *const send = shape->send_bytes > 0 ? (void *)call->send : NULL;
    void *const recv = shape->recv_bytes > 0 || shape->in_place ? call->recv : NULL;
    hem_plan_add_field(plan, &send, 1, call->memory);
    hem_plan_add_field(plan, &recv, 1, call->memory);
    if (plan->fields.failed)
        return HEM_NO_MEMORY("a plan");
    if (shape->in_place)
        plan->fields.at[HEM_SEND_BUFFER].first = HEM_RECV_BUFFER;
    else
        plan->apart = (hem_extents){shape->send_bytes, shape->recv_bytes};
    HEM_TRY(hem_plan_choose_engine(plan));
    return plan->program.engine ? hem_shape_check_for_gpu(shape) : HEM_OK;
}

static hem_status add_scratch(hem_plan *plan)
{
    hem_engine *const engine = plan->program.engine;
    const size_t bytes = plan->program.schedule.scratch_bytes;
    char *scratch = NULL;
    if (bytes > 0 && !(scratch = engine ? hem_gpu_take(engine->gpu, engine, bytes, false)
                                        : hem_schedule_keep(&plan->program.schedule, bytes)))
        return HEM_NO_MEMORY("a collective's scratch");
    HEM_PUSH(plan->buffers, scratch);
    return HEM_OK;
}

static hem_status fill(hem_plan *plan, const hem_shape *shape, const hem_collective *call)
{
    hem_team *const team = plan->program.team;
    hem_schedule *const schedule = &plan->program.schedule;
    HEM_TRY(hem_coll_open(team));
    HEM_TRY(add_buffers(plan, shape, call));
    HEM_TRY(call->send && call->recv ? hem_shape_check_buffers(shape, call->send, call->recv)
                                     : hem_shape_check_size(shape));
    hem_coll coll = hem_shape_coll(shape, team, &team->collectives->nodes, schedule);
    hem_reducer *const reducer =
        hem_schedule_keep(schedule, (coll.divider ? 2 : 1) * sizeof *reducer);
    if (!reducer)
        return HEM_NO_MEMORY("a plan");
    *reducer = shape->reducer;
    coll.reducer = coll.reducer ? reducer : NULL;
    if (coll.divider)
        coll.divider = memcpy(reducer + 1, coll.divider, sizeof *reducer);
    schedule->unit = coll.unit;
    hem_coll_write(&coll, hem_coll_add);
    return add_scratch(plan);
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
