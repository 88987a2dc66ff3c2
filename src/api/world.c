/* Making and ending a world. */
#include "api/enter.h"
#include "base/clock.h"
#include "base/settings.h"
#include "base/sized.h"
#include "lane/lane.h"
#include "msg/am.h"
#include "msg/tag.h"
#include "progress/credit.h"
#include "progress/startup.h"
#include "progress/threads.h"
#include "progress/watch.h"
#include "rma/window.h"
#include "team/profile.h"
#include "team/setup.h"

#include <sched.h>

/* Bounds the last barrier of hem_finalize, in which a peer's death goes unnoticed. */
static const double GOODBYE_SECONDS = 2;

typedef struct {
    hem_team *team;
    hem_net net;
    hem_lanes lanes;
    hem_mailbox mailbox;
    hem_operators operators;
    hem_windows windows;
    hem_team_ids ids_taken;
} world_state;

/* Calls of hem_interrupt under way, in any world. For its order see base/handle.c. */
static atomic_uint interrupters;

static hem_status attach(hem_net *net)
{
    world_state *const world = HEM_CONTAINER(net, world_state, net);
    HEM_TRY(hem_lanes_attach(&world->lanes));
    HEM_TRY(hem_windows_attach(&world->windows, net));
    hem_self_attach(&world->mailbox);
    HEM_TRY(hem_channels_attach(&world->mailbox));
    return hem_am_attach(&world->mailbox);
}

static void destroy(world_state *world)
{
    hem_handle_outlive(world->team);
    hem_handle_end(world->team);
    while (interrupters > 0)
        sched_yield();
    hem_threads_stop(&world->net);
    /* A thread in hem_abort may have yet to see that its work is done. */
    pthread_mutex_lock(&world->net.gate.aborting);
    pthread_mutex_unlock(&world->net.gate.aborting);
    hem_net_disconnect(&world->net);
    hem_team_release_owned(world->team);
    free(world->operators.own.at);
    hem_table_release(&world->windows.by_address);
    hem_channels_release(&world->mailbox);
    hem_mailbox_release(&world->mailbox);
    hem_lanes_release(&world->lanes);
    hem_net_close(&world->net);
    hem_gate_destroy(&world->net.gate);
    hem_handle_free(world->team);
    free(world);
}

static const char *spell_algorithm(int64_t algorithm)
{
    return hem_algorithm_name((hem_algorithm)algorithm);
}

/* A clean exit looks like a crash to UCX. After the first barrier every rank knows that all are
   leaving; after the second it knows that all know. */
static hem_status say_goodbye(hem_team *team, bool started)
{
    HEM_TRY(hem_team_await_started(team));
    hem_credit_lift(team->net);
    hem_watch_finalize(team->net);
    HEM_TRY(hem_team_agree(team, HEM_CALL_FINALIZE, HEM_OK));
    HEM_TRY(started ? hem_profile_end(team) : HEM_OK);
    team->net->leaving = true;
    /* UCX 1.13 can crash over a rendezvous that is left open. */
    hem_matcher_drop_all(&team->mailbox->matcher);
    team->net->options.timeout = GOODBYE_SECONDS;
    team->net->options.stall_warning = -1;
    hem_engines_halt(&team->net->gpu);
    hem_gpu_unmap_all(&team->net->gpu);
    team->net->gpu.peers_have_unmapped = hem_team_agree(team, HEM_CALL_FINALIZE, HEM_OK) == HEM_OK;
    /* With the worker gone, nothing else will be noted. */
    team->net->threads.background_stops = true;
    hem_net_disconnect(team->net);
    team->net->fault.status = HEM_OK;
    return HEM_OK;
}

