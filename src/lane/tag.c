/* The lane on UCP's tagged messages. A tag holds the class, the receiving end's id and the
   signature. Receives name all of it, since UCX hashes only receives with a full mask, and searches
   the rest for every message. So a chunk with another signature stays unexpected, and a receiver
   that waits looks for one. */
#include "lane/ucp.h"

/* UCX keeps whatever is sent eagerly until it is received, so the receiver sends a receipt for
   every stretch of chunks that it has taken, and the sender keeps within a few stretches of it. */
enum { SHORT_BYTES = 2048, STRETCH_BYTES = 1 << 20, MOST_STRETCHES = 9 };
enum { PEEKS_PER_PROBE = 16 };
static const uint64_t SIGNATURE_MASK = ((uint64_t)1 << HEM_SIGNATURE_BITS) - 1;

/* Each chunk's signature is offset by its number, so that a later one cannot stand in for it. */
static const uint64_t NUMBER_STEP = 0x9e3779b97f5;

static uint64_t tag_of(uint32_t id, uint64_t number, uint64_t signature)
{
    return (uint64_t)HEM_TAG_LANE << HEM_TAG_CLASS_SHIFT | (uint64_t)id << HEM_SIGNATURE_BITS |
           ((signature + number * NUMBER_STEP) & SIGNATURE_MASK);
}

/* Both ends count the same chunks, so they agree on where a stretch ends. */
static bool ends_stretch(size_t *in_stretch, size_t bytes)
{
    *in_stretch += HEM_GREATER(bytes, SHORT_BYTES);
    if (*in_stretch < STRETCH_BYTES)
        return false;
    *in_stretch = 0;
    return true;
}

static char *claim(hem_lane_end *end, size_t bytes)
{
    const hem_ucp_end *const lane = (hem_ucp_end *)end;
    return (uint16_t)(lane->tag.stretches_sent - lane->acknowledged) < MOST_STRETCHES
               ? hem_ucp_claim(end, bytes)
               : NULL;
}

static void post(hem_lane_end *end, const char *data, size_t bytes, uint64_t signature)
{
    hem_ucp_end *const lane = (hem_ucp_end *)end;
    const uint64_t tag = tag_of(lane->their_id, lane->sent, signature);
    hem_post *const send = &lane->sends[lane->sent++ % HEM_WINDOW];
    lane->tag.stretches_sent += ends_stretch(&lane->tag.bytes_sent, bytes);
    if (lane->tag.on_gpu)
        hem_post_gpu_send(send, &end->link->endpoint, data, bytes, tag);
    else if (bytes > SHORT_BYTES || !hem_send_at_once(&end->link->endpoint, data, bytes, tag))
        hem_post_send(send, &end->link->endpoint, data, bytes, tag);
}

static char *landing(const hem_ucp_end *lane, uint64_t number)
{
    return lane->tag.transfer.place ? lane->tag.transfer.place + (number - lane->tag.first) *
                                                                     lane->tag.transfer.chunk_bytes
                                    : hem_ucp_incoming(lane, number);
}

static void post_receives(hem_ucp_end *lane)
{
    const size_t chunk_bytes = lane->tag.transfer.chunk_bytes;
    while (lane->tag.posted < HEM_LESSER(lane->tag.end, lane->taken + HEM_WINDOW)) {
        const uint64_t number = lane->tag.posted++;
        const size_t left = lane->tag.transfer.bytes - (number - lane->tag.first) * chunk_bytes;
        hem_post_receive_tag(&lane->receives[number % HEM_WINDOW], &lane->end.lanes->net->ucx,
                             landing(lane, number), HEM_LESSER(left, chunk_bytes),
                             tag_of(lane->id, number, lane->tag.transfer.signature),
                             lane->tag.on_gpu);
    }
}

static void expect(hem_lane_end *end, const hem_expected *transfer)
{
    hem_ucp_end *const lane = (hem_ucp_end *)end;
    lane->tag.transfer = *transfer;
    lane->tag.first = lane->taken;
    lane->tag.end = lane->taken + hem_chunk_count(transfer->bytes, transfer->chunk_bytes);
    post_receives(lane);
}

/* A probe passes all unexpected messages, so it is for a long wait in which something has come. */
static bool is_time_to_probe(hem_ucp_end *lane)
{
    const unsigned events = lane->end.lanes->net->watch.events;
    lane->tag.vain_peeks += lane->tag.vain_peeks < PEEKS_PER_PROBE;
    if (lane->tag.vain_peeks < PEEKS_PER_PROBE || events == lane->tag.events_probed)
        return false;
    lane->tag.vain_peeks = 0;
    lane->tag.events_probed = events;
    return true;
}

/* Chunks match in order. So if one is unexpected while the next to be taken has no match, which
   canceling its receive shows, it is that very chunk. */
HEM_COLD static bool find_mismatch(const hem_ucp_end *lane, hem_post *receive, uint64_t *signature)
{
    const hem_net *const net = lane->end.lanes->net;
    ucp_tag_recv_info_t info;
    if (net->fault.status != HEM_OK ||
        !ucp_tag_probe_nb(net->ucx.worker, tag_of(lane->id, 0, 0), ~SIGNATURE_MASK, 0, &info))
        return false;
    hem_post_cancel(receive);
    *signature = (info.sender_tag - lane->taken * NUMBER_STEP) & SIGNATURE_MASK;
    return !receive->pending && receive->status == UCS_ERR_CANCELED;
}

static const char *peek(hem_lane_end *end, size_t bytes, uint64_t *signature)
{
    (void)bytes;
    hem_ucp_end *const lane = (hem_ucp_end *)end;
    hem_post *const receive = &lane->receives[lane->taken % HEM_WINDOW];
    if (!receive->pending && hem_is_matched(receive->status))
        *signature = lane->tag.transfer.signature;
    else if ((receive->pending && !is_time_to_probe(lane)) ||
             !find_mismatch(lane, receive, signature))
        return NULL;
    return landing(lane, lane->taken);
}

static void release(hem_lane_end *end)
{
    hem_ucp_end *const lane = (hem_ucp_end *)end;
    /* The next chunk may be here already, with no event to come. */
    lane->tag.vain_peeks = 0;
    lane->tag.events_probed = end->lanes->net->watch.events - 1;
    if (ends_stretch(&lane->tag.bytes_taken, lane->receives[lane->taken++ % HEM_WINDOW].bytes)) {
        const hem_chunk_header receipt = {
            .signature = HEM_RECEIPT, .id = lane->their_id, .taken = ++lane->tag.stretches_taken};
        hem_am_and_forget(&end->link->endpoint, HEM_UCP_AM_LANE, &receipt, sizeof receipt);
    }
    post_receives(lane);
}

const hem_lane_ops hem_tag_ops = {.claim = claim,
                                  .post = post,
                                  .drained = hem_ucp_drained,
                                  .expect = expect,
                                  .peek = peek,
                                  .release = release,
                                  .close = hem_ucp_close};
