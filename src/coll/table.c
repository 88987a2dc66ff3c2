/* Which algorithm carries out which collective. Every rank must come to the same row. */
#include "coll/algorithm.h"

#include <limits.h>

/* What an algorithm needs, even where it is forced. */
enum {
    COMMUTING = 1, /* operator */
    EQUAL = 2,     /* blocks */
    SHORT = 4,     /* all blocks together fit a slice */
    NODES = 8,     /* several nodes, of consecutive ranks unless the operator commutes */
    BLOCKED = 16,  /* several nodes, each of consecutive ranks */
    DEALT = 32,    /* several nodes, not so */
    NODE = 64      /* only one node */
};

#define KiB ((size_t)1024)
#define ANY_BYTES SIZE_MAX
#define ANY INT_MAX

typedef struct {
    int most_ranks;
    size_t most_bytes; /* of the vector, or of the mean block */
    hem_algorithm algorithm;
    unsigned needs;
    hem_coll_method *method;
} row;

/* The first row that fits is taken. Halving and rings keep most of their bytes between neighbouring
   ranks, so on BLOCKED nodes long messages need no second stage. Up to 8 ranks the tree would be
   flat, and no cheaper. Its heads copy a vector up to 7 times a level, so it takes short ones. */
// clang-format off
#define USE(name) HEM_ALGORITHM_##name
static const row *const table[] = {
    [HEM_BARRIER] = (const row[]){
        {ANY,   ANY_BYTES, USE(TWO_STAGE),     NODES,           hem_allreduce_two_stage},
        {8,     ANY_BYTES, USE(DISSEMINATION), 0,               hem_barrier_dissemination},
        {ANY,   ANY_BYTES, USE(TREE),          NODE,            hem_reduce_tree},
        {ANY,   ANY_BYTES, USE(DISSEMINATION), 0,               hem_barrier_dissemination},
        {0}},
    [HEM_BCAST] = (const row[]){
        {ANY,   16 * KiB,  USE(TWO_STAGE),     NODES,           hem_bcast_two_stage},
        {ANY,   ANY_BYTES, USE(TWO_STAGE),     NODES | DEALT,   hem_bcast_two_stage},
        {2,     ANY_BYTES, USE(BINOMIAL),      0,               hem_bcast_binomial},
        {8,     256,       USE(BINOMIAL),      0,               hem_bcast_binomial},
        {ANY,   256,       USE(TREE),          NODE,            hem_bcast_tree},
        {ANY,   16 * KiB,  USE(BINOMIAL),      0,               hem_bcast_binomial},
        {ANY,   512 * KiB, USE(HALVING),       0,               hem_bcast_halving},
        {32,    ANY_BYTES, USE(RING),          0,               hem_bcast_ring},
        {ANY,   ANY_BYTES, USE(HALVING),       0,               hem_bcast_halving},
        {0}},
    [HEM_REDUCE] = (const row[]){
        {ANY,   16 * KiB,  USE(TWO_STAGE),     NODES,           hem_reduce_two_stage},
        {ANY,   ANY_BYTES, USE(TWO_STAGE),     NODES | DEALT,   hem_reduce_two_stage},
        {2,     ANY_BYTES, USE(BINOMIAL),      0,               hem_reduce_binomial},
        {8,     256,       USE(BINOMIAL),      0,               hem_reduce_binomial},
        {ANY,   256,       USE(TREE),          NODE | SHORT,    hem_reduce_tree},
        {ANY,   16 * KiB,  USE(BINOMIAL),      0,               hem_reduce_binomial},
        {ANY,   512 * KiB, USE(HALVING),       0,               hem_reduce_halving},
        {32,    ANY_BYTES, USE(RING),          COMMUTING,       hem_reduce_ring},
        {ANY,   ANY_BYTES, USE(HALVING),       0,               hem_reduce_halving},
        {0}},
    [HEM_ALLREDUCE] = (const row[]){
        {ANY,   8 * KiB,   USE(TWO_STAGE),     NODES,           hem_allreduce_two_stage},
        {ANY,   ANY_BYTES, USE(TWO_STAGE),     NODES | DEALT,   hem_allreduce_two_stage},
        {2,     ANY_BYTES, USE(DOUBLING),      0,               hem_allreduce_doubling},
        {8,     256,       USE(DOUBLING),      0,               hem_allreduce_doubling},
        {ANY,   256,       USE(TREE),          NODE | SHORT,    hem_reduce_tree},
        {ANY,   8 * KiB,   USE(DOUBLING),      0,               hem_allreduce_doubling},
        {ANY,   128 * KiB, USE(HALVING),       0,               hem_allreduce_halving},
        {32,    ANY_BYTES, USE(RING),          COMMUTING,       hem_allreduce_ring},
        {ANY,   ANY_BYTES, USE(HALVING),       0,               hem_allreduce_halving},
        {0}},
    [HEM_REDUCE_SCATTER] = (const row[]){
        {4,     ANY_BYTES, USE(PAIRWISE),      0,               hem_reduce_scatter_pairwise},
        {ANY,   ANY_BYTES, USE(HALVING),       SHORT | BLOCKED, hem_reduce_scatter_halving},
        {64,    256,       USE(DOUBLING),      SHORT,           hem_reduce_scatter_doubling},
        {24,    ANY_BYTES, USE(PAIRWISE),      0,               hem_reduce_scatter_pairwise},
        {ANY,   4 * KiB,   USE(HALVING),       SHORT,           hem_reduce_scatter_halving},
        {ANY,   ANY_BYTES, USE(PAIRWISE),      0,               hem_reduce_scatter_pairwise},
        {0}},
    [HEM_SCAN] = (const row[]){
        {ANY,   ANY_BYTES, USE(DOUBLING),      0,               hem_scan_doubling},
        {0}},
    [HEM_EXSCAN] = (const row[]){
        {ANY,   ANY_BYTES, USE(DOUBLING),      0,               hem_scan_doubling},
        {0}},
    [HEM_GATHER] = (const row[]){
        {8,     ANY_BYTES, USE(PAIRWISE),      0,               hem_gather_pairwise},
        {ANY,   2 * KiB,   USE(BINOMIAL),      EQUAL | SHORT,   hem_gather_binomial},
        {ANY,   ANY_BYTES, USE(PAIRWISE),      0,               hem_gather_pairwise},
        {0}},
    [HEM_SCATTER] = (const row[]){
        {8,     ANY_BYTES, USE(PAIRWISE),      0,               hem_scatter_pairwise},
        {ANY,   2 * KiB,   USE(BINOMIAL),      EQUAL | SHORT,   hem_scatter_binomial},
        {ANY,   ANY_BYTES, USE(PAIRWISE),      0,               hem_scatter_pairwise},
        {0}},
    [HEM_ALLGATHER] = (const row[]){
        {ANY,   4 * KiB,   USE(TWO_STAGE),     EQUAL | BLOCKED, hem_allgather_two_stage},
        {8,     ANY_BYTES, USE(PAIRWISE),      0,               hem_alltoall_pairwise},
        {ANY,   512,       USE(BRUCK),         0,               hem_allgather_bruck},
        {ANY,   ANY_BYTES, USE(RING),          BLOCKED,         hem_allgather_ring},
        {ANY,   32 * KiB,  USE(BRUCK),         0,               hem_allgather_bruck},
        {ANY,   ANY_BYTES, USE(RING),          0,               hem_allgather_ring},
        {0}},
    [HEM_ALLTOALL] = (const row[]){
        {8,     ANY_BYTES, USE(PAIRWISE),      0,               hem_alltoall_pairwise},
        {ANY,   256,       USE(BRUCK),         EQUAL | SHORT,   hem_alltoall_bruck},
        {ANY,   ANY_BYTES, USE(PAIRWISE),      0,               hem_alltoall_pairwise},
        {0}},
};
// clang-format on

