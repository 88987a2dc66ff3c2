#include "bare.h"

#include <stdlib.h>
#include <ucp/api/ucp.h>

static ucp_context_h context;
static ucp_worker_h worker;
static ucp_ep_h endpoint;
static operands *current;
static char landing[32 << 20];
static bool arrived, fetches;
static void *fetch;
static const ucp_request_param_t plain;

static void need(ucs_status_t status)
{
    if (status != UCS_OK)
        abort();
}

static void finish(ucs_status_ptr_t request)
{
    if (!UCS_PTR_IS_PTR(request)) {
        need(UCS_PTR_RAW_STATUS(request));
        return;
    }
    while (ucp_request_check_status(request) == UCS_INPROGRESS)
        ucp_worker_progress(worker);
    ucp_request_free(request);
}

static ucs_status_t on_message(void *arg, const void *header, size_t header_bytes, void *data,
                               size_t bytes, const ucp_am_recv_param_t *param)
{
    (void)arg, (void)header, (void)header_bytes;
    fetches = param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV;
    if (fetches)
        fetch = ucp_am_recv_data_nbx(worker, data, landing, bytes, &plain);
    else
        bench_consume(current, data);
    arrived = true;
    return UCS_OK;
}

void bare_open(operands *work)
{
    current = work;
    if (context)
        return;
    need(ucp_init(&(ucp_params_t){.field_mask = UCP_PARAM_FIELD_FEATURES,
                                  .features = UCP_FEATURE_TAG | UCP_FEATURE_AM},
                  NULL, &context));
    need(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker));
    need(ucp_worker_set_am_recv_handler(
        worker, &(ucp_am_handler_param_t){.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                        UCP_AM_HANDLER_PARAM_FIELD_CB,
                                          .cb = on_message}));
    ucp_address_t *mine;
    size_t bytes;
    static char theirs[1 << 16];
    need(ucp_worker_get_address(worker, &mine, &bytes));
    MPI_Sendrecv(mine, (int)bytes, MPI_BYTE, !work->rank, 1, theirs, sizeof theirs, MPI_BYTE,
                 !work->rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    ucp_worker_release_address(worker, mine);
    need(ucp_ep_create(worker,
                       &(ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                          .address = (void *)theirs},
                       &endpoint));
}

void bare_close(void)
{
    if (!context)
        return;
    MPI_Barrier(MPI_COMM_WORLD);
    ucp_worker_destroy(worker);
    ucp_cleanup(context);
}

void bare_by_tag(void *state)
{
    const operands *const work = state;
    const size_t bytes = work->count * sizeof(double);
    if (work->rank == 0)
        finish(ucp_tag_send_nbx(endpoint, work->send, bytes, 0, &plain));
    finish(ucp_tag_recv_nbx(worker, work->recv, bytes, 0, UINT64_MAX, &plain));
    if (work->rank == 1)
        finish(ucp_tag_send_nbx(endpoint, work->send, bytes, 0, &plain));
}

void bare_by_am(void *state)
{
    const operands *const work = state;
    const size_t bytes = work->count * sizeof(double);
    if (work->rank == 0)
        finish(ucp_am_send_nbx(endpoint, 0, NULL, 0, work->send, bytes, &plain));
    while (!arrived)
        ucp_worker_progress(worker);
    if (fetches) {
        finish(fetch);
        bench_consume(current, landing);
    }
    arrived = false;
    if (work->rank == 1)
        finish(ucp_am_send_nbx(endpoint, 0, NULL, 0, work->send, bytes, &plain));
}