static hem_status start(world_state *world, const hem_options *options, hem_status earlier)
{
    *world->team = (hem_team){.net = &world->net,
                              .stride = 1,
                              .world = world->team,
                              .ids_taken = &world->ids_taken,
                              .operators = &world->operators,
                              .windows = &world->windows,
                              .mailbox = &world->mailbox,
                              .lanes = &world->lanes};
    hem_list_init(&world->team->owned);
    world->lanes.net = &world->net;
    world->lanes.windows = &world->windows;
    hem_mailbox_init(&world->mailbox, &world->lanes);
    const hem_status gated = hem_gate_create(&world->net.gate, options->threads);
    HEM_TRY(hem_net_open(&world->net, options, earlier != HEM_OK ? earlier : gated, attach));
    hem_team_set_rank(world->team, world->net.options.rank);
    world->team->size = world->net.options.size;
    hem_facts facts = {0};
    HEM_PUSH(
        facts,
        (hem_fact){.name = "HEM_ALGORITHM", .value = options->algorithm, .spell = spell_algorithm});
    hem_facts_add(&facts, "HEM_CHECK", 0, options->check);
    hem_facts_add(&facts, "HEM_PROFILE", 0, options->profile);
    hem_facts_add(&facts, "whether HEM_TRACE is set", 0, options->trace != NULL);
    hem_gate_lock(&world->net.gate);
    hem_status status = hem_paths_inspect(&world->net);
    if (status == HEM_OK && (options->profile || options->trace))
        status = hem_profile_create(&world->net.options, &world->net.profile);
    if (status == HEM_OK)
        status = hem_threads_start(&world->net);
    /* This also links every rank to some others, who will notice its death and spread the news. */
    status = hem_team_compare(world->team, HEM_CALL_INIT, status, &facts);
    if (status == HEM_OK) {
        hem_net_greet(&world->net);
        status = hem_team_agree(world->team, HEM_CALL_INIT, hem_profile_begin(world->team));
    }
    world->net.judges_links = status == HEM_OK && options->require != HEM_REQUIRE_NOTHING;
    if (status != HEM_OK && world->net.fault.status == HEM_OK)
        (void)say_goodbye(world->team, false);
    hem_net_unlock(&world->net);
    return status;
}

/* A rank that cannot start still meets the others, so that all fail and none waits. */
static hem_status init(hem_options *options, hem_status status, hem_team **team)
{
    world_state *const world = calloc(1, sizeof *world);
    if (!world || !(world->team = hem_handle_new(NULL, sizeof *world->team))) {
        free(world);
        hem_net net = {0};
        status = hem_net_open(&net, options, HEM_NO_MEMORY("a world"), attach);
        hem_net_close(&net);
        return status;
    }
    status = start(world, options, status);
    options->rank = world->net.options.rank;
    if (status == HEM_OK && team)
        *team = world->team;
    else
        destroy(world);
    return status;
}

static const size_t FIRST_OPTIONS_BYTES = offsetof(hem_options, buffer_limit);

hem_status hem_init_sized(size_t struct_size, const hem_options *options, hem_team **world)
{
    const hem_struct type = {"hem_options", FIRST_OPTIONS_BYTES, sizeof *options, struct_size};
    hem_options complete = {0};
    hem_status status = options ? hem_read_grown_struct(type, options, 0, &complete) : HEM_OK;
    const hem_status completed = hem_settings_complete(&complete);
    hem_on_error_set_default(complete.on_error);
    if (completed != HEM_OK || status == HEM_OK)
        status = completed == HEM_OK ? hem_need(world, "world") : completed;
    return hem_conclude(&complete, "hem_init", init(&complete, status, world));
}

hem_status(hem_init)(const hem_options *options, hem_team **world)
{
    return hem_init_sized(FIRST_OPTIONS_BYTES, options, world);
}

hem_status hem_finalize(hem_team *world)
{
    if (world && !hem_handle_world(world))
        return HEM_OK;
    hem_status status = hem_enter(world, __func__, HEM_JOINS);
    if (world && world != world->world)
        status = HEM_FAIL(HEM_ERR_ARGUMENT, "that team is not a world: use hem_team_free");
    const bool ends = world && hem_may_end(world) && status != HEM_ERR_ARGUMENT;
    status =
        hem_leave(world, __func__, HEM_JOINS, status == HEM_OK ? say_goodbye(world, true) : status);
    if (ends)
        destroy(HEM_CONTAINER(world->net, world_state, net));
    return status;
}

hem_status hem_abort(hem_team *team, const char *reason)
{
    HEM_TRY(hem_report(__func__, hem_check_caller(team)));
    hem_net_abort(team->net, reason);
    return HEM_OK;
}

void hem_interrupt(hem_team *team)
{
    interrupters++;
    const hem_team *const world = hem_handle_world(hem_handle_world(team));
    if (world)
        hem_net_interrupt(world->net);
    interrupters--;
}

double hem_time(void)
{
    return hem_now();
}
