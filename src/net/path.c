#include "net/path.h"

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
    hem_path found = {path->struct_size, link->lane, "unknown", "unknown", "unknown", "unknown"};
    find_role(text, " am ", found.transport, found.device);
    if (!find_role(text, " rma_bw#0 ", found.long_transport, found.long_device))
        find_role(text, " am ", found.long_transport, found.long_device);
    if (found.lane == HEM_LANE_AUTO)
        found.lane = foresee_lane(link, &found);
    *path = found;
    free(text);
    return HEM_OK;
}

static hem_status require_rdma(const hem_net *net, int rank, const char *transport,
                               const char *device)
{
    if (strcmp(transport, "tcp") != 0 && strcmp(transport, "unknown") != 0)
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_UNSUPPORTED,
                    "HEM_REQUIRE is rdma, but rank %d would reach rank %d by %s/%s: see that "
                    "ucx_dev_query lists an RDMA port on both hosts, and that UCX_TLS and "
                    "UCX_NET_DEVICES allow it",
                    net->options.rank, rank, transport, device);
}

static hem_status require_shm(const hem_net *net, int rank, const hem_path *path)
{
    if (!hem_shares_host(net, rank) || is_in_memory(path->device))
        return HEM_OK;
    return HEM_FAIL(
        HEM_ERR_UNSUPPORTED,
        "HEM_REQUIRE is shm, but rank %d would reach rank %d on its own host by %s/%s: %s",
        net->options.rank, rank, path->transport, path->device,
        hem_shares_node(net, rank) ? "let UCX_TLS allow sm, and leave UCX_MM_ERROR_HANDLING unset"
                                   : "give them one IPC namespace, as by a container's --ipc=host");
}

hem_status hem_path_judge(const hem_net *net, int rank, const hem_path *path)
{
    if (rank == net->options.rank)
        return HEM_OK;
    if (net->options.require == HEM_REQUIRE_SHM)
        return require_shm(net, rank, path);
    if (net->options.require != HEM_REQUIRE_RDMA)
        return HEM_OK;
    HEM_TRY(require_rdma(net, rank, path->transport, path->device));
    return require_rdma(net, rank, path->long_transport, path->long_device);
}
