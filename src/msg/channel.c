#include "msg/channel.h"

#include "base/clock.h"
#include "progress/watch.h"

/* A receiver can begin only once the first chunk is whole, so a packet goes in several. A long one
   keeps to the start of the slot and the ring, which then stay in the caches. */
enum { EAGER_CHUNK = 16 << 10, LONG_CHUNK = 32 << 10 };
enum { HOT_SLOT_BYTES = 64 << 10 };
enum { POLLS_PER_SWEEP = 1024, MOST_CHUNKS_AT_ONCE = 512, FETCH_BYTES = 1024, BRIEF_LOOKS = 32 };

/* The data of a cell. */
typedef struct {
    uint64_t word;
    union {
        char contents[HEM_CELL_BYTES - sizeof(uint64_t)];
        struct {
            size_t bytes;  /* of the whole packet's data */
            size_t offset; /* of the contents */
        };
    };
} head;

/* Where a chunk's contents lie. A slot passes to the reader with its last chunk. */
typedef enum { IN_CELL, IN_RING, IN_SLOT, LAST_IN_SLOT, NOWHERE } place;

/* A label has the length of the chunk's data, that of its front, its kind and its place. */
enum { FRONT_SHIFT = 32, KIND_SHIFT = 40, PLACE_SHIFT = 48, PLACE_MASK = 3 };
/* A length by which the lane knows that a slot passes. */
enum { PASSES = HEM_CELL_BYTES + 1 };

static inline place place_of(uint64_t label)
{
    return (place)(label >> PLACE_SHIFT & PLACE_MASK);
}

/* ---- Sending --------------------------------------------------------------------------------- */

/* Neither access orders anything, and no fence keeps the load behind the chunk's store: see sweep.
 */
static inline void ring_bell(const hem_channel *channel)
{
    _Atomic uint64_t *const bell = &channel->link->local->bell;
    if (atomic_load_explicit(bell, memory_order_relaxed) & channel->bit)
        return;
    atomic_fetch_or_explicit(bell, channel->bit, memory_order_relaxed);
    /* A peer that the chunk has woken may have found no bit. */
    hem_link_notify(channel->link);
}

/* The ring begins anew whenever it is known to be empty. Its head never meets its tail from behind.
   The peer publishes every chunk that it takes, so `acknowledged` never goes back. */
static bool take_from_ring(hem_channel *channel, size_t bytes, bool keeps_hot, size_t *offset)
{
    const hem_shared_end *const lane = channel->writes;
    const size_t tail = channel->heads[lane->acknowledged & lane->cell_mask];
    const size_t end = keeps_hot ? channel->hot_ring_bytes : channel->ring_bytes;
    const size_t next = channel->ring_head;
    if (lane->acknowledged == lane->sent)
        *offset = channel->heads[lane->sent & lane->cell_mask] = 0;
    else if (next + bytes < (next < tail ? tail : end))
        *offset = next;
    else if (next >= tail && bytes < tail)
        *offset = 0;
    else
        return false;
    channel->ring_head = (uint32_t)(*offset + bytes);
    return true;
}

/* The ring's lines are the reader's. Taking later ones now saves the chunks there a trip. */
static void look_ahead(const hem_channel *channel, size_t offset, size_t bytes)
{
    const size_t first = offset + HEM_GREATER(bytes, FETCH_BYTES);
    if (bytes < HEM_LONG_COPY && first + bytes <= channel->ring_bytes)
        for (size_t at = first; at < first + bytes; at += HEM_LINE)
            hem_prefetch_for_writing(channel->their_ring + at);
}

/* A slot that has just been read is the quickest to write, and chunks that follow one another keep
   the processors' prefetchers going. `more` is the most that the packet's next chunk may have. With
   `keeps_hot` it uses only the start of either. */
static inline place find_room(hem_channel *channel, size_t length, size_t more, bool keeps_hot,
                              size_t *offset)
{
    hem_shared_end *const lane = channel->writes;
    const size_t bytes = hem_round_up(length, HEM_LINE);
    if (channel->slot_used == 0 && lane->held == 0)
        return take_from_ring(channel, bytes, keeps_hot, offset) ||
                       (hem_shared_refresh(lane, 0) &&
                        take_from_ring(channel, bytes, keeps_hot, offset))
                   ? IN_RING
                   : NOWHERE;
    if ((*offset = channel->slot_used) == 0)
        hem_shared_room(lane, PASSES);
    const size_t end = HEM_LESSER(lane->end.chunk_bytes, keeps_hot ? HOT_SLOT_BYTES : SIZE_MAX);
    const bool is_last = more == 0 || *offset + bytes + more > end;
    channel->slot_used = is_last ? 0 : (uint32_t)(*offset + bytes);
    return is_last ? LAST_IN_SLOT : IN_SLOT;
}

