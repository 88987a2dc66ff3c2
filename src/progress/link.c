#include "progress/link.h"

#include "node/liveness.h"
#include "progress/fault.h"
#include "progress/path.h"
#include "ucx/endpoint.h"
#include "ucx/worker.h"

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
                       .asleep = hem_sleep_flag(&net->node, rank)};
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