static unsigned offers(const hem_coll *coll, size_t all_blocks)
{
    const bool commutes = !coll->reducer || !coll->reducer->ordered;
    const bool consecutive = coll->nodes && coll->nodes->consecutive;
    return (commutes ? COMMUTING : 0) | (coll->varied ? 0 : EQUAL) |
           (all_blocks <= HEM_SLICE_BYTES ? SHORT : 0) |
           (coll->nodes && (commutes || consecutive) ? NODES : 0) | (consecutive ? BLOCKED : 0) |
           (coll->nodes && !consecutive ? DEALT : 0) | (coll->one_node ? NODE : 0);
}

/* Where only some ranks know the blocks' sizes, pairwise is all that the needs leave. */
static const row *choose_for(const hem_coll *coll, size_t bytes, size_t all_blocks)
{
    const unsigned offered = offers(coll, all_blocks);
    const row *fitting = NULL;
    for (const row *next = table[coll->kind]; next->method; next++) {
        if (next->needs & ~offered)
            continue;
        if (next->algorithm == coll->forced)
            return next;
        if (!fitting && bytes <= next->most_bytes && coll->size <= next->most_ranks)
            fitting = next;
        if (fitting && coll->forced == HEM_ALGORITHM_AUTO)
            break;
    }
    return fitting;
}

static const row *choose(const hem_coll *coll)
{
    const size_t all_blocks = hem_coll_all_blocks(coll);
    return choose_for(coll, coll->varied ? all_blocks / (size_t)coll->size : coll->bytes,
                      all_blocks);
}

hem_algorithm hem_coll_choose(const hem_coll *coll)
{
    return choose(coll)->algorithm;
}

void hem_coll_add(hem_coll coll)
{
    choose(&coll)->method(coll);
}

/* A row that takes some length takes every shorter one. */
hem_coll_method *hem_coll_any_length(const hem_coll *coll)
{
    const row *const shortest = choose_for(coll, 0, 0);
    return shortest == choose_for(coll, ANY_BYTES, ANY_BYTES) ? shortest->method : hem_coll_add;
}