/* Sends the packet's word, its front and so many bytes, unless the lane is full. */
__attribute__((always_inline)) static inline bool
write_chunk(hem_channel *channel, const hem_packet *packet, size_t here, bool keeps_hot)
{
    hem_shared_end *const lane = channel->writes;
    if (!hem_shared_has_room(lane, 0) && !hem_shared_refresh(lane, 0))
        return false;
    channel->heads[lane->sent & lane->cell_mask] = channel->ring_head;
    head *const cell = (void *)hem_shared_room(lane, 0);
    const size_t length = packet->front_bytes + here, left = packet->bytes - here;
    /* A slot that has been begun must pass, so even the shortest last chunk goes there. */
    const bool fits_cell = length <= sizeof cell->contents && left == 0 && channel->slot_used == 0;
    size_t offset = 0;
    place where = fits_cell ? IN_CELL : IN_RING;
    if (!fits_cell && length > 0)
        where =
            find_room(channel, length, here > 0 ? HEM_LESSER(left, length) : 0, keeps_hot, &offset);
    if (where == NOWHERE)
        return false;
    char *const room = where == IN_CELL   ? cell->contents
                       : where == IN_RING ? channel->their_ring + offset
                                          : lane->slots[lane->writing] + offset;
    if (packet->front_bytes > 0)
        hem_copy(room, packet->front, packet->front_bytes);
    if (here >= HEM_LONG_COPY && where == IN_RING)
        hem_copy_to_peer(&lane->stores, room + packet->front_bytes, packet->data, here);
    else if (here > 0)
        hem_copy(room + packet->front_bytes, packet->data, here);
    cell->word = packet->word;
    if (where != IN_CELL) {
        cell->bytes = packet->bytes;
        cell->offset = offset;
    }
    hem_shared_post(&lane->end, 0,
                    here | (uint64_t)packet->front_bytes << FRONT_SHIFT |
                        (uint64_t)packet->kind << KIND_SHIFT | (uint64_t)where << PLACE_SHIFT);
    ring_bell(channel);
    if (where == IN_RING)
        look_ahead(channel, offset, length);
    return true;
}

/* The most of the front and the data. A handler reads a message of one chunk where it lies, which
   saves more than a pipeline would. */
static inline size_t chunk_of(const hem_shared_end *lane, const hem_packet *packet)
{
    const size_t length = packet->front_bytes + packet->bytes, slot = lane->end.chunk_bytes;
    return HEM_LESSER(slot, packet->kind == HEM_PACKET_ACTIVE && length <= slot ? slot
                            : length <= HEM_LONGEST_EAGER                       ? EAGER_CHUNK
                                                                                : LONG_CHUNK);
}

__attribute__((always_inline)) static inline bool send_at_once(hem_channel *channel,
                                                               const hem_packet *packet)
{
    return channel->writes && hem_list_empty(&channel->queue) &&
           packet->front_bytes + packet->bytes <= chunk_of(channel->writes, packet) &&
           write_chunk(channel, packet, packet->bytes, false);
}

bool hem_channel_send_eager(hem_channel *channel, uint64_t tag, const void *data, size_t bytes)
{
    return send_at_once(
        channel,
        &(hem_packet){.kind = HEM_PACKET_EAGER, .word = tag, .data = data, .bytes = bytes});
}

static bool note_flow(const hem_channel *channel, size_t bytes)
{
    if (bytes > HEM_LONG_TRANSFER)
        hem_link_note_flow(channel->link, hem_now());
    return true;
}

static bool lend(hem_channel *channel, const hem_packet *packet)
{
    const hem_motion motion =
        hem_direct_send(channel->writes, &channel->out.direct, packet->data, packet->bytes, 0);
    ring_bell(channel);
    if (motion == HEM_READY)
        channel->out.done = packet->bytes;
    return motion != HEM_STILL;
}

