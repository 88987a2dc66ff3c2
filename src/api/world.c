/* Making and ending a world. */
#include "api/enter.h"
#include "base/settings.h"
#include "lane/lane.h"
#include "mem/engine.h"
#include "msg/am.h"
#include "team/setup.h"

/* Bounds the last barrier of hem_finalize, in which a peer's death goes unnoticed. */
static const double GOODBYE_SECONDS = 2;

typedef struct {
    hem_team team;
    hem_net net;
    hem_lanes lanes;
    hem_mailbox mailbox;
    hem_engines engines;
    hem_operators operators;
    hem_team_ids ids_taken;
} world_state;

static hem_status attach(hem_net *net)
{
    world_state *const world = HEM_CONTAINER(net, world_state, net);
    HEM_TRY(hem_lanes_attach(&world->lanes));
    return hem_am_attach(&world->mailbox);
}

static void destroy(world_state *world)
{
    hem_net_disconnect(&world->net);
    hem_team_release_owned(&world->team);
    free(world->operators.own.at);
    hem_mailbox_release(&world->mailbox);
    hem_lanes_release(&world->lanes);
    hem_net_close(&world->net);
    free(world);
}

static const char *spell_algorithm(int64_t algorithm)
{
    return hem_algorithm_name((hem_algorithm)algorithm);
}

static hem_status start(world_state *world, const hem_options *options, hem_status earlier)
{
    world->team = (hem_team){.net = &world->net,
                             .stride = 1,
                             .world = &world->team,
                             .ids_taken = &world->ids_taken,
                             .operators = &world->operators,
                             .engines = &world->engines,
                             .mailbox = &world->mailbox,
                             .lanes = &world->lanes};
    hem_list_init(&world->team.owned);
    world->lanes.net = &world->net;
    hem_mailbox_init(&world->mailbox, &world->net);
    HEM_TRY(hem_net_open(&world->net, options, earlier, attach));
    world->team.rank = world->net.options.rank;
    world->team.size = world->net.options.size;
    hem_facts facts = {0};
    HEM_PUSH(
        facts,
        (hem_fact){.name = "HEM_ALGORITHM", .value = options->algorithm, .spell = spell_algorithm});
    /* This also links every rank to some others, who will notice its death and spread the news. */
    return hem_team_compare(&world->team, HEM_CALL_INIT, HEM_OK, &facts);
}

static hem_status init(const hem_options *given, hem_team **team)
{
    hem_options options = {0};
    if (given)
        HEM_TRY(hem_read_struct("hem_options", given, 0, &options, sizeof options));
    world_state *const world = calloc(1, sizeof *world);
    if (!world)
        return HEM_NO_MEMORY("a world");
    /* A rank with a bad setting still meets the others, so that all fail and none waits. */
    hem_status status = team ? hem_settings_complete(&options) : hem_need(team, "world");
    status = start(world, &options, status);
    if (status == HEM_OK && team)
        *team = &world->team;
    else
        destroy(world);
    return status;
}

hem_status hem_init(const hem_options *options, hem_team **world)
{
    const hem_status status = init(options, world);
    return status == HEM_OK ? HEM_OK : hem_report(NULL, __func__, status);
}

/* A clean exit looks like a crash to UCX. After the first barrier every rank knows that all are
   leaving; after the second it knows that all know. */
static hem_status say_goodbye(hem_team *team)
{
    HEM_TRY(hem_team_agree(team, HEM_CALL_FINALIZE, HEM_OK));
    team->net->leaving = true;
    team->net->options.timeout = GOODBYE_SECONDS;
    team->net->options.stall_warning = -1;
    (void)hem_team_agree(team, HEM_CALL_FINALIZE, HEM_OK);
    return HEM_OK;
}

hem_status hem_finalize(hem_team *world)
{
    if (world && world != world->world)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "%s: that team is not a world: use hem_team_free",
                        __func__);
    hem_status status = hem_enter(world, __func__, HEM_WAITS);
    if (status == HEM_OK)
        status = say_goodbye(world);
    if (status != HEM_OK)
        status = hem_report(world, __func__, status);
    if (world && !world->net->in_handler)
        destroy(HEM_CONTAINER(world, world_state, team));
    return status;
}

static hem_status path_to(hem_team *team, int peer, hem_path *path)
{
    HEM_TRY(hem_need(path, "path"));
    HEM_TRY(hem_need_rank(team, peer, "peer"));
    if (path->struct_size != 0 && path->struct_size < sizeof *path)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "struct_size is %zu: set it to sizeof(hem_path)",
                        path->struct_size);
    hem_link *link;
    HEM_TRY(hem_team_link(team, peer, &link));
    HEM_TRY(hem_link_describe(link, path));
    path->lane = peer == team->rank ? HEM_LANE_SELF : link->lane;
    return HEM_OK;
}

hem_status hem_path_to(hem_team *team, int peer, hem_path *path)
{
    HEM_RETURN(team, HEM_POSTS, path_to(team, peer, path));
}
