/* Endpoints, which open on first use. */
#include "net/net.h"

#include "net/credit.h"
#include "net/fault.h"
#include "net/liveness.h"
#include "net/path.h"
#include "net/worker.h"

#include <errno.h>
#include <string.h>

/* Without them UCX would report the peer as gone. */
enum { DESCRIPTORS_FOR_A_LINK = 8 };

static void on_endpoint_error(void *arg, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    const hem_link *const link = arg;
    hem_net_suspect(link->net, link->rank, status);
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

/* UCX has one status for a peer that no transport leads to, and for one that has closed its port.
 */
static hem_status report_unreachable(hem_net *net, int rank, ucs_status_t answer,
                                     const char *complaint)
{
    if (strstr(complaint, strerror(ECONNREFUSED)) || strstr(complaint, strerror(ECONNRESET)))
        answer = UCS_ERR_REJECTED;
    if (answer == UCS_ERR_UNREACHABLE && hem_liveness_of(&net->peers[rank]) != HEM_DEAD)
        hem_net_fail(net, HEM_ERR_TRANSPORT,
                     "no transport leads from rank %d to rank %d: compare UCX_TLS and "
                     "UCX_NET_DEVICES with what ucx_dev_query lists on both hosts (UCX says: %s)",
                     net->options.rank, rank, *complaint ? complaint : ucs_status_string(answer));
    else
        hem_net_suspect(net, rank, answer);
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
    hem_credit_open(opened);
    char complaint[HEM_COMPLAINT_BYTES] = "";
    hem_keep_ucx_error(complaint);
    const ucs_status_t answer = open_endpoint(opened);
    hem_keep_ucx_error(NULL);
    if (answer != UCS_OK) {
        free(opened);
        return report_unreachable(net, rank, answer, complaint);
    }
    hem_list_append(&net->links, &opened->node);
    *link = net->peers[rank].link = opened;
    const hem_status status = net->judges_links ? judge(opened) : HEM_OK;
    return status == HEM_OK ? HEM_OK : hem_net_give_up(net, status);
}

/* As in a handler, a collapse has to wait. */
hem_link *hem_link_in_callback(hem_net *net, int rank)
{
    const bool in_handler = net->in_handler;
    hem_link *link;
    net->in_handler = true;
    const hem_status status = hem_link_to(net, rank, &link);
    net->in_handler = in_handler;
    return status == HEM_OK ? link : NULL;
}
