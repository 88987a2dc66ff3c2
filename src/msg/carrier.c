/* A channel's beginning. Its chunks go as UCP's active messages, one at a time, and among them goes
   the handshake for its lane. Nobody waits for that, and where it fails the carrier stays. */
#include "msg/channel.h"

#include "progress/fault.h"

#include <unistd.h>

enum { CHUNK_BYTES = 8000, RICH_CHANNELS = 32 };
enum { LEAST_BLOCK = 32 << 10, LEAST_CELLS = 64, BYTES_PER_CELL = 2048 };

/* UCP's header, and the start of a bounce buffer. The front and the data follow. */
typedef struct {
    uint64_t word, bytes;
    uint32_t number; /* UCP promises no order */
    int32_t source;
    uint16_t kind, front_bytes;
    uint32_t here;
} envelope;

/* One side's half of the lane. All zero: it has none. */
typedef struct {
    uint32_t cells, slot_bytes, ring_bytes;
    size_t offset;
    hem_region_key region;
} offer;

typedef struct hem_carrier {
    hem_channel channel;
    hem_bounce *sending; /* or NULL */
    hem_list arrived;    /* hem_bounce */
    uint32_t sent, taken;
    bool switches; /* with the chunk that is being sent */
    offer mine, theirs;
    hem_block *block;
    hem_lane_end *lane;
    hem_outgoing handshake[HEM_PACKET_SWITCH - HEM_PACKET_OFFER + 1];
} carrier;

static hem_bounce *take_chunk(hem_mailbox *mailbox, hem_list *list, const envelope *sealed)
{
    hem_bounce *const bounce =
        hem_bounce_take(mailbox, sizeof *sealed + sealed->front_bytes + sealed->here);
    if (!bounce) {
        hem_net_fail_here(mailbox->net, HEM_NO_MEMORY("a piece of a message"));
        return NULL;
    }
    memcpy(bounce->data, sealed, sizeof *sealed);
    hem_list_append(list, &bounce->node);
    return bounce;
}

size_t hem_carrier_send(hem_channel *channel, const hem_packet *packet)
{
    carrier *const own = channel->carrier;
    const size_t here = HEM_LESSER(packet->bytes, CHUNK_BYTES - packet->front_bytes);
    const envelope sealed = {.word = packet->word,
                             .bytes = packet->bytes,
                             .number = own->sent++,
                             .source = channel->link->net->options.rank,
                             .kind = (uint16_t)packet->kind,
                             .front_bytes = (uint16_t)packet->front_bytes,
                             .here = (uint32_t)here};
    if (!(own->sending = take_chunk(channel->mailbox, &channel->mailbox->stages, &sealed)))
        return 0;
    char *const contents = own->sending->data + sizeof sealed;
    if (packet->front_bytes > 0)
        memcpy(contents, packet->front, packet->front_bytes);
    if (here > 0)
        memcpy(contents + packet->front_bytes, packet->data, here);
    own->switches = packet->kind == HEM_PACKET_SWITCH;
    hem_post_am(&own->sending->post, &channel->link->endpoint, HEM_UCP_AM_CHANNEL,
                own->sending->data, sizeof sealed, contents, packet->front_bytes + here,
                UCP_AM_SEND_FLAG_EAGER);
    return here;
}

bool hem_carrier_is_busy(hem_channel *channel)
{
    carrier *const own = channel->carrier;
    if (!own->sending || own->sending->post.pending)
        return own->sending != NULL;
    hem_bounce_return(channel->mailbox, own->sending);
    own->sending = NULL;
    if (own->switches)
        channel->writes = (hem_shared_end *)own->lane;
    return false;
}

static ucs_status_t on_chunk(void *arg, const void *header, size_t header_bytes, void *data,
                             size_t bytes, const ucp_am_recv_param_t *param)
{
    (void)header_bytes, (void)param;
    hem_mailbox *const mailbox = arg;
    hem_net *const net = mailbox->net;
    envelope sealed;
    memcpy(&sealed, header, sizeof sealed);
    if (net->fault.status != HEM_OK || net->leaving)
        return UCS_OK;
    hem_link *const link = hem_link_find(net, sealed.source);
    hem_channel *const channel = link ? hem_channel_of(mailbox, link) : NULL;
    hem_bounce *const bounce =
        channel ? take_chunk(mailbox, &channel->carrier->arrived, &sealed) : NULL;
    if (bounce && bytes > 0)
        memcpy(bounce->data + sizeof sealed, data, bytes);
    if (bounce)
        hem_channel_ring_here(channel);
    return UCS_OK;
}

static void shake(carrier *own, hem_packet_kind kind)
{
    hem_outgoing *const outgoing = &own->handshake[kind - HEM_PACKET_OFFER];
    outgoing->packet = (hem_packet){.kind = kind,
                                    .data = (const char *)&own->mine,
                                    .bytes = kind == HEM_PACKET_OFFER ? sizeof own->mine : 0};
    hem_channel_send(&own->channel, outgoing);
}

/* A lap of the ring shares the L2 cache with as much of the source or the target. Where that cache
   is small, as on Zen 3, the whole ring is a quarter faster: its lines then wait in the L3. */
static uint32_t hot_part(uint32_t ring_bytes)
{
    enum { LARGE_L2 = 1 << 20, HOT_RING_BYTES = 160 << 10 };
    return sysconf(_SC_LEVEL2_CACHE_SIZE) < LARGE_L2 ? ring_bytes
                                                     : HEM_LESSER(ring_bytes, HOT_RING_BYTES);
}

