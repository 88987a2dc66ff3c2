#include "node/node.h"

#include "base/macros.h"
#include "node/sysv.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t locals_offset(int size)
{
    return hem_round_up(sizeof(hem_segment) + (size_t)size * sizeof(hem_rank_entry),
                        sizeof(hem_local_rank));
}

static size_t addresses_offset(int size, int local_size)
{
    return locals_offset(size) + (size_t)local_size * sizeof(hem_local_rank);
}

/* Addresses are packed, and pages that none reaches cost nothing. */
size_t hem_segment_bytes(int size, int local_size)
{
    return addresses_offset(size, local_size) + (size_t)size * HEM_LONGEST_ADDRESS;
}

void hem_node_view(hem_node *node, hem_segment *segment)
{
    node->segment = segment;
    node->ranks = (void *)(segment + 1);
    node->locals = (void *)((char *)segment + locals_offset(node->size));
    atomic_fetch_add_explicit(&segment->attached, 1, memory_order_relaxed);
}

void hem_node_close(hem_node *node)
{
    if (node->unshared)
        free(node->unshared);
    else
        hem_sysv_detach(node->segment);
    hem_sysv_detach(node->beacon);
    hem_boot_release(&node->boot);
    *node = (hem_node){0};
}

void hem_node_find_localities(hem_node *node)
{
    const int count = node->segment->local_size;
    hem_position *const positions = calloc((size_t)count, sizeof *positions);
    if (!positions)
        return;
    for (int local = 0; local < count; local++)
        positions[local].affinity = node->ranks[node->locals[local].rank].at.affinity;
    hem_topology_locate(positions, count);
    for (int local = 0; local < count; local++)
        node->ranks[node->locals[local].rank].locality = positions[local].locality;
    free(positions);
}

/* Ranks that all have the same processors are in a container or a job's allocation, not bound. */
bool hem_node_has_own_core(const hem_node *node)
{
    const hem_affinity mine = node->ranks[node->rank].at.affinity;
    const int ranks = node->segment->local_size;
    int sharers = 0;
    for (int local = 0; local < ranks; local++)
        sharers += hem_affinity_same(node->ranks[node->locals[local].rank].at.affinity, mine);
    return sharers <= mine.count &&
           (ranks > 1 ? sharers < ranks : mine.count < sysconf(_SC_NPROCESSORS_ONLN));
}

void hem_node_keep_address(hem_node *node, int rank, const void *address, size_t bytes)
{
    hem_segment *const segment = node->segment;
    const size_t offset =
        addresses_offset(node->size, segment->local_size) +
        atomic_fetch_add_explicit(&segment->used, hem_round_up(bytes, 8), memory_order_relaxed);
    if (offset + bytes > hem_segment_bytes(node->size, segment->local_size))
        return;
    memcpy((char *)segment + offset, address, bytes);
    /* Release: pairs with hem_node_address. */
    atomic_store_explicit(&node->ranks[rank].address, offset, memory_order_release);
}

hem_status hem_node_address(hem_node *node, int rank, char room[HEM_LONGEST_ADDRESS],
                            const void **address)
{
    const size_t offset = atomic_load_explicit(&node->ranks[rank].address, memory_order_acquire);
    *address = offset > 0 ? (char *)node->segment + offset : room;
    if (offset > 0)
        return HEM_OK;
    size_t bytes = HEM_LONGEST_ADDRESS;
    HEM_TRY(hem_boot_fetch(&node->boot, rank, room, &bytes));
    hem_node_keep_address(node, rank, room, bytes);
    return HEM_OK;
}

bool hem_node_write_cause(const hem_node *node, hem_status status, const char *text)
{
    hem_segment *const segment = node->segment;
    if (!segment || atomic_exchange_explicit(&segment->cause_taken, true, memory_order_relaxed))
        return false;
    memcpy(segment->cause_text, text, strnlen(text, sizeof segment->cause_text - 1));
    atomic_store_explicit(&segment->cause, (int)status, memory_order_release);
    return true;
}

hem_status hem_node_read_cause(const hem_node *node, const char **text)
{
    if (!node->segment)
        return HEM_OK;
    *text = node->segment->cause_text;
    return (hem_status)atomic_load_explicit(&node->segment->cause, memory_order_acquire);
}
