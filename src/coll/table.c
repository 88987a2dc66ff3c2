/* Which algorithm carries out which collective. Every rank must come to the same row. */
#include "coll/algorithm.h"

#include <limits.h>

/* What an algorithm needs, even where it is forced. */
enum {
    COMMUTING = 1, /* operator */
    EQUAL = 2,     /* blocks */
    SHORT = 4,     /* all blocks together fit a slice */
    NODES = 8,     /* several, and consecutive ones unless the operator commutes */
    CONSECUTIVE = 16
};

#define KiB ((size_t)1024)
#define ANY_BYTES SIZE_MAX
#define ANY_RANKS INT_MAX

typedef struct {
    hem_collective_kind kind;
    size_t most_bytes; /* of the vector, or of the mean block */
    int most_ranks;
    hem_algorithm algorithm;
    hem_coll_method *method;
    unsigned needs;
} row;

/* The first row that fits is taken. */
// clang-format off
#define USE(name) HEM_ALGORITHM_##name
static const row table[] = {
    {HEM_BARRIER,        ANY_BYTES, ANY_RANKS, USE(TWO_STAGE),     hem_allreduce_two_stage,     NODES},
    {HEM_BARRIER,        ANY_BYTES, ANY_RANKS, USE(DISSEMINATION), hem_barrier_dissemination,   0},

    {HEM_BCAST,          ANY_BYTES, ANY_RANKS, USE(TWO_STAGE),     hem_bcast_two_stage,         NODES},
    {HEM_BCAST,          ANY_BYTES, 2,         USE(BINOMIAL),      hem_bcast_binomial,          0},
    {HEM_BCAST,          64 * KiB,  ANY_RANKS, USE(BINOMIAL),      hem_bcast_binomial,          0},
    {HEM_BCAST,          ANY_BYTES, 12,        USE(RING),          hem_bcast_ring,              0},
    {HEM_BCAST,          ANY_BYTES, ANY_RANKS, USE(HALVING),       hem_bcast_halving,           0},

    {HEM_REDUCE,         ANY_BYTES, ANY_RANKS, USE(TWO_STAGE),     hem_reduce_two_stage,        NODES},
    {HEM_REDUCE,         ANY_BYTES, 2,         USE(BINOMIAL),      hem_reduce_binomial,         0},
    {HEM_REDUCE,         64 * KiB,  ANY_RANKS, USE(BINOMIAL),      hem_reduce_binomial,         0},
    {HEM_REDUCE,         ANY_BYTES, 12,        USE(RING),          hem_reduce_ring,             COMMUTING},
    {HEM_REDUCE,         ANY_BYTES, ANY_RANKS, USE(HALVING),       hem_reduce_halving,          0},

    {HEM_ALLREDUCE,      ANY_BYTES, ANY_RANKS, USE(TWO_STAGE),     hem_allreduce_two_stage,     NODES},
    {HEM_ALLREDUCE,      ANY_BYTES, 2,         USE(DOUBLING),      hem_allreduce_doubling,      0},
    {HEM_ALLREDUCE,      16 * KiB,  ANY_RANKS, USE(DOUBLING),      hem_allreduce_doubling,      0},
    {HEM_ALLREDUCE,      ANY_BYTES, 12,        USE(RING),          hem_allreduce_ring,          COMMUTING},
    {HEM_ALLREDUCE,      ANY_BYTES, ANY_RANKS, USE(HALVING),       hem_allreduce_halving,       0},

    {HEM_REDUCE_SCATTER, ANY_BYTES, 4,         USE(PAIRWISE),      hem_reduce_scatter_pairwise, 0},
    {HEM_REDUCE_SCATTER, 256,       64,        USE(DOUBLING),      hem_reduce_scatter_doubling, SHORT},
    {HEM_REDUCE_SCATTER, 4 * KiB,   ANY_RANKS, USE(HALVING),       hem_reduce_scatter_halving,  SHORT},
    {HEM_REDUCE_SCATTER, ANY_BYTES, ANY_RANKS, USE(PAIRWISE),      hem_reduce_scatter_pairwise, 0},

    {HEM_SCAN,           ANY_BYTES, ANY_RANKS, USE(DOUBLING),      hem_scan_doubling,           0},
    {HEM_EXSCAN,         ANY_BYTES, ANY_RANKS, USE(DOUBLING),      hem_scan_doubling,           0},

    {HEM_GATHER,         ANY_BYTES, 8,         USE(PAIRWISE),      hem_gather_pairwise,         0},
    {HEM_GATHER,         2 * KiB,   ANY_RANKS, USE(BINOMIAL),      hem_gather_binomial,         EQUAL | SHORT},
    {HEM_GATHER,         ANY_BYTES, ANY_RANKS, USE(PAIRWISE),      hem_gather_pairwise,         0},

    {HEM_SCATTER,        ANY_BYTES, 8,         USE(PAIRWISE),      hem_scatter_pairwise,        0},
    {HEM_SCATTER,        2 * KiB,   ANY_RANKS, USE(BINOMIAL),      hem_scatter_binomial,        EQUAL | SHORT},
    {HEM_SCATTER,        ANY_BYTES, ANY_RANKS, USE(PAIRWISE),      hem_scatter_pairwise,        0},

    {HEM_ALLGATHER,      4 * KiB,   ANY_RANKS, USE(TWO_STAGE),     hem_allgather_two_stage,     EQUAL | NODES | CONSECUTIVE},
    {HEM_ALLGATHER,      ANY_BYTES, 4,         USE(PAIRWISE),      hem_alltoall_pairwise,       0},
    {HEM_ALLGATHER,      32 * KiB,  ANY_RANKS, USE(BRUCK),         hem_allgather_bruck,         0},
    {HEM_ALLGATHER,      ANY_BYTES, ANY_RANKS, USE(RING),          hem_allgather_ring,          0},

    {HEM_ALLTOALL,       ANY_BYTES, 8,         USE(PAIRWISE),      hem_alltoall_pairwise,       0},
    {HEM_ALLTOALL,       256,       ANY_RANKS, USE(BRUCK),         hem_alltoall_bruck,          EQUAL | SHORT},
    {HEM_ALLTOALL,       ANY_BYTES, ANY_RANKS, USE(PAIRWISE),      hem_alltoall_pairwise,       0},
};
// clang-format on