/* A long packet begins with no data, so that all of that can be lent. */
static bool send_chunk(hem_channel *channel, const hem_packet *whole)
{
    hem_passed *const out = &channel->out;
    const bool is_long = whole->bytes > HEM_LONGEST_EAGER;
    const hem_packet rest = channel->begun ? (hem_packet){.kind = HEM_PACKET_MORE,
                                                          .data = whole->data + out->done,
                                                          .bytes = whole->bytes - out->done}
                                           : *whole;
    size_t here = 0;
    if (!channel->writes) {
        here = hem_carrier_send(channel, &rest);
    } else if (is_long && channel->begun && !out->direct.declined) {
        return lend(channel, whole);
    } else {
        if (!is_long || channel->begun)
            here = HEM_LESSER(rest.bytes, chunk_of(channel->writes, whole) - rest.front_bytes);
        /* Packets that wait behind it need all the room. */
        if (!write_chunk(channel, &rest, here,
                         is_long && channel->queue.next == channel->queue.previous))
            return false;
    }
    channel->begun = true;
    out->done += here;
    return true;
}

/* One chunk of the first packet in the queue. */
static bool push(hem_channel *channel)
{
    hem_outgoing *const first = HEM_CONTAINER(channel->queue.next, hem_outgoing, node);
    const size_t bytes = first->packet.bytes;
    const bool was_whole = channel->begun && channel->out.done == bytes;
    if (channel->link->net->fault.status != HEM_OK ||
        (!channel->writes && hem_carrier_is_busy(channel)) ||
        (!was_whole && !send_chunk(channel, &first->packet)))
        return false;
    if (channel->out.done < bytes ||
        (first->post && !channel->writes && hem_carrier_is_busy(channel)))
        return note_flow(channel, bytes);
    channel->begun = false;
    channel->out = (hem_passed){0};
    hem_list_remove(&first->node);
    if (first->post)
        first->post->pending = false;
    if (hem_list_empty(&channel->queue))
        hem_list_remove(&channel->backlog);
    return true;
}

static bool push_backlog(hem_mailbox *mailbox)
{
    bool moved = false;
    HEM_LIST_EACH (node, &mailbox->backlog)
        moved |= push(HEM_CONTAINER(node, hem_channel, backlog));
    return moved;
}

/* A long packet is left to the wait, which can then receive in its gaps. */
void hem_channel_send(hem_channel *channel, hem_outgoing *outgoing)
{
    hem_mailbox *const mailbox = channel->mailbox;
    hem_list_append(&channel->queue, &outgoing->node);
    if (channel->queue.next != &outgoing->node)
        return;
    while (outgoing->packet.bytes <= HEM_LONGEST_EAGER && push(channel))
        if (hem_list_empty(&channel->queue))
            return;
    hem_list_append(&mailbox->backlog, &channel->backlog);
    hem_hook_add(mailbox->net, &mailbox->pusher);
}

hem_status hem_channel_send_and_wait(hem_channel *channel, hem_packet packet, const char *what)
{
    if (send_at_once(channel, &packet))
        return HEM_OK;
    hem_post post;
    hem_outgoing outgoing = {.packet = packet, .post = &post};
    hem_post_begin(&post, &channel->link->net->ucx, channel->link->rank);
    hem_channel_send(channel, &outgoing);
    return hem_post_await(&post, what);
}

/* ---- Receiving ------------------------------------------------------------------------------- */

static inline void end_if_whole(hem_channel *channel)
{
    if (channel->in.done == channel->in.bytes && channel->sink.post)
        channel->sink.post->pending = false;
}

__attribute__((always_inline)) static inline void take(hem_channel *channel,
                                                       const hem_packet *packet, size_t here)
{
    hem_passed *const in = &channel->in;
    if (packet->kind != HEM_PACKET_MORE) {
        channel->sink = packet->kind <= HEM_PACKET_BODY     ? hem_tag_arrive(channel, packet)
                        : packet->kind == HEM_PACKET_ACTIVE ? hem_am_arrive(channel, packet, here)
                                                            : hem_stream_arrive(channel, packet);
        in->done = 0;
        in->bytes = packet->bytes;
    } else {
        note_flow(channel, in->bytes);
    }
    if (channel->sink.into && here > 0)
        hem_copy_in(channel->sink.into + in->done, packet->data, here);
    in->done += here;
    end_if_whole(channel);
}

void hem_channel_take(hem_channel *channel, const hem_packet *packet, size_t here)
{
    take(channel, packet, here);
}

