/* A lane is a standing route to one peer that carries transfers in order, cut into chunks. Every
   chunk bears its transfer's signature. A transfer of no bytes is one empty chunk. */
#ifndef HEM_LANE_LANE_H
#define HEM_LANE_LANE_H

#include "gpu/engine.h"
#include "lane/arena.h"
#include "team/setup.h"

#define HEM_SIGNATURE_BITS 44

typedef struct hem_lane_end hem_lane_end;

/* The next incoming transfer. */
typedef struct {
    size_t bytes, chunk_bytes; /* the latter of all but its last chunk */
    char *place;               /* if not NULL, the lane may put it there */
    uint64_t signature;
} hem_expected;

/* Nothing here waits. Each claim is followed by one post, each successful peek by one release. */
typedef struct {
    /* Room for the next chunk, or NULL while the lane is full. */
    char *(*claim)(hem_lane_end *end, size_t bytes);
    /* data is that room; or, unless the lane is a GPU's, memory that stays until it has drained. */
    void (*post)(hem_lane_end *end, const char *data, size_t bytes, uint64_t signature);
    bool (*drained)(hem_lane_end *end);
    void (*expect)(hem_lane_end *end, const hem_expected *transfer);
    /* The next chunk, or NULL until it is here. The caller must compare the signature first. */
    const char *(*peek)(hem_lane_end *end, size_t bytes, uint64_t *signature);
    void (*release)(hem_lane_end *end);
    void (*close)(hem_lane_end *end);
    bool copies; /* so such memory is free again on return */
} hem_lane_ops;

/* This rank's end of a lane; each kind's own state follows it. */
struct hem_lane_end {
    const hem_lane_ops *ops;
    size_t chunk_bytes; /* a multiple of 64, or what a cell holds; the same at both ends */
    hem_link *link;
    struct hem_lanes *lanes;
    bool standing; /* it is no plan's */
};

/* What a world's lanes have in common. */
typedef struct hem_lanes {
    hem_net *net;
    hem_arena arena;
    /* UCP lanes by id modulo the table's size. An id comes up again as late as can be. */
    struct hem_ucp_end **inboxes;
    uint32_t inbox_capacity, inbox_count, last_id;
    struct hem_windows *windows;
    size_t shared;      /* lanes open */
    size_t channels;    /* lanes made for the user's messages */
    size_t standing[2]; /* lanes kept for blocking collectives: off the node, and on it */
} hem_lanes;

typedef struct {
    int peer;
    bool swaps;            /* transfers go both ways */
    size_t longest;        /* transfer, either way; HEM_STANDING if any may come */
    size_t best_chunk;     /* on a shared lane that is not a standing one */
    hem_lane_end *end;     /* the result */
    hem_lane_end *gpu_end; /* or NULL: the same lane, with chunks that the GPU can reach */
} hem_lane_spec;
#define HEM_STANDING SIZE_MAX

/* Of a standing lane, after so many earlier ones. */
typedef struct {
    uint32_t ucp_chunk;
    uint32_t cells, slots, shared_chunk; /* no slots: no shared half */
} hem_lane_sizes;
hem_lane_sizes hem_standing_sizes(size_t earlier);

/* Opening a lane to each of one or more peers, all at once; each must ask for one too. Failure
   breaks the world. An engine says that they will only carry the GPU's data. */
typedef struct hem_opening hem_opening;
hem_status hem_lanes_begin(hem_team *team, hem_call call, hem_engine *engine, hem_lane_spec *specs,
                           size_t count, hem_opening **result);
/* Gives their count once they are open, and until then 0. */
hem_status hem_lanes_advance(hem_opening *opening, bool blocks, size_t *opened);
/* What it waits for. */
const hem_swap *hem_lanes_swap(const hem_opening *opening);
/* Follows every beginning. Before they are open it leaves none, and the world must have ended. */
void hem_lanes_end(hem_opening *opening);
/* Local. The lane must be drained, or the world broken. */
void hem_lane_close(hem_lane_spec *lane);

static inline hem_awaited hem_lane_awaited(const hem_lane_end *end)
{
    return (hem_awaited){.rank = end->link->rank, .in_plan = !end->standing};
}

static inline size_t *hem_standing_count(const hem_lane_end *end)
{
    return &end->lanes->standing[hem_shares_node(&end->lanes->net->node, end->link->rank)];
}

static inline bool hem_lane_always_drained(hem_lane_end *end)
{
    (void)end;
    return true;
}

static inline void hem_lane_expect_nothing(hem_lane_end *end, const hem_expected *transfer)
{
    (void)end, (void)transfer;
}

static inline size_t hem_chunk_count(size_t bytes, size_t chunk_bytes)
{
    return bytes > chunk_bytes ? (bytes - 1) / chunk_bytes + 1 : 1;
}

hem_status hem_lanes_attach(hem_lanes *lanes);
void hem_lanes_release(hem_lanes *lanes);

#endif
