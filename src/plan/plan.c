#include "plan/plan.h"

#include "base/handle.h"
#include "team/profile.h"
#include "team/setup.h"

static bool advance(hem_hook *hook)
{
    hem_plan *const plan = HEM_CONTAINER(hook, hem_plan, hook);
    const hem_motion motion = hem_program_advance(&plan->program);
    if (motion != HEM_STILL)
        plan->tester.since = 0;
    if (motion == HEM_READY)
        hem_list_remove(&hook->node);
    return motion != HEM_STILL;
}

static void release(hem_owned *owned)
{
    hem_plan *const plan = HEM_CONTAINER(owned, hem_plan, owned);
    hem_handle_outlive(plan);
    hem_plan_destroy(plan);
}

hem_plan *hem_plan_create(hem_team *team)
{
    hem_plan *const plan = hem_handle_new(team->world, sizeof *plan);
    if (!plan)
        return NULL;
    plan->program.team = team;
    plan->memory = HEM_HOST;
    hem_hook_init(&plan->hook, HEM_HOOK_PLAN, advance);
    hem_team_own(team, &plan->owned, release);
    return plan;
}

int hem_plan_add_field(hem_plan *plan, void *const *arrays, size_t count, hem_memory memory)
{
    const size_t first = plan->buffers.count;
    if (memory != HEM_HOST && plan->memory != HEM_CUDA)
        plan->memory = memory;
    HEM_PUSH(plan->fields, (hem_binding){first, count});
    for (size_t i = 0; i < count; i++)
        HEM_PUSH(plan->buffers, arrays ? arrays[i] : NULL);
    return (int)first;
}

hem_status hem_plan_choose_engine(hem_plan *plan)
{
    hem_gpu *const gpu = &plan->program.team->net->gpu;
    bool on_gpu;
    HEM_TRY(hem_gpu_resolve(gpu, plan->memory, (const void *const *)plan->buffers.at,
                            plan->buffers.count, &on_gpu));
    return on_gpu ? hem_engine_open(gpu, &plan->program.engine) : HEM_OK;
}

static hem_status seal(hem_plan *plan)
{
    if (plan->buffers.failed || plan->fields.failed)
        return HEM_NO_MEMORY("a plan");
    plan->program.buffers = plan->buffers.at;
    return hem_program_seal(&plan->program);
}

/* Steps are a quarter of a small plan, and of no more use if each has become a direct transfer. */
static void trim(hem_program *program)
{
    size_t direct = 0;
    HEM_EACH (state, program->states)
        direct += (size_t)(state->out.direct.buffer != NULL) + (state->in.direct.buffer != NULL);
    if (direct == program->schedule.steps.count)
        hem_schedule_drop_steps(&program->schedule);
}

static hem_status agree_and_connect(hem_team *team, hem_call call, hem_status mine, hem_plan *plan)
{
    const hem_purpose purpose = {.call = HEM_CALL_PLAN_RUN, .count = HEM_BY_TRANSFER};
    HEM_TRY(hem_team_agree(team, call, mine == HEM_OK ? seal(plan) : mine));
    HEM_TRY(hem_program_connect(&plan->program, &purpose, call, &plan->lanes, false));
    trim(&plan->program);
    HEM_EACH (exchange, plan->program.schedule.exchanges)
        plan->bytes += exchange->out.bytes;
    plan->maker = call;
    HEM_TRY(hem_profile_number_plan(team, call, &plan->number));
    /* A rank that failed just now has broken the world, and this is where the others hear of it. */
    return hem_team_agree(team, call, HEM_OK);
}

hem_status hem_plan_complete(hem_team *team, hem_call call, hem_status mine, hem_plan *plan,
                             hem_plan **result)
{
    const hem_status status = agree_and_connect(team, call, mine, plan);
    if (status == HEM_OK)
        *result = plan;
    else if (plan)
        hem_plan_destroy(plan);
    return status;
}

void hem_plan_destroy(hem_plan *plan)
{
    hem_list_remove(&plan->owned.node);
    hem_list_remove(&plan->hook.node);
    hem_lane_set_release(&plan->lanes);
    hem_program_release(&plan->program);
    hem_engine_close(plan->program.engine);
    free(plan->buffers.at);
    free(plan->fields.at);
    hem_handle_free(plan);
}

