#include "progress/link.h"

#include "node/liveness.h"
#include "progress/fault.h"

#include <string.h>

/* Without them UCX would report the peer as gone. */
enum { DESCRIPTORS_FOR_A_LINK = 8 };

/* Nobody could receive while a rank waits for itself. */
static void open_accounts(hem_link *link)
{
    const hem_net *const net = link->net;
    for (int traffic = 0; traffic < HEM_TRAFFIC_KINDS; traffic++) {
        hem_account *const account = &link->accounts[traffic];
        account->room = account->window =
            link->rank == net->options.rank ? HEM_UNLIMITED : net->credit.window;
        account->link = link;
        hem_list_init(&account->held);
        hem_list_init(&account->node);
    }
}

static void note_unreachable(hem_net *net, int rank, ucs_status_t answer, const char *complaint)
{
    if (answer == UCS_ERR_UNREACHABLE && hem_liveness_of(&net->node, rank) != HEM_DEAD)
        hem_net_fail(net, HEM_ERR_TRANSPORT,
                     "no transport leads from rank %d to rank %d: compare UCX_TLS and "
                     "UCX_NET_DEVICES with what ucx_dev_query lists on both hosts (UCX says: %s)",
                     net->options.rank, rank, *complaint ? complaint : ucs_status_string(answer));
    else
        hem_net_suspect(net, rank, answer);
}

/* False if a fault has been noted. */
static bool connect_to(hem_net *net, int rank, hem_link *link)
{
    _Alignas(max_align_t) char room[HEM_LONGEST_ADDRESS];
    char complaint[HEM_COMPLAINT_BYTES] = "";
    const void *address;
    *link = (hem_link){.endpoint = {.ucx = &net->ucx, .rank = rank},
                       .net = net,
                       .rank = rank,
                       .local = hem_local_of(&net->node, rank),
                       .near = hem_is_near(&net->node, rank)};
    open_accounts(link);
    const hem_status status = hem_node_address(&net->node, rank, room, &address);
    if (status != HEM_OK) {
        hem_net_check_peers(net, true);
        if (net->fault.status == HEM_OK)
            hem_net_fail_here(net, status);
        return false;
    }
    const ucs_status_t answer = hem_endpoint_open(&link->endpoint, address, complaint);
    if (answer == UCS_OK)
        hem_list_append(&net->links, &link->node);
    else
        note_unreachable(net, rank, answer, complaint);
    return answer == UCS_OK;
}

static hem_status judge(const hem_link *link)
{
    hem_path path = {0};
    HEM_TRY(hem_link_describe(link, &path));
    return hem_path_judge(link->net, link->rank, &path);
}

hem_link *hem_link_open(hem_net *net, int rank)
{
    if (net->fault.status != HEM_OK)
        return NULL;
    hem_status status = hem_need_descriptors(DESCRIPTORS_FOR_A_LINK);
    hem_link *const link = status == HEM_OK ? malloc(sizeof *link) : NULL;
    if (!link) {
        hem_net_fail_here(net, status == HEM_OK ? HEM_NO_MEMORY("a connection") : status);
        if (hem_list_empty(&net->links))
            connect_to(net, rank, &net->last_resort);
        return NULL;
    }
    if (!connect_to(net, rank, link)) {
        free(link);
        return NULL;
    }
    net->peers[rank].link = link;
    if (net->judges_links && (status = judge(link)) != HEM_OK)
        hem_net_fail_here(net, status);
    return status == HEM_OK ? link : NULL;
}

void hem_link_open_for_news(hem_net *net, int rank)
{
    hem_link *const link =
        hem_need_descriptors(DESCRIPTORS_FOR_A_LINK) == HEM_OK ? malloc(sizeof *link) : NULL;
    if (link && connect_to(net, rank, link))
        net->peers[rank].link = link;
    else
        free(link);
}

void hem_links_free(hem_net *net)
{
    HEM_LIST_EACH (node, &net->links) {
        hem_link *const link = HEM_CONTAINER(node, hem_link, node);
        free(link->endpoint.mappings.at);
        free(link->stream.bills.at);
        free(link->throttle);
        if (link != &net->last_resort)
            free(link);
    }
}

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
