#include "api/enter.h"
#include "halo/halo.h"
#include "plan/plan.h"

enum { MOST_FIELDS = 1 << 24 };

static hem_status check_list(const void *items, size_t count, const char *name,
                             hem_plan *const *plan)
{
    HEM_TRY(hem_need(plan, "plan"));
    if (count > MOST_FIELDS)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "there are %zu %s: the limit is 2^24", count, name);
    return count > 0 ? hem_need(items, name) : HEM_OK;
}

hem_status hem_halo_plan(hem_team *team, const hem_field *fields, size_t count, hem_plan **plan)
{
    HEM_RETURN(team, HEM_WAITS,
               hem_halo_make(team, check_list(fields, count, "fields", plan), fields, count, plan));
}

hem_status hem_message_plan(hem_team *team, const hem_transfer *transfers, size_t count,
                            hem_plan **plan)
{
    HEM_RETURN(team, HEM_WAITS,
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
    HEM_RETURN(team_of(plan), HEM_POSTS,
               plan->started ? refuse_running() : hem_plan_set_arrays(plan, field, &data, 1));
}

hem_status hem_plan_start(hem_plan *plan)
{
    HEM_RETURN(team_of(plan), HEM_WAITS, plan->started ? refuse_running() : hem_plan_begin(plan));
}

hem_status hem_plan_wait(hem_plan *plan)
{
    HEM_RETURN(team_of(plan), HEM_WAITS,
               plan->started
                   ? hem_plan_finish(plan)
                   : HEM_FAIL(HEM_ERR_ARGUMENT, "the plan is idle: call hem_plan_start first"));
}

hem_status hem_plan_run(hem_plan *plan)
{
    HEM_RETURN(team_of(plan), HEM_WAITS, plan->started ? refuse_running() : hem_plan_execute(plan));
}

static hem_status free_plan(hem_plan *plan)
{
    hem_net *const net = plan->program.team->net;
    if (net->in_handler)
        return hem_refuse(plan->program.team);
    if (plan->started && hem_net_check(net) == HEM_OK)
        return refuse_running();
    hem_plan_destroy(plan);
    return HEM_OK;
}

hem_status hem_plan_free(hem_plan *plan)
{
    if (!plan)
        return HEM_OK;
    HEM_RETURN(team_of(plan), HEM_RELEASES, free_plan(plan));
}
