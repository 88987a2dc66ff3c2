/* Running and planning collectives. For the blocking ones a team keeps its latest programs, which
   share its standing lanes and its scratch. */
#ifndef HEM_COLL_CACHE_H
#define HEM_COLL_CACHE_H

#include "coll/shape.h"
#include "plan/program.h"

enum { HEM_CACHED_COLLECTIVES = 32, HEM_CACHED_COUNTS = 4 };

typedef struct hem_cached {
    hem_shape shape;
    hem_program program;
    hem_coll coll; /* what its schedule was written from */
    hem_coll_method *method;
    bool connected; /* its program has lanes, as it does between calls */
} hem_cached;

typedef struct {
    char *at[HEM_COLL_BUFFERS];
    size_t scratch_bytes;
} hem_coll_buffers;

typedef struct hem_coll_cache {
    hem_owned owned;
    hem_team *team;
    hem_nodes nodes;
    hem_lane_set lanes;
    hem_engine *engine; /* NULL until a call is the GPU's */
    hem_coll_buffers on_host, on_gpu;
    unsigned alltoallvs; /* so far */
    size_t count;
    hem_cached *recent[HEM_CACHED_COLLECTIVES]; /* the latest first */
    hem_cached *spare;                          /* or NULL; a new call is read into it */
} hem_coll_cache;

/* Makes team->collectives if need be. */
hem_status hem_coll_open(hem_team *team);
/* Checks the call, finds or makes its program, and runs that. */
hem_status hem_coll_run_any(hem_team *team, hem_collective *call);

/* The same for a call with lists that is like a repeatable entry. */
hem_status hem_coll_run_listed(hem_team *team, hem_cached *last, hem_collective *call);

/* The same in steps that never wait, for a call that is started. It is checked first, which gives
   its shape until the next call here. When it is its turn it gets its entry, and is begun again and
   again until that sets *begun. Its program then only needs advancing. */
hem_status hem_coll_check(hem_team *team, hem_collective *call, const hem_shape **shape);
hem_status hem_coll_find(hem_team *team, const hem_collective *call, hem_cached **entry);
hem_status hem_coll_begin(hem_cached *entry, const hem_collective *call, bool *begun);

static inline void hem_cached_aim(hem_cached *entry, const hem_collective *call)
{
    entry->program.buffers[HEM_SEND_BUFFER] = (char *)call->send;
    entry->program.buffers[HEM_RECV_BUFFER] = call->recv;
}

static inline hem_status hem_cached_run(hem_cached *entry, const hem_collective *call)
{
    hem_cached_aim(entry, call);
    return hem_program_run(&entry->program);
}

/* The same, and sooner for a call like the last of its kind. Where this is inlined, a call without
   lists stays in registers, since only a copy's address is taken. Its kind must be valid. */
__attribute__((always_inline)) static inline hem_status hem_coll_run(hem_team *team,
                                                                     const hem_collective *call)
{
    hem_cached *const last = team->repeatable[call->kind];
    const bool like = last &&
                      (call->memory != HEM_MEMORY_AUTO || !hem_gpu_possible(&team->net->gpu)) &&
                      hem_shape_is_like(&last->shape, call);
    const bool listed = call->kind >= HEM_REDUCE_SCATTERV;
    if (__builtin_expect(like && !listed && last->shape.given.count == call->count &&
                             hem_shape_fits(&last->shape, call->send, call->recv),
                         1))
        return hem_cached_run(last, call);
    hem_collective copy = *call;
    return like && listed ? hem_coll_run_listed(team, last, &copy) : hem_coll_run_any(team, &copy);
}

/* Passes on the outcome of a check made before hem_coll_run. With HEM_CHECK, a failure takes the
   call's place, and so reaches the other ranks. */
hem_status hem_coll_admit(hem_team *team, hem_status mine);

hem_status hem_coll_algorithm(hem_team *team, const hem_collective *call, hem_algorithm *algorithm);
/* Collective, also where `mine` is a failure. */
hem_status hem_coll_plan(hem_team *team, hem_status mine, const hem_collective *call,
                         hem_plan **result);

#endif
