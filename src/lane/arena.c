/* Blocks are powers of two and are never merged. The waste is mostly pages that nobody touches. */
#include "lane/arena.h"

enum { LEAST_ORDER = 8, FIRST_REGION = 1 << 20, MOST_BYTES = 1 << 30, LOOKS_PER_TAKE = 4 };

static void push(hem_block **list, hem_block *block)
{
    block->next = *list;
    *list = block;
}

/* A peer may keep its ends for good, so the looks that were in vain put off the next sweep. */
static void reclaim_retired(hem_size_class *blocks)
{
    size_t kept = 0;
    for (hem_block **at = &blocks->retired; *at;) {
        hem_block *const block = *at;
        /* Acquire: the peer's last reads and writes of the block come before its next use. */
        if (atomic_load_explicit(block->left, memory_order_acquire)) {
            *at = block->next;
            push(&blocks->spare, block);
        } else {
            at = &block->next;
            kept++;
        }
    }
    blocks->patience = kept / LOOKS_PER_TAKE;
}

static bool make_room(hem_arena *arena, hem_net *net, size_t bytes)
{
    if (arena->newest && arena->used + bytes <= arena->newest->bytes)
        return true;
    const size_t size = HEM_GREATER(HEM_GREATER(arena->total, FIRST_REGION), 2 * bytes);
    hem_region *const region =
        arena->total + size <= MOST_BYTES ? hem_region_create(&net->ucx, size) : NULL;
    if (!region)
        return false;
    arena->newest = region;
    arena->used = 0;
    arena->total += size;
    return true;
}

hem_block *hem_arena_take(hem_arena *arena, hem_net *net, size_t bytes)
{
    unsigned order = LEAST_ORDER;
    while ((size_t)1 << order < bytes)
        order++;
    hem_size_class *const blocks = &arena->classes[order];
    if (!blocks->spare && blocks->patience-- == 0)
        reclaim_retired(blocks);
    hem_block *block = blocks->spare;
    if (block) {
        blocks->spare = block->next;
        return block;
    }
    if (!make_room(arena, net, (size_t)1 << order) || !(block = malloc(sizeof *block)))
        return NULL;
    *block = (hem_block){.region = arena->newest, .offset = arena->used, .order = order};
    arena->used += (size_t)1 << order;
    return block;
}

void hem_arena_return(hem_arena *arena, hem_block *block, const atomic_bool *left)
{
    hem_size_class *const blocks = &arena->classes[block->order];
    block->left = left;
    push(left ? &blocks->retired : &blocks->spare, block);
}

static void free_blocks(hem_block *block)
{
    while (block) {
        hem_block *const next = block->next;
        free(block);
        block = next;
    }
}

void hem_arena_release(hem_arena *arena)
{
    for (unsigned order = 0; order < HEM_ARENA_ORDERS; order++) {
        free_blocks(arena->classes[order].spare);
        free_blocks(arena->classes[order].retired);
    }
}
