#include "api/enter.h"
#include "halo/halo.h"
#include "halo/layout.h"
#include "plan/plan.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_FIELDS = 1 << 24 };

static hem_status check_list(const void *items, size_t count, const char *name,
                             hem_plan *const *plan)
{
    HEM_TRY(hem_need(plan, "plan"));
    if (count > MOST_FIELDS)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "count is %zu: the limit is 2^24", count);
    return count > 0 ? hem_need(items, name) : HEM_OK;
}

static hem_status make_halo(hem_team *team, const hem_halo_request *request, hem_plan **plan)
{
    const char *const call = hem_call_name(request->call);
    const hem_status entered = hem_enter(team, call, HEM_JOINS);
    if (entered != HEM_OK)
        return hem_leave(team, call, HEM_JOINS, entered);
    const hem_status listed = check_list(
        request->owners ? request->wanters : NULL, request->count,
        request->call == HEM_CALL_REDISTRIBUTE_PLAN ? "the list of fields" : "fields", plan);
    return hem_leave(team, call, HEM_JOINS, hem_halo_make(team, listed, request, plan));
}

hem_status hem_halo_plan_sized(size_t struct_size, hem_team *team, const hem_field *fields,
                               size_t count, hem_plan **plan)
{
    const hem_halo_request request = {HEM_CALL_HALO_PLAN, fields, fields,     count,
                                      HEM_REPLACE,        true,   struct_size};
    return make_halo(team, &request, plan);
}

hem_status hem_reverse_plan_sized(size_t struct_size, hem_team *team, const hem_field *fields,
                                  size_t count, hem_op op, bool update_ghosts, hem_plan **plan)
{
    const hem_halo_request request = {HEM_CALL_REVERSE_PLAN, fields,     fields, count, op,
                                      update_ghosts,         struct_size};
    return make_halo(team, &request, plan);
}

hem_status hem_redistribute_plan_sized(size_t struct_size, hem_team *team, const hem_field *from,
                                       const hem_field *to, size_t count, hem_op op,
                                       hem_plan **plan)
{
    const hem_halo_request request = {
        HEM_CALL_REDISTRIBUTE_PLAN, from, to, count, op, true, struct_size};
    return make_halo(team, &request, plan);
}

hem_status(hem_halo_plan)(hem_team *team, const hem_field *fields, size_t count, hem_plan **plan)
{
    return hem_halo_plan_sized(HEM_FIRST_FIELD_BYTES, team, fields, count, plan);
}

hem_status(hem_reverse_plan)(hem_team *team, const hem_field *fields, size_t count, hem_op op,
                             bool update_ghosts, hem_plan **plan)
{
    return hem_reverse_plan_sized(HEM_FIRST_FIELD_BYTES, team, fields, count, op, update_ghosts,
                                  plan);
}

hem_status(hem_redistribute_plan)(hem_team *team, const hem_field *from, const hem_field *to,
                                  size_t count, hem_op op, hem_plan **plan)
{
    return hem_redistribute_plan_sized(HEM_FIRST_FIELD_BYTES, team, from, to, count, op, plan);
}

hem_status hem_message_plan(hem_team *team, const hem_transfer *transfers, size_t count,
                            hem_plan **plan)
{
    HEM_RETURN(team, HEM_JOINS,
               hem_messages_make(team, check_list(transfers, count, "transfers", plan), transfers,
                                 count, plan));
}

static hem_team *team_of(const hem_plan *plan)
{
    return plan ? plan->program.team : NULL;
}

static hem_status refuse_running(void)
{
    return HEM_FAIL(HEM_ERR_ARGUMENT, "the plan is running: call hem_plan_wait first");
}

hem_status hem_plan_bind(hem_plan *plan, size_t field, void *data)
{
    HEM_RETURN(team_of(plan), HEM_LOCAL,
               plan->owned.busy ? refuse_running() : hem_plan_set_arrays(plan, field, &data, true));
}

static hem_status bind_blocks(hem_plan *plan, size_t field, void *const *blocks)
{
    HEM_TRY(hem_need(blocks, "blocks"));
    return plan->owned.busy ? refuse_running() : hem_plan_set_arrays(plan, field, blocks, false);
}

hem_status hem_plan_bind_blocks(hem_plan *plan, size_t field, void *const *blocks)
{
    HEM_RETURN(team_of(plan), HEM_LOCAL, bind_blocks(plan, field, blocks));
}

static hem_status set_stream(hem_plan *plan, void *stream)
{
    if (!plan->program.engine)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "the plan works on the host: make it with HEM_CUDA");
    plan->program.engine->stream = stream;
    return HEM_OK;
}

hem_status hem_plan_set_cuda_stream(hem_plan *plan, void *stream)
{
    HEM_RETURN(team_of(plan), HEM_LOCAL,
               plan->owned.busy ? refuse_running() : set_stream(plan, stream));
}

HEM_COLD static void name_by_number(hem_profile *profile, hem_plan *plan)
{
    char name[64];
    snprintf(name, sizeof name, "%" PRIu64 " (%s)", plan->number, hem_call_name(plan->maker));
    plan->row = hem_tally_row(&profile->tally, HEM_ROW_PLAN, name);
}

/* A plan's calls share its row, in which a run counts once. */
static void note(hem_profile *profile, hem_plan *plan, bool begins)
{
    if (!plan->row)
        name_by_number(profile, plan);
    hem_profile_file_under(profile, plan->row, begins);
    if (begins)
        hem_profile_add_bytes(profile, plan->bytes);
}

#define RETURN_RUN(plan, begins, work)                                                             \
    HEM_RETURN_NOTING(team_of(plan), HEM_WAITS, note(profile, plan, begins), work)

hem_status hem_plan_start(hem_plan *plan)
{
    RETURN_RUN(plan, true, plan->owned.busy ? refuse_running() : hem_plan_begin(plan));
}

static hem_status refuse_idle(void)
{
    return HEM_FAIL(HEM_ERR_ARGUMENT, "the plan is idle: call hem_plan_start first");
}

hem_status hem_plan_wait(hem_plan *plan)
{
    RETURN_RUN(plan, false,
               plan->owned.busy || plan->tested ? hem_plan_finish(plan) : refuse_idle());
}

static hem_status test_plan(hem_plan *plan, bool *done)
{
    HEM_TRY(hem_need(done, "done"));
    return plan->owned.busy || plan->tested ? hem_plan_poll(plan, done) : refuse_idle();
}

hem_status hem_plan_test(hem_plan *plan, bool *done)
{
    RETURN_RUN(plan, false, test_plan(plan, done));
}

hem_status hem_plan_run(hem_plan *plan)
{
    RETURN_RUN(plan, true, plan->owned.busy ? refuse_running() : hem_plan_execute(plan));
}

static hem_status free_plan(hem_plan *plan)
{
    hem_net *const net = plan->program.team->net;
    if (net->in_handler)
        return hem_refuse_handler();
    if (plan->owned.busy && hem_net_check(net) == HEM_OK)
        return refuse_running();
    hem_plan_destroy(plan);
    return HEM_OK;
}

hem_status hem_plan_free(hem_plan *plan)
{
    HEM_RETURN_FREEING(plan, free_plan(plan));
}
