/* The lane on UCP's active messages. A chunk lands in the window whenever it comes, so the sender
   needs credit: the count of chunks taken rides on every chunk, or goes back alone as a receipt. */
#include "lane/ucp.h"

#include <string.h>

static ucs_status_t on_chunk(void *arg, const void *header, size_t header_bytes, void *data,
                             size_t bytes, const ucp_am_recv_param_t *param)
{
    (void)header_bytes;
    const hem_lanes *const lanes = arg;
    hem_chunk_header about;
    memcpy(&about, header, sizeof about);
    hem_ucp_end *const lane = lanes->inboxes[about.id % lanes->inbox_capacity];
    /* A receipt may outlive its lane. */
    if (!lane || lane->id != about.id)
        return UCS_OK;
    if ((int16_t)(about.taken - lane->acknowledged) > 0)
        lane->acknowledged = about.taken;
    if (about.signature == HEM_RECEIPT)
        return UCS_OK;
    hem_post *const receive = &lane->receives[about.number % HEM_WINDOW];
    lane->am.arrived[about.number % HEM_WINDOW] = true;
    receive->tag = about.signature;
    hem_post_am_data(receive, &lanes->net->ucx, hem_ucp_incoming(lane, about.number), data, bytes,
                     param);
    return UCS_OK;
}

hem_status hem_lanes_attach(hem_lanes *lanes)
{
    return hem_ucx_set_handler(&lanes->net->ucx, HEM_UCP_AM_LANE, on_chunk, lanes);
}

static void send_chunk(hem_ucp_end *lane, hem_post *post, hem_chunk_header *header,
                       const char *data, size_t bytes, uint64_t signature)
{
    lane->am.reported = (uint16_t)lane->taken;
    *header = (hem_chunk_header){.signature = signature,
                                 .id = lane->their_id,
                                 .number = (uint16_t)lane->sent,
                                 .taken = lane->am.reported};
    hem_post_am(post, &lane->end.link->endpoint, HEM_UCP_AM_LANE, header, sizeof *header, data,
                bytes, 0);
}

static bool owes_receipt(const hem_ucp_end *lane)
{
    return (uint16_t)(lane->taken - lane->am.reported) >= HEM_WINDOW / 2;
}

static void send_receipt_if_owed(hem_ucp_end *lane)
{
    if (owes_receipt(lane) && !lane->am.receipt_post.pending)
        send_chunk(lane, &lane->am.receipt_post, &lane->am.receipt, NULL, 0, HEM_RECEIPT);
}

static char *claim(hem_lane_end *end, size_t bytes)
{
    const hem_ucp_end *const lane = (hem_ucp_end *)end;
    return (uint16_t)(lane->sent - lane->acknowledged) < HEM_WINDOW ? hem_ucp_claim(end, bytes)
                                                                    : NULL;
}

static void post(hem_lane_end *end, const char *data, size_t bytes, uint64_t signature)
{
    hem_ucp_end *const lane = (hem_ucp_end *)end;
    const size_t turn = lane->sent % HEM_WINDOW;
    send_chunk(lane, &lane->sends[turn], &lane->am.headers[turn], data, bytes, signature);
    lane->sent++;
}

static bool drained(hem_lane_end *end)
{
    hem_ucp_end *const lane = (hem_ucp_end *)end;
    send_receipt_if_owed(lane);
    return !lane->am.receipt_post.pending && hem_ucp_drained(end);
}

static const char *peek(hem_lane_end *end, size_t bytes, uint64_t *signature)
{
    (void)bytes;
    hem_ucp_end *const lane = (hem_ucp_end *)end;
    const size_t turn = lane->taken % HEM_WINDOW;
    send_receipt_if_owed(lane);
    if (!lane->am.arrived[turn] || lane->receives[turn].pending ||
        lane->receives[turn].status != UCS_OK)
        return NULL;
    *signature = lane->receives[turn].tag;
    return hem_ucp_incoming(lane, turn);
}

static void release(hem_lane_end *end)
{
    hem_ucp_end *const lane = (hem_ucp_end *)end;
    lane->am.arrived[lane->taken++ % HEM_WINDOW] = false;
    send_receipt_if_owed(lane);
}

const hem_lane_ops hem_am_ops = {.claim = claim,
                                 .post = post,
                                 .drained = drained,
                                 .expect = hem_lane_expect_nothing,
                                 .peek = peek,
                                 .release = release,
                                 .close = hem_ucp_close};