/* The writer need not ring again, so this side does it. */
static bool borrow(hem_channel *channel)
{
    hem_passed *const in = &channel->in;
    const hem_motion motion =
        hem_direct_receive(channel->reads, &in->direct, channel->sink.into, in->bytes);
    hem_channel_ring_here(channel);
    if (motion == HEM_READY)
        in->done = in->bytes;
    if (motion == HEM_READY || in->direct.declined)
        in->direct = (hem_direct){0};
    end_if_whole(channel);
    return motion != HEM_STILL && note_flow(channel, in->bytes);
}

static inline const head *next_cell(const hem_shared_end *lane)
{
    return (const void *)hem_shared_cell(lane, lane->mine, lane->taken)->data;
}

/* The lane's release must follow. */
static inline const char *open_chunk(hem_channel *channel, uint64_t label)
{
    hem_shared_end *const lane = channel->reads;
    const head *const cell = next_cell(lane);
    const place where = place_of(label);
    if (where == LAST_IN_SLOT && channel->last_length <= FETCH_BYTES)
        hem_shared_expect_answer(lane);
    const char *const passing =
        hem_shared_chunk(lane, where == LAST_IN_SLOT ? PASSES : 0, &(uint64_t){0});
    if (where == IN_CELL)
        return cell->contents;
    const char *const base = where == LAST_IN_SLOT ? passing
                             : where == IN_SLOT    ? lane->slots[hem_shared_slot(lane, label)]
                                                   : channel->my_ring;
    return base + hem_predict(&channel->last_offset, (uint32_t)cell->offset);
}

static inline size_t whole_bytes(const head *cell, uint64_t label)
{
    return place_of(label) == IN_CELL ? (uint32_t)label : cell->bytes;
}

static inline hem_packet_kind kind_of(uint64_t label)
{
    return (hem_packet_kind)(uint8_t)(label >> KIND_SHIFT);
}

bool hem_channel_receive_eager(hem_channel *channel, uint64_t *tag, uint64_t mask, void *data,
                               size_t *bytes)
{
    hem_shared_end *const lane = channel->reads;
    for (unsigned looks = channel->link->net->pace.spins > 0 ? BRIEF_LOOKS : 0;
         !hem_shared_has_chunk(lane); looks--) {
        if (looks == 0)
            return false;
        hem_pause();
    }
    const uint64_t label = hem_shared_label(lane);
    const head *const cell = next_cell(lane);
    const size_t here = hem_predict(&channel->last_length, (uint32_t)label);
    if (kind_of(label) != HEM_PACKET_EAGER || ((cell->word ^ *tag) & mask) || here > *bytes ||
        here != whole_bytes(cell, label))
        return false;
    *tag = cell->word;
    *bytes = here;
    const char *const contents = open_chunk(channel, label);
    if (here > 0)
        hem_copy_in(data, contents, here);
    hem_shared_release(&lane->end);
    return true;
}

__attribute__((noinline)) static void take_from_lane(hem_channel *channel, const head *cell,
                                                     uint64_t label, const char *contents)
{
    const size_t here = channel->last_length;
    const uint8_t front_bytes = (uint8_t)(label >> FRONT_SHIFT);
    /* They travel while the packet is looked at. */
    __builtin_prefetch(contents);
    hem_prefetch_rest(contents, HEM_LESSER(here, FETCH_BYTES));
    take(channel,
         &(hem_packet){.kind = kind_of(label),
                       .front_bytes = front_bytes,
                       .word = cell->word,
                       .front = contents,
                       .data = contents + front_bytes,
                       .bytes = whole_bytes(cell, label)},
         here);
}

/* One chunk; or a run of short messages, for as long as they find receives. */
static bool read_chunks(hem_channel *channel)
{
    hem_shared_end *const lane = channel->reads;
    hem_mailbox *const mailbox = channel->mailbox;
    for (bool runs = true; runs;) {
        const uint64_t label = hem_shared_label(lane);
        if (label & HEM_LABEL_LOAN)
            return borrow(channel);
        const head *const cell = next_cell(lane);
        const size_t here = hem_predict(&channel->last_length, (uint32_t)label);
        const char *const contents = open_chunk(channel, label);
        runs = kind_of(label) == HEM_PACKET_EAGER && here == whole_bytes(cell, label) &&
               hem_tag_arrive_whole(mailbox, cell->word, contents, here);
        if (!runs)
            take_from_lane(channel, cell, label, contents);
        hem_shared_release(&lane->end);
        runs =
            runs && here <= FETCH_BYTES && mailbox->matcher.here > 0 && hem_shared_has_chunk(lane);
    }
    return true;
}