static hem_status check_kind(const hem_plan *plan, void *const *arrays, size_t count)
{
    bool on_gpu;
    HEM_TRY(hem_gpu_resolve(&plan->program.team->net->gpu,
                            plan->program.engine ? HEM_CUDA : plan->memory,
                            (const void *const *)arrays, count, &on_gpu));
    if (on_gpu && !plan->program.engine)
        return HEM_FAIL(
            HEM_ERR_ARGUMENT,
            "that is a GPU's memory, but the plan was made for the host's: make it with HEM_CUDA");
    return HEM_OK;
}

hem_status hem_plan_set_arrays(hem_plan *plan, size_t field, void *const *arrays, bool one)
{
    if (field >= plan->fields.count)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "the plan has %zu fields, so there is no field %zu",
                        plan->fields.count, field);
    const hem_binding *const binding = &plan->fields.at[field];
    if (one && binding->count != 1)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "field %zu has %zu blocks: use hem_plan_bind_blocks",
                        field, binding->count);
    if (hem_gpu_possible(&plan->program.team->net->gpu))
        HEM_TRY(check_kind(plan, arrays, binding->count));
    for (size_t i = 0; i < binding->count; i++) {
        plan->buffers.at[binding->first + i] = arrays[i];
        plan->bound &= arrays[i] && plan->apart.first == 0;
    }
    return HEM_OK;
}

static hem_status check_buffer(const hem_plan *plan, char *const *buffer)
{
    if (!buffer || *buffer)
        return HEM_OK;
    size_t field = 0;
    while (plan->buffers.at + plan->fields.at[field].first + plan->fields.at[field].count <= buffer)
        field++;
    return HEM_FAIL(HEM_ERR_ARGUMENT, "field %zu has no array: give it one with hem_plan_bind",
                    field);
}

/* An array that nothing moves to or from, such as an empty block's, may be NULL. */
HEM_COLD static hem_status check_bound(hem_plan *plan)
{
    HEM_EACH (step, plan->program.schedule.steps) {
        if (step->move.bytes > 0 && step->kind != HEM_STEP_SEND)
            HEM_TRY(check_buffer(plan, &plan->buffers.at[step->move.to.buffer]));
        if (step->move.bytes > 0 && step->kind != HEM_STEP_RECEIVE)
            HEM_TRY(check_buffer(plan, &plan->buffers.at[step->move.from.buffer]));
    }
    HEM_EACH (state, plan->program.states) {
        HEM_TRY(check_buffer(plan, state->out.direct.buffer));
        HEM_TRY(check_buffer(plan, state->in.direct.buffer));
    }
    if (plan->apart.first > 0)
        HEM_TRY(hem_need_apart(plan->buffers.at[0], plan->apart.first, plan->buffers.at[1],
                               plan->apart.second));
    plan->bound = true;
    return HEM_OK;
}

hem_status hem_plan_begin(hem_plan *plan)
{
    HEM_TRY(plan->bound ? HEM_OK : check_bound(plan));
    plan->owned.busy = true;
    plan->tester.since = 0;
    hem_program_begin(&plan->program);
    if (hem_program_advance(&plan->program) != HEM_READY)
        hem_hook_add(plan->program.team->net, &plan->hook);
    return HEM_OK;
}

hem_status hem_plan_poll(hem_plan *plan, bool *done)
{
    if (!hem_list_empty(&plan->hook.node))
        HEM_TRY(hem_net_test(plan->program.team->net));
    if (!hem_list_empty(&plan->hook.node))
        hem_program_watch_test(&plan->program, &plan->tester);
    *done = plan->tested = hem_list_empty(&plan->hook.node);
    plan->owned.busy = !*done;
    return HEM_OK;
}

hem_status hem_plan_finish(hem_plan *plan)
{
    hem_list_remove(&plan->hook.node);
    const hem_status status = hem_program_finish(&plan->program);
    plan->owned.busy = plan->tested = false;
    return status;
}

hem_status hem_plan_execute(hem_plan *plan)
{
    HEM_TRY(plan->bound ? HEM_OK : check_bound(plan));
    plan->tested = false;
    return hem_program_run(&plan->program);
}
