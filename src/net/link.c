/* Endpoints, which open on first use. */
#include "net/net.h"

#include "net/fault.h"
#include "net/path.h"
#include "net/worker.h"

/* Without them UCX would report the peer as gone. */
enum { DESCRIPTORS_FOR_A_LINK = 8 };

static void on_endpoint_error(void *arg, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    const hem_link *const link = arg;
    hem_net_lose(link->net, link->rank, ucs_status_string(status));
}

static ucs_status_t open_endpoint(hem_link *link)
{
    const hem_net *const net = link->net;
    ucp_ep_params_t params = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
        .address = (const void *)(net->addresses + (size_t)link->rank * net->address_bytes),
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {.cb = on_endpoint_error, .arg = link}};
    /* A rank cannot lose itself, and asking would rule out UCX's self transport. */
    if (link->rank != net->options.rank)
        params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    return ucp_ep_create(net->worker, &params, &link->endpoint);
}

static hem_status report_unreachable(hem_net *net, int rank, ucs_status_t answer)
{
    if (answer == UCS_ERR_UNREACHABLE)
        hem_net_fail(net, HEM_ERR_TRANSPORT,
                     "no transport leads from rank %d to rank %d: compare UCX_TLS and "
                     "UCX_NET_DEVICES with what ucx_dev_query lists on both hosts",
                     net->options.rank, rank);
    else
        hem_net_lose(net, rank, ucs_status_string(answer));
    return hem_net_collapse(net);
}

static hem_status judge(const hem_link *link)
{
    hem_path path = {0};
    HEM_TRY(hem_link_describe(link, &path));
    return hem_path_judge(link->net, link->rank, &path);
}

/* Bad news travels by links, so a rank that has none borrows one from its stack. */
static hem_status report_shortage(hem_net *net, int rank, hem_status cause)
{
    hem_link borrowed = {.net = net, .rank = rank};
    hem_list_init(&borrowed.node);
    if (hem_list_empty(&net->links) && !net->in_handler && open_endpoint(&borrowed) == UCS_OK)
        hem_list_append(&net->links, &borrowed.node);
    const hem_status status = hem_net_give_up(net, cause);
    hem_list_remove(&borrowed.node);
    return status;
}

hem_status hem_link_open(hem_net *net, int rank, hem_link **link)
{
    if (net->fault.status != HEM_OK)
        return hem_net_collapse(net);
    if (hem_need_descriptors(DESCRIPTORS_FOR_A_LINK) != HEM_OK)
        return report_shortage(net, rank, HEM_ERR_MEMORY);
    hem_link *const opened = calloc(1, sizeof *opened);
    if (!opened)
        return report_shortage(net, rank, HEM_NO_MEMORY("a connection"));
    opened->net = net;
    opened->rank = rank;
    const ucs_status_t answer = open_endpoint(opened);
    if (answer != UCS_OK) {
        free(opened);
        return report_unreachable(net, rank, answer);
    }
    hem_list_append(&net->links, &opened->node);
    *link = net->peers[rank].link = opened;
    const hem_status status = net->judges_links ? judge(opened) : HEM_OK;
    return status == HEM_OK ? HEM_OK : hem_net_give_up(net, status);
}