static inline bool pull(hem_channel *channel)
{
    if (!channel->reads)
        return hem_carrier_receive(channel);
    return hem_shared_has_chunk(channel->reads) && read_chunks(channel);
}

/* A chunk from each rank whose bit is up, beginning after the last that had one. */
static bool pull_rung(hem_mailbox *mailbox, const bool *needed)
{
    const hem_net *const net = mailbox->net;
    const unsigned turn = mailbox->turn % HEM_BELL_BITS;
    const uint64_t rung =
        atomic_load_explicit(mailbox->bell, memory_order_relaxed) | mailbox->swept;
    bool moved = false;
    for (uint64_t left = rung >> turn | rung << (-turn % HEM_BELL_BITS); left && *needed;
         left &= left - 1) {
        const unsigned bit = ((unsigned)__builtin_ctzll(left) + turn) % HEM_BELL_BITS;
        for (int local = (int)bit; local < net->node.segment->local_size; local += HEM_BELL_BITS) {
            const hem_link *const link = net->peers[net->node.locals[local].rank].link;
            if (link && link->channel && net->fault.status == HEM_OK && pull(link->channel)) {
                mailbox->turn = bit + 1;
                moved = true;
            }
        }
    }
    return moved;
}

void hem_channels_advance(hem_mailbox *mailbox, hem_channel *channel, const bool *needed)
{
    for (int left = MOST_CHUNKS_AT_ONCE; left > 0 && *needed; left--) {
        const bool pushed = !hem_list_empty(&mailbox->backlog) && push_backlog(mailbox);
        if (!(*needed && (channel ? pull(channel) : pull_rung(mailbox, needed))) && !pushed)
            return;
        mailbox->moved = true;
        if (mailbox->net->fault.status != HEM_OK)
            return;
    }
}

bool hem_channels_handle(hem_mailbox *mailbox)
{
    mailbox->may_handle = true;
    const bool moved = pull_rung(mailbox, &mailbox->may_handle);
    mailbox->may_handle = false;
    mailbox->moved |= moved;
    return moved;
}

/* Bits go down so that quiet lanes cost nothing. A writer may find its bit still up while its chunk
   is not yet visible, so those lanes are looked at until the next sweep. */
static void sweep(hem_mailbox *mailbox)
{
    mailbox->swept = atomic_exchange_explicit(mailbox->bell, 0, memory_order_relaxed);
}

/* Nothing bounds how long a store stays unseen, so even two sweeps may pass it. */
static void ring_missed(hem_net *net)
{
    HEM_LIST_EACH (node, &net->links) {
        const hem_channel *const channel = HEM_CONTAINER(node, hem_link, node)->channel;
        if (channel && channel->reads && net->ucx.worker && hem_shared_has_chunk(channel->reads))
            hem_channel_ring_here(channel);
    }
}

static bool poll_channels(hem_hook *hook)
{
    hem_mailbox *const mailbox = HEM_CONTAINER(hook, hem_mailbox, puller);
    if (atomic_load_explicit(mailbox->bell, memory_order_relaxed) | mailbox->swept) {
        mailbox->may_handle = true;
        hem_channels_advance(mailbox, NULL, &mailbox->may_handle);
        mailbox->may_handle = false;
        if (++mailbox->polls % POLLS_PER_SWEEP == 0)
            sweep(mailbox);
    }
    const bool moved = mailbox->moved;
    mailbox->moved = false;
    return moved;
}

static bool poll_backlog(hem_hook *hook)
{
    hem_mailbox *const mailbox = HEM_CONTAINER(hook, hem_mailbox, pusher);
    int turns = 0;
    while (turns < MOST_CHUNKS_AT_ONCE && push_backlog(mailbox))
        turns++;
    if (hem_list_empty(&mailbox->backlog))
        hem_list_remove(&hook->node);
    return turns > 0;
}

hem_status hem_channels_attach(hem_mailbox *mailbox)
{
    hem_net *const net = mailbox->net;
    hem_hook_init(&mailbox->pusher, HEM_HOOK_CHORE, poll_backlog);
    hem_hook_init(&mailbox->puller, HEM_HOOK_CHORE, poll_channels);
    net->ring_missed = ring_missed;
    mailbox->bell = &hem_local_of(&net->node, net->options.rank)->bell;
    hem_local_of(&net->node, net->options.rank)->has_channels =
        net->options.lane < HEM_LANE_TAG && net->ucx.has_sysv;
    return hem_carriers_attach(mailbox);
}
