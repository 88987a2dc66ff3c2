#include "lane/shared.h"

#include "base/clock.h"

#include <string.h>

/* In fills. A trial waits until every slot has been through the caches. */
enum {
    BEFORE_TRIAL = HEM_MOST_SLOTS + 8,
    TRIAL = 4,
    BETWEEN_TRIALS = 128,
    NONTEMPORAL_STINT = 2048
};
/* Non-temporal stores also cost the reader more, which the writer does not see. */
static const float NONTEMPORAL_HANDICAP = 2;
enum { LOOK_AHEAD_BYTES = 4096 };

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
    /* The offer that names the block goes through UCX, which orders this before the peer's use. */
    if (block)
        memset(head_at(block->region->base, block->offset), 0, ring);
    return block;
}

hem_lane_end *hem_shared_open(hem_lane_end base, hem_block *block, char *their_region,
                              size_t their_offset, unsigned cells, unsigned slots)
{
    const size_t own = slots_needed(slots, base.chunk_bytes);
    hem_shared_end *const lane = malloc(sizeof *lane + 2 * own * (sizeof(char *) + 1));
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
                             .stack = (uint8_t *)(lane->slots + 2 * own)};
    base.lanes->shared++;
    /* The lower rank's slots have the even numbers. */
    const unsigned side = base.link->rank < base.lanes->net->options.rank;
    for (size_t i = 0; i < own; i++) {
        lane->slots[2 * i + side] = (char *)((hem_cell *)lane->mine + cells) + i * base.chunk_bytes;
        lane->slots[2 * i + !side] =
            (char *)((hem_cell *)lane->theirs + cells) + i * base.chunk_bytes;
        lane->stack[lane->held++] = (uint8_t)(2 * i + side);
    }
    return &lane->end;
}

bool hem_shared_refresh(hem_shared_end *lane, size_t bytes)
{
    /* Both acquire: they pair with the stores in hem_shared_release. */
    lane->acknowledged = atomic_load_explicit(&lane->theirs->taken, memory_order_acquire);
    const uint64_t flips = atomic_load_explicit(&lane->theirs->handed_back, memory_order_acquire);
    for (uint64_t back = flips ^ lane->handed_back_seen; back != 0; back &= back - 1)
        lane->stack[lane->held++] = (uint8_t)__builtin_ctzll(back);
    lane->handed_back_seen = flips;
    return hem_shared_has_room(lane, bytes);
}

static char *claim(hem_lane_end *end, size_t bytes)
{
    hem_shared_end *const lane = (hem_shared_end *)end;
    return hem_shared_has_room(lane, bytes) || hem_shared_refresh(lane, bytes)
               ? hem_shared_room(lane, bytes)
               : NULL;
}

/* One-way, a store must first take its line from the reader's cache. Between cores that share no
   cache it is three times faster to write to memory instead, and between those that do it is
   slower. A virtual machine's cores even move. So every so often both ways are timed. */
void hem_shared_fill(hem_shared_end *lane, char *slot, const char *data, size_t bytes)
{
    const unsigned turn = (unsigned)lane->fills++ % BETWEEN_TRIALS - BEFORE_TRIAL;
    if (lane->nontemporal || turn >= TRIAL) {
        hem_copy_long(slot, data, bytes, lane->nontemporal);
        lane->nontemporal &= lane->fills % NONTEMPORAL_STINT != 0;
        return;
    }
    const bool nontemporal = turn % 2;
    const double began = hem_now();
    hem_copy_long(slot, data, bytes, nontemporal);
    const float cost = (float)((hem_now() - began) / (double)bytes);
    lane->costs[nontemporal] = turn < 2 ? cost : HEM_LESSER(lane->costs[nontemporal], cost);
    if (turn < TRIAL - 1)
        return;
    /* A stint is long, so one lucky trial must not start it. */
    const bool won = lane->costs[true] * NONTEMPORAL_HANDICAP < lane->costs[false];
    lane->nontemporal = won && lane->nontemporal_won;
    lane->nontemporal_won = won;
}

/* One-way, the next slot's lines are the reader's. Taking them now saves the next chunk a trip. */
void hem_shared_look_ahead(hem_shared_end *lane, size_t bytes)
{
    if (lane->held == 0)
        hem_shared_refresh(lane, 0);
    if (lane->held == 0 || lane->nontemporal)
        return;
    const char *const slot = lane->slots[lane->stack[lane->held - 1]];
    for (size_t at = 0; at < HEM_LESSER(bytes, LOOK_AHEAD_BYTES); at += HEM_LINE)
        hem_prefetch_for_writing(slot + at);
}

static void post(hem_lane_end *end, const char *data, size_t bytes, uint64_t signature)
{
    hem_shared_end *const lane = (hem_shared_end *)end;
    char *const room =
        bytes <= HEM_CELL_BYTES ? hem_shared_room(lane, bytes) : lane->slots[lane->writing];
    if (data != room)
        hem_shared_copy(lane, room, data, bytes);
    hem_shared_post(end, bytes, signature);
}

static const char *peek(hem_lane_end *end, size_t bytes, uint64_t *signature)
{
    hem_shared_end *const lane = (hem_shared_end *)end;
    return hem_shared_has_chunk(lane) ? hem_shared_chunk(lane, bytes, signature) : NULL;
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
                                     .direct = true,
                                     .copies = true};
