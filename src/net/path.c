#include "net/path.h"

#include "base/log.h"

#include <stdio.h>
#include <string.h>

/* Finds the one of UCX's lanes that has a role. Its line reads
   "lane[0]:  2:sysv/memory.0 md[2] -> md[2]/sysv ... am am_bw#0". */
static bool find_role(const char *text, const char *role, char transport[32], char device[64])
{
    for (const char *line = text; (line = strstr(line, "lane[")); line++) {
        char words[HEM_TEXT_BYTES];
        snprintf(words, sizeof words, "%.*s ", (int)strcspn(line, "\n"), line);
        if (!strstr(words, role) ||
            sscanf(words, "lane[%*d]: %*d:%31[^/]/%63s", transport, device) != 2)
            continue;
        char *const path_index = strrchr(device, '.');
        if (path_index)
            *path_index = '\0';
        return true;
    }
    return false;
}

static bool is_in_memory(const char *device)
{
    return strcmp(device, "memory") == 0;
}

/* What lane/open.c will come to, unless shared memory runs out. */
static hem_lane foresee_lane(const hem_link *link, const hem_path *path)
{
    const hem_lane mine = link->net->options.lane, theirs = link->net->peers[link->rank].lane;
    if (link->rank == link->net->options.rank)
        return HEM_LANE_SELF;
    if (mine == HEM_LANE_AM || theirs == HEM_LANE_AM)
        return HEM_LANE_AM;
    return mine < HEM_LANE_TAG && theirs < HEM_LANE_TAG && is_in_memory(path->device)
               ? HEM_LANE_SHARED
               : HEM_LANE_TAG;
}

/* UCX 1.13 has no query for this, and every version prints it. */
hem_status hem_link_describe(const hem_link *link, hem_path *path)
{
    char *text = NULL;
    size_t length;
    FILE *const stream = open_memstream(&text, &length);
    if (stream)
        ucp_ep_print_info(link->endpoint, stream);
    if (!stream || fclose(stream) != 0 || !text)
        return HEM_NO_MEMORY("the description of a connection");
    hem_path found = {path->struct_size, link->lane, "unknown",      "unknown",
                      "unknown",         "unknown",  link->gpu_route};
    find_role(text, " am ", found.transport, found.device);
    if (!find_role(text, " rma_bw#0 ", found.long_transport, found.long_device))
        find_role(text, " am ", found.long_transport, found.long_device);
    if (found.lane == HEM_LANE_AUTO)
        found.lane = foresee_lane(link, &found);
    *path = found;
    free(text);
    return HEM_OK;
}

static bool may_be_tcp(const char *transport)
{
    return strcmp(transport, "tcp") == 0 || strcmp(transport, "unknown") == 0;
}

static const char *remedy(const hem_net *net, int rank)
{
    if (!hem_shares_host(net, rank))
        return "see that ucx_dev_query lists an RDMA port on both hosts, and that UCX_TLS and "
               "UCX_NET_DEVICES allow it";
    return hem_shares_node(net, rank)
               ? "let UCX_TLS allow sm, leave UCX_MM_ERROR_HANDLING unset, and see that /dev/shm "
                 "has room"
               : "give them one IPC namespace, as by a container's --ipc=host";
}

/* Inside a node UCX may give long messages to an RDMA adapter, which is no slow path. */
hem_status hem_path_judge(const hem_net *net, int rank, const hem_path *path)
{
    const bool shm = net->options.require == HEM_REQUIRE_SHM && hem_shares_host(net, rank);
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
