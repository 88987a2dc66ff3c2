/* Opening an endpoint, and what UCX has chosen for it. */
#include "ucx/ucx.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* UCX 1.13 calls any end of a socket a timeout. Where no timeout was asked for and no adapter can
   have had one, that is nearly always a reset. */
ucs_status_t hem_ucx_true_symptom(const hem_ucx *ucx, ucs_status_t symptom)
{
    return symptom == UCS_ERR_ENDPOINT_TIMEOUT && hem_ucx_predates(14) &&
                   ucx->options->peer_timeout <= 0 && !hem_has_rdma()
               ? UCS_ERR_CONNECTION_RESET
               : symptom;
}

static void on_error(void *arg, ucp_ep_h ep, ucs_status_t status)
{
    (void)ep;
    const hem_endpoint *const endpoint = arg;
    endpoint->ucx->on_failure(endpoint->ucx, endpoint->rank, status);
}

ucs_status_t hem_endpoint_open(hem_endpoint *endpoint, const void *address,
                               char complaint[HEM_COMPLAINT_BYTES])
{
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                              .address = address,
                              .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                              .err_handler = {.cb = on_error, .arg = endpoint}};
    /* A rank cannot lose itself, and asking would rule out UCX's self transport. */
    if (endpoint->rank != endpoint->ucx->options->rank)
        params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    hem_keep_ucx_error(complaint);
    const ucs_status_t answer = ucp_ep_create(endpoint->ucx->worker, &params, &endpoint->ep);
    hem_keep_ucx_error(NULL);
    /* UCX has one status for a peer that no transport leads to, and one whose port is closed. */
    const bool refused =
        strstr(complaint, strerror(ECONNREFUSED)) || strstr(complaint, strerror(ECONNRESET));
    return answer != UCS_OK && refused ? UCS_ERR_REJECTED : answer;
}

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

/* UCX 1.13 has no query for this, and every version prints it. */
hem_status hem_endpoint_describe(const hem_endpoint *endpoint, hem_path *path)
{
    char *text = NULL;
    size_t length;
    FILE *const file = open_memstream(&text, &length);
    if (file)
        ucp_ep_print_info(endpoint->ep, file);
    if (!file || fclose(file) != 0 || !text)
        return HEM_NO_MEMORY("the description of a connection");
    *path = (hem_path){path->struct_size, HEM_LANE_AUTO, "unknown",     "unknown",
                       "unknown",         "unknown",     HEM_GPU_UNUSED};
    find_role(text, " am ", path->transport, path->device);
    if (!find_role(text, " rma_bw#0 ", path->long_transport, path->long_device))
        find_role(text, " am ", path->long_transport, path->long_device);
    free(text);
    return HEM_OK;
}
