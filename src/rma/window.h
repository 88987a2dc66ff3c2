/* A window is one hem_alloc: a region on each rank of a team, which every rank can reach. */
#ifndef HEM_RMA_WINDOW_H
#define HEM_RMA_WINDOW_H

#include "base/table.h"
#include "team/team.h"
#include "ucx/post.h"
#include "ucx/region.h"

/* What is known of one rank's part. The key is cut short after the longest of the team. */
typedef struct {
    size_t bytes;
    bool on_gpu;
    hem_mapping mapping; /* zero until it is first used */
    hem_region_key key;
} hem_part;

typedef struct {
    hem_owned owned;
    hem_keyed entry; /* by its memory */
    hem_list node;
    hem_team *team;
    int64_t serial; /* among the team's windows, so that ranks can tell that they mean the same */
    char *memory;
    bool on_gpu;
    hem_region *region;
    hem_bytes parts; /* as hem_team_collect leaves them */
    size_t part_stride;
} hem_window;

/* A world's. */
typedef struct hem_windows {
    hem_table by_address;
    hem_list all;
    bool software_atomics; /* for every word */
    bool adapter_atomics;  /* may reach this node's words, so the processor's must not */
} hem_windows;

hem_status hem_windows_attach(hem_windows *windows, hem_net *net);

/* Both are collective, also where they fail. */
hem_status hem_window_make(hem_team *team, hem_status mine, size_t bytes, hem_memory kind,
                           void **memory);
hem_status hem_window_free(hem_team *team, const void *memory);

/* Checks the access, and finds its place. *mapped is its address here, or NULL. */
hem_status hem_window_reach(hem_team *team, const void *memory, int rank, size_t offset,
                            size_t bytes, hem_remote *place, char **mapped);

/* A byte of a rank's windows, in a form that other ranks can follow. */
typedef struct {
    uint64_t region, offset;
} hem_window_place;

/* False unless the span lies in one of this rank's allocations on the host. */
bool hem_window_locate(const hem_windows *windows, const void *data, size_t bytes,
                       hem_window_place *place);
/* Its address here, or NULL if this rank cannot map it or is not of its team. */
char *hem_window_resolve(const hem_windows *windows, hem_window_place place, hem_link *owner);

/* A put has no `to`, and a get no `from`. */
hem_status hem_rma_move(hem_team *team, const void *memory, int rank, size_t offset,
                        const void *from, void *to, size_t bytes);
hem_status hem_rma_flush(hem_team *team, int rank);

typedef struct {
    ucp_atomic_op_t operation;
    size_t bytes;
    uint64_t expected, value;
    void *old; /* or NULL */
} hem_atomic;

hem_status hem_rma_atomic(hem_team *team, const void *memory, int rank, size_t offset,
                          hem_atomic atomic);
/* Complete on return. `mapped` is the word if it is mapped here, else NULL. */
hem_status hem_software_atomic(hem_remote place, void *mapped, hem_atomic atomic, uint64_t *old);

#define HEM_SERVE                                                                                  \
    "serve a one-sided access, for which it must be inside hem or run the progress thread"

#endif
