#include "api/enter.h"
#include "msg/drain.h"
#include "progress/link.h"
#include "rma/window.h"
#include "team/setup.h"

hem_status hem_team_split(hem_team *team, int color, int key, hem_team **part)
{
    HEM_RETURN(team, HEM_JOINS, hem_team_divide(team, hem_need(part, "part"), color, key, part));
}

hem_status hem_team_dup(hem_team *team, hem_team **copy)
{
    HEM_RETURN(team, HEM_JOINS, hem_team_divide(team, hem_need(copy, "copy"), 0, 0, copy));
}

static hem_status create(hem_team *team, const int *ranks, int count, hem_team **part)
{
    HEM_TRY(hem_need(ranks, "ranks"));
    HEM_TRY(hem_need(part, "part"));
    return hem_team_select(team, ranks, count, part);
}

hem_status hem_team_create(hem_team *team, const int *ranks, int count, hem_team **part)
{
    HEM_RETURN(team, HEM_JOINS, create(team, ranks, count, part));
}

static int lowest_on_node(const hem_team *team)
{
    int rank = 0;
    while (!hem_shares_node(&team->net->node, hem_world_rank(team, rank)))
        rank++;
    return rank;
}

hem_status hem_team_node(hem_team *team, hem_team **node)
{
    HEM_RETURN(team, HEM_JOINS,
               hem_team_divide(team, hem_need(node, "node"), lowest_on_node(team), 0, node));
}

static hem_status need_idle(const hem_team *team)
{
    if (team->callers > 0)
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "another thread is in a call on the team: let it return first");
    HEM_LIST_EACH (node, &team->owned)
        if (HEM_CONTAINER(node, hem_owned, node)->busy)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "the team has a request or a running plan: wait for it first");
    return HEM_OK;
}

/* In a broken world the team is freed all the same, unless other threads have yet to leave it. */
static hem_status dissolve(hem_team *team)
{
    hem_net *const net = team->net;
    if (team == team->world)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "that team is the world: end it with hem_finalize");
    if (net->in_handler)
        return hem_refuse_handler();
    HEM_TRY(hem_join(team));
    hem_status status = team->windows_made > 0 ? hem_rma_flush(team, HEM_ALL_RANKS) : HEM_OK;
    team->closing = true;
    if (status == HEM_OK)
        status = hem_team_agree(team, HEM_CALL_TEAM_FREE, need_idle(team));
    if (status != HEM_OK && (net->fault.status == HEM_OK || team->callers > 0)) {
        team->joined = team->closing = false;
        return status;
    }
    status = hem_mailbox_drain(team);
    /* After an error the user may try again, and hem_free names the team. */
    if (status != HEM_OK || team->windows_made > 0)
        hem_handle_outlive(team);
    hem_team_destroy(team);
    return status;
}

hem_status hem_team_free(hem_team *team)
{
    HEM_RETURN_FREEING(team, dissolve(team));
}

int hem_rank(const hem_team *team)
{
    return team && team->net ? team->rank : -1;
}

int hem_size(const hem_team *team)
{
    return team && team->net ? team->size : -1;
}

static int count_on_node(const hem_team *team, int end)
{
    int count = 0;
    for (int rank = 0; rank < end; rank++)
        count += hem_shares_node(&team->net->node, hem_world_rank(team, rank));
    return count;
}

int hem_node_rank(const hem_team *team)
{
    return team && team->net ? count_on_node(team, team->rank) : -1;
}

int hem_node_size(const hem_team *team)
{
    return team && team->net ? count_on_node(team, team->size) : -1;
}

int hem_rank_in_world(const hem_team *team, int rank)
{
    return team && rank >= 0 && rank < team->size ? hem_world_rank(team, rank) : -1;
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
    return hem_link_describe(link, path);
}

hem_status hem_path_to(hem_team *team, int peer, hem_path *path)
{
    HEM_RETURN(team, HEM_LOCAL, path_to(team, peer, path));
}