static unsigned offers(const hem_coll *coll, size_t all_blocks)
{
    const bool commutes = !coll->reducer || !coll->reducer->ordered;
    const bool consecutive = coll->nodes && coll->nodes->consecutive;
    return (commutes ? COMMUTING : 0) | (coll->varied ? 0 : EQUAL) |
           (all_blocks <= HEM_SLICE_BYTES ? SHORT : 0) |
           (coll->nodes && (commutes || consecutive) ? NODES : 0) | (consecutive ? CONSECUTIVE : 0);
}

/* Where only some ranks know the blocks' sizes, pairwise is all that the needs leave. */
static const row *choose(const hem_coll *coll)
{
    const size_t all_blocks = hem_coll_all_blocks(coll);
    const size_t bytes = coll->varied ? all_blocks / (size_t)coll->size : coll->bytes;
    const unsigned offered = offers(coll, all_blocks);
    const row *fitting = NULL;
    for (const row *next = table; next < table + HEM_LENGTH(table); next++) {
        if (next->kind != coll->kind || (next->needs & ~offered))
            continue;
        if (next->algorithm == coll->forced)
            return next;
        if (!fitting && bytes <= next->most_bytes && coll->size <= next->most_ranks)
            fitting = next;
    }
    return fitting;
}

hem_algorithm hem_coll_choose(const hem_coll *coll)
{
    return choose(coll)->algorithm;
}

void hem_coll_add(hem_coll coll)
{
    choose(&coll)->method(coll);
}
