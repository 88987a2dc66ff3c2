#include "lane/shared.h"

#include <string.h>

static hem_shared_head *head_at(char *region, size_t offset)
{
    return (void *)(region + offset);
}

hem_block *hem_shared_prepare(hem_lanes *lanes, unsigned slots, size_t chunk_bytes)
{
    hem_block *const block =
        hem_arena_take(&lanes->arena, lanes->net, sizeof(hem_shared_head) + slots * chunk_bytes);
    /* The offer that names the block goes through UCX, which orders this before the peer's use. */
    if (block)
        memset(head_at(block->region->base, block->offset), 0, sizeof(hem_shared_head));
    return block;
}

hem_lane_end *hem_shared_open(hem_lane_end base, hem_block *block, char *their_region,
                              size_t their_offset, unsigned slots)
{
    hem_shared_end *const lane = malloc(sizeof *lane);
    if (!lane)
        return NULL;
    base.ops = &hem_shared_ops;
    /* One more than its own: a rank that reads before it writes still gets to swap. */
    *lane = (hem_shared_end){.end = base,
                             .mine = head_at(block->region->base, block->offset),
                             .theirs = head_at(their_region, their_offset),
                             .their_region = (void *)their_region,
                             .most_held = slots + 1,
                             .block = block};
    /* The lower rank's slots have the even numbers. */
    const unsigned side = base.link->rank < base.lanes->net->options.rank;
    for (unsigned i = 0; i < slots; i++) {
        lane->slots[2 * i + side] = (char *)(lane->mine + 1) + i * base.chunk_bytes;
        lane->slots[2 * i + !side] = (char *)(lane->theirs + 1) + i * base.chunk_bytes;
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
    if (end->lanes->net->worker)
        atomic_store_explicit(&lane->theirs->peer_left, true, memory_order_release);
    hem_arena_return(&end->lanes->arena, lane->block, &lane->mine->peer_left);
    free(lane);
}

const hem_lane_ops hem_shared_ops = {.claim = claim,
                                     .post = hem_shared_post,
                                     .drained = hem_lane_always_drained,
                                     .expect = hem_lane_expect_nothing,
                                     .peek = peek,
                                     .release = hem_shared_release,
                                     .close = close_shared};
