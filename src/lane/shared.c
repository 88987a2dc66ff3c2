#include "lane/shared.h"

#include <string.h>

static hem_shared_head *head_at(char *region, size_t offset)
{
    return (void *)(region + offset);
}

static unsigned slots_needed(unsigned slots, size_t chunk_bytes)
{
    return chunk_bytes > HEM_CELL_BYTES ? slots : 0;
}

hem_block *hem_shared_prepare(hem_lanes *lanes, unsigned cells, unsigned slots, size_t chunk_bytes)
{
    const size_t ring = cells * sizeof(hem_cell);
    hem_block *const block = hem_arena_take(&lanes->arena, lanes->net,
                                            ring + slots_needed(slots, chunk_bytes) * chunk_bytes);
    if (!block)
        return NULL;
    hem_shared_head *const head = memset(head_at(block->region->base, block->offset), 0, ring);
    /* The handshake's message keeps the peer's stores behind the blanking. This release, with the
       peer's first refresh, says the same to ThreadSanitizer, which sees nothing of UCX. */
    atomic_store_explicit(&head->taken, 0, memory_order_release);
    return block;
}

hem_lane_end *hem_shared_open(hem_lane_end base, hem_block *block, char *their_region,
                              size_t their_offset, unsigned cells, unsigned slots)
{
    const size_t own = slots_needed(slots, base.chunk_bytes);
    hem_shared_end *const lane =
        calloc(1, sizeof *lane + 2 * own * (sizeof(char *) + sizeof(uint32_t) + 1));
    if (!lane)
        return NULL;
    base.ops = &hem_shared_ops;
    /* One more than its own: a rank that reads before it writes still gets to swap. */
    *lane = (hem_shared_end){.end = base,
                             .mine = head_at(block->region->base, block->offset),
                             .theirs = head_at(their_region, their_offset),
                             .most_held = slots + 1,
                             .receipt_mask = slots >= 16  ? 7
                                             : slots >= 6 ? 1
                                                          : 0,
                             .cell_mask = cells - 1,
                             .block = block,
                             .follows = (uint32_t *)(lane->slots + 2 * own)};
    lane->stack = (uint8_t *)(lane->follows + 2 * own);
    base.lanes->shared++;
    /* The lower rank's slots have the even numbers. */
    const unsigned side = base.link->rank < base.lanes->net->options.rank;
    for (size_t i = own; i-- > 0;) {
        lane->slots[2 * i + side] = (char *)((hem_cell *)lane->mine + cells) + i * base.chunk_bytes;
        lane->slots[2 * i + !side] =
            (char *)((hem_cell *)lane->theirs + cells) + i * base.chunk_bytes;
        lane->stack[lane->held++] = (uint8_t)(2 * i + side);
    }
    hem_shared_refresh(lane, 0);
    return &lane->end;
}

bool hem_shared_refresh(hem_shared_end *lane, size_t bytes)
{
    /* Both acquire: they pair with the stores in hem_shared_publish. */
    lane->acknowledged = atomic_load_explicit(&lane->theirs->taken, memory_order_acquire);
    const uint64_t flips = atomic_load_explicit(&lane->theirs->handed_back, memory_order_acquire);
    /* The lowest goes on top: slots that are used in order keep the prefetchers going. */
    for (uint64_t back = flips ^ lane->handed_back_seen; back != 0;) {
        const int slot = 2 * HEM_MOST_SLOTS - 1 - __builtin_clzll(back);
        lane->stack[lane->held++] = (uint8_t)slot;
        back ^= (uint64_t)1 << slot;
    }
    lane->returned |= flips ^ lane->handed_back_seen;
    lane->handed_back_seen = flips;
    lane->uncounted = 0;
    return hem_shared_has_room(lane, bytes);
}

void hem_shared_fill_slot(hem_shared_end *lane, const char *data, size_t bytes)
{
    const uint64_t slot = (uint64_t)1 << lane->writing;
    if (bytes > HEM_ONE_TRIP_COPY && (lane->returned & slot))
        hem_copy_to_peer(&lane->stores, lane->slots[lane->writing], data, bytes);
    else
        hem_copy_lines(lane->slots[lane->writing], data, bytes);
    lane->returned &= ~slot;
}

static char *claim(hem_lane_end *end, size_t bytes)
{
    hem_shared_end *const lane = (hem_shared_end *)end;
    return hem_shared_has_room(lane, bytes) || hem_shared_refresh(lane, bytes)
               ? hem_shared_room(lane, bytes)
               : NULL;
}

/* While slots go one way, the next one's lines are the reader's. Taking them now saves the next
   chunk a trip. */
void hem_shared_look_ahead(hem_shared_end *lane, size_t bytes)
{
    if (lane->held == 0)
        hem_shared_refresh(lane, 0);
    if (lane->held == 0 || bytes >= HEM_LONG_COPY ||
        (bytes > HEM_ONE_TRIP_COPY && !hem_stores_want_lines(&lane->stores)))
        return;
    const char *const slot = lane->slots[lane->stack[lane->held - 1]];
    for (size_t at = 0; at < bytes; at += HEM_LINE)
        hem_prefetch_for_writing(slot + at);
}

static void post(hem_lane_end *end, const char *data, size_t bytes, uint64_t signature)
{
    hem_shared_end *const lane = (hem_shared_end *)end;
    char *const room =
        bytes <= HEM_CELL_BYTES ? hem_shared_room(lane, bytes) : lane->slots[lane->writing];
    if (data != room)
        hem_shared_fill(lane, room, data, bytes);
    hem_shared_post(end, bytes, signature);
}

void hem_shared_end_loan(hem_shared_end *lane)
{
    hem_shared_chunk(lane, 0, &(uint64_t){0});
    hem_shared_release(&lane->end);
    hem_shared_publish(lane);
    hem_link_notify(lane->end.link);
}

static const char *peek(hem_lane_end *end, size_t bytes, uint64_t *signature)
{
    hem_shared_end *const lane = (hem_shared_end *)end;
    if (!hem_shared_has_chunk(lane))
        return NULL;
    if (!(hem_shared_label(lane) & HEM_LABEL_LOAN) || bytes == 0)
        return hem_shared_chunk(lane, bytes, signature);
    /* One who could use a loan has looked for it first. */
    hem_shared_end_loan(lane);
    return NULL;
}

static void close_shared(hem_lane_end *end)
{
    hem_shared_end *const lane = (hem_shared_end *)end;
    /* A broken world has unmapped the peer. Release: pairs with the peer's arena, which then reuses
       the block. */
    if (end->lanes->net->ucx.worker)
        atomic_store_explicit(&lane->theirs->peer_left, true, memory_order_release);
    hem_arena_return(&end->lanes->arena, lane->block, &lane->mine->peer_left);
    end->lanes->shared--;
    free(lane);
}

const hem_lane_ops hem_shared_ops = {.claim = claim,
                                     .post = post,
                                     .drained = hem_lane_always_drained,
                                     .expect = hem_lane_expect_nothing,
                                     .peek = peek,
                                     .release = hem_shared_release,
                                     .close = close_shared,
                                     .copies = true};