static size_t ring_offset(const offer *half)
{
    return half->offset + half->cells * sizeof(hem_cell) + half->slot_bytes;
}

/* The first blocks hold more than UCX's queue would, which serves a stencil's 26 neighbours. Later
   ones are as large as a standing lane's. */
static void make_offer(carrier *own)
{
    hem_lanes *const lanes = own->channel.mailbox->lanes;
    const hem_lane_sizes sizes =
        hem_standing_sizes(lanes->channels < RICH_CHANNELS ? 0 : lanes->channels);
    lanes->channels++;
    const uint32_t bytes = HEM_GREATER((sizes.slots + 1) * sizes.shared_chunk, LEAST_BLOCK);
    const uint32_t cells =
        HEM_GREATER(HEM_LESSER(bytes / BYTES_PER_CELL, HEM_CHANNEL_CELLS), LEAST_CELLS);
    const uint32_t room = bytes - cells * (uint32_t)sizeof(hem_cell);
    if ((own->block = hem_shared_prepare(lanes, cells, 1, room)))
        own->mine = (offer){cells, bytes / 4, room - bytes / 4, own->block->offset,
                            own->block->region->key};
    shake(own, HEM_PACKET_OFFER);
}

static void accept_offer(carrier *own)
{
    hem_channel *const channel = &own->channel;
    const offer *const mine = &own->mine, *const theirs = &own->theirs;
    char *const region = own->block && theirs->cells > 0 && !channel->link->net->leaving
                             ? hem_endpoint_map(&channel->link->endpoint, &theirs->region).base
                             : NULL;
    const hem_lane_end base = {.chunk_bytes = HEM_LESSER(mine->slot_bytes, theirs->slot_bytes),
                               .link = channel->link,
                               .lanes = channel->mailbox->lanes};
    if (!region || !(own->lane = hem_shared_open(base, own->block, region, theirs->offset,
                                                 HEM_LESSER(mine->cells, theirs->cells), 1)))
        return;
    channel->my_ring = own->block->region->base + ring_offset(mine);
    channel->their_ring = region + ring_offset(theirs);
    channel->ring_bytes = theirs->ring_bytes;
    channel->hot_ring_bytes = hot_part(theirs->ring_bytes);
    shake(own, HEM_PACKET_MAPPED);
}

static void take(carrier *own, const envelope *sealed)
{
    const char *const contents = (const char *)(sealed + 1);
    if (sealed->kind == HEM_PACKET_OFFER) {
        memcpy(&own->theirs, contents, sizeof own->theirs);
        accept_offer(own);
    } else if (sealed->kind == HEM_PACKET_MAPPED) {
        if (own->lane)
            shake(own, HEM_PACKET_SWITCH);
    } else if (sealed->kind == HEM_PACKET_SWITCH) {
        own->channel.reads = (hem_shared_end *)own->lane;
    } else {
        hem_channel_take(&own->channel,
                         &(hem_packet){(hem_packet_kind)sealed->kind, sealed->front_bytes,
                                       sealed->word, contents, contents + sealed->front_bytes,
                                       sealed->bytes},
                         sealed->here);
    }
}

bool hem_carrier_receive(hem_channel *channel)
{
    carrier *const own = channel->carrier;
    HEM_LIST_EACH (node, &own->arrived) {
        hem_bounce *const bounce = HEM_CONTAINER(node, hem_bounce, node);
        if (((const envelope *)(void *)bounce->data)->number != own->taken)
            continue;
        own->taken++;
        take(own, (void *)bounce->data);
        hem_bounce_return(channel->mailbox, bounce);
        return true;
    }
    return false;
}

hem_channel *hem_channel_open(hem_mailbox *mailbox, hem_link *link)
{
    hem_net *const net = mailbox->net;
    carrier *const own = calloc(1, sizeof *own);
    if (!own) {
        hem_net_fail_here(net, HEM_NO_MEMORY("a channel"));
        return NULL;
    }
    hem_channel *const channel = link->channel = &own->channel;
    *channel = (hem_channel){.mailbox = mailbox,
                             .link = link,
                             .bit = hem_bell_bit(&net->node, net->options.rank),
                             .carrier = own};
    hem_list_init(&channel->queue);
    hem_list_init(&channel->backlog);
    hem_list_init(&channel->stream);
    hem_list_init(&own->arrived);
    net->channels = &mailbox->puller;
    make_offer(own);
    return channel;
}

hem_status hem_carriers_attach(hem_mailbox *mailbox)
{
    return hem_ucx_set_handler(&mailbox->net->ucx, HEM_UCP_AM_CHANNEL, on_chunk, mailbox);
}

void hem_channels_release(hem_mailbox *mailbox)
{
    HEM_LIST_EACH (at, &mailbox->net->links) {
        const hem_channel *const channel = HEM_CONTAINER(at, hem_link, node)->channel;
        if (!channel)
            continue;
        carrier *const own = channel->carrier;
        if (own->lane)
            own->lane->ops->close(own->lane);
        else if (own->block)
            hem_arena_return(&mailbox->lanes->arena, own->block, NULL);
        hem_bounces_free(&own->arrived);
        hem_bounces_free(&own->channel.stream);
        free(own);
    }
}
