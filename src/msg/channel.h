/* A channel carries all the user's messages between two ranks of a node, as packets in order, cut
   into chunks. It is a shared lane with one long slot a side, which an answer takes back, and a
   ring of bytes each way for what finds no slot. Until both ranks have mapped that, or without room
   for it, the same chunks travel as UCP's active messages (msg/carrier.c). */
#ifndef HEM_MSG_CHANNEL_H
#define HEM_MSG_CHANNEL_H

#include "lane/direct.h"
#include "msg/mailbox.h"

/* Where the data of the incoming packet goes. */
typedef struct {
    char *into;     /* NULL drops it */
    hem_post *post; /* or NULL: it ends with the last byte, and keeps its status */
} hem_sink;

/* How far the packet in hand has come, in one direction. */
typedef struct {
    size_t done, bytes;
    hem_direct direct;
} hem_passed;

enum { HEM_CHANNEL_CELLS = 256 };

typedef struct hem_channel {
    hem_shared_end *writes, *reads; /* the lane, once it is used that way */
    hem_mailbox *mailbox;
    hem_link *link;
    hem_list queue;   /* hem_outgoing */
    hem_list backlog; /* in the mailbox's list, while the queue is not empty */
    bool begun;       /* the first in the queue */
    hem_passed out, in;
    hem_sink sink;
    uint64_t bit; /* this rank's, on the peer's bell */
    char *their_ring, *my_ring;
    uint32_t ring_bytes, hot_ring_bytes, ring_head, slot_used;
    uint32_t last_offset, last_length; /* of a chunk that has come, for hem_predict */
    uint32_t heads[HEM_CHANNEL_CELLS]; /* the ring's, before each chunk on its way */
    struct hem_carrier *carrier;
    /* For the layers above. */
    uint32_t active_messages;      /* that have come */
    hem_list stream;               /* hem_bounce: bytes that have come and not been received */
    struct hem_stream_wait *taker; /* or NULL */
} hem_channel;

/* ---- msg/channel.c --------------------------------------------------------------------------- */

void hem_channel_send(hem_channel *channel, hem_outgoing *outgoing);
/* `what` completes "waits for rank N to ...". */
hem_status hem_channel_send_and_wait(hem_channel *channel, hem_packet packet, const char *what);
/* The fast path beside them: false unless the message has left, in one chunk. */
bool hem_channel_send_eager(hem_channel *channel, uint64_t tag, const void *data, size_t bytes);

/* The fast path for a receive that no other is ahead of, once the lane `reads`. It waits about a
   microsecond, and is false unless the next packet is one chunk, and fits the tag and the bytes.
   Both are then set to the message's. */
bool hem_channel_receive_eager(hem_channel *channel, uint64_t *tag, uint64_t mask, void *data,
                               size_t *bytes);

/* For a wait, between its polls: sends what is queued, and receives from this channel, or with NULL
   from any, while *needed is true. It runs no handler of the user's. */
void hem_channels_advance(hem_mailbox *mailbox, hem_channel *channel, const bool *needed);
/* The same for a wait on handlers: takes a chunk from each channel, and runs them. */
bool hem_channels_handle(hem_mailbox *mailbox);
hem_status hem_channels_attach(hem_mailbox *mailbox);

/* ---- msg/carrier.c --------------------------------------------------------------------------- */

hem_status hem_carriers_attach(hem_mailbox *mailbox);
/* NULL if a fault has been noted. */
HEM_COLD hem_channel *hem_channel_open(hem_mailbox *mailbox, hem_link *link);
/* The worker must be gone. */
void hem_channels_release(hem_mailbox *mailbox);

/* Sends a chunk with so much of the packet's data as fits, and tells how much that was. */
size_t hem_carrier_send(hem_channel *channel, const hem_packet *packet);
bool hem_carrier_is_busy(hem_channel *channel);
/* Gives the next chunk to hem_channel_take, if it has come. */
bool hem_carrier_receive(hem_channel *channel);
void hem_channel_take(hem_channel *channel, const hem_packet *packet, size_t here);

/* ---- Those who take packets ------------------------------------------------------------------ */

/* One that has used all of the data gives no sink. */
hem_sink hem_tag_arrive(hem_channel *channel, const hem_packet *packet);
/* The fast path beside that, for an eager message in one chunk. False if it has no receive. */
bool hem_tag_arrive_whole(hem_mailbox *mailbox, uint64_t tag, const char *chunk, size_t bytes);
/* `here` is how much of the data the first chunk has. */
hem_sink hem_am_arrive(hem_channel *channel, const hem_packet *packet, size_t here);
hem_sink hem_stream_arrive(hem_channel *channel, const hem_packet *packet);

/* For another rank that is near. Callbacks may use it. */
static inline hem_channel *hem_channel_of(hem_mailbox *mailbox, hem_link *link)
{
    return link->channel ? link->channel : hem_channel_open(mailbox, link);
}

/* For a chunk that has come by other ways, or is still in hand. */
static inline void hem_channel_ring_here(const hem_channel *channel)
{
    hem_mailbox *const mailbox = channel->mailbox;
    atomic_fetch_or_explicit(mailbox->bell, hem_bell_bit(&mailbox->net->node, channel->link->rank),
                             memory_order_relaxed);
}

static inline bool hem_has_channel(const hem_link *link)
{
    return link->near && link->rank != link->net->options.rank;
}

/* Opens it if the rank is near. A failure has collapsed the world. */
static inline hem_status hem_channel_need(hem_mailbox *mailbox, hem_link *link)
{
    return !hem_has_channel(link) || hem_channel_of(mailbox, link) ? HEM_OK
                                                                   : hem_net_collapse(link->net);
}

#endif
