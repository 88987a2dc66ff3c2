#include "progress/path.h"

#include "ucx/endpoint.h"

#include <string.h>

static bool is_in_memory(const char *device)
{
    return strcmp(device, "memory") == 0;
}

/* What lane/open.c will come to, unless shared memory runs out. */
static hem_lane foresee_lane(const hem_link *link, const hem_path *path)
{
    const hem_lane mine = link->net->options.lane,
                   theirs = (hem_lane)link->net->node.ranks[link->rank].at.lane;
    if (link->rank == link->net->options.rank)
        return HEM_LANE_SELF;
    if (mine == HEM_LANE_AM || theirs == HEM_LANE_AM)
        return HEM_LANE_AM;
    return mine < HEM_LANE_TAG && theirs < HEM_LANE_TAG && is_in_memory(path->device)
               ? HEM_LANE_SHARED
               : HEM_LANE_TAG;
}

hem_status hem_link_describe(const hem_link *link, hem_path *path)
{
    HEM_TRY(hem_endpoint_describe(&link->endpoint, path));
    path->lane = link->lane == HEM_LANE_AUTO ? foresee_lane(link, path) : link->lane;
    path->gpu_route = link->gpu_route;
    return HEM_OK;
}

static bool may_be_tcp(const char *transport)
{
    return strcmp(transport, "tcp") == 0 || strcmp(transport, "unknown") == 0;
}

static const char *remedy(const hem_net *net, int rank)
{
    if (!hem_shares_host(&net->node, rank))
        return "see that ucx_dev_query lists an RDMA port on both hosts, and that UCX_TLS and "
               "UCX_NET_DEVICES allow it";
    return hem_shares_node(&net->node, rank)
               ? "let UCX_TLS allow sm, leave UCX_MM_ERROR_HANDLING unset, and see that /dev/shm "
                 "has room"
               : "give them one IPC namespace, as by a container's --ipc=host";
}

/* Inside a node UCX may give long messages to an RDMA adapter, which is no slow path. */
hem_status hem_path_judge(const hem_net *net, int rank, const hem_path *path)
{
    const bool shm = net->options.require == HEM_REQUIRE_SHM && hem_shares_host(&net->node, rank);
    if (rank == net->options.rank || !(shm || net->options.require == HEM_REQUIRE_RDMA))
        return HEM_OK;
    const bool short_fails = shm ? !is_in_memory(path->device) : may_be_tcp(path->transport);
    if (!short_fails && !may_be_tcp(path->long_transport))
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_UNSUPPORTED,
                    "HEM_REQUIRE is %s, but rank %d would reach rank %d by %s/%s: %s",
                    shm ? "shm" : "rdma", net->options.rank, rank,
                    short_fails ? path->transport : path->long_transport,
                    short_fails ? path->device : path->long_device, remedy(net, rank));
}

void hem_link_note_gpu_route(hem_link *link, hem_gpu_route route)
{
    if (link->net->options.report && !(link->gpu_routes_told >> route & 1))
        hem_log(&link->net->options, "to %d: GPU route %s", link->rank, hem_gpu_route_name(route));
    link->gpu_routes_told |= 1U << route;
    link->gpu_route = route;
}
