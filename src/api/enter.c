#include "api/enter.h"

#include "progress/threads.h"

hem_status hem_refuse_handler(void)
{
    return HEM_FAIL(HEM_ERR_ARGUMENT,
                    "a handler may not wait or test: note what is to be done, and "
                    "do it once the handler has returned");
}

hem_status hem_check_caller(const hem_team *team)
{
    if (!team || !team->net)
        return hem_refuse_null();
    if (hem_gate_look(&team->net->gate) == HEM_GATE_FORKED)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "this process was forked from the one that made the "
                                          "world: leave hem to the parent, or exec a program");
    return HEM_OK;
}

hem_status hem_join(hem_team *team)
{
    if (team->joined)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "another thread is in a collective call on this team: "
                                          "give each thread a team of its own, by hem_team_dup");
    team->joined = true;
    team->joined_by = pthread_self();
    return HEM_OK;
}

static hem_status admit_handler(hem_call_kind kind)
{
    return hem_may_wait(kind) ? hem_refuse_handler() : HEM_OK;
}

static hem_status enter_guarded(hem_team *team, const char *call, hem_call_kind kind)
{
    hem_net *const net = team->net;
    hem_gate_lock(&net->gate);
    if (net->profile && kind != HEM_LOCAL)
        hem_profile_enter(net->profile, call);
    team->callers += net->options.threads;
    net->callers += net->options.threads;
    hem_net_heed_abort(net);
    if (net->fault.status != HEM_OK) {
        const hem_status status = hem_net_collapse(net);
        return kind == HEM_RELEASES ? HEM_OK : status;
    }
    if (net->in_handler)
        return admit_handler(kind);
    if (team->closing)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "another thread is freeing this team: end all work on it "
                                          "before hem_team_free");
    if (kind == HEM_JOINS)
        HEM_TRY(hem_join(team));
    net->call = call;
    return HEM_OK;
}

hem_status hem_enter_slowly(hem_team *team, const char *call, hem_call_kind kind)
{
    HEM_TRY(hem_check_caller(team));
    hem_net *const net = team->net;
    if (hem_gate_look(&net->gate) == HEM_GATE_GUARDED)
        return enter_guarded(team, call, kind);
    if (net->profile && kind != HEM_LOCAL)
        hem_profile_enter(net->profile, call);
    if (net->in_handler)
        return admit_handler(kind);
    net->call = call;
    return HEM_OK;
}

static hem_status leave_guarded(hem_team *team, const char *call, hem_call_kind kind,
                                hem_status status)
{
    hem_net *const net = team->net;
    hem_net_heed_abort(net);
    if (net->fault.status != HEM_OK && (status != HEM_OK || kind != HEM_RELEASES))
        status = hem_net_collapse(net);
    if (hem_on_error_ends(&net->options, status))
        hem_net_say_last_words(net, call);
    if (net->profile && kind != HEM_LOCAL)
        hem_profile_leave(net->profile, status);
    if (kind == HEM_JOINS && !net->in_handler && pthread_equal(team->joined_by, pthread_self()))
        team->joined = false;
    team->callers -= net->options.threads;
    net->callers -= net->options.threads;
    hem_gate_leave(&net->gate, net->in_handler);
    hem_net_unlock(net);
    return hem_conclude(&net->options, call, status);
}

hem_status hem_leave_slowly(hem_team *team, const char *call, hem_call_kind kind, hem_status status)
{
    const hem_gate_state state =
        team && team->net ? hem_gate_look(&team->net->gate) : HEM_GATE_FORKED;
    if (state == HEM_GATE_FORKED)
        return hem_report(call, status);
    if (state != HEM_GATE_OBSERVED || status != HEM_OK)
        return leave_guarded(team, call, kind, status);
    if (kind != HEM_LOCAL)
        hem_profile_leave(team->net->profile, HEM_OK);
    hem_gate_leave(&team->net->gate, team->net->in_handler);
    return HEM_OK;
}
